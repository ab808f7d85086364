"""What is particular to each game's puzzles. Those of the functions that take states answer for many at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.advice.exact import exact_values
from peaktower.agents.exact.expectimax import variant_values
from peaktower.envs.state import States
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.variants import are_resized
from peaktower.envs.tripeaks.rules import SLOTS
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE, NO_CARD, RANKS
from peaktower.evaluators.keys import Keys, fold_many, fold_rows

# The most positions that one puzzle's values may take.
_NODES = 300_000
_PLACES = np.arange(DECK_SIZE)
#: By card, a key that is the same for all of one rank, and for all jokers.
_RANK_KEYS = fold_many(0, np.array([card % RANKS if card < DECK_SIZE else RANKS for card in range(len(CARD_NAMES))]))

Values = dict[int, float]


@dataclass(frozen=True)
class Kind:
    #: The number of a view's unknown cards that are still to come.
    hidden: Callable[[Any], int]
    may_be_exact: Callable[[States], NDArray[np.bool_]]
    values: Callable[[Any], Values | None]
    #: A key that is the same for positions that differ only in their suits, or in the order of their towers.
    outlines: Callable[[States], Keys]
    #: Each move is as good as the best, or worse by at least this.
    least_gap: float


def _tripeaks_outlines(views: States) -> Keys:
    on_board = (views["board"][:, None] >> _PLACES) & (_PLACES < SLOTS)
    in_play = on_board | (views["stock_left"][:, None] >= DECK_SIZE - _PLACES)
    ranks = np.where(views["deck"] == NO_CARD, RANKS, views["deck"] % RANKS)
    return fold_rows(np.column_stack([in_play * (1 + ranks), views["open_card"] % RANKS]))


def _tower_poker_outlines(views: States) -> Keys:
    def ranks_in(masks: NDArray[np.int64]) -> Keys:
        return ((masks[..., None] >> np.arange(len(_RANK_KEYS))) & 1) @ _RANK_KEYS

    rows, seats = np.arange(len(views)), views["to_move"]
    ours, theirs = (ranks_in(views["side"][rows, each]) for each in (seats, 1 - seats))
    towers = fold_many(ours.ravel(), theirs.ravel()).reshape(ours.shape).sum(axis=1)
    return fold_rows(np.column_stack([towers, ranks_in(views["hand"][rows, seats]), _RANK_KEYS[views["face_up"]]]))


def _tower_poker_values(view: TowerPokerView) -> Values | None:
    if view.variant.is_full_size:
        return exact_values(view, belief=np.ones(DECK_SIZE), nodes=_NODES)
    return variant_values(view, _NODES)


KINDS = {
    "tripeaks": Kind(
        hidden=lambda view: [*view.board.values(), *view.stock].count(None),
        may_be_exact=lambda views: np.ones(len(views), bool),  # the search refuses too many unknown cards at once
        values=lambda view: exact_values(view, nodes=_NODES),
        outlines=_tripeaks_outlines,
        least_gap=1,
    ),
    "tower-poker": Kind(
        hidden=lambda view: view.hidden_left,
        # From the last draw on. The solver reaches further back, but must assume what the opponent believes.
        may_be_exact=lambda views: are_resized(views) | (views["hidden_left"] <= ~views["placing"]),
        values=_tower_poker_values,
        outlines=_tower_poker_outlines,
        least_gap=0.01,
    ),
}
