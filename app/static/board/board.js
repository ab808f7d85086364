// A clickable board for either game. It draws scenes and reports moves by name; it knows no rule.

import { distinct, gameResult } from "./commentary.js";
import { h } from "./dom.js";
import { isHeld } from "./keys.js";
import { Stage } from "./stage.js";
import { layTowerPoker } from "./tower-poker.js";
import { layTriPeaks } from "./tripeaks.js";

const LAYOUTS = { tripeaks: layTriPeaks, "tower-poker": layTowerPoker };
const MARKED_MOVES = 3;

export class Board {
  #stage = new Stage();
  #selected = null;
  #keys = {};
  #scene;
  #report;
  #awaited = null;
  #options;
  element = h("div.pt-board", { role: "group", "aria-label": "Board" }, this.#stage.element);

  /** `report` is given each move. If it returns a promise, no other move is made until that or a new scene comes. */
  constructor(report) {
    this.#report = report;
    new ResizeObserver(() => this.#scene && this.#redraw()).observe(this.element);
  }

  play = (move) => {
    if (this.#awaited || !this.#scene.legal.includes(move)) return;
    const answer = this.#report(move);
    if (!(answer instanceof Promise)) return;
    this.#awaited = answer;
    return answer.finally(() => this.#awaited === answer && (this.#awaited = null));
  };

  /**
   * Options: `names` by seat, the `near` seat for a spectator, `advice` from a hint, room for `clocks`, and
   * the `result` of a game that was cut short.
   */
  draw(scene, options = {}) {
    if (scene.moves !== this.#scene?.moves) this.#awaited = null;
    this.#scene = scene;
    this.#options = options;
    if (!scene.placing || !scene.legal.length) this.#selected = null;
    this.#redraw();
  }

  focus() {
    this.#stage.element.focus({ preventScroll: true });
  }

  /** Writes each clock as {text, low}, the far seat's first. */
  setClocks(clocks) {
    this.element.querySelectorAll(".pt-clock").forEach((element, index) => {
      if (element.textContent !== clocks[index].text) element.textContent = clocks[index].text;
      element.classList.toggle("pt-low", Boolean(clocks[index].low));
    });
  }

  /** Acts on a key press, and says whether the key was one of the board's. A key that is held makes one move. */
  pressKey(key) {
    const step = { arrowleft: -1, arrowright: 1 }[key];
    if (step) this.#stage.focusNext(step);
    else if (key === "escape" && this.#selected) {
      this.#stage.dropFocus();
      this.#select(null);
    } else if (!this.#keys[key]) return false;
    else if (!isHeld()) this.#keys[key]();
    return true;
  }

  #select = (card) => {
    if (card === this.#selected) return;
    this.#selected = card;
    this.#redraw();
  };

  #redraw() {
    const { advice = [], ...options } = this.#options;
    const room = { width: this.element.clientWidth, height: this.element.clientHeight };
    const narrow = room.width < 0.95 * room.height;
    const marks = distinct(advice).slice(0, MARKED_MOVES);
    const layout = LAYOUTS[this.#scene.game](this.#scene, {
      ...options,
      result: options.result ?? gameResult(this.#scene, options.names),
      room,
      narrow,
      select: this.#select,
      selected: this.#selected,
      play: this.play,
      marks: marks.map(({ move }) => move),
      chances: advice[0]?.tower_chances,
    });
    this.#keys = layout.keys;
    Object.assign(this.element.dataset, { game: this.#scene.game, moves: this.#scene.moves });
    this.element.classList.toggle("pt-narrow", narrow);
    this.#stage.show(layout);
  }
}
