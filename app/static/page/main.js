// Shows the screen that the address names. A screen gets a signal that aborts when it is left.

import { guardClicks } from "../board/clicks.js";
import { fill, h } from "../board/dom.js";
import { STALE } from "./api.js";
import { invitationScreen } from "./challenges.js";
import { startFrame } from "./frame.js";
import { historyScreen, replayScreen } from "./history.js";
import { homeScreen } from "./home.js";
import { ladderScreen } from "./ladder.js";
import { leaderboardScreen } from "./leaderboard.js";
import { connect, connected, events, live, watch } from "./live.js";
import { lobbyScreen } from "./lobby.js";
import { profileScreen } from "./profile.js";
import { applySettings } from "./settings.js";
import { watchScreen } from "./spectators.js";
import { tableScreen } from "./table.js";
import { tutorialScreen } from "./tutorial.js";
import { closeDialogs, message, notify } from "./ui.js";

const SCREENS = new Map(
  Object.entries({
    table: tableScreen,
    watch: watchScreen,
    lobby: lobbyScreen,
    challenge: invitationScreen,
    profile: profileScreen,
    ladder: ladderScreen,
    daily: leaderboardScreen,
    history: historyScreen,
    replay: replayScreen,
    tutorial: tutorialScreen,
  }),
);
const main = document.querySelector("main");
let visit;

async function show(makeScreen) {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  closeDialogs();
  main.inert = true; // The screen that was left stays in sight until the next has been fetched.
  await connected;
  watch(null);
  const screen = await makeScreen(signal).catch((error) => {
    // A screen that could not be fetched is tried again once the server is back.
    if (error.status === 0) events.addEventListener("change", () => live.condition === "online" && route(), { signal });
    return message(error.message);
  });
  if (signal.aborted) return;
  fill(main, h("div.screen", {}, screen)).inert = false;
  scrollTo(0, 0);
}

function route() {
  const [name, ...parts] = location.hash.slice(2).split("/");
  return show((signal) => (SCREENS.get(name) ?? homeScreen)(signal, ...parts));
}

addEventListener("hashchange", route);
events.addEventListener("identity", route);
events.addEventListener("refused", ({ detail }) => show(async () => message(detail)));
addEventListener("unhandledrejection", (event) => {
  const { status, message } = event.reason;
  // A refusal is no fault of the page's. A lost connection has a notice of its own.
  if (status !== undefined) event.preventDefault();
  if (status !== STALE && (status !== 0 || live.condition === "online")) notify(message);
});
guardClicks(document.body);
applySettings();
startFrame();
connect();
route();
