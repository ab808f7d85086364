// A player's ratings, record, milestones and history, and for their own eyes their account and coins.

import { capital, h } from "../board/dom.js";
import { accountButtons } from "./account.js";
import { request } from "./api.js";
import { challengeDialog } from "./challenges.js";
import { muteButton } from "./chat.js";
import { seriesTable } from "./history.js";
import { follow, live } from "./live.js";
import { recordFigures } from "./panels.js";
import { patch } from "./patch.js";
import { reasonWords, signed } from "./rewards.js";
import { button, card, figures, item, moment, nameTag, pagedTable } from "./ui.js";

const EARNING =
  "A finished Daily Challenge earns 10. A series against a person earns 10 if a game is played out, and 10 more for " +
  "its winner. These add up to at most 100 a day. Each milestone earns 25. Coins cannot be bought or cashed out.";
const COUNTED = "Only games against people count, in which both players had at least five turns.";

const titled = (title, ...children) => card(h("h2", {}, title), children);
const tallyFigures = ({ won, drawn, lost }) => figures({ Won: won, Drawn: drawn, Lost: lost });

const ledgerCells = (line) => [
  moment(1000 * line.at),
  reasonWords(line),
  h("strong", {}, signed(line.amount)),
  line.balance,
];

function ownPart() {
  const { coins, muted, account } = live.me;
  return [
    !account && h("p", {}, "You are a guest, known by this browser. An account keeps all that you have so far."),
    accountButtons(),
    titled("Coins", figures({ Available: coins.available, "In matches": coins.in_matches }), h("p.small", {}, EARNING)),
    muted.length > 0 &&
      h(
        "section.card.list",
        {},
        h("h2", {}, "Muted"),
        muted.map((sender) => item(sender.id, nameTag(sender), muteButton(sender.id))),
      ),
  ];
}

export async function profileScreen(signal, chosen) {
  const id = Number(chosen || live.me.id);
  const isOwn = id === live.me.id;
  if (!Number.isSafeInteger(id)) throw new Error("there is no such player");
  const [profile, history, ledger] = await Promise.all([
    request(`people/${id}`),
    seriesTable(id),
    isOwn &&
      pagedTable(
        ["When", "For", "Coins", "Available"],
        (older) => request(`ledger?${older}`),
        ledgerCells,
        "No coins yet.",
      ),
  ]);
  const top = h("div.stack");
  const others = () =>
    !profile.deleted &&
    h(
      "div.row",
      {},
      button("Challenge", () => challengeDialog(profile), ".primary"),
      muteButton(id),
    );
  follow(signal, () => patch(top, h("h1", {}, nameTag(isOwn ? live.me : profile)), isOwn ? ownPart() : others()));

  const ratings = Object.entries(profile.ratings).map(([preset, rating]) => [capital(preset), rating ?? "–"]);
  const milestones = profile.milestones.map(({ title, at }) =>
    h(at ? "li.reached" : "li", {}, title, h("small", {}, at ? moment(1000 * at) : "Not yet")),
  );
  return h(
    "div.sheet.profile",
    {},
    top,
    h(
      "div.cards",
      {},
      titled("Ratings", figures(Object.fromEntries(ratings))),
      titled("Series against people", tallyFigures(profile.against_people)),
      titled("Series against bots", tallyFigures(profile.against_bots)),
      titled("TriPeaks", recordFigures(profile.tripeaks)),
    ),
    titled("Milestones", h("ul.milestones", {}, milestones), h("p.small", {}, COUNTED)),
    h("h2", {}, "History"),
    history,
    ledger && [h("h2", {}, "Ledger"), h("div.ledger", {}, ledger)],
  );
}
