// A lesson, step by step. It opens no table, so it leaves no history.

import { Board } from "../board/board.js";
import { fill, h } from "../board/dom.js";
import { request } from "./api.js";
import { boardScreen, card, link, onKey } from "./ui.js";

export async function tutorialScreen(signal, game) {
  const steps = await request(`tutorials/${encodeURIComponent(game)}`);
  const [title, status, leave] = [h("h2"), h("p.lesson", { role: "status" }), h("div.row")];
  let step = -1;
  const advance = () => {
    const { text, scene } = steps[++step];
    board.draw(scene, { names: ["You", "Opponent"], advice: scene.legal.map((move) => ({ move })) });
    title.textContent = `Step ${step + 1} of ${steps.length}`;
    status.textContent = text;
    fill(leave, scene.legal.length ? link("Leave the tutorial", "#/") : link("Choose a game", "#/", ".primary"));
  };
  const board = new Board(advance);
  advance();
  onKey(signal, (key) => board.pressKey(key));
  return boardScreen(board, card(title, status), leave);
}
