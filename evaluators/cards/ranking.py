"""The order of poker hands, in plain Python. The compiled evaluator's tables are built from it."""

import enum
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

from peaktower.evaluators.cards import ACE, RANKS

HAND_SIZE = 5


class Category(enum.IntEnum):
    """The kinds of poker hand, from the weakest to the strongest."""

    HIGH_CARD = 0
    PAIR = 1
    TWO_PAIR = 2
    THREE_OF_A_KIND = 3
    STRAIGHT = 4
    FLUSH = 5
    FULL_HOUSE = 6
    FOUR_OF_A_KIND = 7
    STRAIGHT_FLUSH = 8
    FIVE_OF_A_KIND = 9

    @property
    def label(self) -> str:
        """The name as it stands in a sentence, such as "full house"."""
        return self.name.lower().replace("_", " ")


#: A category and the ranks that break ties in it. They compare as hands do.
HandRank = tuple[Category, tuple[int, ...]]

#: The ranks of each straight, highest first, from A-2-3-4-5 up.
STRAIGHTS = ((ACE, 3, 2, 1, 0), *(tuple(range(top, top - HAND_SIZE, -1)) for top in range(4, RANKS)))

#: By the sizes of the groups of equal ranks, single cards left out.
_BY_GROUPS: dict[tuple[int, ...], Category] = {
    (): Category.HIGH_CARD,
    (2,): Category.PAIR,
    (2, 2): Category.TWO_PAIR,
    (3,): Category.THREE_OF_A_KIND,
    (3, 2): Category.FULL_HOUSE,
    (4,): Category.FOUR_OF_A_KIND,
    (5,): Category.FIVE_OF_A_KIND,
}


def rank_hand(ranks: Sequence[int], suited: bool) -> HandRank:
    """The hand of up to five ranks, which are all of one suit or not. Fewer than five make no straight or flush."""
    descending = tuple(sorted(ranks, reverse=True))
    if descending in STRAIGHTS:
        return Category.STRAIGHT_FLUSH if suited else Category.STRAIGHT, (STRAIGHTS.index(descending),)
    if suited and len(ranks) == HAND_SIZE:
        return Category.FLUSH, descending
    grouped = tuple(sorted(descending, key=descending.count, reverse=True))
    return _BY_GROUPS[tuple(size for size in map(grouped.count, dict.fromkeys(grouped)) if size > 1)], grouped


def rank_sets(size: int) -> Iterator[tuple[int, ...]]:
    """Every multiset of that many ranks, each in rising order."""
    return combinations_with_replacement(range(RANKS), size)
