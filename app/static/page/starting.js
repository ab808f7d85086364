// The dialogs that open a table.

import { h } from "../board/dom.js";
import { enter, inRoom, openTable } from "./api.js";
import { liveDialog } from "./live-dialog.js";
import { live } from "./live.js";
import { botPause, nameLine } from "./settings.js";
import { stored } from "./storage.js";
import { termFields } from "./terms.js";
import { choice, field } from "./ui.js";

const FIRST_OPPONENT = "greedy";

/** The bots of a game, from the weakest. One that cannot play it is listed with the reason. */
const botOptions = (game, prefix = "") =>
  live.server.bots[game].map(({ name, strength, state, why }) => {
    const words = [state === "unable" ? `not offered, as ${why}` : strength, state === "waiting" && "getting ready"];
    return [name, [prefix + name, words.filter(Boolean).join(", ")].filter(Boolean).join(": "), state === "unable"];
  });

export function seriesDialog() {
  const last = stored.get("series", { opponent: FIRST_OPPONENT });
  const fields = () => [
    field(
      "Player",
      choice("player", [["", `${live.me.name} (you)`], ...botOptions("tower-poker", "Watch ")], last.player),
    ),
    field("Opponent", choice("opponent", botOptions("tower-poker"), last.opponent)),
    termFields(last),
    h("p.small", {}, "Your play against a bot is practice: it is unrated and earns no coins."),
  ];
  const submit = (form) => {
    if (!form.opponent) throw new Error("this server has no bot for tower poker");
    stored.set("series", form);
    return openTable({ ...form, kind: "tower-poker", pause: botPause() });
  };
  liveDialog("Tower poker", fields, { action: "Deal", submit });
}

export function dailyDialog() {
  if (live.me.daily) return enter({ room: live.me.daily });
  const terms =
    "Only your first attempt counts, and its time runs from Start. Undo and hints are allowed, " +
    "and the leaderboard shows how many you used. The game is handed in as soon as it ends.";
  const content = () => [
    h("p", {}, `This is the deal of ${live.server.today}. It must be finished by midnight UTC.`),
    h("p", {}, terms),
    nameLine("You are listed as"),
  ];
  liveDialog("Daily Challenge", content, { action: "Start", submit: () => openTable({ kind: "daily" }) });
}

export function watchBotDialog(room) {
  const submit = async ({ bot }) => {
    if (!bot) throw new Error("this server has no bot for TriPeaks");
    enter(await inRoom(room, "bot-table", { bot, pause: botPause() }));
  };
  const content = () => field("Bot", choice("bot", botOptions("tripeaks"), "best"));
  liveDialog("Watch a bot play this deal", content, { action: "Watch", submit });
}
