// Keeps a slip of the hand from acting. Deliberate clicks on a control that stays as it is all count.

// A board's pieces come and go, so one that stands for the same control as another has the same `data-control`.
const CONTROLS = "button, a, [data-control]";
// Time enough to notice that a control has come, and longer than the slowest double click.
const ARRIVAL_MILLISECONDS = 500;
// Two clicks that are closer than this are one double click, except on the arrows of a replay.
const DOUBLE_CLICK_MILLISECONDS = 200;

const holdBack = (control) => control.animate({ pointerEvents: ["none", "none"] }, ARRIVAL_MILLISECONDS);

/**
 * A control that appears or moves under the pointer takes no clicks for a moment. A finger cannot be seen on its way
 * to the screen, so after a touch that goes for every new button.
 */
export function guardClicks(root) {
  let pointer, known;
  let clickedAt = -Infinity;

  /** The control under the pointer, if it is another than the last that was there. */
  const newcomer = () => {
    const under = root.isConnected && root.getRootNode().elementFromPoint(pointer.clientX, pointer.clientY);
    const control = under && root.contains(under) && under.closest(CONTROLS);
    return control && known !== (known = control.dataset.control ?? control) && control;
  };
  const followPointer = (event) => {
    pointer = event;
    newcomer();
  };
  const followPage = (changes) => {
    if (!pointer) return;
    const added = pointer.pointerType === "touch" ? changes.flatMap(({ addedNodes }) => [...addedNodes]) : [];
    const buttons = added.flatMap((node) =>
      node.matches?.("button") ? node : [...(node.querySelectorAll?.("button") ?? [])],
    );
    [newcomer(), ...buttons].filter(Boolean).forEach(holdBack);
  };
  const dropDoubleClick = (event) => {
    const isDouble = event.detail > 1 && event.timeStamp - clickedAt < DOUBLE_CLICK_MILLISECONDS;
    if (!isDouble) clickedAt = event.timeStamp;
    else if (event.target.closest(CONTROLS) && !event.target.closest(".pt-stepper")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };

  for (const name of ["pointerover", "pointermove", "pointerdown"]) root.addEventListener(name, followPointer, true);
  root.addEventListener("click", dropDoubleClick, true);
  new MutationObserver(followPage).observe(root, { subtree: true, childList: true, attributes: true });
}
