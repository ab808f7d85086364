// The dialogs that open a table.

import { capital, h } from "../board/dom.js";
import { enterTable, latestTable, openTable, request, tableRequest } from "./api.js";
import { botPause, changeSettings, nameField, settings } from "./settings.js";
import { stored } from "./storage.js";
import { choice, dialog, field } from "./ui.js";

const MODE_WORDS = { classic: "no jokers", wild: "wild jokers", split: "one red, one black", random: "either colour" };
const SERIES_LENGTHS = [1, 2, 3, 5, 7];

const botChoice = (name, bots, chosen) =>
  choice(
    name,
    bots.map((bot) => [bot, bot]),
    chosen ?? bots.at(-1),
  );

export async function seriesDialog() {
  const menu = await request("menu");
  const bots = menu.bots["tower-poker"];
  const last = stored.get("series", {});
  const clocks = Object.entries(menu.clocks).map(([name, { bank, increment }]) => [
    name,
    `${capital(name)}: ${bank / 60} min + ${increment} s`,
  ]);
  const fields = [
    field(
      "Player",
      choice("player", [["", `${settings().name} (you)`], ...bots.map((bot) => [bot, `Watch ${bot}`])], last.player),
    ),
    field("Opponent", botChoice("opponent", bots, last.opponent)),
    field(
      "Mode",
      choice(
        "mode",
        menu.modes.map((mode) => [mode, `${capital(mode)}: ${MODE_WORDS[mode]}`]),
        last.mode,
      ),
    ),
    field("Clock", choice("clock", [["", "No clock"], ...clocks], last.clock)),
    field(
      "Series",
      choice(
        "games",
        SERIES_LENGTHS.map((games) => [games, games > 1 ? `${games} games` : "One game"]),
        last.games,
      ),
    ),
  ];
  const submit = (form) => {
    stored.set("series", form);
    const player = { name: form.player || settings().name, bot: Boolean(form.player) };
    return openTable({ ...form, kind: "tower-poker", player, pause: botPause() });
  };
  dialog("Tower poker", fields, { action: "Deal", submit });
}

export async function dailyDialog() {
  const [{ today }, attempt] = await Promise.all([request("menu"), latestTable("daily")]);
  if (attempt?.daily.day === today) return void (location.hash = `#/table/${attempt.id}`);
  const terms =
    "Only your first attempt counts, and its time runs from Start. Undo and hints are allowed, " +
    "and the leaderboard shows how many you used. The game is handed in as soon as it ends.";
  const submit = async ({ name }) => {
    await openTable({ kind: "daily", player: name });
    changeSettings({ name });
  };
  dialog(`Daily Challenge, ${today}`, [h("p", {}, terms), nameField()], { action: "Start", submit });
}

export async function watchBotDialog(id) {
  const { bots } = await request("menu");
  const submit = async ({ bot }) =>
    enterTable({ ...(await tableRequest(id, "/bot-table", { bot, pause: botPause() })), from: id });
  dialog("Watch a bot play this deal", field("Bot", botChoice("bot", bots.tripeaks)), { action: "Watch", submit });
}
