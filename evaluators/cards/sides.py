"""Ranking the sides of tower poker's variants, which may be short and whose deck may lack cards.

A short side has no straights or flushes. Its strengths follow those of the five-card hands, which it never meets.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from peaktower.evaluators.cards import (
    ACE,
    FULL_DECK,
    RANKS,
    count_rank,
    mask_of,
    ranks_held,
)
from peaktower.evaluators.cards.hands import Hand, with_joker_resolved
from peaktower.evaluators.cards.ranking import HAND_SIZE, Category, rank_hand, rank_sets
from peaktower.evaluators.cards.strength import CATEGORY_OF, HAND_RANKS, STRENGTH_OF, STRONGEST, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit

_SHORT_SIDES = {ranks: rank_hand(ranks, suited=False) for size in range(1, HAND_SIZE) for ranks in rank_sets(size)}
_SHORT_HAND_RANKS = sorted(_SHORT_SIDES.values())
#: The category's number by the strength of any side.
SIDE_CATEGORY = np.append(CATEGORY_OF, [category for category, _ in _SHORT_HAND_RANKS]).astype(np.int8)
_SIDE_RANKS = HAND_RANKS + _SHORT_HAND_RANKS
_BASE = RANKS + 1


def _short_strengths() -> NDArray[np.int16]:
    """[has a joker, number]: the number's digits are the other cards' ranks plus 1, from the lowest rank up."""
    strengths = {hand_rank: STRONGEST + place for place, hand_rank in enumerate(_SHORT_HAND_RANKS, 1)}
    table = np.zeros((2, _BASE ** (HAND_SIZE - 1)), np.int16)
    for size in range(HAND_SIZE):
        for ranks in rank_sets(size):
            number = sum((rank + 1) * _BASE**place for place, rank in enumerate(reversed(ranks)))
            if size:
                table[0, number] = strengths[_SHORT_SIDES[ranks]]
            if size + 1 < HAND_SIZE:
                # A joker joins one of the side's groups, or is an ace. Every deck has those ranks.
                table[1, number] = max(strengths[_SHORT_SIDES[tuple(sorted((*ranks, rank)))]] for rank in (*ranks, ACE))
    return table


_SHORT_STRENGTH = _short_strengths()
# Only these ranks need a card below them all for their straight. In a deck that lacks it, the joker is a second ace.
_NEEDING_A_LOWER_CARD = ((9, 10, 11, ACE), (1, 2, 3, ACE))
_STRANDED_RANKS = np.array([mask_of(four) for four in _NEEDING_A_LOWER_CARD])
# The full game lacks those two flushes. Each takes the strength of its neighbour, which its own deck cannot make.
_STAND_IN_FLUSHES = ((7, 10, 11, ACE), (0, 1, 4, ACE))
_STRANDED_STRENGTH = np.array(
    [
        [STRENGTH_OF[rank_hand((*four, ACE), suited=False)], STRENGTH_OF[rank_hand((*stand_in, ACE), suited=True)]]
        for four, stand_in in zip(_NEEDING_A_LOWER_CARD, _STAND_IN_FLUSHES, strict=True)
    ]
)
_STRAIGHT_FLUSH = int(Category.STRAIGHT_FLUSH)


@kernel
def side_strength(side: int, deck: int) -> int:
    """The strength of a full side of any size, whose joker may become only a card of the mask `deck`."""
    cards = side & FULL_DECK
    if count_bits(side) < HAND_SIZE:
        number = 0
        for rank in each_bit(ranks_held(cards)):
            for _ in range(count_rank(cards, rank)):
                number = _BASE * number + rank + 1
        return int64(_SHORT_STRENGTH[int64(side != cards), number])
    strength = strength_of(side)
    if side != cards:
        for case, ranks in enumerate(_STRANDED_RANKS):
            if ranks_held(cards) == ranks and not ranks_held(deck) & ((ranks & -ranks) >> 1):
                return int64(_STRANDED_STRENGTH[case, int64(CATEGORY_OF[strength] == _STRAIGHT_FLUSH)])
    return strength


def evaluate_side(cards: Sequence[int], deck: int) -> Hand:
    """As `evaluate`, for the numbers of a full side. Nothing is checked."""
    strength = side_strength(mask_of(cards), deck)
    return with_joker_resolved(cards, strength, _SIDE_RANKS[strength - 1], deck)
