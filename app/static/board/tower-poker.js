// Where the pieces of a tower poker scene lie. The near seat's sides are below, the far seat's above.

import { isJoker } from "./cards.js";
import { capital, halves, percent } from "./dom.js";
import { CARD_HEIGHT, bannerPiece, cardPiece, textPiece } from "./stage.js";

const PILE_STEP = 0.39;
const SIDE_HEIGHT = CARD_HEIGHT + 4 * PILE_STEP;
const MIDDLE_HEIGHT = 1.06;
const TOWER_HEIGHT = 2 * SIDE_HEIGHT + MIDDLE_HEIGHT;
// Where the wide layout's cards would be narrower than so many pixels, a layout for small boards takes its place.
const SMALLEST_WIDE_CARD = 44;
const SHORT_HANDS = {
  "high card": ["High"],
  "two pair": ["2 pair"],
  "three of a kind": ["3 of a kind", "Trips"],
  "full house": ["Full h."],
  "four of a kind": ["4 of a kind", "Quads"],
  "straight flush": ["Str. flush", "Str. fl."],
  "five of a kind": ["5 of a kind", "5 alike"],
};

// `hands` and `plates` give the far seat first. A hand is centred on `x` and takes at most `room`, in so many `rows`.
// The small layouts are given the board's proportions, and spend any spare width on their lanes.
const TOWER_LAYOUTS = {
  wide: () => ({
    width: 11.5, height: 10, towersX: 3.65, towersY: 1.18, pitch: 1.52,
    deck: { x: 0.52, y: 3.9, scale: 1.08 }, faceUpX: 1.8,
    hands: [{ x: 7.2, y: 0.2, room: 5, scale: 0.56 }, { x: 7.2, y: 8.42, room: 7.7, scale: 1 }],
    plates: [{ x: 0.35, y: 0.3, width: 2.7, height: 1.2 }, { x: 0.35, y: 8.5, width: 2.7, height: 1.2 }],
    banner: { x: 3.45, y: 8.38, width: 7.5, height: 1.48 },
  }),
  narrow: (aspect, width = within(6.7, 11.5 * aspect, 9)) => ({
    width, height: 11.5, ...lanes(width), towersY: 1.22,
    deck: { x: width - 2.75, y: 8.38, scale: 0.8 }, faceUpX: width - 1.3,
    hands: [
      { x: 0.75 * width + 0.07, y: 0.2, room: width / 2 - 0.45, scale: 0.55 },
      { x: width / 2, y: 9.95, room: width - 0.3, scale: 1 },
    ],
    plates: [0.1, 8.5].map((y) => ({ x: 0.13, y, width: width / 2 - 0.05, height: 0.96 })),
    banner: { x: 0.1, y: 9.9, width: width - 0.2, height: 1.48 },
  }),
  low: (aspect, width = within(10.8, 7.4 * aspect, 13), x = width - 4.05) => ({
    width, height: 7.4, ...lanes(x), towersY: 0.21, deck: { x: x + 0.75, y: 2.05, scale: 0.8 }, faceUpX: x + 2.3,
    hands: [{ x: x + 1.95, y: 1.18, room: 3.8, scale: 0.5 }, { x: x + 1.95, y: 4.95, room: 3.85, scale: 1, rows: 2 }],
    plates: [0.12, 3.65].map((y) => ({ x, y, width: 3.9, height: 0.96 })),
    banner: { x, y: 4.85, width: 3.9, height: 2.47 },
  }),
};
const HAND_ROW_STEP = 0.92;

const within = (least, value, most) => Math.min(Math.max(value || 0, least), most);
const lanes = (width, pitch = (width - 0.2) / 5) => ({ pitch, towersX: 0.1 + (pitch - 1) / 2 });

// A move names a joker without its colour, and both seats may hold the same one.
const moveCard = (card) => (card && isJoker(card) ? "X" : card);
const cardKey = (card, seat) => (isJoker(card) ? `joker ${seat}` : card);
const placement = (card, tower) => `${moveCard(card)}>${tower + 1}`;

function layoutFor({ width, height }) {
  const [wide, ...small] = Object.values(TOWER_LAYOUTS).map((layout) => layout(width / height));
  const cardWidth = (at) => Math.min(width / at.width, height / at.height);
  if (cardWidth(wide) >= SMALLEST_WIDE_CARD && width >= 0.9 * height) return wide;
  return small.reduce((best, at) => (cardWidth(at) > cardWidth(best) ? at : best));
}

export function layTowerPoker(scene, options) {
  const at = layoutFor(options.room);
  const near = scene.seat ?? options.near ?? 0;
  const press = (move) => scene.legal.includes(move) && (() => options.play(move));
  const table = { scene, at, seats: [1 - near, near], press, ...options };
  const keys = Object.fromEntries(
    scene.towers.map((_, tower) => [tower + 1, press(placement(options.selected, tower))]),
  );
  const towers = scene.towers.map((_, tower) => [lanePiece, sidePieces, middlePiece].map((lay) => lay(table, tower)));
  const pieces = [
    platePieces(table),
    deckPieces(table),
    handPieces(table),
    towers,
    bannerPiece(options.result, at.banner),
  ];
  return { ...at, pieces, keys: { ...keys, d: press("draw"), t: press("take") } };
}

function platePieces({ scene, at, seats, names, clocks, result }) {
  return seats.map((seat, row) => {
    const { points } = scene.players[seat];
    const lines = [
      ["name", names[seat]],
      ["points", `${halves(points)} ${points === 1 ? "tower" : "towers"}`],
      clocks && ["clock", ""],
    ];
    const look = { plate: true, moving: !result && scene.to_move === seat };
    return textPiece({ key: `plate ${row}`, ...at.plates[row], look, lines });
  });
}

function deckPieces({ scene, at, press, marks }) {
  const { y, scale } = at.deck;
  const height = scale * CARD_HEIGHT;
  const ready = (move) => ({ best: marks[0] === move, ready: press(move) });
  const base = (key, x, text) => [
    { key: `${key} hollow`, x, y, width: scale, height, look: { hollow: true } },
    textPiece({
      key: `${key} caption`,
      x: x - 0.3,
      y: y + height,
      width: scale + 0.6,
      height: 0.36,
      look: { caption: true },
      lines: [["line", text]],
    }),
  ];
  const label = `hidden deck, ${scene.hidden_left} left`;
  const deck = { key: "deck", control: "deck", ...at.deck, z: 2, label, press: press("draw") };
  const faceUp = {
    key: scene.face_up,
    card: scene.face_up,
    control: scene.face_up,
    x: at.faceUpX,
    y,
    scale,
    z: 3,
    where: "face up",
    from: { x: at.deck.x },
  };
  return [
    base("deck", at.deck.x, `${scene.hidden_left} left`),
    base("face up", at.faceUpX, "Face up"),
    scene.hidden_left > 0 && cardPiece({ ...deck, look: { thick: scene.hidden_left > 2, ...ready("draw") } }),
    scene.face_up && cardPiece({ ...faceUp, look: ready("take"), press: press("take") }),
  ];
}

function handPieces({ scene, at, seats, names, press, select, selected, marks }) {
  return seats.map((seat, row) => {
    const { hand, unknown, taken, joker } = scene.players[seat];
    const { x, y, room, scale, rows = 1 } = at.hands[row];
    const cards = [...hand, ...Array(unknown).fill(null), ...(joker ? [joker] : [])];
    const perRow = Math.ceil(cards.length / rows);
    const gap = joker && rows === 1 ? 0.18 * scale : 0;
    const step = Math.min(1.08 * scale, (room - scale - gap) / Math.max(perRow - 1, 1));
    const left = x - (step * (perRow - 1) + scale + gap) / 2;
    return cards.map((card, index) => {
      const moves = card && seat === scene.seat ? scene.towers.map((_, tower) => placement(card, tower)) : [];
      const playable = moves.some(press);
      const chosen = playable && card === selected;
      const inReserve = card && card === joker;
      return cardPiece({
        key: card ? cardKey(card, seat) : `hidden ${seat} ${index - hand.length}`,
        card,
        scale,
        x: left + (index % perRow) * step + (inReserve ? gap : 0),
        y: y + Math.floor(index / perRow) * HAND_ROW_STEP - (chosen ? 0.2 : 0),
        order: index,
        z: 20 + index,
        where: inReserve
          ? `in reserve for ${names[seat]}`
          : `in the hand of ${names[seat]}${taken.includes(card) ? ", taken face up" : ""}`,
        look: {
          selected: chosen,
          taken: taken.includes(card),
          best: moves.includes(marks[0]),
          good: moves.some((move) => marks.includes(move)),
        },
        from: { x: at.deck.x, y: at.deck.y },
        ...(playable && { press: () => select(card), choose: () => select(card) }),
      });
    });
  });
}

const laneOf = (at, tower) => ({ x: at.towersX + (tower - 0.5) * at.pitch + 0.54, width: at.pitch - 0.08 });

/** The strip behind a tower, which takes the selected card. */
function lanePiece({ scene, at, names, press, selected, marks }, tower) {
  const { points } = scene.towers[tower];
  const outcome = points.some(Boolean) && (points.includes(1) ? `won by ${names[points.indexOf(1)]}` : "tied");
  const place = press(placement(selected, tower));
  const advised = selected ? marks.find((move) => move.startsWith(`${moveCard(selected)}>`)) : marks[0];
  return {
    key: `tower ${tower}`,
    control: `tower ${tower}`,
    ...laneOf(at, tower),
    y: at.towersY - 0.1,
    height: TOWER_HEIGHT + 0.2,
    label: [`tower ${tower + 1}`, outcome].filter(Boolean).join(", "),
    press: place,
    target: true,
    look: { lane: true, ready: place, best: advised?.endsWith(`>${tower + 1}`) },
  };
}

function sidePieces({ scene, at, seats, names }, tower) {
  const { sides, points } = scene.towers[tower];
  return seats.map((seat, row) => {
    const [x, y] = [at.towersX + tower * at.pitch, at.towersY + row * (SIDE_HEIGHT + MIDDLE_HEIGHT)];
    const latest = scene.last?.seat === seat && scene.last.card;
    const cards = sides[seat].cards.map((card, height) =>
      cardPiece({
        key: cardKey(card, seat),
        card,
        became: isJoker(card) ? sides[seat].became : null,
        x,
        y: y + height * PILE_STEP,
        z: 5 + height,
        where: `on tower ${tower + 1} for ${names[seat]}`,
        look: { beaten: points[1 - seat] === 1, latest: card === latest },
        from: { x: at.hands[row].x - 0.5, y: at.hands[row].y },
      }),
    );
    return [{ key: `side ${tower} ${row}`, x, y, width: 1, height: SIDE_HEIGHT, look: { hollow: true } }, cards];
  });
}

/** A hint gives 0 or 1 only for a tower whose winner is certain, so no other chance is rounded to those. */
function chanceWords(chance) {
  if (chance === 0 || chance === 1) return [chance ? "safe" : "lost"];
  const share = percent(within(0.01, chance, 0.99));
  return [`win ${share}`, share];
}

/** Between the sides: their hands, and the tower's number with its verdict or a hint's chance. */
function middlePiece({ scene, at, seats, chances }, tower) {
  const { sides, points } = scene.towers[tower];
  const verdict = points.some(Boolean) && ["lost", "tied", "won"][2 * points[seats[1]]];
  // For a spectator, an arrow points at the winning side.
  const sign = verdict && ((scene.seat === null && { won: "▼", lost: "▲" }[verdict]) || capital(verdict));
  const notes = sign ? [sign] : chances ? chanceWords(chances[tower]) : [];
  const badge = notes.length ? notes.map((note) => `${tower + 1}: ${note}`) : [tower + 1];
  const [far, near] = seats
    .map((seat) => sides[seat])
    .map(({ full, hand }) => [full ? "hand" : "hand-so-far", hand ? capital(hand) : " ", ...(SHORT_HANDS[hand] ?? [])]);
  const place = { ...laneOf(at, tower), y: at.towersY + SIDE_HEIGHT, height: MIDDLE_HEIGHT, z: 1 };
  return textPiece({
    key: `middle ${tower}`,
    ...place,
    look: { middle: true, [verdict]: verdict },
    lines: [far, ["badge", ...badge], near],
  });
}
