// The costly moves of a finished game, the worst first, each with the position as the player saw it.

import { Board } from "../board/board.js";
import { moveWords } from "../board/cards.js";
import { chancesKey, moveValue, reasonLine, valuesKey } from "../board/commentary.js";
import { fill, h } from "../board/dom.js";
import { dialog } from "./ui.js";

/** It returns at once, so that the button can open it again if it is closed before the `answer` has come. */
export function reviewDialog(answer, names) {
  const content = h("div", {}, h("p", { role: "status" }, "Going through your moves…"));
  const element = dialog("Your costly moves", content);
  answer.then(
    (review) => showReview(content, review, names),
    (error) => {
      element.close();
      throw error;
    },
  );
}

function showReview(content, { summary, mistakes }, names) {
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
      moveValue(scene.game, played.value),
      h("span.pt-break"),
      h("strong", {}, `Better: ${moveWords(best.move)}`),
      moveValue(scene.game, best.value),
      reasonLine(best.reason),
    );
    return row;
  });
  const note = h("p", {}, `${summary} Each move is judged on what you could see, not on how the cards fell.`);
  const list = h("div.pt-advice", {}, rows, note, chancesKey(mistakes[0].best), valuesKey(mistakes[0].best));
  fill(content, h("div.pt-review", {}, board.element, list));
  rows[0].click();
}
