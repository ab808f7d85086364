// A game's value for one player, move by move, with a dot for each costly move.

import { h, percent, setAttribute } from "./dom.js";

const PLOT = { width: 360, height: 118, left: 40, right: 352, top: 8, bottom: 98 };
const SCORE_STEP = 200;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  element.append(...children);
  return element;
}

/** `curve` holds [move number, value] pairs. Returns the figure, and the dots of the moves whose `numbers` are given. */
export function valueCurve({ game, over }, curve, numbers) {
  const values = curve.map(([, value]) => value);
  const isScore = game === "tripeaks";
  const least = isScore ? SCORE_STEP * Math.floor(Math.min(...values) / SCORE_STEP) : 0;
  const most = isScore ? SCORE_STEP * (1 + Math.floor(Math.max(...values) / SCORE_STEP)) : 1;
  const words = (value) => (isScore ? Math.round(value).toLocaleString("en") : percent(value));
  const last = Math.max(curve.at(-1)[0], 2);
  const x = (number) => PLOT.left + ((PLOT.right - PLOT.left) * (number - 1)) / (last - 1);
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (value - least)) / (most - least);

  const levels = [least, (least + most) / 2, most].flatMap((value) => [
    svg("line", { x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
    svg("text", { x: PLOT.left - 6, y: y(value) + 4, "text-anchor": "end" }, words(value)),
  ]);
  const byNumber = new Map(curve);
  const dots = numbers.map((number) => svg("circle", { cx: x(number), cy: y(byNumber.get(number)), r: 3.5 }));
  const title = `Your expected ${isScore ? "score" : "result"}`;
  const label = `${title} went from ${words(values[0])} to ${words(values.at(-1))}.`;
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": label },
    ...levels,
    svg("text", { x: PLOT.left, y: PLOT.height - 4 }, "start"),
    svg("text", { x: PLOT.right, y: PLOT.height - 4, "text-anchor": "end" }, over ? "end" : "your last move"),
    svg("polyline", { points: curve.map(([number, value]) => `${x(number)},${y(value)}`).join(" ") }),
    ...dots,
  );
  return { figure: h("figure.pt-curve", {}, h("figcaption", {}, `${title}, move by move`), plot), dots };
}
