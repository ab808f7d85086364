// Keeps one element per piece from frame to frame, so that CSS can slide a card to its new place.
//
// A piece is {key, x, y, width, height, z, look, label, content, shows, from, press, control, choose, target, order}.
// Lengths are in card widths. `content` builds its children, and is called again only when `shows` changes.
// A new piece slides in `from` a place. One with `choose` can be dragged, and dropping it presses a `target`.
// `choose` is called whenever the piece gets the focus, so the ring and the chosen card cannot part.
// A piece whose press makes a move has a name as a `control`, also while it cannot be pressed: see clicks.js.
// The arrow keys go by `order`, which is `x` by default.

import { cardFace, cardLabel } from "./cards.js";
import { fill, h, setAttribute } from "./dom.js";
import { drag } from "./drag.js";
import { isHeld, isShortcut } from "./keys.js";

export const CARD_HEIGHT = 1.4;
const WORD_MARGIN = 2;

/** A card as a piece; without `card` it lies face down. */
export function cardPiece({ card, became, scale = 1, look = {}, where, ...rest }) {
  return {
    width: scale,
    height: scale * CARD_HEIGHT,
    look: { card: true, back: !card, ...look },
    label: [cardLabel(card, became), where].filter(Boolean).join(", "),
    shows: `${card} ${became}`,
    content: () => card && cardFace(card, became),
    ...rest,
  };
}

/** Lines of text as a piece, each given as [class, text], and then any shorter texts for a piece that is too narrow. */
export function textPiece({ lines: given, ...rest }) {
  const lines = given.filter(Boolean);
  const content = () => lines.map(([look, text]) => h(`span.pt-${look}`, {}, text));
  return { shows: JSON.stringify(lines), content, lines, ...rest };
}

/** A game's result, as {headline, detail}, laid over the cards. */
export const bannerPiece = (result, place) =>
  result &&
  textPiece({
    key: "banner",
    ...place,
    z: 90,
    look: { banner: true },
    lines: [
      ["headline", result.headline],
      ["detail", result.detail],
    ],
    // The last word stands apart, so that a long name is cut short and "wins" is not.
    content: () => {
      const words = result.headline.split(/(?= \S+$)/).map((part) => h("span", {}, part));
      return [h("span.pt-headline", {}, words), h("span.pt-detail", {}, result.detail)];
    },
  });

export class Stage {
  element = h("div.pt-stage", { tabindex: -1 });
  #elements = new Map();
  /** The element that the pointer last went down on, whether it was `lifted`, and how to `cancel` its drag. */
  #grip = {};

  show({ width, height, pieces: nested }) {
    place(this.element, { columns: width, rows: height });
    const pieces = new Map(
      nested
        .flat(Infinity)
        .filter(Boolean)
        .map((piece) => [piece.key, piece]),
    );
    const [focused, entering] = [this.#focused(), this.#elements.size > 0];
    // The focus stays on the board when its piece goes, or else the keys would go to the page or the notebook.
    // It also leaves a card that has just come into the hand, which would have the ring without being chosen.
    const next = pieces.get(focused?.piece.key);
    if (!next?.press || (next.choose && !focused.piece.choose)) this.dropFocus();
    for (const [key, element] of this.#elements) {
      if (pieces.has(key)) continue;
      element.remove();
      this.#elements.delete(key);
    }
    for (const piece of pieces.values()) if (!this.#elements.has(piece.key)) this.#add(piece, entering);
    this.#orderForTab([...pieces.values()].filter(({ press }) => press).map(({ key }) => this.#elements.get(key)));
    for (const piece of pieces.values()) update(this.#elements.get(piece.key), piece);
    for (const element of this.#elements.values()) fitWords(element);
    if (!pieces.get(this.#grip.element?.piece.key)?.choose) this.#grip.cancel?.();
  }

  /** Moves the focus from left to right among the cards that can be pressed, or among the targets if it is on one. */
  focusNext(step, targets = Boolean(this.#focused()?.piece.target)) {
    const row = [...this.#elements.values()].filter(({ piece }) => piece.press && Boolean(piece.target) === targets);
    row.sort((a, b) => (a.piece.order ?? a.piece.x) - (b.piece.order ?? b.piece.x));
    const now = row.indexOf(this.#focused());
    row.at(now < 0 ? Math.min(step, 0) : (now + step) % row.length)?.focus();
  }

  dropFocus() {
    if (this.#focused()) this.element.focus({ preventScroll: true });
  }

  #focused() {
    const { activeElement } = this.element.getRootNode();
    return activeElement?.parentNode === this.element ? activeElement : undefined;
  }

  /** Puts these elements in this order. The focused one stays put, since moving it would take the focus away. */
  #orderForTab(wanted) {
    const present = [...this.element.children].filter((element) => wanted.includes(element));
    if (present.every((element, index) => element === wanted[index])) return;
    const pivot = Math.max(wanted.indexOf(this.#focused()), 0);
    wanted[pivot].before(...wanted.slice(0, pivot));
    wanted[pivot].after(...wanted.slice(pivot + 1));
    this.element.getBoundingClientRect(); // Lays them out where they were, so that their moves are animated.
  }

  #add(piece, entering) {
    const element = h("div", {
      onclick: (event) => this.#click(element, event),
      onfocus: () => element.piece.choose?.(),
      onkeydown: (event) => {
        if ((event.key !== "Enter" && event.key !== " ") || isShortcut(event)) return;
        event.preventDefault();
        if (isHeld()) return;
        if (element.piece.choose) this.focusNext(1, true);
        else if (element.piece.press) element.piece.press();
      },
      onpointerdown: (event) => this.#grab(element, event),
    });
    this.#elements.set(piece.key, element);
    this.element.append(element);
    update(element, { ...piece, ...(entering && piece.from) });
    if (entering && piece.from) element.getBoundingClientRect(); // Lays it out there, so that the move is animated.
  }

  #click(element, { detail }) {
    const endsDrag = detail > 0 && this.#grip.lifted;
    if (!endsDrag && element.piece.press) element.piece.press();
  }

  #grab(element, event) {
    this.#grip.cancel?.();
    const grip = (this.#grip = { element });
    if (!element.piece.choose || event.button !== 0) return;
    grip.cancel = drag(element, event, {
      lift: () => {
        grip.lifted = true;
        element.focus({ preventScroll: true });
        element.piece.choose?.();
      },
      end: (target) => target?.piece.press(),
    });
  }
}

function place(element, values) {
  for (const [name, value] of Object.entries(values)) element.style.setProperty(`--${name}`, value);
}

function fitWords(element) {
  element.piece.lines?.forEach(([, ...texts], index) => {
    const span = element.children[index];
    for (const text of texts.length > 1 ? texts : []) {
      span.textContent = text;
      if (span.offsetWidth + WORD_MARGIN <= element.offsetWidth) break;
    }
  });
}

function update(element, piece) {
  const { x, y, width, height, z = 0, look = {} } = piece;
  if (!element.piece || element.piece.shows !== piece.shows) fill(element, piece.content?.());
  const turned = element.piece?.look?.back && !look.back;
  const looks = Object.entries({ piece: true, draggable: piece.choose, turned, ...look }).filter(([, on]) => on);
  element.className = looks.map(([name]) => `pt-${name}`).join(" ");
  element.piece = piece;
  place(element, { x, y, width, height, z });
  setAttribute(element, "role", piece.press ? "button" : piece.label && "img");
  setAttribute(element, "data-control", piece.control);
  setAttribute(element, "tabindex", piece.press && "0");
  setAttribute(element, "aria-label", piece.label);
  setAttribute(element, "aria-pressed", piece.choose && `${Boolean(look.selected)}`);
}
