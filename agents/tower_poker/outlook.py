"""Quick, rough odds of what an unfinished side will become when its owner plays for it.

An outlook lists the hands that a side can aim at, strongest first, each with the chance of ending there.
A hand's chance follows from the cards that it lacks: those held are nearly sure, the live ones may come.
Hands are measured in grades: the category's number, plus a fraction for the place within it.
"""

from typing import Any

import numpy as np

from peaktower.envs.tower_poker.rules import SIDE_SIZE
from peaktower.evaluators.cards import (
    FULL_DECK,
    ONE_SUIT,
    RANKS,
    SUITS,
    count_rank,
    mask_of,
    ranks_held,
    suit_of,
    suit_ranks,
)
from peaktower.evaluators.cards.ranking import STRAIGHTS, Category
from peaktower.evaluators.cards.strength import CATEGORY_OF, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, highest_bit, lowest_bit

HIGH_CARD, PAIR, TWO_PAIR, TRIPS, STRAIGHT, FLUSH, FULL_HOUSE, QUADS, STRAIGHT_FLUSH, FIVE = map(int, Category)

_COUNTS = SIDE_SIZE + 1
#: What one player has to fill sides with. Records of it are prepared by `heuristic`.
SUPPLY = np.dtype(
    [
        ("held", np.int64),
        ("live", np.int64),
        # [live cards, wanted]: the chance of getting that many in time, of one rank and of one suit.
        ("rank_draws", np.float64, (SUITS + 1, _COUNTS)),
        ("suit_draws", np.float64, (RANKS + 1, _COUNTS)),
        # [cards]: the chance that so many held cards go to this side.
        ("rank_holds", np.float64, _COUNTS),
        ("suit_holds", np.float64, _COUNTS),
        # [cards]: the chance of so many of some rank that no side collects yet, and that rank's mean.
        ("fresh", np.float64, _COUNTS),
        ("fresh_rank", np.float64),
        ("straight_trust", np.float64),  # by how much each card that a straight lacks lowers its chance
        ("joker_share", np.float64),  # the chance that the joker in reserve goes to this side
        ("joker_suits", np.int64),
    ]
)

_MOST_AIMS = 64
OUTLOOK = np.dtype(
    [
        ("aims", np.int64),
        ("room", np.int64),
        ("rest", np.float64),  # the chance of missing every aim so far
        ("grade", np.float64, _MOST_AIMS),
        ("chance", np.float64, _MOST_AIMS),
        # The ranks that the side may collect, how many of each fit, and the chance of so many without a joker.
        ("rank", np.float64, _COUNTS),
        ("most", np.int64, _COUNTS),
        ("reach", np.float64, (_COUNTS, _COUNTS)),
    ]
)

_NEGLIGIBLE = 0.002
_UP_TO_JACK = ONE_SUIT >> 3
_STRAIGHT_RANKS = np.array([mask_of(ranks) for ranks in STRAIGHTS])
_FIRST_OF, _AFTER = (np.searchsorted(CATEGORY_OF, CATEGORY_OF, side) for side in ("left", "right"))
_GRADE_OF = (CATEGORY_OF + (np.arange(len(CATEGORY_OF)) - _FIRST_OF + 0.5) / (_AFTER - _FIRST_OF)).astype(np.float32)


@kernel
def beats(ours: Any, theirs: Any, blur: float) -> float:
    """The chance that one outlook ends above another. Each empty slot makes grades less sure by `blur`."""
    sharpness = 1 / (blur * (ours.room + theirs.room) + 1e-9)
    total = 0.0
    for mine in range(ours.aims):
        beaten = 0.0
        for other in range(theirs.aims):
            lead = (ours.grade[mine] - theirs.grade[other]) * sharpness
            beaten += theirs.chance[other] * min(max(0.5 + lead, 0.0), 1.0)
        total += ours.chance[mine] * beaten
    return total


@kernel
def fill_outlook(outlook: Any, side: int, supply: Any) -> None:
    outlook.aims, outlook.rest, outlook.room = 0, 1.0, SIDE_SIZE - count_bits(side)
    if outlook.room == 0:
        _aim(outlook, 1.0, np.float64(_GRADE_OF[strength_of(side)]))
        return
    cards = side & FULL_DECK
    joker = supply.joker_share if cards == side else 1.0
    size, ranks = count_bits(cards), ranks_held(cards)
    distinct, groups = count_bits(ranks), _list_groups(outlook, cards, supply)
    reach, suit = outlook.reach, suit_of(lowest_bit(cards))
    suited = size > 0 and count_bits(suit_ranks(cards, suit)) == size
    # A straight is too far off to steer by until three of its cards lie there.
    in_a_row = distinct == size >= 3

    if joker and distinct <= 1:
        _aim_at_kind(outlook, groups, 5, FIVE, joker)
    if suited and in_a_row:
        _aim_at_straights(outlook, ranks, ONE_SUIT << RANKS * suit, supply, joker * (supply.joker_suits >> suit & 1))
    if distinct <= 2:
        _aim_at_kind(outlook, groups, 4, QUADS, joker)
        for three in range(2):
            if outlook.most[three] >= 3 and outlook.most[1 - three] >= 2:
                chance = _with_joker(reach[three, 3], reach[three, 2], joker) * reach[1 - three, 2]
                _aim(outlook, chance, FULL_HOUSE + _place(outlook.rank[three]))
    if suited or size == 0:
        _aim_at_flush(outlook, cards, suit if size else _longest_suit(supply.held), supply, joker)
    if in_a_row:
        _aim_at_straights(outlook, ranks, int64(FULL_DECK), supply, joker)
    if distinct <= 3:
        _aim_at_kind(outlook, groups, 3, TRIPS, joker)
        for first in range(min(groups, 3)):
            for second in range(first + 1, min(groups, 3)):
                top = _place(max(outlook.rank[first], outlook.rank[second]))
                _aim(outlook, reach[first, 2] * reach[second, 2], TWO_PAIR + top * top)
    _aim_at_kind(outlook, groups, 2, PAIR, joker)
    _aim(outlook, 1.0, HIGH_CARD + _place(np.float64(highest_bit(ranks | ranks_held(supply.held)))) ** 4)


@kernel(forceinline=True)
def rank_chance(supply: Any, held: int, live: int, wanted: int) -> float:
    """The chance of so many more cards of a rank, of which some are held and some live."""
    used = min(held, wanted)
    return supply.rank_holds[used] * supply.rank_draws[live, wanted - used]


@kernel(forceinline=True)
def _list_groups(outlook: Any, cards: int, supply: Any) -> int:
    """List the side's ranks, highest first, and then fresh ones. Returns how many."""
    groups, ranks, space = 0, ranks_held(cards), SIDE_SIZE - count_bits(cards)
    while ranks:
        rank = highest_bit(ranks)
        there, held, live = count_rank(cards, rank), count_rank(supply.held, rank), count_rank(supply.live, rank)
        outlook.rank[groups], outlook.most[groups] = rank, there + space
        for total in range(1, _COUNTS):
            outlook.reach[groups, total] = rank_chance(supply, held, live, max(total - there, 0))
        groups, ranks = groups + 1, ranks ^ 1 << rank
    for _ in range(max(2 - groups, int(space >= 2))):
        outlook.rank[groups], outlook.most[groups] = supply.fresh_rank, space
        for total in range(1, _COUNTS):
            outlook.reach[groups, total] = supply.fresh[total]
        groups += 1
    return groups


@kernel(forceinline=True)
def _aim(outlook: Any, chance: float, grade: float) -> None:
    share = outlook.rest * chance
    if share > _NEGLIGIBLE:
        outlook.grade[outlook.aims], outlook.chance[outlook.aims] = grade, share
        outlook.aims += 1
        outlook.rest -= share


@kernel(forceinline=True)
def _aim_at_kind(outlook: Any, groups: int, cards: int, category: int, joker: float) -> None:
    for group in range(groups):
        if cards <= outlook.most[group]:
            chance = _with_joker(outlook.reach[group, cards], outlook.reach[group, cards - 1], joker)
            _aim(outlook, chance, category + _place(outlook.rank[group]))


@kernel
def _aim_at_flush(outlook: Any, cards: int, suit: int, supply: Any, joker: float) -> None:
    held, live = suit_ranks(supply.held, suit), suit_ranks(supply.live, suit)
    lacking = SIDE_SIZE - count_bits(cards)
    natural, helped = _suit_chance(supply, held, live, lacking), _suit_chance(supply, held, live, lacking - 1)
    chance = _with_joker(natural, helped, joker * (supply.joker_suits >> suit & 1))
    # Graded as if filled with the highest held cards, and then with middling ones.
    ranks = suit_ranks(cards, suit)
    for _ in range(lacking):
        spare = held & ~ranks or live & ~ranks & _UP_TO_JACK or ONE_SUIT & ~ranks
        ranks |= 1 << highest_bit(spare)
    _aim(outlook, chance, min(np.float64(_GRADE_OF[strength_of(ranks)]), FLUSH + 0.99))


@kernel(forceinline=True)
def _suit_chance(supply: Any, held: int, live: int, wanted: int) -> float:
    used = min(count_bits(held), wanted)
    return supply.suit_holds[used] * supply.suit_draws[count_bits(live), wanted - used]


@kernel
def _aim_at_straights(outlook: Any, ranks: int, usable: int, supply: Any, joker: float) -> None:
    """Straights from the `usable` cards: the whole deck, or one suit for a straight flush."""
    for straight in range(len(_STRAIGHT_RANKS) - 1, -1, -1):
        if ranks & ~_STRAIGHT_RANKS[straight]:
            continue
        lacking, natural, helped = _STRAIGHT_RANKS[straight] & ~ranks, 1.0, 0.0
        while lacking:
            rank = lowest_bit(lacking)
            held, live = count_rank(supply.held & usable, rank), count_rank(supply.live & usable, rank)
            chance = supply.straight_trust * rank_chance(supply, held, live, 1)
            natural, helped = natural * chance, max(helped * chance, natural)
            lacking &= lacking - 1
        category = STRAIGHT if usable == FULL_DECK else STRAIGHT_FLUSH
        _aim(outlook, _with_joker(natural, helped, joker), category + (straight + 0.5) / len(_STRAIGHT_RANKS))


@kernel
def _longest_suit(cards: int) -> int:
    longest = int64(0)
    for suit in range(1, SUITS):
        if count_bits(suit_ranks(cards, suit)) > count_bits(suit_ranks(cards, longest)):
            longest = suit
    return longest


@kernel(forceinline=True)
def _with_joker(natural: float, helped: float, joker: float) -> float:
    return natural + joker * (helped - natural)


@kernel(forceinline=True)
def _place(rank: float) -> float:
    return (rank + 0.5) * (1 / RANKS)
