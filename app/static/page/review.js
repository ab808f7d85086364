// The costliest moves of a finished game, each with the position as the player saw it.

import { Board } from "../board/board.js";
import { moveWords } from "../board/cards.js";
import { valueWords } from "../board/commentary.js";
import { capital, fill, h } from "../board/dom.js";
import { dialog } from "./ui.js";

export async function reviewDialog(answer, names) {
  const content = h("div.review", {}, h("p", { role: "status" }, "Going through your moves…"));
  const element = dialog("Your costliest moves", content);
  const mistakes = await answer.catch((error) => {
    element.close();
    throw error;
  });
  if (!mistakes.length) return void fill(content, h("p", {}, "The adviser would have played every move as you did."));

  const board = new Board();
  const rows = mistakes.map(({ number, scene, played, best }) => {
    const show = () => {
      board.draw(scene, { names, advice: [best] });
      for (const other of rows) other.setAttribute("aria-pressed", other === row);
    };
    const worth = ({ value }) => h("span.pt-worth", {}, valueWords(scene.game, value));
    const row = h(
      "button",
      { type: "button", onclick: show },
      h("span", {}, `Move ${number}: ${moveWords(played.move)}`),
      worth(played),
      h("strong", {}, `Better: ${moveWords(best.move)}`),
      worth(best),
      h("small", {}, capital(best.reason)),
    );
    return row;
  });
  fill(
    content,
    board.element,
    h("div.pt-advice", {}, rows, h("p", {}, "Each move is judged on what you could see, not on how the cards fell.")),
  );
  rows[0].click();
}
