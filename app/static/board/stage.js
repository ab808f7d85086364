// Keeps one element per piece from frame to frame, so that CSS can slide a card to its new place.
//
// A piece is {key, x, y, width, height, z, look, label, content, shows, from, press, choose, drop}.
// Lengths are in card widths. `content` builds its children, and is called again only when `shows` changes.
// A new piece slides in `from` a place. `choose` is called when it is picked up, and `drop` with where it is let go.

import { cardFace, cardLabel } from "./cards.js";
import { fill, h, setAttribute } from "./dom.js";

export const CARD_HEIGHT = 1.4;
const DRAG_THRESHOLD = 6;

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

/** Lines of text as a piece, each given as [class, text]. */
export function textPiece({ lines, ...rest }) {
  const content = () => lines.filter(Boolean).map(([look, text]) => h(`span.pt-${look}`, {}, text));
  return { shows: JSON.stringify(lines), content, ...rest };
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
  });

export class Stage {
  element = h("div.pt-stage");
  #elements = new Map();

  show({ width, height, pieces }) {
    this.width = width;
    place(this.element, { columns: width, rows: height });
    const gone = new Map(this.#elements);
    const entering = this.#elements.size > 0;
    for (const piece of pieces.flat(Infinity).filter(Boolean)) {
      gone.delete(piece.key);
      update(this.#elements.get(piece.key) ?? this.#add(piece, entering), piece);
    }
    for (const [key, element] of gone) {
      element.remove();
      this.#elements.delete(key);
    }
  }

  /** Moves the focus among the cards that can be pressed, from left to right, and returns that piece. */
  focusNext(step) {
    const cards = [...this.#elements.values()].filter(({ piece }) => piece.press && piece.look.card);
    cards.sort((a, b) => a.piece.x - b.piece.x);
    const now = cards.findIndex((card) => card.matches(":focus"));
    const next = cards.at(now < 0 ? Math.min(step, 0) : (now + step) % cards.length);
    next?.focus();
    return next?.piece;
  }

  #add(piece, entering) {
    const element = h("div", {
      onclick: () => element.piece.press?.(),
      onkeydown: (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        element.piece.press?.();
      },
      onpointerdown: (event) => element.piece.drop && event.button === 0 && this.#drag(element, event),
    });
    this.#elements.set(piece.key, element);
    this.element.append(element);
    if (entering && piece.from) {
      update(element, { ...piece, ...piece.from });
      element.getBoundingClientRect(); // Lays it out there, so that the move is animated.
    }
    return element;
  }

  #drag(element, start) {
    const finished = new AbortController();
    const listen = (name, listener) => element.addEventListener(name, listener, { signal: finished.signal });
    const isDragged = () => "dragged" in element.dataset;
    element.setPointerCapture(start.pointerId);
    listen("pointermove", (event) => {
      const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
      if (!isDragged() && Math.hypot(dx, dy) > DRAG_THRESHOLD) {
        element.dataset.dragged = "";
        element.piece.choose?.();
      }
      if (isDragged()) place(element, { dx: `${dx}px`, dy: `${dy}px` });
    });
    listen("pointerup", (event) => {
      const box = this.element.getBoundingClientRect();
      const unit = box.width / this.width;
      if (isDragged()) element.piece.drop?.((event.clientX - box.x) / unit, (event.clientY - box.y) / unit);
    });
    listen("lostpointercapture", () => {
      finished.abort();
      delete element.dataset.dragged;
      place(element, { dx: "0px", dy: "0px" });
    });
  }
}

function place(element, values) {
  for (const [name, value] of Object.entries(values)) element.style.setProperty(`--${name}`, value);
}

function update(element, piece) {
  const { x, y, width, height, z = 0, look = {} } = piece;
  if (!element.piece || element.piece.shows !== piece.shows) fill(element, piece.content?.());
  const turned = element.piece?.look?.back && !look.back;
  const looks = Object.entries({ piece: true, draggable: piece.drop, turned, ...look }).filter(([, on]) => on);
  element.className = looks.map(([name]) => `pt-${name}`).join(" ");
  element.piece = piece;
  place(element, { x, y, width, height, z });
  setAttribute(element, "role", piece.press ? "button" : piece.label && "img");
  setAttribute(element, "tabindex", piece.press && "0");
  setAttribute(element, "aria-label", piece.label);
  setAttribute(element, "aria-pressed", piece.drop && `${Boolean(look.selected)}`);
}
