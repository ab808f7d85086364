// The side panel of each kind of table.

import { h, halves } from "../board/dom.js";
import { inRoom } from "./api.js";
import { challengeCard, isOpen, termsDialog } from "./challenges.js";
import { reportsDialog } from "./chat.js";
import { live } from "./live.js";
import { rankingsDialog } from "./rankings.js";
import { rewardsCard, signed } from "./rewards.js";
import { spectatorsDialog } from "./spectators.js";
import { dailyDialog, seriesDialog, watchBotDialog } from "./starting.js";
import { ratedNote, termWords } from "./terms.js";
import { botTag, button, confirmedButton, count, figures, link, tag } from "./ui.js";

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

const about = (...children) => h("section.card.about", {}, children);
const number = (value) => (value === null ? "–" : Math.round(value).toLocaleString("en"));
const commandButton = (table, label, name, look) =>
  button(label, () => table.command(name), look, { disabled: !table.can(name) });

export const recordFigures = ({ played, cleared, best, mean }) =>
  figures({ Played: played, Cleared: cleared, Best: number(best), Mean: number(mean) });

/** For a player, each kind gives its `main` buttons, a card `about` the game, and `more` buttons. */
const KINDS = {
  // Every button keeps its place when the game ends or begins.
  tripeaks: (table, { record, id, unfinished, scene }) => {
    const consequence = unfinished && `Your game in progress ends where it stands, at ${count(scene.score, "point")}.`;
    const deal = (label, same_deal, look) =>
      confirmedButton(label, consequence, () => inRoom(table.room, "deal", { table: id, same_deal }), look);
    return {
      main: [commandButton(table, "Undo", "undo"), deal("New Game", false, table.can("move") ? "" : ".primary")],
      about: about(h("h2", {}, "Your record"), recordFigures(record)),
      more: [deal("Restart deal", true), button("Watch a bot", () => watchBotDialog(table.room))],
    };
  },

  daily: (table, { daily }) => ({
    main: table.can("move")
      ? commandButton(table, "Undo", "undo")
      : [
          link("See the leaderboard", `#/daily/${daily.day}`, ".primary"),
          daily.day < live.server.today && button("Today's deal", dailyDialog),
        ],
    about: about(
      h("h2", {}, `Daily Challenge, ${daily.day}`),
      figures({ Undos: daily.undos, Hints: daily.hints, ...(daily.rank && { Rank: daily.rank }) }),
      daily.late
        ? h("p.refusal", {}, "Not counted: the game was not finished by midnight UTC.")
        : h("p", {}, daily.rank ? "Your game is on the leaderboard." : "The game is handed in as soon as it ends."),
    ),
  }),

  "tripeaks-bot": (table, { names, failed, back }) => ({
    main: link("Back to your game", `#/table/${back}`, ".primary"),
    about: about(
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
      over: againButton(table, series),
    }[series.phase],
    about: seriesCard(series),
    more: [replayLink(series), series.you !== null && resignButtons(table, series)],
  }),
};

const replayLink = ({ stored, results }) =>
  stored && results.length > 0 && link("Replay", `#/replay/${stored}/${results.length}`);

function againButton(table, series) {
  if (series.players.some(({ bot }) => bot)) return button("New series", seriesDialog, ".primary");
  if (live.room.players.some(({ deleted }) => deleted)) return link("Lobby", "#/lobby", ".primary");
  const offer = () => termsDialog("A rematch", "Offer", series, table.room, "rematch");
  return !isOpen(live.room.challenge) && button("Rematch", offer, ".primary");
}

function resignButtons(table, { players, you, games, stake }) {
  const rival = players[1 - you].name;
  const stakes = stake ? `, and takes your stake of ${count(stake, "coin")}` : "";
  const resign = (label, name, consequence) =>
    table.can(name) && confirmedButton(label, `${consequence}. This cannot be undone.`, () => table.command(name));
  return [
    games > 1 &&
      resign("Resign game", "resign-game", `${rival} wins this game. The series goes on, unless that decides it`),
    resign(
      games > 1 ? "Resign series" : "Resign",
      "resign-series",
      `${rival} wins the series, whatever the points${stakes}`,
    ),
  ];
}

function seriesCard(series) {
  const { players, points, game, games, phase, verdict, results, ready, rating_changes } = series;
  const isAway = (id) => live.room.players.some((player) => player.id === id && id !== live.me.id && !player.here);
  const standing = ({ name, bot, id }, player) => {
    const change = Math.round(rating_changes?.[player] ?? NaN);
    const tags = [
      bot && botTag(),
      isAway(id) && tag("away"),
      phase === "waiting" && ready[player] && tag("ready"),
      !Number.isNaN(change) && tag(`rating ${signed(change)}`),
    ];
    return h("div.standing", {}, h("span", {}, h("bdi", {}, name), tags), h("strong", {}, halves(points[player])));
  };
  const late = series.absent_in !== null && players[ready.indexOf(false)].name;
  return about(
    h("h2", {}, verdict ?? `Game ${game} of ${games}`),
    h("div.small", {}, h("p", {}, termWords({ ...series, games: null })), ratedNote(series, series.unrated)),
    players.map(standing),
    late && h("p", {}, `${late} loses the series unless ready in `, h("strong.countdown"), "."),
    results.length > 0 &&
      h(
        "ol",
        {},
        results.map((result) => h("li", {}, result)),
      ),
  );
}

function forSpectators({ series, names }) {
  return {
    main: series && button("Hand rankings", rankingsDialog),
    about: [
      series && seriesCard(series),
      h("p.small", {}, `You are watching ${names.join(" and ")}, and see the public cards only.`),
    ],
    more: series && replayLink(series),
  };
}

/** Why the bot to move makes no move. It takes the status line, which a phone shows without scrolling. */
export function botTrouble({ bot }) {
  const words = bot && {
    stalled: `${bot.name} gets no answer from its server, and keeps trying.`,
    unable: `${bot.name} cannot play on, as ${bot.why}.`,
  };
  return words?.[bot.state];
}

function waitingNote(table, { bot }) {
  const ofBot = bot && {
    waiting: `${bot.name} is getting ready. No clock runs meanwhile.`,
    stalled: `No clock runs while ${bot.name} waits for its server. The table's terminal says what is wrong.`,
  };
  const ofHints = { waiting: "Hints are getting ready.", unable: "The adviser failed to start." };
  const words = ofBot?.[bot.state] || (table.can("hint") && ofHints[table.hints]);
  return words && h("p.small.waiting-note", { role: "status" }, words);
}

function roomButtons({ room }) {
  const { host, spectators, reports = [] } = live.room;
  const watching = spectators.filter(({ here }) => here).length;
  const isOffered = host === live.me.id ? !live.table?.daily : watching > 0;
  const counted = (label, number, press) =>
    button(number ? `${label} (${number})` : label, () => press(room), "", { "data-key": label });
  return [
    isOffered && counted("Spectators", watching, spectatorsDialog),
    reports.length > 0 && counted("Reports", reports.length, reportsDialog),
  ];
}

/** What goes above the chat, and what goes below it. */
export function panel(table) {
  const { room, table: state } = live;
  const challenge = room.challenge && challengeCard(room);
  if (!state) return { upper: challenge, lower: h("div.row.lesser", {}, link("Lobby", "#/lobby"), roomButtons(table)) };
  const { main, about, more } = room.role === "player" ? KINDS[state.kind](table, state) : forSpectators(state);
  const isPlaying =
    room.role === "player" &&
    (state.series ? state.series.you !== null && state.series.phase === "playing" : table.can("move"));
  const keys = KEYS[state.scene.game].filter(([, use]) => use !== "hint" || table.can("hint"));
  const hintState = { disabled: !table.canHint, "aria-busy": table.isAsking && "true" };
  return {
    upper: [
      challenge,
      h(
        "div.row",
        {},
        table.can("hint") && button("Hint", table.hint, ".primary", hintState),
        table.can("review") && button("Review", table.review),
        main,
      ),
      table.advice.length > 0 && h("section.card.hint", {}, h("h2", {}, "Hint"), table.adviceList()),
      about,
      state.rewards && rewardsCard(state.rewards),
    ],
    lower: [
      h("div.row.lesser", {}, more, roomButtons(table)),
      isPlaying &&
        h(
          "p.keys",
          {},
          keys.map(([key, use]) => h("span", {}, h("kbd", {}, key), use)),
        ),
      waitingNote(table, state),
      state.usage.map((line) => h("p.small", {}, line)),
    ],
  };
}
