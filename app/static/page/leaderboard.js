// A day's leaderboard.

import { h } from "../board/dom.js";
import { openTable, request } from "./api.js";
import { follow, live } from "./live.js";
import { patch } from "./patch.js";
import { dailyDialog } from "./starting.js";
import { botTag, button, clockWords, dataTable, profileLink, sheet } from "./ui.js";

// While a year is being typed, the field passes through the years 2, 20 and 203.
const FIRST_DAY = "2000-01-01";

export const medal = (rank) => h(rank <= 3 ? `span.medal.place-${rank}` : "span.medal", {}, rank);

function ranking({ count, entries }) {
  const rows = entries.map(({ rank, player, person, bot, score, seconds, undos, hints }) => [
    medal(rank),
    [profileLink(person, h("bdi", {}, player)), bot && botTag()],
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
      count > entries.length && `These are the first ${entries.length} of ${count}. `,
      "Ties go to the shorter time, then to who handed in first.",
    ),
  ];
}

export async function leaderboardScreen(signal, chosenDay) {
  let board = await request(chosenDay ? `daily?day=${encodeURIComponent(chosenDay)}` : "daily");
  const [action, list] = [h("div.row"), h("div.stack")];
  // Only the list follows the date, so the field stays as it is while it is being typed in.
  const onchange = async () => {
    if (!picker.validity.valid) return;
    const asked = await request(`daily?day=${picker.value}`);
    if (signal.aborted || asked.day !== picker.value) return;
    board = asked;
    history.replaceState(null, "", `#/daily/${board.day}`);
    draw();
  };
  const picker = h("input", {
    type: "date",
    value: board.day,
    min: FIRST_DAY,
    required: true,
    "aria-label": "Day",
    onchange,
  });
  const draw = () => {
    const { today } = live.house;
    if (picker.max !== today) picker.max = today;
    const practise = () => openTable({ kind: "tripeaks", day: board.day });
    patch(
      action,
      board.day < today ? button("Practise this deal", practise) : button("Today's deal", dailyDialog, ".primary"),
    );
    patch(list, ranking(board));
  };
  follow(signal, draw);
  return sheet(".leaderboard", "Daily Challenge", h("div.row", {}, picker, action), list);
}
