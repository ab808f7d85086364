// The host's private link and list of spectators, and the way in for those who have the link.

import { fill, h } from "../board/dom.js";
import { enterTable, request } from "./api.js";
import { changeSettings, nameField } from "./settings.js";
import { button, dialog, field } from "./ui.js";

const LOCAL_NAMES = ["localhost", "127.0.0.1", "[::1]"];

export function spectatorsDialog(table) {
  const content = h("div.stack");
  const draw = () => {
    const { link, spectators } = table.state.audience;
    const send = (label, name, argument, look) => button(label, () => table.command(name, argument), look);
    const address = h("input", {
      readonly: true,
      value: new URL(`#/watch/${link}`, location),
      onfocus: () => address.select(),
    });
    fill(
      content,
      h("p", {}, "Anyone with the private link may watch, and sees the public cards only."),
      !link
        ? send("Make a link", "rotate-link", "", ".primary")
        : [
            field("Link", address),
            LOCAL_NAMES.includes(location.hostname) &&
              h(
                "p",
                {},
                "This link works on this computer only. For others, serve with --host and use the network address.",
              ),
            h("div.row", {}, send("New link", "rotate-link"), send("Turn off", "close-link")),
            spectators.map(({ id, name }) =>
              h("div.standing", {}, h("span", {}, name), send("Remove", "remove-spectator", id)),
            ),
            h("p", {}, "A new link shuts everyone out. Removing one spectator changes the link, but the others stay."),
          ],
    );
  };
  // Redrawn only when the audience changes, so that a move does not take away a selected link.
  let drawn;
  const follow = () => drawn !== (drawn = JSON.stringify(table.state.audience)) && draw();
  follow();
  table.events.addEventListener("change", follow);
  dialog("Spectators", content).addEventListener("close", () => table.events.removeEventListener("change", follow));
}

export async function watchScreen(signal, link) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const name = new FormData(event.target).get("name");
    const table = await request("spectators", { link, name });
    changeSettings({ name });
    // Under an address of its own, so that a host who follows the link keeps their seat.
    enterTable({ ...table, address: `${table.id}~watching` });
  };
  return h(
    "form.card.alone",
    { onsubmit },
    h("h2", {}, "Watch a table"),
    nameField(),
    h("button.button.primary", {}, "Watch"),
  );
}
