// The costliest moves of a finished game, each with the position as the player saw it.

import { Board } from "../board/board.js";
import { moveWords } from "../board/cards.js";
import { chancesKey, reasonLine, worth } from "../board/commentary.js";
import { fill, h } from "../board/dom.js";
import { dialog } from "./ui.js";

export async function reviewDialog(answer, names) {
  const content = h("div", {}, h("p", { role: "status" }, "Going through your moves…"));
  const element = dialog("Your costliest moves", content);
  const { summary, mistakes } = await answer.catch((error) => {
    element.close();
    throw error;
  });
  if (!mistakes.length) return void fill(content, h("p", {}, summary));

  const board = new Board();
  const rows = mistakes.map(({ number, scene, played, best }) => {
    const show = () => {
      board.draw(scene, { names, advice: [best] });
      for (const other of rows) other.setAttribute("aria-pressed", other === row);
    };
    const row = h(
      "button",
      { type: "button", onclick: show },
      h("span", {}, `Move ${number}: ${moveWords(played.move)}`),
      worth(scene.game, played.value),
      h("span.pt-break"),
      h("strong", {}, `Better: ${moveWords(best.move)}`),
      worth(scene.game, best.value),
      reasonLine(best.reason),
    );
    return row;
  });
  const note = h("p", {}, `${summary} Each move is judged on what you could see, not on how the cards fell.`);
  const list = h("div.pt-advice", {}, rows, note, chancesKey(mistakes[0].best));
  fill(content, h("div.pt-review", {}, board.element, list));
  rows[0].click();
}
