// The lobby: who is here, and the challenges and games that wait for this player.

import { h } from "../board/dom.js";
import { inRoom } from "./api.js";
import { challengeDialog, challengeItem, newsItem } from "./challenges.js";
import { follow, live, watch } from "./live.js";
import { patch } from "./patch.js";
import { termWords } from "./terms.js";
import { button, confirmedButton, item, keptNote, link, moment, nameTag, profileLink, sheet, tag } from "./ui.js";

const list = (key, title, ...items) => h("section.card.list", { "data-key": key }, h("h2", {}, title), items);

function gameItem({ table, room, kind, others, terms, score, began, awaits }) {
  const [title, detail] = {
    tripeaks: () => ["TriPeaks", "Free play"],
    daily: () => ["Daily Challenge", terms.day],
    "tower-poker": () => [
      `Tower poker: ${others.length > 1 ? others.join(" v ") : `you v ${others[0]}`}`,
      termWords(terms),
    ],
  }[kind]();
  const putAway = () => inRoom(room, "commands", { table, name: "abandon" });
  const canBePutAway = kind === "tripeaks" || others.length > 1;
  return item(
    table,
    [
      h("strong", {}, title),
      awaits && tag("waits for you"),
      h("p", {}, [score, detail].filter(Boolean).join(" · ")),
      began && h("p.small", {}, `Begun ${moment(1000 * began)}`),
    ],
    link("Resume", `#/table/${room}`, ".primary"),
    canBePutAway &&
      confirmedButton("Put away", `This game ends where it stands${score ? `, at ${score}` : ""}.`, putAway),
  );
}

/** The player's challenges and unfinished games, each list only if it has any. */
export function waitingLists() {
  const { challenges, news, games } = live.me;
  return [
    challenges.length + news.length > 0 &&
      list("challenges", "Challenges", challenges.map(challengeItem), news.map(newsItem)),
    games.length > 0 && list("games", "Your unfinished games", games.map(gameItem)),
  ];
}

function peopleList() {
  const { count, people } = live.lobby ?? { count: 0, people: [] };
  const others = people.filter(({ id }) => id !== live.me.id);
  const personItem = (person) =>
    item(
      person.id,
      [profileLink(person.id, nameTag(person)), person.playing && tag("at a table")],
      button("Challenge", () => challengeDialog(person), "", { "aria-label": `Challenge ${person.name}` }),
    );
  return list(
    "people",
    "Who is here",
    others.length ? others.map(personItem) : h("p", {}, "Nobody else is here just now. You can send someone a link."),
    count > people.length &&
      h("p", {}, `These are ${people.length} of ${count}. You can challenge the others by name.`),
  );
}

export async function lobbyScreen(signal) {
  watch("lobby");
  const lists = h("div.stack");
  follow(signal, () => patch(lists, waitingLists(), peopleList()));
  const start = button("Challenge by name or link", challengeDialog, ".primary");
  const account = !live.me.account && live.accounts && link("Sign in or create an account", "#/profile");
  return sheet("", "Lobby", h("div.row", {}, start, account), lists, keptNote());
}
