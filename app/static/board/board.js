// A clickable board for either game. It draws scenes and reports moves by name; it knows no rule.

import { gameResult } from "./commentary.js";
import { h } from "./dom.js";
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
  #options;
  element = h("div.pt-board", { role: "group", "aria-label": "Board" }, this.#stage.element);

  constructor(play) {
    this.play = play;
    new ResizeObserver(() => this.#scene && this.#redraw()).observe(this.element);
  }

  /**
   * Options: `names` by seat, the `near` seat for a spectator, `advice` from a hint, room for `clocks`, and
   * the `result` of a game that was cut short.
   */
  draw(scene, options = {}) {
    this.#scene = scene;
    this.#options = options;
    if (!scene.placing || !scene.legal.length) this.#selected = null;
    this.#redraw();
  }

  /** Writes each clock as {text, low}, the far seat's first. */
  setClocks(clocks) {
    this.element.querySelectorAll(".pt-clock").forEach((element, index) => {
      if (element.textContent !== clocks[index].text) element.textContent = clocks[index].text;
      element.classList.toggle("pt-low", Boolean(clocks[index].low));
    });
  }

  /** Acts on a key press, and says whether the key was one of the board's. */
  pressKey(key) {
    const step = { arrowleft: -1, arrowright: 1 }[key];
    if (step) this.#stage.focusNext(step)?.choose?.();
    else if (this.#keys[key]) this.#keys[key]();
    else return false;
    return true;
  }

  #redraw() {
    const { advice = [], ...options } = this.#options;
    const narrow = this.element.clientWidth < 0.9 * this.element.clientHeight;
    const select = (card) => {
      this.#selected = card;
      this.#redraw();
    };
    const layout = LAYOUTS[this.#scene.game](this.#scene, {
      result: gameResult(this.#scene, options.names),
      ...options,
      narrow,
      select,
      selected: this.#selected,
      play: this.play,
      marks: advice.slice(0, MARKED_MOVES).map(({ move }) => move),
      chances: advice[0]?.tower_chances,
    });
    this.#keys = layout.keys;
    Object.assign(this.element.dataset, { game: this.#scene.game, moves: this.#scene.moves });
    this.element.classList.toggle("pt-narrow", narrow);
    this.#stage.show(layout);
  }
}
