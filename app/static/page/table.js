// A live table: keeps its state in step with the server, and the board and panel in step with its state.

import { Board } from "../board/board.js";
import { adviceList, gameResult, situation } from "../board/commentary.js";
import { fill, h } from "../board/dom.js";
import { inTurn, tableRequest } from "./api.js";
import { panel } from "./panels.js";
import { reviewDialog } from "./review.js";
import { settings } from "./settings.js";
import { boardScreen, clockWords, message, onKey } from "./ui.js";

const POLL_MILLISECONDS = { bot: 120, spectator: 300, idle: 1000 };
const TICK_MILLISECONDS = 100;
const LOW_SECONDS = 10;

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

class LiveTable {
  board = new Board((move) => this.command("move", move));
  status = h("p.status", { role: "status" });
  advice = [];
  #inOrder = inTurn();
  #hintsInOrder = inTurn();
  #panel = h("div.stack");
  #timer;
  element = boardScreen(this.board, this.status, this.#panel);
  /** Fires "change" whenever the state does. */
  events = new EventTarget();

  constructor(signal, id, state) {
    Object.assign(this, { signal, id });
    const ticking = setInterval(() => this.#tick(), TICK_MILLISECONDS);
    signal.addEventListener("abort", () => clearInterval(ticking));
    onKey(signal, (key) => this.#pressKey(key));
    this.#receive(state);
  }

  can = (name) => this.state.can.includes(name) && (name !== "hint" || settings().hints !== "off");
  command = (name, argument = "") =>
    this.#inOrder(async () => this.#receive(await tableRequest(this.id, "/commands", { name, argument })));
  review = () => reviewDialog(tableRequest(this.id, "/review", {}), this.state.names);
  adviceList = () => adviceList(this.state.scene.game, this.advice, this.board.play);

  hint = () =>
    this.#hintsInOrder(async () => {
      const scene = await this.#inOrder(() => this.state.scene);
      if (this.advice.length || !this.can("hint")) return;
      const advice = await tableRequest(this.id, "/hint", { basic: settings().hints === "basic" });
      if (!same(scene, this.state.scene)) return;
      this.advice = advice;
      this.#draw();
    });

  #pressKey(key) {
    if (key === "h") this.hint();
    else if (key === "u" && this.can("undo")) this.command("undo");
    else return this.board.pressKey(key);
    return true;
  }

  #receive(state) {
    const before = this.state;
    [this.state, this.receivedAt] = [state, performance.now()];
    const moved = !same(before?.scene, state.scene);
    if (moved) this.advice = [];
    if (!same({ ...before, clocks: null }, { ...state, clocks: null })) this.#draw();
    // In the Daily Challenge each hint is counted, so none comes unasked.
    if (moved && settings().hints === "always" && !state.daily) this.hint();
    this.#pollSoon();
  }

  #pollSoon() {
    clearTimeout(this.#timer);
    const wait = POLL_MILLISECONDS[this.state.bot_to_move ? "bot" : this.state.host ? "idle" : "spectator"];
    this.#timer = setTimeout(() => this.signal.aborted || this.#inOrder(() => this.#poll()), wait);
  }

  async #poll() {
    try {
      this.#receive(await tableRequest(this.id));
      this.element.classList.remove("offline");
    } catch (error) {
      if (error.status < 500) return this.element.replaceWith(message(error.message));
      this.element.classList.add("offline");
      this.#pollSoon();
    }
  }

  #draw() {
    const { scene, names, near, clocks, series } = this.state;
    const cutShort = series && series.phase !== "playing" && !scene.over;
    const result = cutShort ? { headline: "Game over", detail: series.results.at(-1) } : gameResult(scene, names);
    this.board.draw(scene, { names, near, clocks, result, advice: this.advice });
    this.status.textContent = situation(scene, names, result);
    // The panel is built anew, so the focus is handed to the button of the same name.
    const focused = this.#panel.contains(document.activeElement) && document.activeElement.textContent;
    fill(this.#panel, panel(this));
    [...this.#panel.querySelectorAll("button")].find((button) => button.textContent === focused)?.focus();
    this.events.dispatchEvent(new Event("change"));
    this.#tick();
  }

  #tick() {
    const { clocks, near, series } = this.state;
    if (!clocks) return;
    const passed = (performance.now() - this.receivedAt) / 1000;
    const faces = (near === 0 ? clocks.toReversed() : clocks).map(({ seconds, rate }) => {
      const now = Math.max(seconds + rate * passed, 0);
      const low = series && now < LOW_SECONDS;
      return { text: low ? now.toFixed(1) : clockWords(now), low };
    });
    this.board.setClocks(faces);
  }
}

export async function tableScreen(signal, id) {
  const state = await tableRequest(id);
  signal.throwIfAborted();
  return new LiveTable(signal, id, state).element;
}
