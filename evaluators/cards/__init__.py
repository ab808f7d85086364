"""Cards as numbers, as bit masks and as people type them.

A card's number is `13 * suit + rank`. In a mask, bit `n` stands for card `n`, jokers included.
"""

import functools
import operator
import re
from collections import Counter
from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel

Card = SupportsIndex | str
Cards = str | Iterable[Card]

RANK_NAMES = "23456789TJQKA"
SUIT_NAMES = "cdhs"
SUIT_SYMBOLS = "♣♦♥♠"
RANKS, SUITS, DECK_SIZE = 13, 4, 52
ACE = 12
WILD_JOKER, RED_JOKER, BLACK_JOKER = 52, 53, 54
NO_CARD = -1

JOKERS = {"wild": WILD_JOKER, "red": RED_JOKER, "black": BLACK_JOKER}
#: Each card's name, indexed by its number: `2c` to `As`, and then the three jokers.
CARD_NAMES = (*(rank + suit for suit in SUIT_NAMES for rank in RANK_NAMES), "Xw", "Xr", "Xb")

FULL_DECK = (1 << DECK_SIZE) - 1
ONE_SUIT = (1 << RANKS) - 1
#: The four twos; shift it by a rank for that rank's cards.
ONE_RANK = sum(1 << (RANKS * suit) for suit in range(SUITS))
#: By `joker - WILD_JOKER`: a bit for each suit that the joker may take.
JOKER_SUITS = np.array([0b1111, 0b0110, 0b1001])

MAX_TEXT_LENGTH = 10_000

_NUMBERS = {name.lower(): number for number, name in enumerate(CARD_NAMES)}
#: By a card's number and by its standard name, as programs give it.
_EXACT: dict[Card, int] = {key: number for number, name in enumerate(CARD_NAMES) for key in (number, name)}
_RANKS = {name.lower(): rank for rank, name in enumerate(RANK_NAMES)}
# Phones add a variation selector to a suit symbol, and editors a byte-order mark to a file.
_PLAIN_SUITS = str.maketrans("♣♦♥♠♧♢♡♤", SUIT_NAMES * 2, "\ufe0e\ufe0f\ufeff")
# Brackets and quotes come with a list pasted from Python, or a row saved by a spreadsheet.
_SEPARATORS = re.compile(r"""[\s,;\[\]'"]+""")
_TYPED_CARD = re.compile(r"(?:10|[2-9tjqka])[cdhs♣♦♥♠♧♢♡♤][\ufe0e\ufe0f]?|x[wrb]", re.IGNORECASE)
_TYPED_RANK = re.compile(r"10|[2-9tjqka]", re.IGNORECASE)
# People write a card in a few ways only, so a word is read once.
_remembered = functools.lru_cache(maxsize=4096)


@kernel
def rank_of(card: int) -> int:
    return int64(np.uint8(card) % np.uint64(RANKS))


@kernel
def suit_of(card: int) -> int:
    return int64(np.uint8(card) // np.uint64(RANKS))


@kernel
def suit_ranks(cards: int, suit: int) -> int:
    """The 13-bit mask of the ranks held in one suit."""
    return (cards >> (RANKS * suit)) & ONE_SUIT


@kernel
def ranks_held(cards: int) -> int:
    """The 13-bit mask of the ranks held in any suit."""
    return suit_ranks(cards, 0) | suit_ranks(cards, 1) | suit_ranks(cards, 2) | suit_ranks(cards, 3)


@kernel
def count_rank(cards: int, rank: int) -> int:
    # One bit is left for each suit that has the rank. Multiplying by `ONE_RANK` sums these bits at bit 3 * RANKS.
    column = np.uint64((cards >> rank) & ONE_RANK)
    return int64((column * np.uint64(ONE_RANK)) >> np.uint64(3 * RANKS)) & 7


def parse_card(card: Card) -> int:
    """One card's number, `13 * suit + rank`, or 52 to 54 for a joker.

    Args:
        card: That number, or text such as `Th`, `10h`, `TH` or `10♥`. Digits in text are never read as a number.

    Raises:
        ValueError: It is not a card.
    """
    if isinstance(card, str):
        if (number := _NUMBERS.get(_spelling(card))) is None:
            raise ValueError(
                f"{card[:20]!r} is not a card: write a rank (2-9, T or 10, J, Q, K, A) and a suit (c, d, h, s), "
                "or Xw, Xr or Xb for a joker"
            )
        return number
    try:
        number = operator.index(card)
    except TypeError:
        number = None
    if number is None or isinstance(card, bool):
        raise ValueError(f"{card!r:.40} is not a card: give a whole number or text such as 'Th'")
    if not 0 <= number < len(CARD_NAMES):
        raise ValueError(f"{number} is not a card: their numbers run from 0 to {len(CARD_NAMES) - 1}")
    return number


def bare_rank(card: Card) -> int | None:
    """The rank of text that names no suit, such as `7`, `10` or `K`; otherwise `None`."""
    return _RANKS.get(_spelling(card)) if isinstance(card, str) else None


@_remembered
def _spelling(text: str) -> str:
    return text.translate(_PLAIN_SUITS).strip().lower().replace("10", "t")


def split_cards(cards: Cards) -> list[Card]:
    """The members of a sequence, or the cards of text: separated by spaces, commas or lines, or run together."""
    if isinstance(cards, str):
        if len(cards) > MAX_TEXT_LENGTH:
            raise ValueError(f"a list of cards has at most {MAX_TEXT_LENGTH:,} characters, not {len(cards):,}")
        if _EXACT.keys() >= set(words := cards.split()):
            return [*words]
        return [card for word in _SEPARATORS.split(cards.replace("\ufeff", "")) if word for card in _cut_apart(word)]
    if not isinstance(cards, Iterable):
        raise ValueError(f"cards must be text or a sequence, not {cards!r}")
    return list(cards)


@_remembered
def _cut_apart(word: str) -> tuple[str, ...]:
    """The cards of `AsKd`, or the ranks of `AK9`. Any other word stays whole, for its reader to refuse."""
    if len(word) == 2 and word.isdigit():  # more likely meant as a card's number than as two ranks
        return (word,)
    cuts = (pattern.findall(word) for pattern in (_TYPED_CARD, _TYPED_RANK))
    return next((tuple(parts) for parts in cuts if "".join(parts) == word), (word,))


def _exact_numbers(cards: list[Card]) -> list[int]:
    """Their numbers, if none of them needs any reading. Otherwise nothing."""
    try:
        return list(map(_EXACT.__getitem__, cards)) if {str, int} >= set(map(type, cards)) else []
    except KeyError:
        return []


def with_suits(cards: Cards) -> list[int]:
    """The numbers of cards whose suits do not matter. Each bare rank is given a suit that no other card has."""
    if numbers := _exact_numbers(words := split_cards(cards)):
        return numbers
    ranks = [bare_rank(word) for word in words]
    numbers = [parse_card(word) if rank is None else NO_CARD for word, rank in zip(words, ranks, strict=True)]
    for place, rank in enumerate(ranks):
        if rank is not None:
            if not (free := set(range(rank, DECK_SIZE, RANKS)).difference(numbers)):
                raise ValueError(f"a deck has only four cards of the rank {RANK_NAMES[rank]}")
            numbers[place] = min(free)
    return numbers


def parse_cards(cards: Cards) -> list[int]:
    """The numbers of distinct cards, in the given order.

    Args:
        cards: A sequence of what `parse_card` takes, or text such as `As Kd`, `As, Kd` or `AsKd`, on any lines.

    Raises:
        ValueError: One of them is not a card or is repeated, or the text has over 10,000 characters.
    """
    numbers = _exact_numbers(words := split_cards(cards)) or [parse_card(card) for card in words]
    if len(set(numbers)) < len(numbers):
        repeated = [card for card, times in Counter(numbers).items() if times > 1]
        raise ValueError(f"repeated card: {card_names(repeated)}")
    return numbers


def parse_deck(cards: Cards, deck: int = FULL_DECK) -> NDArray[np.int8]:
    """The numbers of a whole deck in the given order, as an array.

    Args:
        cards: As for `parse_cards`.
        deck: The mask of the deck's cards, if they are not all 52.

    Raises:
        ValueError: A card is unreadable, repeated, missing or not of the deck, or there is a joker.
    """
    numbers = parse_cards(cards)
    given = mask_of(numbers)
    if jokers := cards_in(given & ~FULL_DECK):
        raise ValueError(f"a deck holds no jokers, but this one has {card_names(jokers)}")
    if strays := cards_in(given & ~deck):
        raise ValueError(f"the deck of this variant has no {card_names(strays)}")
    if missing := cards_in(deck & ~given):
        raise ValueError(f"a deck has {deck.bit_count()} cards, not {len(numbers)}; missing: {card_names(missing)}")
    return np.array(numbers, np.int8)


def card_names(cards: Iterable[SupportsIndex]) -> str:
    """The names of card numbers, separated by spaces: `[0, 51]` gives `"2c As"`. The numbers are not checked."""
    return " ".join([CARD_NAMES[card] for card in cards])


def mask_names(mask: int) -> str:
    """`card_names(cards_in(mask))`, in a few look-ups."""
    clubs, diamonds, hearts, spades, jokers = _names_by_suit()
    low = clubs[mask & ONE_SUIT] + diamonds[mask >> RANKS & ONE_SUIT] + hearts[mask >> 2 * RANKS & ONE_SUIT]
    return (low + spades[mask >> 3 * RANKS & ONE_SUIT] + jokers[mask >> DECK_SIZE])[1:]


@functools.cache
def _names_by_suit() -> list[list[str]]:
    """For each suit and then the jokers, by a mask of their own: its cards' names, each after a space."""
    tables = [[""] for _ in range(SUITS + 1)]
    for card, name in enumerate(CARD_NAMES):
        tables[card // RANKS] += [f"{lower} {name}" for lower in tables[card // RANKS]]
    return tables


def mask_of(cards: Iterable[SupportsIndex]) -> int:
    """The mask of distinct cards."""
    mask = 0
    for card in cards:
        mask += 1 << operator.index(card)
    return mask


def cards_in(mask: SupportsIndex) -> list[int]:
    """The set bits of a mask, in rising order."""
    bits, cards = operator.index(mask), []
    while bits > 0:
        cards.append(card := bits.bit_length() - 1)
        bits ^= 1 << card
    return cards[::-1]
