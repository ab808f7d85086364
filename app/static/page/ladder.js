// People's ratings at each clock, and how the bots do against people.

import { capital, h, percent } from "../board/dom.js";
import { request } from "./api.js";
import { medal } from "./leaderboard.js";
import { live, poll } from "./live.js";
import { patch } from "./patch.js";
import { dataTable, profileLink, sheet, youTag } from "./ui.js";

const POLL_MILLISECONDS = 15_000;
const RATED =
  "A series is rated if both players have accounts, the mode is classic and it has a clock. A ? marks a provisional " +
  "rating, which is listed after the others.";
const SCORED =
  "A win counts 1 and a draw a half. The brackets hold a 95% interval, which describes play against these people " +
  "only. Games in which the person took a hint are left out.";

function ladder([preset, entries]) {
  const rows = entries.map(({ id, name, rating }, place) => [
    medal(place + 1),
    [profileLink(id, h("bdi", {}, name)), id === live.me.id && youTag()],
    h("strong", {}, rating),
  ]);
  const list = rows.length ? dataTable(["Rank", "Player", "Rating"], rows) : h("p.card", {}, "Nobody is rated yet.");
  return h("section.stack", { "aria-label": capital(preset) }, h("h2", {}, capital(preset)), list);
}

export async function ladderScreen(signal) {
  const element = h("div");
  const refresh = async () => patch(element, laddersSheet(await request("ladders")));
  poll(signal, POLL_MILLISECONDS, refresh);
  return refresh();
}

function laddersSheet({ ladders, bots }) {
  const rows = bots.map(({ bot, mode, games, people, score, random_moves }) => [
    [bot, random_moves > 0 && h("p.small", {}, `Moves played at random: ${random_moves}`)],
    capital(mode),
    games,
    people,
    [h("strong", {}, percent(score.value)), ` [${percent(score.low)}, ${percent(score.high)}]`],
  ]);
  return sheet(
    ".ladders",
    "Ladder",
    h("p", {}, RATED),
    h("div.cards", {}, Object.entries(ladders).map(ladder)),
    h("h2", {}, "Bots against people"),
    rows.length
      ? dataTable(["Bot", "Mode", "Games", "People", "Bot's score"], rows)
      : h("p.card", {}, "Nobody has finished a game against a bot without hints."),
    h("p", {}, SCORED),
  );
}
