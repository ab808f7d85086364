// A day's leaderboard.

import { h } from "../board/dom.js";
import { openTable, request } from "./api.js";
import { settings } from "./settings.js";
import { dailyDialog } from "./starting.js";
import { botTag, button, clockWords, dataTable } from "./ui.js";

export async function leaderboardScreen(signal, chosenDay) {
  const { day, today, count, entries } = await request(
    chosenDay ? `daily?day=${encodeURIComponent(chosenDay)}` : "daily",
  );
  const picker = h("input", {
    type: "date",
    value: day,
    max: today,
    "aria-label": "Day",
    onchange: () => (location.hash = `#/daily/${picker.value}`),
  });
  const practise = () => openTable({ kind: "tripeaks", player: settings().name, day });
  const rows = entries.map(({ rank, player, bot, score, seconds, undos, hints }) => [
    h(rank <= 3 ? `span.medal.place-${rank}` : "span.medal", {}, rank),
    [h("bdi", {}, player), bot && botTag()],
    h("strong", {}, score.toLocaleString("en")),
    clockWords(seconds),
    undos,
    hints,
  ]);
  return h(
    "div.sheet.leaderboard",
    {},
    h("h1", {}, "Daily Challenge"),
    h(
      "div.row",
      {},
      picker,
      day < today ? button("Practise this deal", practise) : button("Today's deal", dailyDialog, ".primary"),
    ),
    count
      ? dataTable(["Rank", "Player", "Score", "Time", "Undos", "Hints"], rows)
      : h("p.card", {}, "Nobody has finished this deal."),
    h(
      "p",
      {},
      count > entries.length && `These are the first ${entries.length} of ${count}. `,
      "Ties go to the shorter time, then to who handed in first.",
    ),
  );
}
