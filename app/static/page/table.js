// A room: keeps its board, panel and chat in step with what the server pushes.

import { Board } from "../board/board.js";
import { adviceList, gameResult, situation } from "../board/commentary.js";
import { h } from "../board/dom.js";
import { isHeld } from "../board/keys.js";
import { inRoom, request } from "./api.js";
import { Chat } from "./chat.js";
import { follow, live, repeat, secondsOn, watch } from "./live.js";
import { botTrouble, panel } from "./panels.js";
import { patch } from "./patch.js";
import { reviewDialog } from "./review.js";
import { rewardsSentence } from "./rewards.js";
import { botPause, settings } from "./settings.js";
import { boardScreen, clockWords, closeDialogs, onKey } from "./ui.js";

const TICK_MILLISECONDS = 100;
const LOW_SECONDS = 10;

class LiveTable {
  board = new Board((move) => this.command("move", move));
  advice = [];
  #signal;
  #status = h("p.status", { role: "status" });
  #upper = h("div.stack.upper");
  #lower = h("div.stack.lower");
  /** The position that is on the board, and the one for which a hint has been asked. */
  #position;
  #asked;
  #drawn;
  #game;
  #pause;

  constructor(signal, room) {
    this.room = room;
    this.#signal = signal;
    this.chat = new Chat(room);
    this.element = boardScreen(this.board, this.#status, this.#upper, this.chat.element, this.#lower);
    repeat(signal, TICK_MILLISECONDS, () => this.#tick());
    onKey(signal, (key) => live.table && this.#pressKey(key));
    follow(signal, () => this.#draw());
  }

  can = (name) => live.table.can.includes(name);
  /** The server drops a command that it has had already, such as the second click of a double click. */
  command = (name, argument = "") =>
    inRoom(this.room, "commands", { table: live.table.id, seen: live.table.number, name, argument });
  review = () => reviewDialog(inRoom(this.room, "review"), live.table.names);
  adviceList = () => adviceList(live.table.scene.game, this.advice, this.board.play);

  /** "ready", or why there is no hint: "off", "waiting" or "unable". */
  get hints() {
    const [wanted, { game }] = [settings().hints, live.table.scene];
    return wanted === "off" ? "off" : wanted === "basic" && game === "tripeaks" ? "ready" : live.server.hints[game];
  }

  get canHint() {
    return this.can("hint") && this.can("move") && this.hints === "ready";
  }

  get isAsking() {
    return Boolean(this.#asked);
  }

  hint = async () => {
    const position = this.#position;
    if (this.#asked || this.advice.length || !this.canHint) return;
    this.#asked = position;
    queueMicrotask(() => this.#draw());
    try {
      const advice = await inRoom(this.room, "hint", { basic: settings().hints === "basic" });
      if (position === this.#position) this.advice = advice;
    } finally {
      this.#asked = null;
      if (!this.#signal.aborted) {
        if (position !== this.#position) this.#hintUnasked();
        this.#draw();
      }
    }
  };

  /** In the Daily Challenge each hint is counted, so none comes unasked. One that was given already comes back. */
  #hintUnasked() {
    if (live.table?.hinted || (live.table && settings().hints === "always" && !live.table.daily)) this.hint();
  }

  /** It is sent once for each change, so that two browsers with different settings do not fight over it. */
  #keepPace() {
    const { pause } = live.table;
    if (pause === null || live.room.host !== live.me.id || this.#pause === (this.#pause = botPause())) return;
    if (pause !== this.#pause) inRoom(this.room, "pace", { pause: this.#pause });
  }

  #pressKey(key) {
    const act = { h: this.hint, u: this.can("undo") && (() => this.command("undo")) }[key];
    if (!act) return this.board.pressKey(key);
    if (!isHeld()) act();
    return true;
  }

  #draw() {
    this.element.classList.toggle("before-play", !live.table);
    const focused = document.activeElement;
    if (live.table) {
      this.#drawBoard();
      this.#keepPace();
    }
    const { upper, lower } = panel(this);
    const offer = this.#upper.querySelector(".challenge");
    patch(this.#upper, upper);
    // On a phone, the offer of a rematch would otherwise arrive below the screen.
    if (!offer) this.#upper.querySelector(".challenge")?.scrollIntoView({ block: "nearest" });
    patch(this.#lower, lower);
    this.chat.draw();
    if (!focused.isConnected) this.board.focus();
    this.#tick();
  }

  #drawBoard() {
    const { id, scene, names, near, clocks, series, rewards } = live.table;
    if (this.#game !== (this.#game = `${id} ${series?.game}`) && live.room.role === "player") this.#presentBoard();
    const position = JSON.stringify([id, scene, settings().hints, this.hints]);
    if (position !== this.#position) {
      [this.#position, this.advice] = [position, []];
      this.#hintUnasked();
    }
    const result = live.table.result ?? gameResult(scene, names);
    const trouble = botTrouble(live.table);
    const drawn = JSON.stringify([position, names, result, this.advice.length, trouble]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.board.draw(scene, { names, near, clocks, result, advice: this.advice });
    this.#status.textContent =
      trouble ?? situation(scene, names, result) + (rewards ? ` ${rewardsSentence(rewards)}` : "");
  }

  /** A game starts its clock, so its board must be in sight, and the keys must not press the button that began it. */
  #presentBoard() {
    closeDialogs();
    scrollTo(0, 0);
    if (!document.activeElement.matches("input")) this.board.focus();
  }

  #tick() {
    if (!live.table) return;
    const { clocks, near, series } = live.table;
    const countdown = this.element.querySelector(".countdown");
    if (countdown) countdown.textContent = clockWords(secondsOn({ seconds: series.absent_in, rate: -1 }, live.tableAt));
    if (!clocks) return;
    const faces = (near === 0 ? clocks.toReversed() : clocks).map((clock) => {
      const now = secondsOn(clock, live.tableAt);
      const low = series && now < LOW_SECONDS;
      return { text: low ? now.toFixed(1) : clockWords(now), low };
    });
    this.board.setClocks(faces);
  }
}

export async function tableScreen(signal, room) {
  const parts = await request(`rooms/${encodeURIComponent(room)}`);
  signal.throwIfAborted();
  watch(room, parts);
  return new LiveTable(signal, room).element;
}
