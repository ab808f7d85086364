// Challenges: sending one, the lists of open ones, a link's screen, and the terms that both players confirm.

import { h } from "../board/dom.js";
import { accountButtons } from "./account.js";
import { enter, inRoom, request } from "./api.js";
import { announceChange, live } from "./live.js";
import { playingAs } from "./settings.js";
import { stored } from "./storage.js";
import { changesTo, noteTerms, ratedNote, stakeField, termFields, termWords } from "./terms.js";
import { button, count, dialog, field, item, keptNote, link, linkField, nameTag } from "./ui.js";

const FIRST_TERMS = { mode: "classic", clock: "blitz", games: 1 };

const isMine = ({ challenger }) => challenger.id === live.me.id;
export const isOpen = (challenge) => ["sent", "accepted"].includes(challenge?.state);
export const opponentName = (challenge) => (isMine(challenge) ? challenge.rival : challenge.challenger)?.name;
export const awaitsAnswer = (challenge) =>
  challenge.state === "sent" ? !isMine(challenge) : challenge.confirmed_by !== live.me.id;

export const endWords = ({ state, challenger, rival }) =>
  ({
    declined: `${rival?.name} declined the challenge`,
    withdrawn: `${challenger.name} withdrew the challenge`,
    expired: `The challenge${rival ? ` to ${rival.name}` : ""} has expired`,
  })[state];

const answer = ({ room }, act) => request(`challenges/${room}/${act}`, {});
const callOffButton = (challenge) =>
  button(isMine(challenge) ? "Withdraw" : "Decline", () => answer(challenge, "call-off"));

/** Goes to the room of a challenge whose terms the player has just read. */
function enterKnowing({ terms, unrated }, { room }) {
  noteTerms(room, terms, !unrated.length);
  enter({ room });
}

/** To a `rival` from a list or a profile. Without one, to a name that is typed or by a link. */
export function challengeDialog(rival) {
  const name = h("input", { name: "name", maxlength: 24, autocomplete: "off", placeholder: "Leave empty for a link" });
  const submit = async (form) => {
    enter(await request("challenges", { ...form, ...(rival && { rival: rival.id }) }));
    stored.set("challenge", { mode: form.mode, clock: form.clock, games: form.games });
  };
  const note = "You both see the terms, and whether the series is rated, before you confirm.";
  const fields = [!rival && field("Name", name), termFields(stored.get("challenge", FIRST_TERMS)), stakeField()];
  dialog(`Challenge ${rival?.name ?? "someone"}`, [fields, h("p.small", {}, note)], { action: "Challenge", submit });
}

/** `act` is "terms" or "rematch". */
export function termsDialog(title, action, terms, room, act) {
  const submit = async (form) => {
    await inRoom(room, act, form);
    noteTerms(room, form);
    announceChange();
  };
  dialog(title, [termFields(terms), stakeField(terms.stake)], { action, submit });
}

export const newsItem = (challenge) =>
  item(
    challenge.room,
    [h("strong", {}, endWords(challenge)), h("p", {}, termWords(challenge.terms))],
    button("Dismiss", () => answer(challenge, "dismiss")),
  );

export function challengeItem(challenge) {
  const { room, state, terms, unrated } = challenge;
  const name = h("bdi", {}, opponentName(challenge) ?? "whoever has your link");
  const isInvited = state === "sent" && !isMine(challenge);
  const title =
    state === "accepted" ? [name, ": confirm the terms"] : isInvited ? [name, " challenges you"] : ["To ", name];
  return item(
    room,
    [h("strong", {}, title), h("p", {}, termWords(terms)), ratedNote(terms, unrated, challenge.rival)],
    isInvited
      ? button("Accept", async () => enterKnowing(challenge, await answer(challenge, "accept")), ".primary")
      : link("Open", `#/table/${room}`, state === "accepted" ? ".primary" : ""),
    callOffButton(challenge),
  );
}

export async function invitationScreen(signal, token) {
  const path = `invitations/${encodeURIComponent(token)}`;
  const { room, challenger, terms, unrated } = await request(path);
  if (room) return void location.replace(`#/table/${room}`);
  return h(
    "section.card.alone",
    {},
    h("h2", {}, nameTag(challenger), " challenges you"),
    h("p.terms", {}, termWords(terms)),
    ratedNote(terms, unrated),
    h("p", {}, "Accepting commits no coins. You both confirm the terms before play."),
    playingAs(signal, "You play as"),
    button("Accept", async () => enterKnowing({ terms, unrated }, await request(path, {})), ".primary"),
    !live.me.account && live.accounts && h("div.lesser", {}, accountButtons("")),
    keptNote(),
  );
}

/** A room's challenge, for its players and spectators. */
export function challengeCard({ challenge, role, players }) {
  const { challenger, rival, terms, unrated, state } = challenge;
  if (!isOpen(challenge))
    return (
      state !== "started" && h("section.card.challenge", {}, h("p", { role: "status" }, `${endWords(challenge)}.`))
    );
  const standing = (player) => {
    const words =
      challenge.confirmed_by === player.id ? "Confirmed" : player.here ? "Not confirmed" : "Not at the table";
    return h("div.standing", { "data-key": player.id }, h("span", {}, nameTag(player)), h("span.small", {}, words));
  };
  const stakeWords = `The stakes are set aside when the series starts. The winner takes ${count(2 * terms.stake, "coin")}, and a draw returns them.`;
  return h(
    "section.card.challenge",
    {},
    h("h2", {}, live.table ? "A rematch" : rival ? `${challenger.name} v ${rival.name}` : "Your challenge"),
    h("p.terms", {}, termWords(terms)),
    ratedNote(terms, unrated, rival),
    terms.stake > 0 && h("p.small", {}, stakeWords),
    state === "accepted"
      ? [players.map(standing), h("p.small", {}, "The first game starts as soon as both have confirmed.")]
      : h("p", { role: "status" }, `Waiting for ${rival?.name ?? "someone"} to accept.`),
    state === "sent" && challenge.link && linkField("Link", `#/challenge/${challenge.link}`),
    role === "player" && challengeButtons(challenge),
  );
}

/** Once the terms have changed, Confirm leaves its place for one below the changes. */
function challengeButtons(challenge) {
  const { room, terms, unrated, state, version } = challenge;
  const disabled = challenge.confirmed_by === live.me.id;
  const changes = changesTo(challenge);
  const isChanged = changes.length > 0 && state === "accepted";
  const agree = async () => {
    await inRoom(room, "confirm", { version });
    noteTerms(room, terms, !unrated.length);
    announceChange();
  };
  // Keyed by the version, so that a click which began on the old terms does not confirm new ones.
  const confirm = button("Confirm", agree, ".primary", { disabled, "data-key": version });
  return [
    h(
      "div.row",
      {},
      state === "accepted" && !isChanged && confirm,
      button("Change terms", () => termsDialog("Change the terms", "Propose", terms, room, "terms")),
      callOffButton(challenge),
    ),
    isChanged &&
      h(
        "div.stack.warning.changes",
        { role: "alert", "data-key": version },
        h("h2", {}, "The terms have changed"),
        changes.map((change) => h("div", {}, change)),
        confirm,
      ),
  ];
}
