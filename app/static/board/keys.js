// Which key presses the board takes.

let held = false;
addEventListener("keydown", (event) => (held = event.repeat), { capture: true });

/** Whether the key press in progress only repeats a key that is being held down. */
export const isHeld = () => held;

/** Whether a key press is a shortcut of the browser or the notebook, such as Ctrl+S or Shift+Enter. */
export const isShortcut = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");
