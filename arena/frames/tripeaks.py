"""The columns of TriPeaks' frames."""

import numpy as np

from peaktower.agents.judging.outcomes import Moves
from peaktower.arena.frames.cells import Columns, card_column, lists_column, named, only_where, stage_column
from peaktower.envs.arrays import Games
from peaktower.envs.state import Integers
from peaktower.envs.tripeaks.rules import DRAW, STOCK_SIZE
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE

KINDS = ("draw", "play")
_NAMES = (*CARD_NAMES[:DECK_SIZE], "draw")


def results(games: Games, losers: Integers) -> Integers:
    """(N, 1). A game that was forfeited or resigned scores nothing, as in a match."""
    return np.where(losers < 0, games.states["score"], 0)[:, None]


def game_columns(games: Games, losers: Integers) -> Columns:
    states = games.states
    return {
        "score": results(games, losers)[:, 0].astype(int),
        "cleared": states["board"] == 0,
        "cards_left": np.bitwise_count(states["board"]).astype(int),
        "stock_left": states["stock_left"].astype(int),
        "all_open": states["all_open"].copy(),
        "deck": lists_column(states["deck"]),
    }


def name_column(before: Games, actions: Integers) -> Columns:
    cards = before.states["deck"][np.arange(len(actions)), actions]
    names, kinds = np.where(actions == DRAW, DECK_SIZE, cards), np.where(actions == DRAW, 0, 1)
    return {"name": named(names, _NAMES), "kind": named(kinds, KINDS)}


def move_columns(moves: Moves, games: Games) -> Columns:
    states, actions, rows = moves.before.states, moves.actions, moves.games
    is_last = states["moves"] + 1 == games.states["moves"][rows]
    score_after = np.where(is_last, games.states["score"][rows], np.roll(states["score"], -1))
    places = np.where(actions == DRAW, DECK_SIZE - states["stock_left"], actions)
    return {
        "card": card_column(states["deck"][np.arange(len(actions)), places]),
        "tower": only_where(np.zeros(len(actions), bool), actions),
        "stage": stage_column(states["stock_left"], STOCK_SIZE),
        "open_card": card_column(states["open_card"]),
        "streak": states["streak"].astype(np.int16),
        "cards_left": np.bitwise_count(states["board"]).astype(np.int16),
        "stock_left": states["stock_left"].astype(np.int16),
        "score": states["score"].astype(np.int32),
        "points": (score_after - states["score"]).astype(np.int32),
    }
