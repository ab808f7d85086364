// The first screen: a tile for each way to play.

import { cardFace } from "../board/cards.js";
import { h } from "../board/dom.js";
import { latestTable, openTable } from "./api.js";
import { settings } from "./settings.js";
import { dailyDialog, seriesDialog } from "./starting.js";
import { button, link } from "./ui.js";

function tile(title, cards, text, ...buttons) {
  const fan = cards
    .split(" ")
    .map((card) => h(`div.pt-card${card === "?" ? ".pt-back" : ""}`, {}, card !== "?" && cardFace(card)));
  return h("section.tile", {}, h("div.fan", {}, fan), h("h2", {}, title), h("p", {}, text), h("div.row", {}, buttons));
}

export async function homeScreen() {
  const [practice, daily, series] = await Promise.all(["tripeaks", "daily", "tower-poker"].map(latestTable));
  const resume = (table, unfinished) => unfinished && link("Resume", `#/table/${table.id}`);
  const dailyUnderWay = daily && !daily.scene.over;
  return h(
    "div.home",
    {},
    h("h1", {}, "Take a seat"),
    h("p.lead", {}, "Two card games, bots to test yourself against, and hints that give their reasons."),
    h(
      "div.tiles",
      {},
      tile(
        "TriPeaks",
        "Jc Qh Ks Ad 2c",
        "Clear three peaks by playing one rank up or down. Long streaks score the most.",
        button("Play TriPeaks", () => openTable({ kind: "tripeaks", player: settings().name }), ".primary"),
        resume(practice, practice && !practice.scene.over),
        link("Tutorial", "#/tutorial/tripeaks"),
      ),
      tile(
        "Daily Challenge",
        "? ? 7h ? ?",
        "One TriPeaks deal for everyone, and one attempt each. It changes at midnight UTC.",
        button("Today's deal", dailyDialog, ".primary"),
        resume(daily, dailyUnderWay),
        link("Leaderboard", "#/daily"),
      ),
      tile(
        "Tower poker",
        "Th Jh Qh Xw Ah",
        "Build five poker hands, card by card, against a bot's five. Three towers win.",
        button("Play tower poker", seriesDialog, ".primary"),
        resume(series, series && series.series.phase !== "over"),
        link("Tutorial", "#/tutorial/tower-poker"),
      ),
    ),
  );
}
