"""What the opponent's play tells of its hand. Each unseen card is of some kind, whose log-weight is learned.

A player keeps the cards that wait for a twin, and seldom those that it would have placed by now.
"""

import math

import numpy as np

from peaktower.agents.kernel_types import Doubles, Floats, Struct, has_bit
from peaktower.agents.tower_poker.masks import only_suit, room_on
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, TOWERS
from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, count_rank, rank_of, ranks_held, suit_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit

_FITS, _TWINS, _STAGES = 5, 4, 3
KINDS = _FITS * _TWINS * 2 * 2 * 2 * _STAGES
_REMEMBERED_DRAWS = 3


@kernel
def kind_of(view: State, card: int) -> int:
    """For a card that the mover has not seen."""
    other, rank = 1 - view.to_move, rank_of(card)
    # 0 for a rank that the opponent does not collect, 1 to 3 for so many on a side, and 4 for a twin that it took.
    fit = 4 * (count_rank(view.known[other], rank) > 0)
    fits_flush = has_spent_twin = False
    for tower in range(TOWERS):
        side = view.side[other, tower]
        cards = side & FULL_DECK
        if room_on(side) and count_bits(ranks_held(cards)) <= 2 and count_rank(cards, rank):
            fit = count_rank(cards, rank)
        else:
            has_spent_twin |= count_rank(cards, rank) > 0
        fits_flush |= room_on(side) > 0 and count_bits(cards) > 1 and only_suit(cards) == suit_of(card)
    kind = _TWINS * fit + count_rank(rules.unseen_cards(view), rank) - 1
    kind = 8 * kind + 4 * fits_flush + 2 * has_spent_twin + has_bit(_ranks_passed_over(view), rank)
    return _STAGES * kind + (view.hidden_left <= 20) + (view.hidden_left <= 8)


@kernel
def _ranks_passed_over(view: State) -> int:
    """Those of the face-up cards that the opponent left at its last few draws."""
    ranks = draws = 0
    is_theirs = False
    for move in range(view.moves - 1, -1, -1):
        if view.history[move] >= FIRST_PLACEMENT:
            is_theirs = not is_theirs
        elif is_theirs and draws < _REMEMBERED_DRAWS:
            ranks |= (view.history[move] == DRAW) << rank_of(max(view.face_up_history[move], 0))
            draws += 1
    return ranks


def belief_of(network: Struct, view: State) -> Doubles:
    """By card, its weight in the opponent's hand. To a network without tells, all cards are alike."""
    belief = np.ones(DECK_SIZE)
    if "tells" in network.dtype.names:
        fill_belief(network["tells"], view, belief)
    return belief


@kernel
def fill_belief(log_weights: Floats, view: State, belief: Doubles) -> None:
    """The weight of each unseen card, as `Views.sample` takes them."""
    for card in each_bit(rules.unseen_cards(view)):
        belief[card] = math.exp(log_weights[kind_of(view, card)])
