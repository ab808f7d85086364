"""The odds of unfinished sides that are filled at random from given cards."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, Cards, card_names, cards_in, mask_of, parse_cards
from peaktower.evaluators.cards.ranking import HAND_SIZE, Category
from peaktower.evaluators.cards.strength import CATEGORY_OF, STRONGEST, strength_of
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits
from peaktower.evaluators.keys import fold, random_bit, seed_key

#: The odds are exact if there are at most this many ways to fill both sides, as there are whenever one is full.
EXACT_LIMIT = 5_000_000
MAX_SAMPLES = 10**8

_Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Showdown:
    """The chances that the first side wins, ties and loses."""

    win: float
    tie: float
    loss: float
    #: Half the width of the widest of their 95% intervals; 0 when they are exact.
    error: float

    @property
    def exact(self) -> bool:
        return self.error == 0


def category_odds(side: Cards, cards: Cards | None = None) -> dict[Category, float]:
    """The exact chance of each category of hand, if a side is filled at random.

    Args:
        side: Up to five cards, one of which may be a joker.
        cards: The cards to fill it from. By default, the rest of the deck.

    Raises:
        ValueError: The side is impossible, or `cards` are too few, hold a joker or share a card with the side.

    Examples:
        >>> category_odds("As Ks 9s 5s", "2s 3s 4h Kd")[Category.FLUSH]
        0.5
    """
    placed = _side_mask(side)
    counts = np.zeros(STRONGEST + 1, np.int64)
    _count_strengths(placed, _pool_mask(cards, placed, _room(placed)), counts)
    shares = np.bincount(CATEGORY_OF[1:], counts[1:]) / counts.sum()
    return dict(zip(Category, shares.tolist(), strict=True))


def showdown_odds(
    side: Cards, other: Cards, cards: Cards | None = None, *, samples: int = 200_000, seed: int | None = 0
) -> Showdown:
    """The chances that one side beats, ties with and loses to another, if both are filled at random.

    Args:
        side: Up to five cards, one of which may be a joker.
        other: The opposing side, in the same form.
        cards: The cards to fill them from. By default, the rest of the deck.
        samples: How many fillings to draw if there are over 5,000,000 possible ones. Otherwise all are counted.
        seed: The seed of those samples, or `None` for a fresh one.

    Raises:
        ValueError: A side is impossible, a card is given twice, `cards` are too few or hold a joker, or `samples`
            is out of range.
    """
    ours, theirs, key = _side_mask(side), _side_mask(other), seed_key(seed, "odds")
    if shared := cards_in(ours & theirs & FULL_DECK):
        raise ValueError(f"on both sides: {card_names(shared)}")
    samples = whole_number(samples, 1, MAX_SAMPLES, "samples")
    pool = _pool_mask(cards, ours | theirs, _room(ours) + _room(theirs))
    ways = math.comb(pool.bit_count(), _room(ours)) * math.comb(pool.bit_count() - _room(ours), _room(theirs))
    counts, error = np.zeros(3, np.int64), 0.0
    if ways <= EXACT_LIMIT:
        _count_showdowns(ours, theirs, pool, pool, counts)
    else:
        _sample_showdowns(ours, theirs, pool, samples, key, counts)
        # Agresti and Coull's interval, which does not vanish for an outcome that no sample showed.
        shares = (counts + 2) / (samples + 4)
        error = float((1.96 * np.sqrt(shares * (1 - shares) / (samples + 4)) + abs(shares - counts / samples)).max())
    loss, tie, win = (counts / counts.sum()).tolist()
    return Showdown(win, tie, loss, error)


def _side_mask(side: Cards) -> int:
    numbers = parse_cards(side)
    if len(numbers) > HAND_SIZE:
        raise ValueError(f"a side holds five cards at most, not {len(numbers)}")
    if len(jokers := [card for card in numbers if card >= DECK_SIZE]) > 1:
        raise ValueError(f"a side holds one joker at most, not {card_names(jokers)}")
    return mask_of(numbers)


def _room(side: int) -> int:
    return HAND_SIZE - side.bit_count()


def _pool_mask(cards: Cards | None, placed: int, needed: int) -> int:
    pool = FULL_DECK & ~placed if cards is None else mask_of(parse_cards(cards))
    if pool > FULL_DECK:
        raise ValueError("a joker is never drawn: put it on the side, not among the cards to fill it from")
    if both := cards_in(pool & placed):
        raise ValueError(f"on a side and also among the cards to fill it from: {card_names(both)}")
    if pool.bit_count() < needed:
        raise ValueError(f"there are {needed} slots to fill, but only {pool.bit_count()} cards to fill them from")
    return pool


@kernel
def _count_strengths(side: int, pool: int, counts: _Counts) -> None:
    if count_bits(side) == HAND_SIZE:
        counts[strength_of(side)] += 1
        return
    while pool:
        card, pool = pool & -pool, pool & (pool - 1)
        _count_strengths(side | card, pool, counts)


@kernel
def _count_showdowns(side: int, other: int, choices: int, pool: int, counts: _Counts) -> None:
    """Count losses, ties and wins. The first side that has room takes its next card from `choices`."""
    if count_bits(side) == count_bits(other) == HAND_SIZE:
        counts[1 + np.sign(strength_of(side) - strength_of(other))] += 1
        return
    while choices:
        card, choices = choices & -choices, choices & (choices - 1)
        if count_bits(side) == HAND_SIZE:
            _count_showdowns(side, other | card, choices, pool, counts)
        else:
            full = count_bits(side) == HAND_SIZE - 1
            _count_showdowns(side | card, other, pool ^ card if full else choices, pool ^ card, counts)


@kernel
def _sample_showdowns(side: int, other: int, pool: int, samples: int, key: int, counts: _Counts) -> None:
    for sample in range(samples):
        ours = _filled(side, pool, fold(key, 2 * sample))
        theirs = _filled(other, pool & ~ours, fold(key, 2 * sample + 1))
        counts[1 + np.sign(strength_of(ours) - strength_of(theirs))] += 1


@kernel
def _filled(side: int, pool: int, key: int) -> int:
    for slot in range(count_bits(side), HAND_SIZE):
        side |= 1 << random_bit(fold(key, slot), pool & ~side)
    return side
