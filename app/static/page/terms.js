// A series' terms, as fields and in words.

import { capital, h } from "../board/dom.js";
import { live } from "./live.js";
import { stored } from "./storage.js";
import { choice, count, field } from "./ui.js";

const MODE_WORDS = { classic: "no jokers", wild: "wild jokers", split: "one red, one black", random: "either colour" };
const SERIES_LENGTHS = [1, 2, 3, 5, 7];
const REMEMBERED_ROOMS = 50;

const clockLabel = (name) => {
  const { bank, increment } = live.server.clocks[name];
  return `${capital(name)}: ${bank / 60} min + ${increment} s`;
};

export function termFields({ mode, clock, games }) {
  const modes = live.server.modes.map((name) => [name, `${capital(name)}: ${MODE_WORDS[name]}`]);
  const clocks = Object.keys(live.server.clocks).map((name) => [name, clockLabel(name)]);
  const lengths = SERIES_LENGTHS.map((length) => [length, length > 1 ? `${length} games` : "One game"]);
  return [
    field("Mode", choice("mode", modes, mode)),
    field("Clock", choice("clock", [["", "No clock"], ...clocks], clock ?? "")),
    field("Series", choice("games", lengths, games)),
  ];
}

export const stakeField = (stake = 0) => [
  field("Stake", h("input", { name: "stake", type: "number", min: 0, step: 1, value: stake, required: true })),
  h("p.small", {}, `You have ${count(live.me.coins.available, "coin")} available. A stake needs a clock.`),
];

export const termWords = ({ mode, clock, games, stake }) =>
  [`${capital(mode)} mode`, clock ?? "no clock", games && count(games, "game"), stake && `${count(stake, "coin")} each`]
    .filter(Boolean)
    .join(", ");

/** `unrated` holds the server's reasons. It takes a rival who is not yet known to have an account. */
export function ratedNote({ clock }, unrated, isRivalKnown = true) {
  const proviso = isRivalKnown ? "" : ", if your rival has an account";
  const reasons = new Intl.ListFormat("en").format(unrated);
  return h("p.rated", {}, reasons ? `Unrated: ${reasons}.` : h("strong", {}, `Rated in ${clock}${proviso}.`));
}

const eachTerm = ({ mode, clock, games, stake }) => ({
  Stake: Number(stake) ? count(Number(stake), "coin") : "none",
  Clock: clock || "none",
  Series: count(Number(games), "game"),
  Mode: mode,
});

/** Notes the terms that the player has read or proposed in a room, and whether they were rated. */
export function noteTerms(room, terms, isRated) {
  const others = stored.get("terms", []).filter((each) => each.room !== room);
  stored.set("terms", [...others.slice(-REMEMBERED_ROOMS), { room, terms: eachTerm(terms), isRated }]);
}

/** Each way in which a challenge differs from what was last noted of it. At first sight there is none. */
export function changesTo({ room, terms, unrated }) {
  const noted = stored.get("terms", []).find((each) => each.room === room);
  if (!noted) noteTerms(room, terms, !unrated.length);
  const changed = noted ? Object.entries(eachTerm(terms)).filter(([name, words]) => words !== noted.terms[name]) : [];
  return [
    ...changed.map(([name, words]) => [`${name}: ${noted.terms[name]} → `, h("strong", {}, words)]),
    ...(noted?.isRated === false && !unrated.length ? [["The series is now ", h("strong", {}, "rated")]] : []),
  ];
}
