// Finished series, and their games move by move.

import { Board } from "../board/board.js";
import { situation } from "../board/commentary.js";
import { h, halves } from "../board/dom.js";
import { stepper } from "../board/stepper.js";
import { request } from "./api.js";
import { reviewDialog } from "./review.js";
import { termWords } from "./terms.js";
import { boardScreen, botTag, button, card, link, moment, onKey, pagedTable, profileLink, sheet } from "./ui.js";

function seriesCells({ id, finished, players, bots, people, points, winner, verdict, mode, clock, played, rated }) {
  const name = (player) =>
    h(
      winner === player ? "strong" : "span",
      {},
      profileLink(people[player], h("bdi", {}, players[player])),
      bots[player] && botTag(),
    );
  return [
    moment(finished),
    [name(0), " v ", name(1)],
    [verdict, h("p.small", {}, `Games: ${points.map(halves).join("–")}`)],
    `${termWords({ mode, clock })}${rated ? ", rated" : ""}`,
    Array.from({ length: played }, (_, game) => link(`Game ${game + 1}`, `#/replay/${id}/${game + 1}`)),
  ];
}

/** One person's series, or with 0 everyone's. */
export async function seriesTable(person) {
  const fetch = (older) => request(`series?person=${person}&${older}`);
  const headings = ["Ended", "Players", "Result", "Rules", "Replays"];
  return h("div.history", {}, await pagedTable(headings, fetch, seriesCells, "No series has been finished yet."));
}

export const historyScreen = async () => sheet(".wide", "Series history", await seriesTable(0));

export async function replayScreen(signal, series, number) {
  if (!/^\d+ \d+$/.test(`${series} ${number}`)) throw new Error("there is no such replay");
  const [game, path] = [Number(number), `series/${series}/games/${number}`];
  const { names, played, result, verdict, scenes } = await request(path);
  const board = new Board();
  const status = h("p.status", { role: "status" });
  const steps = stepper(scenes.length - 1, (move) => {
    const ending = move === scenes.length - 1 ? result : null;
    // For those who did not play, the series' first player stays on the near side, as at the table.
    board.draw(scenes[move], { names, near: (game - 1) % 2, result: ending });
    status.textContent = situation(scenes[move], names, ending);
  });
  onKey(signal, steps.pressKey);
  const isOwn = scenes[0].seat !== null;
  const neighbour = (label, other) =>
    button(label, () => (location.hash = `#/replay/${series}/${other}`), "", { disabled: other < 1 || other > played });
  return boardScreen(
    board,
    status,
    steps.element,
    played > 1 && h("div.row", {}, neighbour("Previous game", game - 1), neighbour("Next game", game + 1)),
    card(
      h("h2", {}, `Game ${game} of ${played}`),
      h("p", {}, `${result.headline}. ${result.detail}.`),
      h("p", {}, `The series: ${verdict}.`),
      h("p.small", {}, isOwn ? "Your hand is shown to you alone." : "You are shown the public cards only."),
    ),
    h(
      "div.row",
      {},
      isOwn && button("Review", () => reviewDialog(request(`${path}/review`, {}), names)),
      link("Series history", "#/history"),
    ),
  );
}
