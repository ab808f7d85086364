// What every screen has around it: the header, the tab's title, and the notice of the connection's condition.

import { capital } from "../board/dom.js";
import { awaitsAnswer, opponentName } from "./challenges.js";
import { follow, live } from "./live.js";
import { settingsDialog } from "./settings.js";
import { notify } from "./ui.js";

const CONDITIONS = {
  offline: "The connection is lost. Trying again; your clock runs unless the server is down.",
  resting: "Too many pages are open, so this one is not being updated. Click to go on.",
  compiling: "The first start compiles the rules. Games open in a moment.",
};
// The rules take a moment to load at every start, which is not worth a notice.
const COMPILING_NOTICE_MILLISECONDS = 1500;

const find = (selector) => document.querySelector(selector);

export function startFrame() {
  find("#settings").addEventListener("click", settingsDialog);
  find("#links").addEventListener("click", () => find("#links").togglePopover(false));
  let known;
  const draw = () => {
    const isCompiling = live.house?.open === false && performance.now() > COMPILING_NOTICE_MILLISECONDS;
    const condition = live.condition === "online" && isCompiling ? "compiling" : live.condition;
    find("#condition").className = condition;
    find("#condition").textContent = live.trouble ? `${capital(live.trouble)}.` : (CONDITIONS[condition] ?? "");
    if (!live.me) return;

    const waiting = live.me.challenges.filter(awaitsAnswer);
    for (const badge of document.querySelectorAll("header .count")) badge.textContent = waiting.length || "";
    const isInView = (room) => location.hash.endsWith(room) || location.hash.startsWith("#/challenge/");
    const news = known && waiting.find(({ room }) => !known.includes(room) && !isInView(room));
    if (news) notify(`${opponentName(news)} is waiting for you in the lobby`, "news");
    known = waiting.map(({ room }) => room);

    if (find("#me").textContent !== live.me.name) find("#me").textContent = live.me.name;
    const isToMove = live.table?.series && live.table.can.includes("move");
    document.title = `${isToMove ? "Your move · " : waiting.length ? "A challenge · " : ""}Peaktower`;
  };
  follow(undefined, draw);
  setTimeout(draw, COMPILING_NOTICE_MILLISECONDS + 100);
}
