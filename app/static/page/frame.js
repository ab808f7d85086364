// What every screen has around it: the header, the tab's title, and the notices.

import { capital, setAttribute } from "../board/dom.js";
import { awaitedGames } from "./awaited.js";
import { awaitsAnswer, endWords, opponentName } from "./challenges.js";
import { follow, live, repeat } from "./live.js";
import { settingsDialog } from "./settings.js";
import { notify } from "./ui.js";

const CONDITIONS = {
  offline: "The connection is lost. Trying again; your clock runs unless the server is down.",
  resting: "Too many pages are open, so this one is not being updated. Click to go on.",
  compiling: "The first start compiles the rules. Games open in a moment.",
};
// The rules take a moment to load at every start, which is not worth a notice.
const COMPILING_NOTICE_MILLISECONDS = 1500;
const REDRAW_MILLISECONDS = 250;

const find = (selector) => document.querySelector(selector);
const isInView = (room) => location.hash.endsWith(room) || location.hash.startsWith("#/challenge/");

function write(element, text) {
  if (element.textContent !== `${text}`) element.textContent = text;
}

function drawCondition() {
  const isCompiling = live.server?.ready === false && performance.now() > COMPILING_NOTICE_MILLISECONDS;
  const condition = live.condition === "online" && isCompiling ? "compiling" : live.condition;
  if (find("#condition").className !== condition) find("#condition").className = condition;
  write(find("#condition"), live.trouble ? `${capital(live.trouble)}.` : (CONDITIONS[condition] ?? ""));
}

function drawWhatWaits() {
  const [games, challenges] = [awaitedGames(), live.me.challenges.filter(awaitsAnswer)];
  for (const badge of document.querySelectorAll("header .count"))
    write(badge, challenges.length + live.me.news.length || "");

  // The board shows its own clock.
  const [urgent, ...more] = games.filter(({ room, command }) => room || command === "ready");
  const href = urgent?.room ? `#/table/${urgent.room}` : null;
  write(find("#awaited"), urgent ? `${urgent.text}${more.length ? `, and ${more.length} more` : ""}` : "");
  if (find("#awaited").getAttribute("href") !== href) setAttribute(find("#awaited"), "href", href);

  const isToMove = live.table?.series && live.table.can.includes("move");
  const topic = games[0]?.text ?? (isToMove ? "Your move" : challenges.length > 0 && "A challenge");
  write(find("title"), topic ? `${topic} · Peaktower` : "Peaktower");
}

/** Says what has happened out of the player's sight, between two states of their part. */
function announceNews(before, now) {
  const beyond = (these, those) =>
    these.find(({ room }) => !isInView(room) && !those.some((other) => other.room === room));
  const challenge = beyond(now.challenges.filter(awaitsAnswer), before.challenges.filter(awaitsAnswer));
  const ended = beyond(now.news, before.news);
  const series = beyond(
    before.games.filter((game) => game.against_person),
    now.games,
  );
  if (challenge) notify(`${opponentName(challenge)} is waiting for you in the lobby`, "news");
  if (ended) notify(endWords(ended), "news");
  if (series) notify(`your series with ${series.others[0]} is over; your profile has its result and coins`, "news");
}

export function startFrame() {
  find("#settings").addEventListener("click", settingsDialog);
  find("#links").addEventListener("click", () => find("#links").togglePopover(false));
  let known;
  const draw = () => {
    drawCondition();
    if (!live.me) return;
    write(find("#me"), live.me.name);
    drawWhatWaits();
    if (known?.id === live.me.id) announceNews(known, live.me);
    known = live.me;
  };
  follow(undefined, draw);
  repeat(undefined, REDRAW_MILLISECONDS, draw);
}
