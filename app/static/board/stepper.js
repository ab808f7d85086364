// Buttons and a slider that step through a replay.

import { h } from "./dom.js";

/** Calls `show` with the number of moves made, from 0 to `moves`, starting with 0. */
export function stepper(moves, show) {
  const slider = h("input", {
    type: "range",
    max: moves,
    value: 0,
    "aria-label": "Move",
    oninput: () => go(slider.valueAsNumber),
  });
  const counter = h("output");
  const go = (move) => {
    slider.value = move;
    counter.value = `${slider.value} / ${moves}`;
    show(slider.valueAsNumber);
  };
  const step = (by) => go(slider.valueAsNumber + by);
  const pressKey = (key) => {
    const by = { arrowleft: -1, arrowright: 1 }[key];
    if (by) step(by);
    return Boolean(by);
  };
  const arrow = (sign, label, by) => h("button", { "aria-label": label, onclick: () => step(by) }, sign);
  go(0);
  return {
    element: h("div.pt-stepper", {}, arrow("‹", "Previous move", -1), slider, arrow("›", "Next move", 1), counter),
    pressKey,
    go,
  };
}
