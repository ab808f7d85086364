// The words beside a board: what has just happened, and a hint's moves.

import { cardSign, moveWords, withSigns } from "./cards.js";
import { capital, h, halves } from "./dom.js";

const LISTED_MOVES = 3;
const STOP_WORDS = { resignation: "resigned", time: "ran out of time", forfeit: "forfeited" };

/** A hint's moves, less those that differ from an earlier one only by a symmetry. */
export const distinct = (advice) => advice.filter((each) => !each.same_as);

/** A move's value, with its label. */
export function moveValue(game, value, exact = false) {
  const [figure, label] =
    game === "tripeaks"
      ? [Math.round(value).toLocaleString("en"), "Expected score"]
      : [`${(100 * value).toFixed(1)}%`, "Expected result"];
  return h("span.pt-move-value", {}, h("small", {}, label, exact && " (exact)"), " ", figure);
}

export const reasonLine = (reason) => h("small", {}, `${withSigns(capital(reason))}.`);

/** What the percentages of tower poker mean. */
export const chancesKey = ({ tower_chances }) =>
  tower_chances &&
  h("p", {}, "A win counts 100% and a draw 50%. Each tower shows your chance of it after the advised move.");

/** Whose values they are. A basic hint has none. */
export const valuesKey = ({ valued_by }) => valued_by && h("p", {}, `The values are those of ${valued_by}.`);

/** The best moves as buttons that play them. A basic hint has no value. */
export function adviceList(game, advice, play) {
  const row = ({ move, value, reason, exactness }) =>
    h(
      "button",
      { onclick: () => play(move) },
      h("strong", {}, moveWords(move), otherTowers(move, advice)),
      value != null && moveValue(game, value, Boolean(exactness)),
      reason && reasonLine(reason),
    );
  const notes = [advice[0].exactness && h("p", {}, advice[0].exactness), chancesKey(advice[0]), valuesKey(advice[0])];
  return h("div.pt-advice", {}, distinct(advice).slice(0, LISTED_MOVES).map(row), ...notes);
}

/** Such as ", 4 or 5", for the towers on which the same card would be the same move. */
function otherTowers(move, advice) {
  const twins = advice.filter((each) => each.same_as === move).map((each) => each.move.split(">"));
  const towers = twins.filter(([card, tower]) => tower && move.startsWith(card)).map(([, tower]) => tower);
  return towers.sort().map((tower, index) => `${index < towers.length - 1 ? "," : " or"} ${tower}`);
}

const winnerWords = (scene, names, winner) => (winner === scene.seat ? "You win" : `${names[winner]} wins`);

/** A recorded game that was not played to its end. */
function stoppedResult(scene, names) {
  const { ending, loser } = scene.stopped;
  if (loser === null) return { headline: "Unfinished", detail: "The record ends here" };
  const headline = scene.game === "tripeaks" ? "Game over" : winnerWords(scene, names, 1 - loser);
  return { headline, detail: `${loser === scene.seat ? "You" : names[loser]} ${STOP_WORDS[ending]}` };
}

/** How a game came out, as {headline, detail}, or null while it goes on. */
export function gameResult(scene, names) {
  if (scene.stopped) return stoppedResult(scene, names);
  if (!scene.over) return null;
  if (scene.game === "tripeaks") {
    return {
      headline: scene.board.length ? "No moves left" : "All peaks cleared",
      detail: `${scene.score.toLocaleString("en")} points`,
    };
  }
  const points = scene.players.map((player) => player.points);
  const headline = scene.winner === null ? "A draw" : winnerWords(scene, names, scene.winner);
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
