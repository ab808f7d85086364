// The host's private link and list of spectators, and the way in for those who have the link.

import { h } from "../board/dom.js";
import { enter, inRoom, request } from "./api.js";
import { liveDialog } from "./live-dialog.js";
import { live } from "./live.js";
import { playingAs } from "./settings.js";
import { button, item, linkField, nameTag, tag } from "./ui.js";

export function spectatorsDialog(room) {
  const spectate = (label, on, look) => button(label, () => inRoom(room, "link", { on }), look);
  liveDialog("Spectators", () => {
    const { link, spectators, host } = live.room;
    const isHost = host === live.me.id;
    const list = spectators.map((spectator) =>
      item(
        spectator.id,
        [nameTag(spectator), !spectator.here && tag("away")],
        isHost && button("Remove", () => inRoom(room, "remove", { person: spectator.id })),
      ),
    );
    if (!isHost) return [h("p", {}, "Spectators see the public cards only. The host decides who may watch."), list];
    return [
      h("p", {}, "Anyone with the private link may watch and chat, and sees the public cards only."),
      link
        ? [
            linkField("Link", `#/watch/${link}`),
            h("div.row", {}, spectate("New link", true), spectate("Turn off", false)),
            list,
            h("p", {}, "A new link shuts everyone out. After a removal, the old link works only for those who stay."),
          ]
        : spectate("Make a link", true, ".primary"),
    ];
  });
}

export async function watchScreen(signal, link) {
  const path = `links/${encodeURIComponent(link)}`;
  const { room, players } = await request(path);
  if (room) return void location.replace(`#/table/${room}`);
  return h(
    "section.card.alone",
    {},
    h("h2", {}, `The table of ${players.join(" and ")}`),
    h("p", {}, "Spectators see the public cards only."),
    playingAs(signal, "You watch as"),
    button("Watch", async () => enter(await request(path, {})), ".primary"),
  );
}
