"""Making the two tables from finished games, a share of them at a time."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from peaktower.agents.judging.judge import Judge
from peaktower.agents.judging.outcomes import Moves, moves_of
from peaktower.arena.contests.meter import Meter
from peaktower.arena.frames import tower_poker, tripeaks
from peaktower.arena.frames.cells import Columns, named
from peaktower.arena.frames.frames import Frames
from peaktower.arena.frames.sources import ENDINGS, Source
from peaktower.envs.batches.threads import side_by_side, usable_cores
from peaktower.envs.bots import new_games

# Games at a time. Without a judge their positions then stay in the processor's cache, and with one all cores get some.
_SHARE, _JUDGED_SHARE = 256, 16


def build(source: Source, judge: Judge | None, luck: bool) -> Frames:
    game, count = source.games.game_type.name, len(source.games)
    size, cores = _JUDGED_SHARE if judge else _SHARE, usable_cores() if judge is None or judge.bot.stateless else 1
    make = partial(_share, source, judge, luck)
    tasks = [partial(make, np.arange(start, min(start + size, count))) for start in range(0, count, size)]
    parts: list[tuple[pd.DataFrame, Columns]] = []
    with closing(Meter(count, wanted=judge is not None, what="games judged")) as meter:
        for first in range(0, len(tasks), 4 * cores):
            parts += side_by_side(tasks[first : first + 4 * cores], cores)
            meter.show(min(len(parts) * size, count))
    moves = pd.concat([moves for moves, _ in parts], ignore_index=True)
    judged = {name: np.concatenate([totals[name] for _, totals in parts]) for name in parts[0][1]}
    return Frames(game, pd.DataFrame(_game_columns(source) | judged, copy=False), moves, source.games)


def _columns_of(source: Source) -> Any:
    return tripeaks if source.players.shape[1] == 1 else tower_poker


def _by_seat(name: str, columns: Sequence[Any]) -> Columns:
    return {name if len(columns) == 1 else f"{name}_{seat}": column for seat, column in enumerate(columns)}


def _game_columns(source: Source) -> Columns:
    return {
        "game": np.arange(len(source.games)),
        **source.facts,
        **_by_seat("bot", [named(players, source.names) for players in source.players.T]),
        "ending": named(source.endings, ENDINGS),
        "moves": source.games.states["moves"].astype(int),
        **_columns_of(source).game_columns(source.games, source.losers),
    }


def _share(source: Source, judge: Judge | None, luck: bool, rows: Any) -> tuple[pd.DataFrame, Columns]:
    """The moves of some games, and what the judge adds to the games' own rows."""
    own, games = _columns_of(source), source.games[rows]
    moves, results = moves_of(games), own.results(games, source.losers[rows])
    numbers, places, seats = rows[moves.games], moves.before.states["moves"], moves.before.to_move
    columns = {
        "game": numbers.astype(np.int32),
        "move": places.astype(np.int16) + 1,
        "seat": seats.astype(np.int8),
        "bot": named(source.players[numbers, seats], source.names),
        "action": moves.actions.astype(np.int16),
        **own.name_column(moves.before, moves.actions),
        **own.move_columns(moves, games),
        "choices": moves.before.action_mask.sum(axis=1, dtype=np.int16),
        "result": results[moves.games, seats].astype(np.float32),
    }
    if source.seconds is not None:
        columns["seconds"] = source.seconds[numbers, places]
    totals: Columns = {}
    if judge:
        columns |= _costs(judge, moves, len(games), own)
        np.add.at(costs := np.zeros(results.shape), (moves.games, seats), columns["cost"])
        totals |= _by_seat("cost", list(costs.T))
    if judge and luck:
        columns["luck"], totals["deal_luck"] = judge.luck(moves.before, moves.actions), judge.deal_luck(games)
        totals["luck"] = totals["deal_luck"] + np.bincount(moves.games, columns["luck"] * (1 - 2 * seats), len(games))
        has_result = source.endings[rows] != ENDINGS.index("unfinished")
        totals["adjusted"] = np.where(has_result, results[:, 0] - totals["luck"], np.nan)
    return pd.DataFrame(columns, copy=False), totals


def _costs(judge: Judge, moves: Moves, games: int, own: Any) -> Columns:
    views = moves.before.views()
    with new_games(judge.bot, 2 * games) as game_ids:
        views.game_ids = game_ids[2 * moves.games + moves.before.to_move]
        value, cost, best = judge.costs(views, moves.actions)
    names = own.name_column(moves.before, best)
    return {"value": value, "cost": cost, "best": names["name"], "best_kind": names["kind"]}
