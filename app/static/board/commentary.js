// The words beside a board: what has just happened, and a hint's moves.

import { cardSign, moveWords } from "./cards.js";
import { capital, h, halves, percent } from "./dom.js";

const LISTED_MOVES = 3;

/** A move's value: an expected final score in TriPeaks, an expected result in tower poker. */
export const valueWords = (game, value) =>
  game === "tripeaks" ? Math.round(value).toLocaleString("en") : percent(value);

/** The best moves as buttons that play them. A basic hint has no value. */
export function adviceList(game, advice, play) {
  const row = ({ move, value, reason }) =>
    h(
      "button",
      { onclick: () => play(move) },
      h("strong", {}, moveWords(move)),
      value != null && h("span.pt-worth", {}, valueWords(game, value)),
      reason && h("small", {}, capital(reason)),
    );
  const key =
    game === "tripeaks"
      ? "Each figure is the expected final score."
      : "Each figure is your expected result. Each tower shows your chance after the best move.";
  return h("div.pt-advice", {}, advice.slice(0, LISTED_MOVES).map(row), advice[0].value != null && h("p", {}, key));
}

/** How a game that was played to its end came out, as {headline, detail}. */
export function gameResult(scene, names) {
  if (!scene.over) return null;
  if (scene.game === "tripeaks") {
    return {
      headline: scene.board.length ? "No moves left" : "All peaks cleared",
      detail: `${scene.score.toLocaleString("en")} points`,
    };
  }
  const points = scene.players.map((player) => player.points);
  const headline =
    scene.winner === null ? "A draw" : scene.winner === scene.seat ? "You win" : `${names[scene.winner]} wins`;
  return { headline, detail: `${halves(Math.max(...points))} towers to ${halves(Math.min(...points))}` };
}

/** The result, or the last turn and what the viewer has to do. */
export function situation(scene, names, result = gameResult(scene, names)) {
  if (result) return `${result.headline}. ${result.detail}.`;
  if (scene.game === "tripeaks")
    return scene.legal.length ? "Play a card one rank above or below the open card, or draw." : "";
  const { last } = scene;
  const taken = last?.taken ? `took ${cardSign(last.taken)} and ` : "";
  const before =
    last && last.seat !== scene.seat
      ? `${names[last.seat]} ${taken}placed ${cardSign(last.card)} on tower ${last.tower}. `
      : "";
  if (!scene.legal.length) return `${before}${names[scene.to_move]} to move.`;
  if (scene.placing) return `${before}Place a card on one of your towers.`;
  return before + (scene.hidden_left ? "Draw from the deck, or take the face-up card." : "Take the last face-up card.");
}
