// The games that need the player, on whichever screen they are.

import { live, secondsOn } from "./live.js";
import { clockWords } from "./ui.js";

function call({ kind, awaits }, rival, since) {
  const { command, clock } = awaits;
  const seconds = clock && secondsOn(clock, since);
  const words =
    kind === "daily" ? "Daily Challenge" : command === "ready" ? `${rival} is ready` : `Your move v ${rival}`;
  return {
    command,
    left: clock?.rate < 0 ? seconds : Number.MAX_VALUE,
    text: clock ? `${clockWords(seconds)} · ${words}` : words,
  };
}

/** Each as its `text`, its `command` and, unless it is the table on the screen, its `room`. The most urgent is first. */
export function awaitedGames() {
  const { table, tableAt, me, meAt } = live;
  const rival = table?.series?.players[1 - table.series.you].name;
  const here = table?.awaits ? [call(table, rival, tableAt)] : [];
  const elsewhere = me.games
    .filter((game) => game.awaits && game.table !== table?.id)
    .map((game) => ({ ...call(game, game.others[0], meAt), room: game.room }));
  return [...here, ...elsewhere].sort((a, b) => a.left - b.left);
}
