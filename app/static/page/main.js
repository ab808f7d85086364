// Shows the screen that the address names. A screen gets a signal that aborts when it is left.

import { fill, h } from "../board/dom.js";
import { historyScreen, replayScreen } from "./history.js";
import { homeScreen } from "./home.js";
import { leaderboardScreen } from "./leaderboard.js";
import { applySettings, settingsDialog } from "./settings.js";
import { watchScreen } from "./spectators.js";
import { tableScreen } from "./table.js";
import { tutorialScreen } from "./tutorial.js";
import { message, notify } from "./ui.js";

const SCREENS = {
  table: tableScreen,
  watch: watchScreen,
  daily: leaderboardScreen,
  history: historyScreen,
  replay: replayScreen,
  tutorial: tutorialScreen,
};
let visit;

async function route() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const [name, ...parts] = location.hash.slice(2).split("/");
  const screen = await (SCREENS[name] ?? homeScreen)(signal, ...parts).catch((error) => message(error.message));
  if (!signal.aborted) fill(document.querySelector("main"), h("div.screen", {}, screen));
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", ({ reason }) => notify(reason.message));
document.querySelector("#settings").addEventListener("click", settingsDialog);
applySettings();
route();
