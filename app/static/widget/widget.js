// The notebook's board. Python holds the game and sets `shown`; this sends back what is clicked.

import { Board } from "../board/board.js";
import { withSigns } from "../board/cards.js";
import { guardClicks } from "../board/clicks.js";
import { adviceList, situation } from "../board/commentary.js";
import { capital, fill, h } from "../board/dom.js";
import { isHeld, isShortcut } from "../board/keys.js";
import { reviewList } from "../board/review.js";
import { stepper } from "../board/stepper.js";

const NO_SHORTCUTS = "data-lm-suppress-shortcuts";

/** Each message names the position that it was meant for, and Python ignores it if the game has moved on. */
function playing(model, status) {
  const send = (name, more) => {
    const { scene, thinking, can } = model.get("shown");
    if (thinking || !can.includes(name)) return;
    // It is seen only if the kernel is busy with a cell, or gone.
    fill(activity, h("p.pt-busy.pt-late", {}, "Waiting for Python…"));
    model.send({ name, moves: scene.moves, ...more });
  };
  const board = new Board((move) => send("move", { move }));
  const command = (name, label) => h("button", { name, onclick: () => send(name) }, label);
  const [activity, notes] = [h("div", { "aria-live": "polite" }), h("div.pt-notes")];
  const buttons = [command("hint", "Hint"), command("undo", "Undo"), command("review", "Review")];

  const follow = () => {
    const { names, scene, can, thinking, advice, review, problem, traceback, usage } = model.get("shown");
    const hadFocus = notes.matches(":focus-within");
    board.draw(scene, { names, advice });
    status.textContent = situation(scene, names);
    // A button that is truly disabled would drop the focus, and the notebook would then get the keys.
    for (const button of buttons) button.ariaDisabled = Boolean(thinking) || !can.includes(button.name);
    fill(activity, thinking && h("p.pt-busy", {}, `${thinking} is thinking…`));
    fill(
      notes,
      advice && adviceList(scene.game, advice, board.play),
      review && reviewList(review, board, names),
      usage && h("p", {}, usage),
      problem && h("p.pt-problem", { role: "alert" }, traceback ? problem : `${withSigns(capital(problem))}.`),
      traceback && h("details", {}, h("summary", {}, "Traceback"), h("pre", {}, traceback)),
      !thinking && can.includes("retry") && h("div.pt-buttons", {}, command("retry", "Ask the opponent again")),
    );
    if (hadFocus) notes.closest(".pt-widget").focus({ preventScroll: true });
  };
  const pressKey = (key) => {
    const name = { h: "hint", u: "undo" }[key];
    if (name && !isHeld()) send(name);
    return Boolean(name) || board.pressKey(key);
  };
  model.on("change:shown", follow);
  follow();
  return { board, panel: [h("div.pt-buttons", {}, buttons), activity, notes], pressKey };
}

function replaying(model, status) {
  const { names, scenes, review } = model.get("shown");
  const board = new Board();
  const { element, pressKey, go } = stepper(scenes.length - 1, (move) => {
    board.draw(scenes[move], { names });
    status.textContent = situation(scenes[move], names);
  });
  const goTo = (place = scenes.length - 1) => go(place);
  return { board, panel: [element, review && reviewList(review, board, names, goTo)], pressKey };
}

function render({ model, el }) {
  const status = h("p", { role: "status" });
  const { board, panel, pressKey } = (model.get("shown").scenes ? replaying : playing)(model, status);
  const onkeydown = (event) => {
    if (isShortcut(event) || !pressKey(event.key.toLowerCase())) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const widget = h("div.pt-widget", { tabindex: 0, onkeydown }, board.element, h("div.pt-panel", {}, status, panel));
  // The attribute turns off JupyterLab's shortcuts. That is right for plain keys, since D, D would delete the cell,
  // but not for Shift+Enter and the like. So it is set for each key, before JupyterLab sees that key. It must be on
  // the focused element itself: on an ancestor it does not stop a shortcut that is bound to `:focus`.
  let shielded;
  const shield = (event) => {
    shielded?.removeAttribute(NO_SHORTCUTS);
    shielded = widget.contains(event.target) && !isShortcut(event) ? event.target : undefined;
    shielded?.setAttribute(NO_SHORTCUTS, "true");
  };
  addEventListener("keydown", shield, { capture: true });
  guardClicks(widget);
  el.append(widget);
  return () => removeEventListener("keydown", shield, { capture: true });
}

export default { render };
