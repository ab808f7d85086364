// A room's chat, muting and reporting, and the host's list of reports.

import { h } from "../board/dom.js";
import { inRoom, request } from "./api.js";
import { live } from "./live.js";
import { patch } from "./patch.js";
import { liveDialog } from "./live-dialog.js";
import { button, item, moment, notify } from "./ui.js";

const MAX_MESSAGE_LENGTH = 500;
const AT_THE_END_PIXELS = 24;

export function muteButton(person) {
  const muted = !live.me.muted.some(({ id }) => id === person);
  return button(muted ? "Mute" : "Unmute", () => request("mutes", { person, muted }));
}

export class Chat {
  #lines = h("div.messages", { role: "log", "aria-label": "Messages", tabindex: 0 });
  #muted = h("div.row.lesser");
  #input = h("input", {
    "aria-label": "Message",
    placeholder: "Say something",
    maxlength: MAX_MESSAGE_LENGTH,
    autocomplete: "off",
    required: true,
  });
  #isSending = false;
  element = h(
    "section.card.chat",
    { "aria-label": "Chat" },
    this.#lines,
    this.#muted,
    h("form", { onsubmit: (event) => this.#send(event) }, this.#input, h("button.button", {}, "Send")),
  );

  constructor(room) {
    this.room = room;
    // The first lines are drawn before the chat is on the page, where it has no height to scroll.
    new ResizeObserver(() => (this.#lines.scrollTop = this.#lines.scrollHeight)).observe(this.#lines);
  }

  draw() {
    const { players, spectators } = live.room;
    const company = [...players, ...spectators];
    this.element.hidden = company.length < 2 && !live.chat.length;
    if (this.drawn !== (this.drawn = live.chat)) this.#drawLines();
    const muted = live.me.muted.filter(({ id }) => company.some((other) => other.id === id));
    const unmute = ({ id, name }) => button(`Unmute ${name}`, () => request("mutes", { person: id, muted: false }));
    patch(this.#muted, muted.map(unmute));
  }

  #drawLines() {
    const lines = this.#lines;
    const wasAtTheEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < AT_THE_END_PIXELS;
    patch(
      lines,
      live.chat.length ? live.chat.map((message) => this.#line(message)) : h("p.small", {}, "No messages yet."),
    );
    if (wasAtTheEnd) lines.scrollTop = lines.scrollHeight;
  }

  #line(message) {
    const { id, sender, name, text } = message;
    const isOwn = sender === live.me.id;
    const label = { "aria-label": `Mute or report ${name}` };
    return h(
      isOwn ? "div.message.own" : "div.message",
      { "data-key": id },
      h("p", {}, h("strong", {}, h("bdi", {}, name)), " ", h("bdi", {}, text)),
      !isOwn && button("⋯", () => this.#messageDialog(message), ".more", label),
    );
  }

  #messageDialog({ id, sender, name, text, reported }) {
    const readers =
      sender === live.room.host ? "whoever runs the server" : "the room's host and whoever runs the server";
    const report = async () => {
      await inRoom(this.room, "reports", { message: id });
      reported = true;
      notify("the message is reported", "news");
      dialog.close();
    };
    const dialog = liveDialog(`A message from ${name}`, () => [
      h("blockquote", {}, text),
      item(
        "mute",
        h("p", {}, "Muting hides their messages and challenges from you. They are not told."),
        muteButton(sender),
      ),
      item(
        "report",
        h("p", {}, `A report goes to ${readers}. It does not say who made it.`),
        button(reported ? "Reported" : "Report", report, "", { disabled: reported }),
      ),
    ]);
  }

  /** The text stays in the field until the server has it. */
  async #send(event) {
    event.preventDefault();
    if (this.#isSending) return;
    const text = this.#input.value;
    this.#isSending = true;
    await inRoom(this.room, "messages", { text }).finally(() => (this.#isSending = false));
    this.#input.value = this.#input.value.replace(text, "");
    this.#lines.scrollTop = this.#lines.scrollHeight;
  }
}

export function reportsDialog(room) {
  const reportItem = ({ message, sender, name, text, at }) =>
    item(
      message,
      [h("strong", {}, h("bdi", {}, name)), h("p.small", {}, moment(1000 * at)), h("blockquote", {}, text)],
      live.room.spectators.some(({ id }) => id === sender) &&
        button("Remove", () => inRoom(room, "remove", { person: sender })),
      button("Dismiss", () => inRoom(room, "dismiss", { message })),
    );
  liveDialog("Reported messages", () => [
    h("p", {}, "Who made a report stays private. Whoever runs the server sees these too, even once you dismiss them."),
    live.room.reports.length ? live.room.reports.map(reportItem) : h("p", {}, "No report is left."),
  ]);
}
