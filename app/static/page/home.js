// The first screen: a tile for each way to play.

import { cardFace } from "../board/cards.js";
import { h } from "../board/dom.js";
import { openTable } from "./api.js";
import { follow } from "./live.js";
import { waitingLists } from "./lobby.js";
import { patch } from "./patch.js";
import { dailyDialog, seriesDialog } from "./starting.js";
import { button, keptNote, link } from "./ui.js";

function tile(title, cards, text, ...buttons) {
  const fan = cards
    .split(" ")
    .map((card) => h(`div.pt-card${card === "?" ? ".pt-back" : ""}`, {}, card !== "?" && cardFace(card)));
  return h("section.tile", {}, h("div.fan", {}, fan), h("h2", {}, title), h("p", {}, text), h("div.row", {}, buttons));
}

export async function homeScreen(signal) {
  const waiting = h("div.stack.waiting");
  follow(signal, () => patch(waiting, waitingLists()));
  return h(
    "div.home",
    {},
    h("h1", {}, "Take a seat"),
    h("p.lead", {}, "Two card games, people and bots to play against, and hints that give their reasons."),
    waiting, // first, since a clock may be running there
    h(
      "div.tiles",
      {},
      tile(
        "TriPeaks",
        "Jc Qh Ks Ad 2c",
        "Clear three peaks by playing one rank up or down. Long streaks score the most.",
        button("Play TriPeaks", () => openTable({ kind: "tripeaks" }), ".primary"),
        link("Tutorial", "#/tutorial/tripeaks"),
      ),
      tile(
        "Daily Challenge",
        "? ? 7h ? ?",
        "One TriPeaks deal for everyone, and one attempt each. It changes at midnight UTC.",
        button("Today's deal", dailyDialog, ".primary"),
        link("Leaderboard", "#/daily"),
      ),
      tile(
        "Tower poker",
        "Th Jh Qh Xw Ah",
        "Build five poker hands, card by card, against your rival's five. Three towers win.",
        button("Play a bot", seriesDialog, ".primary"),
        link("Play a person", "#/lobby"),
        link("Tutorial", "#/tutorial/tower-poker"),
      ),
    ),
    keptNote(),
  );
}
