// The page's small parts: buttons, fields, dialogs, notices and keys.

import { capital, h } from "../board/dom.js";

const NOTICE_MILLISECONDS = 5000;
let noticeTimer;

export const button = (label, onclick, look = "", attributes = {}) =>
  h(`button.button${look}`, { type: "button", onclick, ...attributes }, label);
export const link = (label, href, look = "") => h(`a.button${look}`, { href }, label);
export const card = (...children) => h("section.card", {}, children);
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const botTag = () => h("span.tag", {}, "bot");
export const message = (text) =>
  h("section.card.alone", {}, h("p", {}, `${capital(text)}.`), link("Back to the games", "#/", ".primary"));

/** A drop-down list of [value, label] pairs. */
export const choice = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value, selected: `${value}` === `${chosen}` }, label)),
  );

export const dataTable = (headings, rows) =>
  h(
    "div.scroll",
    {},
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((heading) => h("th", { scope: "col" }, heading)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((cells) =>
          h(
            "tr",
            {},
            cells.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

export function clockWords(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${`${whole % 60}`.padStart(2, "0")}`;
}

export function notify(text) {
  const notice = document.querySelector("#notice");
  notice.textContent = `${capital(text)}.`;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), NOTICE_MILLISECONDS);
}

/** A modal form. `submit` gets its fields; if that fails, the dialog stays open and says why. */
export function dialog(title, content, { action, submit, look = ".primary" } = {}) {
  const refusal = h("p.refusal", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      element.close();
    } catch (error) {
      refusal.textContent = `${capital(error.message)}.`;
      event.submitter.disabled = false;
    }
  };
  const buttons = h(
    "div.row",
    {},
    button(action ? "Cancel" : "Close", () => element.close()),
    action && h(`button.button${look}`, {}, action),
  );
  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    h("form", { onsubmit }, h("h2", {}, title), content, refusal, buttons),
  );
  document.body.append(element);
  element.showModal();
  element.scrollTop = 0; // The focus may have gone to a button at the foot.
  return element;
}

/** Calls `press` with each plain key, in lower case, until the screen is left. It returns true for a key that it used. */
export function onKey(signal, press) {
  const listener = (event) => {
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.target.matches("input, select") ||
      document.querySelector("dialog")
    )
      return;
    if (press(event.key.toLowerCase())) event.preventDefault();
  };
  document.addEventListener("keydown", listener, { signal });
}

/** A board with its side panel. */
export const boardScreen = (board, ...panel) => h("div.table", {}, board.element, h("aside", {}, panel));
