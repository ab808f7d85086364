"""The compiled evaluator: a hand's mask to its strength, in six table look-ups.

Each rank has a random weight, so the sum of a hand's weights identifies its ranks whatever their suits.
`_SUIT_KEY` holds that sum for each 13-bit suit mask, and a key of its own for each flush. A perfect hash
takes the four suits' total to the strength. The tables are small enough for the first-level cache.
"""

import random
from collections import defaultdict
from itertools import combinations, count

import numpy as np
from numpy.typing import NDArray

from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, JOKER_SUITS, RANKS, mask_of, suit_of, suit_ranks
from peaktower.evaluators.cards.ranking import HAND_SIZE, HandRank, rank_hand, rank_sets
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit

#: Below every hand's strength.
UNFINISHED = 0

_KEY_MASK = (1 << 32) - 1
_BUCKET_SHIFT = 20
_SLOTS = 1 << 14
# Any seed serves for which `_perfect_hash` does not raise.
_WEIGHT_SEED = 0

_PLAIN = {ranks: rank_hand(ranks, suited=False) for ranks in rank_sets(5)}
_FLUSHES = {ranks: rank_hand(ranks, suited=True) for ranks in combinations(range(RANKS), 5)}
_WITH_JOKER = {four: max(_PLAIN[tuple(sorted((*four, rank)))] for rank in range(RANKS)) for four in rank_sets(4)}
_FLUSHES_WITH_JOKER = {
    four: max(rank_hand((*four, rank), suited=True) for rank in range(RANKS)) for four in combinations(range(RANKS), 4)
}
#: By `strength - 1`.
HAND_RANKS = sorted({*_PLAIN.values(), *_FLUSHES.values(), *_FLUSHES_WITH_JOKER.values()})
STRENGTH_OF: dict[HandRank, int] = {hand_rank: place + 1 for place, hand_rank in enumerate(HAND_RANKS)}

STRONGEST = len(HAND_RANKS)
#: The category's number by strength; -1 for `UNFINISHED`.
CATEGORY_OF = np.array([-1] + [category for category, _ in HAND_RANKS], np.int8)


def _additive_keys() -> tuple[NDArray[np.uint32], int, dict[int, int]]:
    """Each suit mask's key, the joker's key, and the strength that belongs to each total."""
    draw = random.Random(_WEIGHT_SEED).getrandbits
    weights, joker_key = [draw(32) for _ in range(RANKS)], draw(32)
    suit_keys = [0]
    for weight in weights:
        suit_keys += [(key + weight) & _KEY_MASK for key in suit_keys]
    totals = [(sum(weights[rank] for rank in ranks), hand_rank) for ranks, hand_rank in _PLAIN.items()]
    totals += [(sum(weights[rank] for rank in four) + joker_key, hand_rank) for four, hand_rank in _WITH_JOKER.items()]
    for ranks, hand_rank in _FLUSHES.items():
        suit_keys[mask_of(ranks)] = draw(32)
        totals.append((suit_keys[mask_of(ranks)], hand_rank))
    strengths = {total & _KEY_MASK: STRENGTH_OF[hand_rank] for total, hand_rank in totals}
    if len(strengths) < len(totals):
        raise RuntimeError("two hands share a key; choose another weight seed")
    return np.array(suit_keys, np.uint32), joker_key, strengths


def _perfect_hash(strengths: dict[int, int]) -> tuple[NDArray[np.uint16], NDArray[np.int16]]:
    """Hash and displace: move each bucket's keys together until all of them land on free slots."""
    buckets = defaultdict(list)
    for key in strengths:
        buckets[key >> _BUCKET_SHIFT].append(key)
    shifts, table = [0] * ((_KEY_MASK >> _BUCKET_SHIFT) + 1), [UNFINISHED] * _SLOTS
    for bucket, keys in sorted(buckets.items(), key=lambda entry: -len(entry[1])):
        if len({key % _SLOTS for key in keys}) < len(keys):
            raise RuntimeError("two hands share a slot; choose another weight seed")
        shift = next(shift for shift in count() if not any(table[(key + shift) % _SLOTS] for key in keys))
        shifts[bucket] = shift
        for key in keys:
            table[(key + shift) % _SLOTS] = strengths[key]
    return np.array(shifts, np.uint16), np.array(table, np.int16)


_SUIT_KEY, _JOKER_KEY, _strengths = _additive_keys()
_SHIFT, _STRENGTH = _perfect_hash(_strengths)
_JOKER_FLUSH = np.zeros(1 << RANKS, np.int16)
_JOKER_FLUSH[[mask_of(four) for four in _FLUSHES_WITH_JOKER]] = [STRENGTH_OF[r] for r in _FLUSHES_WITH_JOKER.values()]
# A number that is not a card sets no bit. A hand with such a number, or with a repeat, has fewer than five bits.
_CARD_BIT = np.array([1 << card if card < DECK_SIZE + len(JOKER_SUITS) else 0 for card in range(256)])


@kernel(forceinline=True)
def strength_of(hand: int) -> int:
    """A kernel that ranks one hand. It does not check that the hand is a possible one.

    Args:
        hand: A mask with bit `n` set for each card `n`: five cards, one of which may be a joker.

    Returns:
        The strength, on the scale of `Hand.strength`. The higher one wins.
    """
    key = int64(0)
    for suit in range(4):
        key += int64(_SUIT_KEY[suit_ranks(hand, suit)])
    joker = hand >> DECK_SIZE
    if joker:
        suit = suit_of(lowest_bit(hand))
        ranks = suit_ranks(hand, suit)
        if (hand & FULL_DECK) == (ranks << (RANKS * suit)) and (JOKER_SUITS[lowest_bit(joker)] >> suit) & 1:
            return int64(_JOKER_FLUSH[ranks])
        key += _JOKER_KEY
    shift = _SHIFT[(key & _KEY_MASK) >> _BUCKET_SHIFT]
    return int64(_STRENGTH[(key + shift) & (_SLOTS - 1)])


@kernel
def rank_masks(hands: NDArray[np.int64], strengths: NDArray[np.int16]) -> None:
    """Fill in the strength of each mask. Nothing is checked."""
    # The loop is unrolled four times, because one hand takes so few instructions that looping is a notable cost.
    for block in range(len(hands) // 4):
        for lane in range(4):
            strengths[4 * block + lane] = strength_of(hands[4 * block + lane])
    for row in range(len(hands) // 4 * 4, len(hands)):
        strengths[row] = strength_of(hands[row])


@kernel
def rank_rows(cards: NDArray[np.uint8], strengths: NDArray[np.int16]) -> int:
    """Fill in the strength of each row of five cards. Returns the first row that is no hand, or -1."""
    for row in range(len(cards)):
        hand = 0
        for column in range(HAND_SIZE):
            hand |= _CARD_BIT[cards[row, column]]
        jokers = hand >> DECK_SIZE
        if count_bits(hand) != HAND_SIZE or (jokers and jokers & (jokers - 1)):
            return row
        strengths[row] = strength_of(hand)
    return -1
