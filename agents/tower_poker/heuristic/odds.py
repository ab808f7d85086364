"""Quick, rough odds of what an unfinished side will become when its owner plays for it.

An outlook lists the hands that a side can aim at, strongest first, each with the chance of ending there.
A hand's chance follows from the cards that it lacks: those held are nearly sure, the live ones may come.
Hands are measured in grades: the category's number, plus a fraction for the place within it.
"""

import numpy as np

from peaktower.agents.kernel_types import Struct, has_bit, record_dtype
from peaktower.agents.tower_poker import masks
from peaktower.envs.tower_poker.rules import SIDE_SIZE
from peaktower.evaluators.cards import FULL_DECK, ONE_SUIT, RANKS, SUITS, count_rank, ranks_held, suit_ranks
from peaktower.evaluators.cards.strength import CATEGORY_OF, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, highest_bit
from peaktower.evaluators.lanes import load_lanes

_COUNTS = SIDE_SIZE + 1
#: What one player has to fill sides with.
SUPPLY = record_dtype(
    held=np.int64,
    live=np.int64,
    # [live cards, wanted]: the chance of getting that many in time, of one rank and of one suit.
    rank_draws=(np.float64, (SUITS + 1, _COUNTS)),
    suit_draws=(np.float64, (RANKS + 1, _COUNTS)),
    # [cards]: the chance that so many held cards go to this side.
    rank_holds=(np.float64, _COUNTS),
    suit_holds=(np.float64, _COUNTS),
    # [cards]: the chance of so many of some rank that no side collects yet, and that rank's mean.
    fresh=(np.float64, _COUNTS),
    fresh_rank=np.float64,
    straight_trust=np.float64,  # by how much each card that a straight lacks lowers its chance
    joker_share=np.float64,  # the chance that the joker in reserve goes to this side
    joker_suits=np.int64,
)
Supply = Struct

# So many aims are compared at once, and as many blank ones follow the last.
_LANES = 4
_MOST_AIMS = 40
OUTLOOK = record_dtype(
    aims=np.int64,
    room=np.int64,
    grade=(np.float64, _MOST_AIMS),
    chance=(np.float64, _MOST_AIMS),
    # The ranks that the side may collect, how many of each fit, and the chance of so many without a joker.
    rank=(np.float64, _COUNTS),
    most=(np.int64, _COUNTS),
    reach=(np.float64, (_COUNTS, _COUNTS)),
)
Outlook = Struct
#: How many aims are listed so far, and the chance of missing them all.
_Listed = tuple[int, float]

_NEGLIGIBLE = 0.002
_UP_TO_JACK = ONE_SUIT >> 3
# A strength's grade is its category, plus its place between the category's first strength and the next one's.
_FIRST_OF, _AFTER = (np.searchsorted(CATEGORY_OF, CATEGORY_OF, side) for side in ("left", "right"))
_GRADE_OF = (CATEGORY_OF + (np.arange(len(CATEGORY_OF)) - _FIRST_OF + 0.5) / (_AFTER - _FIRST_OF)).astype(np.float32)


@kernel(forceinline=True)
def beats(ours: Outlook, theirs: Outlook, sharpness: float) -> float:
    """The chance that one outlook ends above another. A lead of `0.5 / sharpness` grades is sure to hold."""
    total = 0.0
    for first in range(0, ours.aims, _LANES):
        grades = load_lanes(ours.grade, first, _LANES)
        beaten = 0 * grades
        for other in range(theirs.aims):
            lead = (grades - theirs.grade[other]) * sharpness
            beaten += theirs.chance[other] * min(max(0.5 + lead, 0.0), 1.0)
        shares = load_lanes(ours.chance, first, _LANES) * beaten
        for lane in range(_LANES):
            total += shares[lane]
    return total


@kernel
def fill_outlook(outlook: Outlook, side: int, supply: Supply) -> None:
    outlook.room, listed = masks.room_on(side), (int64(0), 1.0)
    if outlook.room:
        aims, _ = _list_aims(outlook, listed, side, supply)
    else:
        aims, _ = _aim(outlook, listed, 1.0, np.float64(_GRADE_OF[strength_of(side)]))
    outlook.aims = aims
    for lane in range(_LANES):
        outlook.grade[np.uint64(aims + lane)] = outlook.chance[np.uint64(aims + lane)] = 0


@kernel(forceinline=True)
def _list_aims(outlook: Outlook, listed: _Listed, side: int, supply: Supply) -> _Listed:
    cards = side & FULL_DECK
    joker = 1.0 if masks.has_joker(side) else supply.joker_share
    ranks, suit = ranks_held(cards), masks.only_suit(cards)
    size, distinct = count_bits(cards), count_bits(ranks)
    groups = _list_groups(outlook, cards, supply)
    # A straight is too far off to steer by until three of its cards lie there.
    in_a_row = distinct == size >= 3

    if joker and distinct <= 1:
        listed = _aim_at_kind(outlook, listed, groups, 5, masks.FIVE, joker)
    if suit != masks.NO_SUIT and in_a_row:
        suited_joker = joker * has_bit(supply.joker_suits, suit)
        listed = _aim_at_straights(outlook, listed, ranks, masks.SUIT_CARDS[suit], supply, suited_joker)
    if distinct <= 2:
        listed = _aim_at_kind(outlook, listed, groups, 4, masks.QUADS, joker)
        for three in range(2):
            if outlook.most[three] >= 3 and outlook.most[1 - three] >= 2:
                trips = _with_joker(outlook.reach[three, 3], outlook.reach[three, 2], joker)
                grade = masks.FULL_HOUSE + _place(outlook.rank[three])
                listed = _aim(outlook, listed, trips * outlook.reach[1 - three, 2], grade)
    if suit != masks.NO_SUIT or size == 0:
        listed = _aim_at_flush(outlook, listed, cards, suit if size else _longest_suit(supply.held), supply, joker)
    if in_a_row:
        listed = _aim_at_straights(outlook, listed, ranks, FULL_DECK, supply, joker)
    if distinct <= 3:
        listed = _aim_at_kind(outlook, listed, groups, 3, masks.TRIPS, joker)
        for first in range(min(groups, 3)):
            for second in range(first + 1, min(groups, 3)):
                top = _place(max(outlook.rank[first], outlook.rank[second]))
                pairs = outlook.reach[first, 2] * outlook.reach[second, 2]
                listed = _aim(outlook, listed, pairs, masks.TWO_PAIR + top * top)
    listed = _aim_at_kind(outlook, listed, groups, 2, masks.PAIR, joker)
    highest = np.float64(highest_bit(ranks | ranks_held(supply.held)))
    return _aim(outlook, listed, 1.0, masks.HIGH_CARD + _place(highest) ** 4)


@kernel(forceinline=True)
def rank_chance(supply: Supply, held: int, live: int, wanted: int) -> float:
    """The chance of so many more cards of a rank, of which some are held and some live."""
    used = min(held, wanted)
    return supply.rank_holds[np.uint64(used)] * supply.rank_draws[np.uint64(live), np.uint64(wanted - used)]


@kernel(forceinline=True)
def _list_groups(outlook: Outlook, cards: int, supply: Supply) -> int:
    """List the side's ranks, highest first, and then fresh ones. Returns how many."""
    ranks, space = ranks_held(cards), masks.room_on(cards)
    groups = 0
    while ranks:
        rank = highest_bit(ranks)
        there, held, live = count_rank(cards, rank), count_rank(supply.held, rank), count_rank(supply.live, rank)
        outlook.rank[groups], outlook.most[groups] = rank, there + space
        for total in range(1, _COUNTS):
            outlook.reach[groups, total] = rank_chance(supply, held, live, max(total - there, 0))
        ranks ^= 1 << rank
        groups += 1
    for _ in range(max(2 - groups, int(space >= 2))):
        outlook.rank[groups], outlook.most[groups] = supply.fresh_rank, space
        for total in range(1, _COUNTS):
            outlook.reach[groups, total] = supply.fresh[total]
        groups += 1
    return groups


@kernel(forceinline=True)
def _aim(outlook: Outlook, listed: _Listed, chance: float, grade: float) -> _Listed:
    """A side ends at an aim only if it misses all those before. An unlikely one is overwritten by the next."""
    aims, rest = listed
    share = rest * chance
    outlook.grade[np.uint64(aims)], outlook.chance[np.uint64(aims)] = grade, share
    return aims + (share > _NEGLIGIBLE), rest - share if share > _NEGLIGIBLE else rest


@kernel(forceinline=True)
def _aim_at_kind(outlook: Outlook, listed: _Listed, groups: int, cards: int, category: int, joker: float) -> _Listed:
    for group in range(groups):
        if cards <= outlook.most[group]:
            chance = _with_joker(outlook.reach[group, cards], outlook.reach[group, cards - 1], joker)
            listed = _aim(outlook, listed, chance, category + _place(outlook.rank[group]))
    return listed


@kernel
def _aim_at_flush(outlook: Outlook, listed: _Listed, cards: int, suit: int, supply: Supply, joker: float) -> _Listed:
    held, live = suit_ranks(supply.held, suit), suit_ranks(supply.live, suit)
    lacking = masks.room_on(cards)
    natural, helped = _suit_chance(supply, held, live, lacking), _suit_chance(supply, held, live, lacking - 1)
    chance = _with_joker(natural, helped, joker * has_bit(supply.joker_suits, suit))
    if chance <= _NEGLIGIBLE:
        return listed
    # The flush is graded as if it were filled with the highest held cards, and then with middling live ones.
    ranks = suit_ranks(cards, suit)
    for _ in range(lacking):
        spare = (held & ~ranks) or (live & ~ranks & _UP_TO_JACK) or (ONE_SUIT & ~ranks)
        ranks |= 1 << highest_bit(spare)
    return _aim(outlook, listed, chance, min(np.float64(_GRADE_OF[strength_of(ranks)]), masks.FLUSH + 0.99))


@kernel(forceinline=True)
def _suit_chance(supply: Supply, held: int, live: int, wanted: int) -> float:
    used = min(count_bits(held), wanted)
    return supply.suit_holds[used] * supply.suit_draws[count_bits(live), wanted - used]


@kernel
def _aim_at_straights(
    outlook: Outlook, listed: _Listed, ranks: int, usable: int, supply: Supply, joker: float
) -> _Listed:
    """Straights from the `usable` cards: the whole deck, or one suit for a straight flush."""
    for straight in range(len(masks.STRAIGHT_RANKS) - 1, -1, -1):
        if ranks & ~masks.STRAIGHT_RANKS[straight]:
            continue
        natural, helped = 1.0, 0.0
        for rank in each_bit(masks.STRAIGHT_RANKS[straight] & ~ranks):
            held, live = count_rank(supply.held & usable, rank), count_rank(supply.live & usable, rank)
            chance = supply.straight_trust * rank_chance(supply, held, live, 1)
            natural, helped = natural * chance, max(helped * chance, natural)
        category = masks.STRAIGHT if usable == FULL_DECK else masks.STRAIGHT_FLUSH
        listed = _aim(
            outlook,
            listed,
            _with_joker(natural, helped, joker),
            category + (straight + 0.5) / len(masks.STRAIGHT_RANKS),
        )
    return listed


@kernel
def _longest_suit(cards: int) -> int:
    longest = int64(0)
    for suit in range(1, SUITS):
        if count_bits(suit_ranks(cards, suit)) > count_bits(suit_ranks(cards, longest)):
            longest = suit
    return longest


@kernel(forceinline=True)
def _with_joker(natural: float, helped: float, joker: float) -> float:
    """Blend the chance without a joker and the chance with one, by how likely the side is to get it."""
    return natural + joker * (helped - natural)


@kernel(forceinline=True)
def _place(rank: float) -> float:
    """The fraction of a grade that a rank adds."""
    return (rank + 0.5) * (1 / RANKS)
