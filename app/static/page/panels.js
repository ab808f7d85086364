// The side panel of each kind of table.

import { capital, h, halves } from "../board/dom.js";
import { knownTables } from "./api.js";
import { rankingsDialog } from "./rankings.js";
import { spectatorsDialog } from "./spectators.js";
import { seriesDialog, watchBotDialog } from "./starting.js";
import { botTag, button, card, dialog, link } from "./ui.js";

const KEYS = {
  tripeaks: [
    ["← →", "choose"],
    ["Enter", "play"],
    ["D", "draw"],
    ["U", "undo"],
    ["H", "hint"],
  ],
  "tower-poker": [
    ["D", "draw"],
    ["T", "take"],
    ["← →", "choose"],
    ["1–5", "place"],
    ["H", "hint"],
  ],
};

const figures = (pairs) =>
  h(
    "dl",
    {},
    Object.entries(pairs).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
const number = (value) => (value === null ? "–" : Math.round(value).toLocaleString("en"));
const commandButton = (table, label, name, look) =>
  button(label, () => table.command(name), look, { disabled: !table.can(name) });

function confirmedButton(table, label, name, consequence) {
  const confirm = () =>
    dialog(`${label}?`, h("p", {}, consequence), { action: label, look: ".danger", submit: () => table.command(name) });
  return table.can(name) && button(label, confirm);
}

/** Each kind gives its `main` buttons, a card `about` the game, and `more` buttons. */
const KINDS = {
  tripeaks: (table, { record, scene, id }) => ({
    main: [
      commandButton(table, "Undo", "undo"),
      scene.over && commandButton(table, "New Game", "new-game", ".primary"),
    ],
    about: card(
      h("h2", {}, "Your record"),
      figures({ Played: record.played, Cleared: record.cleared, Best: number(record.best), Mean: number(record.mean) }),
    ),
    more: [
      !scene.over && commandButton(table, "New Game", "new-game"),
      commandButton(table, "Restart deal", "restart"),
      button("Watch a bot", () => watchBotDialog(id)),
    ],
  }),

  daily: (table, { daily, scene }) => ({
    main: scene.over
      ? link("See the leaderboard", `#/daily/${daily.day}`, ".primary")
      : commandButton(table, "Undo", "undo"),
    about: card(
      h("h2", {}, `Daily Challenge, ${daily.day}`),
      figures({ Undos: daily.undos, Hints: daily.hints, ...(daily.rank && { Rank: daily.rank }) }),
      daily.refusal
        ? h("p.refusal", {}, `Not counted: ${daily.refusal}.`)
        : h("p", {}, daily.rank ? "Your game is on the leaderboard." : "The game is handed in as soon as it ends."),
    ),
  }),

  "tripeaks-bot": (table, { names, failed, id }) => ({
    main: link("Back to your game", `#/table/${knownTables().find((known) => known.id === id).from}`, ".primary"),
    about: card(
      h("h2", {}, names[0], botTag()),
      h(
        "p",
        {},
        failed
          ? "The bot failed. The server's terminal says why."
          : "It plays your deal, sees only the face-up cards, and has no undo.",
      ),
    ),
  }),

  "tower-poker": (table, { series }) => ({
    main: {
      playing: button("Hand rankings", rankingsDialog),
      waiting: commandButton(table, "Ready", "ready", ".primary"),
      over: button("New series", seriesDialog, ".primary"),
    }[series.phase],
    about: seriesCard(series),
    more: [
      series.stored && link("Replay", `#/replay/${series.stored}/${series.results.length}`),
      confirmedButton(
        table,
        "Resign game",
        "resign-game",
        "You lose this game. The series goes on, unless that decides it.",
      ),
      confirmedButton(table, "Resign series", "resign-series", "You lose the whole series, whatever the points."),
    ],
  }),
};

function seriesCard({ players, points, game, games, mode, clock, phase, winner, resigned, results }) {
  const verdict =
    winner === null
      ? "The series is drawn"
      : `${players[winner].name} wins the series${resigned === null ? "" : " by resignation"}`;
  return card(
    h("h2", {}, phase === "over" ? verdict : `Game ${game} of ${games}`),
    h("p", {}, `${capital(mode)} mode, ${clock ?? "no clock"}`),
    players.map(({ name, bot }, player) =>
      h("div.standing", {}, h("span", {}, name, bot && botTag()), h("strong", {}, halves(points[player]))),
    ),
    results.length > 0 &&
      h(
        "ol",
        {},
        results.map((result) => h("li", {}, result)),
      ),
  );
}

export function panel(table) {
  const { state } = table;
  if (!state.host) {
    const watching = card(
      h("h2", {}, `Watching ${state.names.join(" and ")}`),
      h("p", {}, "Spectators see the public cards only."),
    );
    return [watching, state.series && [seriesCard(state.series), button("Hand rankings", rankingsDialog)]];
  }
  const { main, about, more } = KINDS[state.kind](table, state);
  const playing = table.can("move");
  const watchers = state.audience.spectators.length;
  return [
    h(
      "div.row",
      {},
      playing && button("Hint", table.hint, ".primary", { disabled: !table.can("hint") }),
      main,
      table.can("review") && button("Review", table.review),
    ),
    table.advice.length > 0 && card(h("h2", {}, "Hint"), table.adviceList()),
    about,
    h(
      "div.row.lesser",
      {},
      more,
      table.can("rotate-link") &&
        button(watchers ? `Spectators (${watchers})` : "Spectators", () => spectatorsDialog(table)),
    ),
    playing &&
      h(
        "p.keys",
        {},
        KEYS[state.scene.game].map(([key, use]) => h("span", {}, h("kbd", {}, key), use)),
      ),
  ];
}
