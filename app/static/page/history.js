// Finished series, and their games move by move.

import { Board } from "../board/board.js";
import { situation } from "../board/commentary.js";
import { capital, h, halves } from "../board/dom.js";
import { stepper } from "../board/stepper.js";
import { request } from "./api.js";
import { boardScreen, botTag, card, dataTable, link, onKey } from "./ui.js";

export async function historyScreen() {
  const rows = (await request("series")).map(
    ({ id, finished, players, bots, points, winner, resigned, mode, clock, played }) => {
      const name = (player) => h(winner === player ? "strong" : "span", {}, players[player], bots[player] && botTag());
      return [
        new Date(finished).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
        [name(0), " v ", name(1)],
        `${points.map(halves).join("–")}${resigned === null ? "" : ", resigned"}`,
        `${capital(mode)}, ${clock ?? "no clock"}`,
        Array.from({ length: played }, (_, game) => link(`Game ${game + 1}`, `#/replay/${id}/${game + 1}`)),
      ];
    },
  );
  return h(
    "div.sheet.history",
    {},
    h("h1", {}, "Series history"),
    rows.length
      ? dataTable(["Ended", "Players", "Result", "Rules", "Replays"], rows)
      : h("p.card", {}, "No series has been finished yet."),
  );
}

export async function replayScreen(signal, series, game) {
  const { names, result, scenes } = await request(`series/${Number(series)}/games/${Number(game)}`);
  const board = new Board();
  const status = h("p.status", { role: "status" });
  const steps = stepper(scenes.length - 1, (move) => {
    // The series' first player stays on the near side, as at the table.
    board.draw(scenes[move], { names, near: (game - 1) % 2 });
    status.textContent = situation(scenes[move], names);
  });
  onKey(signal, steps.pressKey);
  const about = card(h("h2", {}, `Game ${game}`), h("p", {}, `${result}. A replay shows the public cards only.`));
  return boardScreen(board, status, steps.element, about, link("Series history", "#/history"));
}
