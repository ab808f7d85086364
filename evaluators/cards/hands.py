"""Ranking hands from Python, with every input checked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.evaluators.cards import (
    ACE,
    DECK_SIZE,
    FULL_DECK,
    JOKER_SUITS,
    RANKS,
    WILD_JOKER,
    Cards,
    card_names,
    cards_in,
    mask_of,
    parse_cards,
)
from peaktower.evaluators.cards.ranking import HAND_SIZE, STRAIGHTS, Category, HandRank
from peaktower.evaluators.cards.strength import HAND_RANKS, rank_rows, strength_of

_STRAIGHTS, _FLUSHES = (Category.STRAIGHT, Category.STRAIGHT_FLUSH), (Category.FLUSH, Category.STRAIGHT_FLUSH)
#: By joker: the twos that it may become. Shift them by a rank for that rank's cards.
_JOKER_TWOS = {
    joker: mask_of(RANKS * suit for suit in cards_in(suits)) for joker, suits in enumerate(JOKER_SUITS, WILD_JOKER)
}


@dataclass(frozen=True, order=True)
class Hand:
    """Five ranked cards. Hands compare by strength alone, so an exact tie is equal."""

    #: The hand's place in the order of all hands, from 1 for the weakest.
    strength: int
    category: Category = field(compare=False)
    #: The cards in the order given, with a joker replaced by what it became.
    cards: tuple[int, ...] = field(compare=False)
    #: The card that the joker became, if there was one.
    joker_became: int | None = field(compare=False, default=None)

    def __str__(self) -> str:
        return f"{self.category.label} ({card_names(self.cards)})"


def evaluate(cards: Cards) -> Hand:
    """Rank five cards, one of which may be a joker.

    Args:
        cards: Numbers or text, as `parse_cards` takes them.

    Returns:
        The hand, with a joker replaced by the allowed card that makes it strongest.

    Raises:
        ValueError: They are not five distinct cards, or two are jokers.

    Examples:
        >>> print(evaluate("As Ks 9s 5s Xb"))
        flush (As Ks 9s 5s As)
    """
    numbers = _checked_hand(cards)
    strength = strength_of(mask_of(numbers))
    return with_joker_resolved(numbers, strength, HAND_RANKS[strength - 1], FULL_DECK)


def with_joker_resolved(cards: Sequence[int], strength: int, hand_rank: HandRank, deck: int) -> Hand:
    if max(cards) < DECK_SIZE:
        return Hand(strength, hand_rank[0], tuple(cards))
    became = _substitute(cards, hand_rank, deck)
    return Hand(strength, hand_rank[0], tuple([card if card < DECK_SIZE else became for card in cards]), became)


def evaluate_many(cards: ArrayLike | Iterable[Cards]) -> NDArray[np.int16]:
    """Rank many hands in compiled code.

    Args:
        cards: (N, 5) card numbers, or N hands as `evaluate` takes them. An array of `uint8` is the fastest.

    Returns:
        (N,) strengths on the scale of `Hand.strength`. The higher one wins.

    Raises:
        ValueError: The shape is wrong, or a row is not a hand. The message names that row.
    """
    try:
        hands = np.asarray(list(cards) if isinstance(cards, Iterator) else cards)
    except ValueError:
        raise ValueError("every hand must have five cards, but the rows differ in length") from None
    if hands.dtype.kind not in "iu" and hands.ndim:
        rows = [_checked_row(hands, row) for row in range(len(hands))]
        hands = np.array(rows, np.uint8).reshape(-1, HAND_SIZE)
    if hands.ndim != 2 or hands.shape[1] != HAND_SIZE:
        raise ValueError(f"hands must have the shape (N, 5), not {hands.shape}")
    # Wider numbers are clipped, since 256 would otherwise wrap round to a card.
    narrow = hands if hands.itemsize == 1 else hands.clip(-1 if hands.dtype.kind == "i" else 0, 255)
    strengths = np.empty(len(hands), np.int16)
    if (bad_row := rank_rows(np.ascontiguousarray(narrow, np.uint8), strengths)) >= 0:
        _checked_row(hands, bad_row)
    return strengths


def _checked_hand(cards: Cards) -> list[int]:
    numbers = parse_cards(cards)
    if len(numbers) != HAND_SIZE:
        raise ValueError(f"a hand has five cards, not {len(numbers)}")
    if len(jokers := [card for card in numbers if card >= DECK_SIZE]) > 1:
        raise ValueError(f"a hand holds one joker at most, not {card_names(jokers)}")
    return numbers


def _checked_row(hands: NDArray[np.generic], row: int) -> list[int]:
    try:
        return _checked_hand(hands[row : row + 1].tolist()[0])
    except ValueError as error:
        raise ValueError(f"hand {row}: {error}") from None


def _substitute(hand: Sequence[int], hand_rank: HandRank, deck: int) -> int:
    """The card that the joker must be for the hand to have this rank."""
    *others, joker = sorted(hand)
    category, ranks = hand_rank
    if category in _STRAIGHTS:
        ranks = STRAIGHTS[ranks[0]]
    # A small deck's flush may borrow the strength of another, but the joker is an ace in any plain flush.
    rank = ACE if category is Category.FLUSH else sum(ranks) - sum([card % RANKS for card in others])
    if category in _FLUSHES:
        return others[0] - others[0] % RANKS + rank
    allowed = deck & (_JOKER_TWOS[joker] << rank)
    # Of equally strong cards, prefer one that does not duplicate a card of the hand.
    return cards_in(allowed & ~mask_of(others) or allowed)[0]
