"""What all the tower poker bots ask of a card mask. A side's mask may hold a joker, in a bit above the deck's."""

import numpy as np

from peaktower.envs.state import State
from peaktower.envs.tower_poker.rules import SIDE_SIZE
from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, JOKER_SUITS, ONE_SUIT, RANKS, SUITS, mask_of, suit_of
from peaktower.evaluators.cards.ranking import STRAIGHTS, Category
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit

CATEGORIES = len(Category)
HIGH_CARD, PAIR, TWO_PAIR, TRIPS, STRAIGHT, FLUSH, FULL_HOUSE, QUADS, STRAIGHT_FLUSH, FIVE = range(CATEGORIES)
NO_RANK = NO_SUIT = -1
ALL_SUITS = 0b1111
SUIT_CARDS = np.array([ONE_SUIT << (RANKS * suit) for suit in range(SUITS)])
#: The mask of each straight's ranks, from A-2-3-4-5 up.
STRAIGHT_RANKS = np.array([mask_of(ranks) for ranks in STRAIGHTS])


@kernel(forceinline=True)
def room_on(side: int) -> int:
    return SIDE_SIZE - count_bits(side)


@kernel(forceinline=True)
def has_joker(side: int) -> bool:
    return side > FULL_DECK


@kernel(forceinline=True)
def only_suit(cards: int) -> int:
    """The suit of cards without a joker, or `NO_SUIT` if they are none or mixed."""
    suit = suit_of(lowest_bit(cards))
    return suit if cards and not (cards & ~SUIT_CARDS[suit]) else NO_SUIT


@kernel(forceinline=True)
def joker_suits(side: int) -> int:
    """A bit for each suit that the side's joker may take, and for every suit if it has no joker."""
    return JOKER_SUITS[lowest_bit(side >> DECK_SIZE)] if has_joker(side) else ALL_SUITS


@kernel(forceinline=True)
def reserve_of(view: State, seat: int) -> int:
    """The mask of the seat's joker, which is empty once the joker is placed."""
    return (1 << view.joker[seat]) if view.in_reserve[seat] else 0
