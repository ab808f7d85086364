// Where the pieces of a TriPeaks scene lie. Cards are keyed by their place in the deck.

import { CARD_HEIGHT, bannerPiece, cardPiece, textPiece } from "./stage.js";

const PEAK_ROWS = [
  [1.5, 4.5, 7.5],
  [1, 2, 4, 5, 7, 8],
  [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5],
  [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
];
const SLOT_PLACES = PEAK_ROWS.flatMap((columns, row) => columns.map((column) => ({ column, row })));
const DECK_SIZE = 52;
const PEAK_LAYOUTS = {
  wide: {
    width: 11.5, height: 7.7, text: 1, pitch: 1.09, top: 1.25, rise: 0.78,
    pileY: 5.5, pileScale: 1.12, stockX: 4.3, openX: 6.1, fan: 0.11,
    cleared: { x: 3.25, y: 2.4, width: 5, height: 1.6 }, stuck: { x: 7.5, y: 5.5, width: 3.8, height: 1.57 },
  },
  narrow: {
    width: 10.7, height: 13.4, text: 1.9, pitch: 1.04, top: 2.7, rise: 1.08,
    pileY: 8.7, pileScale: 2.3, stockX: 2.75, openX: 5.85, fan: 0.11,
    cleared: { x: 1.1, y: 3.8, width: 8.5, height: 2.7 }, stuck: { x: 0.3, y: 0.1, width: 10.1, height: 2.2 },
  },
};

export function layTriPeaks(scene, { narrow, play, marks, clocks, result }) {
  const at = PEAK_LAYOUTS[narrow ? "narrow" : "wide"];
  const left = (at.width - 9 * at.pitch - 1) / 2;
  const move = (name) => ({ control: name, press: scene.legal.includes(name) && (() => play(name)) });
  const marked = (name) => ({ best: marks[0] === name, good: marks.includes(name) });
  const pile = { y: at.pileY, scale: at.pileScale };

  const peaks = scene.board.map(({ slot, card }) => {
    const { column, row } = SLOT_PLACES[slot];
    const where = { x: left + column * at.pitch, y: at.top + row * at.rise, z: row + 1 };
    return cardPiece({ key: slot, card, ...where, look: marked(card), ...move(card) });
  });
  const stock = Array.from({ length: scene.stock }, (_, depth) => {
    const place = { key: DECK_SIZE - scene.stock + depth, x: at.stockX - depth * at.fan, z: 40 - depth, ...pile };
    const top = { label: `stock, ${scene.stock} left`, look: marked("draw"), ...move("draw") };
    return cardPiece({ ...place, ...(depth ? { label: null, look: { buried: true } } : top) });
  });
  const waste = scene.waste.map(({ place, card }, height) => {
    const open = height === scene.waste.length - 1;
    const name = open ? { where: "open card" } : { label: null };
    return cardPiece({ key: place, card, x: at.openX, z: 50 + height, look: { buried: !open }, ...pile, ...name });
  });
  const caption = (key, x, ...texts) =>
    textPiece({
      key,
      x: x - 0.3,
      y: at.pileY + at.pileScale * CARD_HEIGHT,
      width: at.pileScale + 0.6,
      height: 0.42 * at.text,
      look: { caption: true },
      lines: [["line", ...texts]],
    });
  const hollow = {
    key: "hollow",
    x: at.stockX,
    y: at.pileY,
    width: at.pileScale,
    height: at.pileScale * CARD_HEIGHT,
    look: { hollow: true },
  };
  const captions = [caption("stock", at.stockX, "Stock"), caption("open", at.openX, "Open card", "Open")];
  const banner = bannerPiece(result, scene.board.length ? at.stuck : at.cleared);
  return {
    ...at,
    pieces: [scoreboardPieces(scene, at, clocks), hollow, peaks, stock, waste, captions, banner],
    keys: { d: move("draw").press },
  };
}

function scoreboardPieces(scene, at, clocks) {
  const figures = {
    Score: scene.score.toLocaleString("en"),
    Streak: scene.streak,
    Stock: scene.stock,
    ...(clocks && { Time: "" }),
  };
  const width = Math.min(1.7 * at.text, 2.5);
  return Object.entries(figures).map(([name, value], index, all) => {
    const place = {
      x: at.width / 2 + (index - all.length / 2) * width,
      y: 0.2 * at.text,
      width,
      height: 0.78 * at.text,
    };
    const lines = [
      ["title", name],
      [name === "Time" ? "clock" : "value", value],
    ];
    return textPiece({ key: name, ...place, look: { figure: true, score: name === "Score" }, lines });
  });
}
