// The poker hands from the strongest, each with an example.

import { cardFace, cardLabel } from "../board/cards.js";
import { h } from "../board/dom.js";
import { dialog } from "./ui.js";

const EXAMPLES = {
  "Five of a kind": "7s 7h 7d 7c Xw",
  "Straight flush": "9h 8h 7h 6h 5h",
  "Four of a kind": "Qs Qh Qd Qc 4s",
  "Full house": "Ks Kh Kc 6d 6s",
  Flush: "Ac Jc 8c 5c 2c",
  Straight: "Td 9s 8h 7c 6d",
  "Three of a kind": "8s 8h 8c Kd 3s",
  "Two pair": "Jh Jc 4d 4s Ah",
  Pair: "Ts Th Kc 7d 2s",
  "High card": "Ad Qs 9h 5c 3d",
};

const NOTES = [
  "Matching ranks are compared first, then the kickers; suits never break a tie. An ace is high or low.",
  "A red joker becomes a heart or a diamond, a black one a spade or a club, and a wild one any card.",
  "A blue bar marks a card that was taken face up, which both players know.",
];

export function rankingsDialog() {
  const small = (card) => h("div.pt-card", { role: "img", "aria-label": cardLabel(card) }, cardFace(card));
  const rows = Object.entries(EXAMPLES).map(([name, cards]) =>
    h("li", {}, h("span", {}, name), cards.split(" ").map(small)),
  );
  dialog("Hand rankings", [h("ol.rankings", {}, rows), NOTES.map((note) => h("p", {}, note))]);
}
