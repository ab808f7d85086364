// A dialog whose content follows the server's pushes.

import { h } from "../board/dom.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { dialog } from "./ui.js";

/** `content` is called again after each change. The options are those of `dialog`. */
export function liveDialog(title, content, options) {
  const [holder, closing] = [h("div.stack.roomy"), new AbortController()];
  let element;
  // A dialog's "close" event comes late, and by then the screen that it drew on may be gone.
  follow(closing.signal, () => (!element || element.open) && patch(holder, content()));
  element = dialog(title, holder, options);
  element.addEventListener("close", () => closing.abort());
  return element;
}
