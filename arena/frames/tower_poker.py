"""The columns of tower poker's frames. Towers are numbered from 1, as people read them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from peaktower.agents.judging.outcomes import Moves
from peaktower.agents.kernel_types import Doubles
from peaktower.arena.frames.cells import (
    Columns,
    card_column,
    lists_column,
    named,
    only_where,
    sets_column,
    stage_column,
)
from peaktower.envs.arrays import Games
from peaktower.envs.state import Integers, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, JOKER, MODES, SEATS, TAKE, TOWERS
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.cards.ranking import Category
from peaktower.evaluators.cards.sides import SIDE_CATEGORY, side_strength
from peaktower.evaluators.compiling import kernel

KINDS = ("draw", "take", "place")
_HANDS = [category.label for category in Category]
_NAMES = TowerPoker(seed=0).action_names

#: What a move does. Those of the placement are 0 for a draw.
_EFFECT = np.dtype([(name, np.int64) for name in ("turn", "card", "tower", "side", "strength")])


def results(games: Games, losers: Integers) -> Doubles:
    """(N, seats): 1, 0.5 or 0, and NaN for a game that is unfinished."""
    played = np.where(games.over[:, None], (games.returns + 1.0) / 2, np.nan)
    return np.where(losers[:, None] < 0, played, losers[:, None] != np.arange(SEATS)).astype(float)


def game_columns(games: Games, losers: Integers) -> Columns:
    states = games.states
    columns = {"mode": named(states["mode"], MODES), "result": results(games, losers)[:, 0]}
    columns |= {f"points_{seat}": states["half_points"][:, seat] / 2 for seat in range(SEATS)}
    columns |= {f"joker_{seat}": card_column(states["joker"][:, seat]) for seat in range(SEATS)}
    for tower, points in enumerate(_tower_points(states).T):
        columns[f"tower_{tower + 1}"] = points
        for seat in range(SEATS):
            columns[f"tower_{tower + 1}_hand_{seat}"] = _hand_column(states["strength"][:, seat, tower])
            columns[f"tower_{tower + 1}_cards_{seat}"] = sets_column(states["side"][:, seat, tower])
    return columns | {"deck": lists_column(states["deck"])}


def name_column(before: Games, actions: Integers) -> Columns:
    return {"name": named(actions, _NAMES), "kind": named(np.minimum(actions, FIRST_PLACEMENT), KINDS)}


def move_columns(moves: Moves, games: Games) -> Columns:
    states, rows, seats, places = moves.before.states, moves.games, moves.before.to_move, moves.actions > TAKE
    _fill_effects(states, moves.actions, effects := np.zeros(len(rows), _EFFECT))
    at_first = np.bitwise_count(games.states["cards"]) - SEATS * games.states["hand_size"] - 1
    points = np.where(places, _tower_points(games.states)[rows, effects["tower"]], np.nan)
    return {
        "card": card_column(effects["card"]),
        "tower": only_where(places, effects["tower"] + 1),
        "stage": stage_column(states["hidden_left"], at_first[rows]),
        "turn": effects["turn"].astype(np.int16),
        "hidden_left": states["hidden_left"].astype(np.int16),
        "face_up": card_column(states["face_up"]),
        "held": sets_column(states["hand"][np.arange(len(rows)), seats]),
        "side": sets_column(effects["side"]),
        "hand": _hand_column(effects["strength"]),
        "tower_result": np.where(seats == 0, points, 1 - points).astype(np.float32),
    }


def _hand_column(strengths: NDArray[Any]) -> pd.Categorical:
    return named(SIDE_CATEGORY[strengths], _HANDS, ordered=True)


def _tower_points(games: States) -> Doubles:
    """(N, towers): seat 0's, and NaN where a tower is undecided."""
    _fill_half_points(games, halves := np.empty((len(games), SEATS, TOWERS)))
    return np.where(halves.any(axis=1), halves[:, 0] / 2, np.nan)


@kernel
def _fill_half_points(games: States, halves: Doubles) -> None:
    for row, seat, tower in np.ndindex(halves.shape):
        halves[row, seat, tower] = rules.tower_half_points(games[row], seat, tower)


@kernel
def _fill_effects(before: States, actions: Integers, effects: NDArray[Any]) -> None:
    for row in range(len(before)):
        game, effect, seat = before[row], effects[row], before[row].to_move
        effect.turn = 1 + game.height[seat].sum()
        if actions[row] < FIRST_PLACEMENT:
            effect.card = game.deck[DECK_SIZE - game.hidden_left] if actions[row] == DRAW else game.face_up
        else:
            card, effect.tower = rules.card_and_tower(actions[row])
            effect.card = game.joker[seat] if card == JOKER else card
            effect.side = game.side[seat, effect.tower] | (1 << effect.card)
            effect.strength = side_strength(effect.side, game.cards)
