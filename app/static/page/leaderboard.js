// A day's leaderboard.

import { h } from "../board/dom.js";
import { openTable, request } from "./api.js";
import { follow, live, poll } from "./live.js";
import { patch } from "./patch.js";
import { dailyDialog } from "./starting.js";
import { botTag, button, clockWords, dataTable, profileLink, sheet, youTag } from "./ui.js";

// While a year is being typed, the field passes through the years 2, 20 and 203.
const FIRST_DAY = "2000-01-01";
const POLL_MILLISECONDS = 3000;

export const medal = (rank) => h(rank <= 3 ? `span.medal.place-${rank}` : "span.medal", {}, rank);

function ranking({ count, entries }) {
  const rows = entries.map(({ rank, player, person, bot, score, seconds, undos, hints }) => [
    medal(rank),
    [profileLink(person, h("bdi", {}, player)), bot && botTag(), person === live.me.id && youTag()],
    h("strong", {}, score.toLocaleString("en")),
    clockWords(seconds),
    undos,
    hints,
  ]);
  return [
    count
      ? dataTable(["Rank", "Player", "Score", "Time", "Undos", "Hints"], rows)
      : h("p.card", {}, "Nobody has finished this deal."),
    h(
      "p",
      {},
      count > entries.length && `These are ${entries.length} of ${count} entries. `,
      "Ties go to the shorter time, then to who handed in first.",
    ),
  ];
}

export async function leaderboardScreen(signal, chosenDay) {
  const fetch = (day) => request(`daily?day=${encodeURIComponent(day)}&person=${live.me.id}`);
  let board = await fetch(chosenDay || live.server.today);
  const [action, list] = [h("div.row"), h("div.stack")];
  // Only the list follows the date, so the field stays as it is while it is being typed in.
  const refresh = async () => {
    draw();
    const asked = picker.validity.valid && (await fetch(picker.value));
    if (signal.aborted || asked.day !== picker.value) return;
    if (asked.day !== board.day) history.replaceState(null, "", `#/daily/${asked.day}`);
    board = asked;
    draw();
  };
  const picker = h("input", {
    type: "date",
    value: board.day,
    min: FIRST_DAY,
    required: true,
    "aria-label": "Day",
    onchange: refresh,
  });
  const draw = () => {
    const { today } = live.server;
    if (picker.max !== today) picker.max = today;
    const practise = () => openTable({ kind: "tripeaks", day: board.day });
    const isPast = picker.validity.valid && board.day < today;
    const trouble = picker.validity.rangeOverflow ? "That day has not come yet." : "Choose a day.";
    patch(action, isPast ? button("Practise this deal", practise) : button("Today's deal", dailyDialog, ".primary"));
    patch(list, picker.validity.valid ? board.day === picker.value && ranking(board) : h("p.card", {}, trouble));
  };
  follow(signal, draw);
  poll(signal, POLL_MILLISECONDS, refresh);
  return sheet(".leaderboard", "Daily Challenge", h("div.row", {}, picker, action), list);
}
