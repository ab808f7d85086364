// A review: the game's value as a curve, and the costly moves, the worst first, each as the player saw it.

import { moveWords } from "./cards.js";
import { chancesKey, moveValue, reasonLine, valuesKey } from "./commentary.js";
import { valueCurve } from "./curve.js";
import { h } from "./dom.js";

/**
 * It draws the worst move's position on the `board`, and then that of any other which is picked. A replay's `goTo` is
 * first told that position's place in the record, or nothing for the end.
 */
export function reviewList({ summary, account, curve, mistakes, scene: ending }, board, names, goTo) {
  const numbers = mistakes.map(({ number }) => number);
  const { figure, dots } = curve.length ? valueCurve(ending, curve, numbers) : {};
  const marked = h("p.pt-marked");
  const rows = mistakes.map(({ number, place, scene, played, best }, index) => {
    const show = () => {
      goTo?.(place);
      board.draw(scene, { names, advice: [best] });
      marked.textContent = `Better at move ${number}: ${moveWords(best.move)}`;
      for (const other of rows) other.setAttribute("aria-pressed", other === row);
      for (const dot of dots) dot.classList.toggle("pt-picked", dot === dots[index]);
    };
    dots[index].addEventListener("click", show);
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
  if (rows.length) rows[0].click();
  else if (goTo) goTo();
  else board.draw(ending, { names });
  const worst = mistakes[0]?.best;
  const note = worst ? `${summary} Each move is judged on what you could see, not on how the cards fell.` : summary;
  const keys = worst && [chancesKey(worst), valuesKey(worst)];
  const story = [marked, figure, account && h("p.pt-account", {}, account)];
  return h("div.pt-advice", {}, story, rows, h("p", {}, note), keys);
}
