"""One side as the `ppo` network reads it: what it holds, and rough chances of what it may become.

The chances treat each unseen card as reaching a player independently, and ignore that sides compete for cards.
The network learns the rest.
"""

from typing import NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Struct, has_bit
from peaktower.agents.tower_poker import masks
from peaktower.agents.v1.moves import features_dtype
from peaktower.envs.tower_poker.rules import SIDE_SIZE
from peaktower.evaluators.cards import FULL_DECK, RANKS, count_rank, ranks_held, suit_ranks
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit

# A side's `at_least` has a step for each category above a high card, and one for all those above four of a kind.
_PAIR, _TWO_PAIR, _TRIPS, _STRAIGHT, _FLUSH, _FULL_HOUSE, _QUADS, _HIGHER = range(8)
STEPS = _HIGHER + 1

# The first rank is the side's most frequent, or the higher of equals; the second is the next.
SIDE = features_dtype(
    *("height", "empty", "last_slot", "full", "joker", "one_rank", "two_ranks"),
    *("first_rank", "first_is_pair", "first_is_trips", "first_in_hand", "first_unseen"),
    *("second_rank", "second_is_pair", "second_in_hand", "second_unseen"),
    *("suited", "suit_in_hand", "flush", "straight"),
    at_least=STEPS,
)
Side = Struct

_LEVELS = 32
_PER_CARD = np.arange(_LEVELS + 1)[:, None] / _LEVELS
#: [level, outs, needed]: the binomial chance of that many or more, if each comes with chance level / _LEVELS.
_TAILS = np.zeros((_LEVELS + 1, RANKS + 1, SIDE_SIZE + 1))
_TAILS[:, :, 0] = 1
for _outs in range(RANKS):
    _TAILS[:, _outs + 1, 1:] = _PER_CARD * _TAILS[:, _outs, :-1] + (1 - _PER_CARD) * _TAILS[:, _outs, 1:]


class Supply(NamedTuple):
    """The cards that a player has and may yet get."""

    hand: int
    unseen: int
    #: The chance that an unseen card is or will be theirs, in parts of `_LEVELS`.
    level: int
    #: The chances of two and of three cards of the likeliest rank.
    pair: float
    trips: float


@kernel
def supply_of(hand: int, unseen: int, coming: int) -> Supply:
    level = max(0, min(_LEVELS * coming // max(count_bits(unseen), 1), _LEVELS))
    supply = Supply(hand, unseen, level, 0.0, 0.0)
    pair = trips = 0.0
    for rank in range(RANKS):
        pair, trips = max(pair, _chance(supply, rank, 2)), max(trips, _chance(supply, rank, 3))
    return Supply(hand, unseen, level, pair, trips)


@kernel(forceinline=True)
def _chance(supply: Supply, rank: int, needed: int) -> float:
    """The chance of so many more cards of a rank, or of any one rank."""
    if needed <= 0:
        return 1.0
    if rank == masks.NO_RANK:
        # Several sides count on the same spare cards.
        return 1.0 if needed == 1 else 0.7 * supply.pair if needed == 2 else 0.4 * supply.trips * (needed == 3)
    return _TAILS[supply.level, count_rank(supply.unseen, rank), max(needed - count_rank(supply.hand, rank), 0)]


@kernel(forceinline=True)
def _both_come(supply: Supply, room: int, first: int, first_needed: int, second: int, second_needed: int) -> float:
    """The chance of the cards that two ranks need, if there is room for them."""
    if max(first_needed, 0) + max(second_needed, 0) > room:
        return 0.0
    return _chance(supply, first, first_needed) * _chance(supply, second, second_needed)


@kernel
def flush_suit(side: int) -> int:
    """The suit of the only flush that a side can make, or `masks.NO_SUIT`."""
    suit = masks.only_suit(side & FULL_DECK)
    return suit if suit != masks.NO_SUIT and has_bit(masks.joker_suits(side), suit) else masks.NO_SUIT


@kernel
def _straight_chance(ranks: int, wild: bool, supply: Supply) -> float:
    best = 0.0
    for straight in masks.STRAIGHT_RANKS:
        if not (ranks & ~straight):
            chance = rarest = 1.0
            for rank in each_bit(straight & ~ranks):
                outs = count_rank(supply.unseen, rank)
                single = 1.0 if count_rank(supply.hand, rank) else _TAILS[supply.level * 2 // 3, outs, 1]
                # The joker stands in for the rarest rank.
                chance *= max(single, rarest) if wild else single
                rarest = min(single, rarest)
            best = max(best, chance)
    return best


@kernel
def _leading_rank(cards: int, ranks: int) -> tuple[int, int]:
    leader, most = masks.NO_RANK, 0
    for rank in each_bit(ranks):
        if count_rank(cards, rank) >= most:
            leader, most = rank, count_rank(cards, rank)
    return leader, most


@kernel
def describe_side(out: Side, side: int, supply: Supply) -> None:
    cards, joker = side & FULL_DECK, int64(masks.has_joker(side))
    ranks, height = ranks_held(cards), count_bits(side)
    room = max(masks.room_on(side), 0)  # A mask may allow an illegal move, on a full side.
    first, firsts = _leading_rank(cards, ranks)
    second, seconds = _leading_rank(cards, ranks & ~(1 << max(first, 0)))
    out.height, out.empty, out.last_slot, out.full = height / SIDE_SIZE, height == 0, room == 1, room == 0
    out.joker, out.one_rank, out.two_ranks = joker, count_bits(ranks) == 1, count_bits(ranks) == 2
    out.first_rank, out.second_rank = (first + 1) / RANKS, (second + 1) / RANKS
    out.first_is_pair, out.first_is_trips, out.second_is_pair = firsts + joker >= 2, firsts + joker >= 3, seconds >= 2
    if room and firsts:
        out.first_in_hand, out.first_unseen = count_rank(supply.hand, first), count_rank(supply.unseen, first) / 2
    if room and seconds:
        out.second_in_hand, out.second_unseen = count_rank(supply.hand, second), count_rank(supply.unseen, second) / 2

    # A card for a flush or a straight is often wanted elsewhere, so both are looked up at a lower level.
    suit = flush_suit(side)
    flush = straight = 0.0
    if suit != masks.NO_SUIT:
        held, outs = count_bits(suit_ranks(supply.hand, suit)), count_bits(suit_ranks(supply.unseen, suit))
        flush = _TAILS[supply.level // 2, outs, max(room - held, 0)]
        out.suited, out.suit_in_hand = height / SIDE_SIZE, min(held, room) / 2
    if firsts == 1 and height > 1:
        straight = _straight_chance(ranks, joker == 1, supply)
    out.flush, out.straight = flush, straight

    chances = out.at_least
    for category, count in ((_PAIR, 2), (_TRIPS, 3), (_QUADS, 4), (_HIGHER, 5)):
        by_first = _both_come(supply, room, first, count - firsts - joker, second, 0)
        by_second = _both_come(supply, room, first, 0, second, count - seconds - joker)
        chances[category] = 1 - (1 - by_first) * (1 - by_second)
    chances[_TWO_PAIR] = _both_come(supply, room, first, 2 - firsts - joker, second, 2 - seconds)
    by_first = _both_come(supply, room, first, 3 - firsts - joker, second, 2 - seconds)
    chances[_FULL_HOUSE] = max(by_first, _both_come(supply, room, first, 2 - firsts, second, 3 - seconds - joker))
    chances[_STRAIGHT], chances[_FLUSH] = straight, flush
    chances[_HIGHER] = max(chances[_HIGHER], straight * flush / (1 << (2 * room)))
    for category in range(_HIGHER - 1, -1, -1):
        chances[category] = max(chances[category], chances[category + 1])
