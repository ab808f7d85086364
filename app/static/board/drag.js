// Dragging a piece. It is dropped only on a target that the pointer is over, which is the one that lights up.

const DRAG_THRESHOLD = 6;

/**
 * Follows the pointer from the `start` event until it is let go. Escape or the returned function cancels the drag.
 * `lift` is called when the piece begins to move, and `end` after that with the target's element, if there is one.
 */
export function drag(element, start, { lift, end }) {
  const finished = new AbortController();
  const listen = (on, name, listener) =>
    on.addEventListener(name, listener, { signal: finished.signal, capture: true });
  const isLifted = () => "dragged" in element.dataset;
  let target;

  const aimAt = (next) => {
    if (target) delete target.dataset.aimed;
    target = next;
    if (target) target.dataset.aimed = "";
  };
  const targetAt = ({ clientX, clientY }) => {
    const under = element.getRootNode().elementsFromPoint(clientX, clientY);
    const first = under.find((other) => !element.contains(other));
    return first?.parentNode === element.parentNode && first.piece.target && first.piece.press ? first : undefined;
  };
  const shift = (dx, dy) => {
    element.style.setProperty("--dx", `${dx}px`);
    element.style.setProperty("--dy", `${dy}px`);
  };
  const finish = (on) => {
    if (finished.signal.aborted) return;
    finished.abort();
    if (!isLifted()) return;
    delete element.dataset.dragged;
    shift(0, 0);
    aimAt();
    end(on);
  };

  element.setPointerCapture(start.pointerId);
  listen(element, "pointermove", (event) => {
    const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (!isLifted() && Math.hypot(dx, dy) > DRAG_THRESHOLD) {
      element.dataset.dragged = "";
      lift();
    }
    if (!isLifted()) return;
    shift(dx, dy);
    aimAt(targetAt(event));
  });
  listen(element, "pointerup", (event) => finish(targetAt(event)));
  listen(element, "lostpointercapture", () => finish());
  listen(window, "keydown", (event) => event.key === "Escape" && finish());
  return () => finish();
}
