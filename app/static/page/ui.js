// The page's small parts: buttons, fields, dialogs, notices and keys.

import { capital, h } from "../board/dom.js";
import { isShortcut } from "../board/keys.js";
import { patch } from "./patch.js";

const NOTICE_MILLISECONDS = 5000;
const LOCAL_NAMES = ["localhost", "127.0.0.1", "[::1]"];
const PAGE_LENGTH = 50;
const notices = document.querySelector("#notices");
const busyButtons = new WeakSet();
let noticeTimer;

/**
 * It takes no press while the promise of its last one is open. One that is `disabled` can still hold the focus, so that
 * it has it again on the player's next turn.
 */
export function button(label, press, look = "", { disabled, ...attributes } = {}) {
  const element = h(
    `button.button${look}`,
    { type: "button", "aria-disabled": disabled && "true", ...attributes },
    label,
  );
  const onclick = async ({ currentTarget }) => {
    if (busyButtons.has(currentTarget)) return;
    busyButtons.add(currentTarget);
    try {
      await press();
    } finally {
      busyButtons.delete(currentTarget);
    }
  };
  // A property and not a listener, so that `patch` can hand it on.
  element.onclick = disabled ? null : onclick;
  return element;
}
export const link = (label, href, look = "") => h(`a.button${look}`, { href }, label);
export const card = (...children) => h("section.card", {}, children);
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const tag = (text) => h("span.tag", {}, text);
export const botTag = () => tag("bot");
/** It also marks the row of a table that it stands in. */
export const youTag = () => h("span.tag.you", {}, "you");
export const nameTag = ({ name, account, deleted }) => [
  h("bdi", {}, name),
  account === false && !deleted && h("span.tag.plain", {}, "guest"),
];
export const profileLink = (id, ...children) => (id ? h("a.person", { href: `#/profile/${id}` }, children) : children);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const sheet = (look, title, ...children) => h(`div.sheet${look}`, {}, h("h1", {}, title), children);
/** A line of a list, with its buttons at the end. */
export const item = (key, text, ...buttons) =>
  h("div.item", { "data-key": key }, h("div", {}, text), h("div.row.lesser", {}, buttons));
export const figures = (pairs) =>
  h(
    "dl",
    {},
    Object.entries(pairs).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
export const keptNote = () =>
  h(
    "p.small",
    {},
    "Games are kept on this server. Anyone here can replay a series, and whoever runs it can export games for research, without names.",
  );
export const message = (text) =>
  h("section.card.alone", {}, h("p", {}, `${capital(text)}.`), link("Back to the games", "#/", ".primary"));

/** A drop-down list of [value, label, disabled]. */
export const choice = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map(([value, label, disabled]) =>
      h("option", { value, disabled, selected: !disabled && `${value}` === `${chosen}` }, label),
    ),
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

export function notify(text, look = "") {
  const notice = notices.querySelector("#notice");
  notice.className = look;
  notice.textContent = `${capital(text)}.`;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), NOTICE_MILLISECONDS);
}

/** A dialog would cover the notices, so they go with the foremost one. */
const raiseNotices = () => ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(notices);

export function closeDialogs() {
  for (const element of document.querySelectorAll("dialog")) element.close();
}

/** A modal form. `submit` gets its fields; if that fails, the dialog stays open and says why. */
export function dialog(title, content, { action, submit, look = ".primary" } = {}) {
  const refusal = h("p.refusal", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const submitter = event.target.querySelector("[type=submit]");
    if (!submitter) return;
    submitter.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      element.close();
    } catch (error) {
      refusal.textContent = `${capital(error.message)}.`;
      submitter.disabled = false;
    }
  };
  const buttons = h(
    "div.row",
    {},
    button(action ? "Cancel" : "Close", () => element.close()),
    action && h(`button.button${look}`, { type: "submit" }, action),
  );
  const onclose = () => {
    element.remove();
    raiseNotices();
  };
  const element = h(
    "dialog",
    { "aria-label": title, onclose },
    h("form", { onsubmit }, h("h2", {}, title), content, refusal, buttons),
  );
  document.body.append(element);
  element.showModal();
  element.scrollTop = 0; // The focus may have gone to a button at the foot.
  raiseNotices();
  return element;
}

/** A button that asks first, if it is given a `consequence` to warn of. */
export const confirmedButton = (label, consequence, submit, look) =>
  button(
    label,
    consequence
      ? () => dialog(`${label}?`, h("p", {}, consequence), { action: label, look: ".danger", submit })
      : submit,
    look,
  );

/** A link to pass on, with a warning if nobody else could follow it. */
export function linkField(label, path) {
  const address = h("input", { readonly: true, value: new URL(path, location), onfocus: () => address.select() });
  const warning = "This link works on this computer only. For others, serve with --host and use the network address.";
  return [field(label, address), LOCAL_NAMES.includes(location.hostname) && h("p.small", {}, warning)];
}

/** A table of a list that is fetched a page at a time. `fetch` takes the query for the older part. */
export async function pagedTable(headings, fetch, cells, empty) {
  const [element, items] = [h("div.stack"), []];
  const extend = async () => {
    const more = await fetch(items.length ? `before=${items.at(-1).id}` : "");
    items.push(...more.filter(({ id }) => !items.some((known) => known.id === id)));
    const older = more.length === PAGE_LENGTH && button("Show older", extend);
    patch(element, items.length ? [dataTable(headings, items.map(cells)), older] : h("p.card", {}, empty));
  };
  await extend();
  return element;
}

/** Calls `press` with each plain key, in lower case, until the screen is left. It returns true for a key that it used. */
export function onKey(signal, press) {
  const listener = (event) => {
    if (isShortcut(event) || event.target.matches("input, select") || document.querySelector("dialog")) return;
    if (press(event.key.toLowerCase())) event.preventDefault();
  };
  document.addEventListener("keydown", listener, { signal });
}

/** A board with its side panel. */
export const boardScreen = (board, ...panel) => h("div.table", {}, board.element, h("aside", {}, panel));
