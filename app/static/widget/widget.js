// The notebook's board. Python holds the game and sets `shown`; this sends back what is clicked.

import { Board } from "../board/board.js";
import { adviceList, situation } from "../board/commentary.js";
import { capital, fill, h } from "../board/dom.js";
import { stepper } from "../board/stepper.js";

function playControls(model, board, draw) {
  const send = (name) => model.send({ name });
  const [hints, buttons] = [
    h("div"),
    ["hint", "undo"].map((name) => h("button", { onclick: () => send(name) }, capital(name))),
  ];
  const follow = () => {
    const { scene, advice, refusal } = model.get("shown");
    draw(scene, advice);
    [buttons[0].disabled, buttons[1].disabled] = [!scene.legal.length, !scene.moves];
    fill(
      hints,
      advice && adviceList(scene.game, advice, board.play),
      refusal && h("p", { role: "alert" }, `${capital(refusal)}.`),
    );
  };
  const pressKey = (key) => {
    const name = { h: "hint", u: "undo" }[key];
    if (name) send(name);
    return Boolean(name) || board.pressKey(key);
  };
  model.on("change:shown", follow);
  follow();
  return { element: [h("div.pt-buttons", {}, buttons), hints], pressKey };
}

function render({ model, el }) {
  const { names, scenes } = model.get("shown");
  const board = new Board((move) => {
    // The card that had the focus may leave it, and the notebook would then get the next key.
    widget.focus({ preventScroll: true });
    model.send({ name: "move", move });
  });
  const status = h("p", { role: "status" });
  const draw = (scene, advice) => {
    board.draw(scene, { names, advice });
    status.textContent = situation(scene, names);
  };
  const controls = scenes ? stepper(scenes.length - 1, (move) => draw(scenes[move])) : playControls(model, board, draw);
  const onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !controls.pressKey(event.key.toLowerCase())) return;
    event.preventDefault();
    event.stopPropagation();
  };
  // The attribute keeps JupyterLab's shortcuts off, in which D, D deletes the cell.
  const widget = h(
    "div.pt-widget",
    { tabindex: 0, "data-lm-suppress-shortcuts": "true", onkeydown },
    board.element,
    h("div.pt-panel", {}, status, controls.element),
  );
  el.append(widget);
}

export default { render };
