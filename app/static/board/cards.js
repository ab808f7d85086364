// What a card looks like and what it is called. Cards arrive by name: "Th", "As", "Xr".

const RANK_WORDS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const SUIT_WORDS = { c: "clubs", d: "diamonds", h: "hearts", s: "spades" };
const SUIT_SIGNS = { c: "♣", d: "♦", h: "♥", s: "♠" };
const JOKER_WORDS = { w: "wild", r: "red", b: "black" };

// All shapes fill a square of 100. Fonts differ too much in their suit signs to be used here.
const STEM = "M47 58C47 80 43 90 33 98H67C57 90 53 80 53 58Z";
const disc = (x, y, radius) =>
  `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0Z`;
const SUIT_SHAPES = {
  c: `${disc(50, 25, 23)}${disc(25, 59, 23)}${disc(75, 59, 23)}${disc(50, 52, 14)}${STEM}`,
  d: "M50 0Q68 28 90 50Q68 72 50 100Q32 72 10 50Q32 28 50 0Z",
  h: "M50 96C38 76 3 57 3 30C3 15 14 5 27 5C38 5 47 12 50 23C53 12 62 5 73 5C86 5 97 15 97 30C97 57 62 76 50 96Z",
  s: `M50 1C38 20 5 36 5 60C5 73 15 81 26 81C37 81 46 75 50 65C54 75 63 81 74 81C85 81 95 73 95 60C95 36 62 20 50 1Z${STEM}`,
};
const BAND = "M14 84H86V96H14Z";
const EMBLEMS = {
  K: `M14 79L4 34L30 54L50 22L70 54L96 34L86 79Z${BAND}M47 0H53V6H59V12H53V24H47V12H41V6H47Z${disc(5, 29, 5)}${disc(95, 29, 5)}`,
  Q: `M14 79L3 42L23 60L26 26L41 55L50 16L59 55L74 26L77 60L97 42L86 79Z${BAND}${[
    [3, 36],
    [25, 19],
    [50, 9],
    [75, 19],
    [97, 36],
  ]
    .map(([x, y]) => disc(x, y, 5.5))
    .join("")}`,
  J: "M50 2C62 11 76 14 90 14V52C90 74 72 90 50 99C28 90 10 74 10 52V14C24 14 38 11 50 2ZM21 56V71L50 47L79 71V56L50 32Z",
  X: `M18 79C20 60 16 48 4 54C6 30 30 30 38 52C36 34 40 20 50 12C60 20 64 34 62 52C70 30 94 30 96 54C84 48 80 60 82 79Z${BAND}${disc(4, 62, 6)}${disc(50, 6, 6)}${disc(96, 62, 6)}`,
};

const shape = (path, x, y, size, paint = "pt-ink") =>
  `<path class="${paint}" d="${path}" transform="translate(${x} ${y}) scale(${size / 100})"/>`;
export const isJoker = (card) => card[0] === "X";
const rankSign = (card) => (card[0] === "T" ? "10" : card[0]);

/** The rank and suit share the top left corner, which stays visible in a pile and in a fan. */
function corner(card) {
  if (isJoker(card))
    return `<text class="pt-ink" x="8" y="27" font-size="24" textLength="84" lengthAdjust="spacingAndGlyphs">JOKER</text>`;
  const squeeze = card[0] === "T" ? `textLength="38" lengthAdjust="spacingAndGlyphs"` : "";
  return `<text class="pt-ink" x="22" y="33" font-size="39" text-anchor="middle" ${squeeze}>${rankSign(card)}</text>${shape(SUIT_SHAPES[card[1]], 42, 7, 27)}`;
}

function picture(card) {
  if (!(card[0] in EMBLEMS)) return shape(SUIT_SHAPES[card[1]], 19, 58, 62);
  const frame = `<rect class="pt-frame" x="9" y="44" width="82" height="87" rx="6"/>`;
  if (isJoker(card)) return frame + shape(EMBLEMS.X, 19, 56, 62);
  return frame + shape(EMBLEMS[card[0]], 28, 48, 44, "pt-gold") + shape(SUIT_SHAPES[card[1]], 34, 95, 32);
}

/** A card's face. A placed joker takes the corner of the card that it became. */
export function cardFace(card, became) {
  const mark = became ? shape(EMBLEMS.X, 73, 8, 22, "pt-gold") : "";
  const drawing = `<g class="pt-suit-${(became ?? card)[1]}">${corner(became ?? card)}${mark}</g><g class="pt-suit-${card[1]}">${picture(card)}</g>`;
  const template = document.createElement("template");
  template.innerHTML = `<svg class="pt-face${isJoker(card) ? " pt-joker" : ""}" viewBox="0 0 100 140" aria-hidden="true">${drawing}</svg>`;
  return template.content.firstChild;
}

export function cardLabel(card, became) {
  if (!card) return "face-down card";
  if (isJoker(card)) return `${JOKER_WORDS[card[1]]} joker${became ? ` as ${cardLabel(became)}` : ""}`;
  return `${RANK_WORDS[card[0]] ?? card[0]} of ${SUIT_WORDS[card[1]]}`;
}

export const cardSign = (card) => (isJoker(card) ? "joker" : rankSign(card) + SUIT_SIGNS[card[1]]);

/** Text from the server, with each card written as on its face: "Th" becomes "10♥". */
export const withSigns = (text) => text.replace(/\b[2-9TJQKA][cdhs]\b/g, cardSign);

/** A move's name, such as "As>3", in words. */
export function moveWords(move) {
  if (move === "draw") return "Draw";
  if (move === "take") return "Take the face-up card";
  const [card, tower] = move.split(">");
  return tower ? `${isJoker(card) ? "Joker" : cardSign(card)} to tower ${tower}` : `Play ${cardSign(card)}`;
}
