"""A quick estimate of what one side can still become, as inputs for the learned values.

It asks, for each category, whether the cards for it will reach the player at all. That ignores the order
in which they come and the other towers' needs; the network learns how much those cost.
"""

import numpy as np

from peaktower.agents.kernel_types import Struct, record_dtype
from peaktower.agents.tower_poker import masks
from peaktower.envs.tower_poker.rules import SIDE_SIZE
from peaktower.evaluators.cards import ACE, FULL_DECK, ONE_SUIT, RANKS, count_rank, ranks_held, suit_of, suit_ranks
from peaktower.evaluators.casts import float32, int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, highest_bit, lowest_bit
from peaktower.evaluators.lanes import Lanes, load_lanes, whole_part

# A row of `at_least` begins with certainties for wanting fewer than no cards, so that it can be read in lanes.
_NONE_WANTED = 2
#: The cards that a player has and may yet get.
SUPPLY = record_dtype(
    held=np.int64,
    pool=np.int64,
    claimed=np.int64,  # the ranks that the player's sides collect, which no other side counts on
    # [n, _NONE_WANTED + k]: the chance to get k of n cards in the pool.
    at_least=(np.float32, (RANKS + 1, _NONE_WANTED + SIDE_SIZE + 1)),
)
PROSPECTS = record_dtype(
    chance=(np.float32, masks.CATEGORIES),  # that the cards for each category come
    grade=(np.int64, masks.CATEGORIES),  # orders the likeliest hands of one category, by their ranks
    main_rank=np.int64,  # the rank that the side collects
    second_rank=np.int64,  # the next on the side, or NO_RANK
    suit=np.int64,  # of a flush that is begun and still possible, or NO_SUIT
    certain=np.int64,  # the best category that needs no luck
    ceiling=np.int64,  # the best category with any chance
)
Supply = Struct
Prospects = Struct

# A grade has a bit for each kicker, and above those a bit for the rank of the group.
_KICKER_BITS = RANKS + 1
# A rank is packed as `_PACKING * score + rank`, so that `max` finds the rank with the highest score.
_PACKING = 16
_ONE, _ZERO = float32(1), float32(0)
_CERTAIN = float32(0.9999)
# The groups of a rank are weighed in lanes: two, three, four and five of a kind.
_GROUPS = 4
_TWO, _THREE, _FOUR = range(3)
# [3 + room, placed]: 1 for each group that fits where so many of its cards lie. The last row bars them all.
_BARRED = 5
_FITS = np.array(
    [
        [[placed != _BARRED and max(size - placed, 0) <= room for size in range(2, 2 + _GROUPS)] for placed in range(6)]
        for room in range(-3, SIDE_SIZE + 1)
    ],
    np.float32,
)


@kernel
def set_supply(supply: Supply, held: int, pool: int, draws: int) -> None:
    """For a player who gets `draws` of the pool's cards, at random."""
    size = count_bits(pool)
    supply.held, supply.pool = (held | pool, 0) if draws == size else (held, pool if draws else 0)
    table = supply.at_least
    for place in range(table.shape[1]):
        table[0, place] = place <= _NONE_WANTED
    for outs in range(RANKS):
        per_card = float32(1 / max(size - outs, 1))
        for place in range(_NONE_WANTED + 1):
            table[outs + 1, place] = 1
        for wanted in range(1, SIDE_SIZE + 1):
            place = _NONE_WANTED + wanted
            one_short = table[outs, place - 1] - table[outs, place]
            table[outs + 1, place] = table[outs, place] + one_short * float32(max(draws - wanted + 1, 0)) * per_card


@kernel(forceinline=True)
def _chance_of(supply: Supply, short: int, outs: int) -> float:
    return supply.at_least[np.uint64(outs), np.uint64(_NONE_WANTED + max(short, 0))]


@kernel
def assess(out: Prospects, side: int, supply: Supply) -> None:
    """Fill in the prospects of a side, whose mask may hold a joker."""
    for category in range(masks.CATEGORIES):
        out.chance[category], out.grade[category] = 0, 0
    _pick_ranks(out, side, supply)
    _assess_groups(out, side, supply)
    _assess_flush(out, side, supply)
    _assess_straights(out, side, supply)
    out.certain = out.ceiling = masks.HIGH_CARD
    for category in range(masks.CATEGORIES):
        out.certain = category if out.chance[category] > _CERTAIN else out.certain
        out.ceiling = category if out.chance[category] > 0 else out.ceiling


@kernel(forceinline=True)
def spare_ranks(supply: Supply) -> int:
    return ranks_held(supply.held) & ~supply.claimed


@kernel(forceinline=True)
def _pick_ranks(out: Prospects, side: int, supply: Supply) -> None:
    """The main and second ranks have the most cards on the side, then in the hand, and then in the pool."""
    cards = side & FULL_DECK
    first, second = 0, -1
    for rank in each_bit(ranks_held(cards) if cards else spare_ranks(supply)):
        to_come = 4 * count_rank(supply.held, rank) + count_rank(supply.pool, rank)
        promise = _PACKING * (16 * count_rank(cards, rank) + (masks.room_on(side) > 0) * to_come) + rank
        first, second = max(first, promise), max(second, min(first, promise))
    out.main_rank = first % _PACKING
    out.second_rank = second % _PACKING if cards and second > 0 else masks.NO_RANK


@kernel(forceinline=True)
def _assess_groups(out: Prospects, side: int, supply: Supply) -> None:
    room, present = masks.room_on(side), ranks_held(side)
    main = out.main_rank
    main_placed = count_rank(side, main)
    main_have, main_outs = main_placed + count_rank(supply.held, main), count_rank(supply.pool, main)
    # This much room is left once the main rank is a pair, or three of a kind.
    room_by_pair, room_by_trips = room - max(2 - main_placed, 0), room - max(3 - main_placed, 0)
    fits, fits_by_pair, fits_by_trips = _FITS[3 + room], _FITS[3 + room_by_pair], _FITS[3 + room_by_trips]
    # For each group: the chance that no rank makes it, alone or beside the main one, and the likeliest rank to do so.
    likeliest = likeliest_by_pair = load_lanes(fits[_BARRED], 0, _GROUPS)
    none = none_by_pair = none_by_trips = likeliest + 1
    unclaimed = ONE_SUIT & ~supply.claimed
    for rank in each_bit((present | unclaimed) if room > 1 else present):
        placed, outs = count_rank(side, rank), count_rank(supply.pool, rank)
        have, beside = placed + count_rank(supply.held, rank), _BARRED if rank == main else placed
        comes = load_lanes(supply.at_least[outs], _NONE_WANTED + 2 - have, _GROUPS)
        alone = comes * load_lanes(fits[placed], 0, _GROUPS)
        by_pair = comes * load_lanes(fits_by_pair[beside], 0, _GROUPS)
        by_trips = comes * load_lanes(fits_by_trips[beside], 0, _GROUPS)
        none *= 1 - alone
        none_by_pair *= 1 - by_pair
        none_by_trips *= 1 - by_trips
        likeliest = max(likeliest, _by_chance(alone, rank))
        likeliest_by_pair = max(likeliest_by_pair, _by_chance(by_pair, rank))
    no_two, no_three, no_four = none[_TWO], none[_THREE], none[_FOUR]
    no_two_by_pair, no_three_by_pair, no_two_by_trips = none_by_pair[_TWO], none_by_pair[_THREE], none_by_trips[_TWO]
    two_rank, three_rank, four_rank = int64(likeliest[_TWO]), int64(likeliest[_THREE]), int64(likeliest[_FOUR])
    partner = int64(likeliest_by_pair[_TWO])
    main_two, main_three = _chance_of(supply, 2 - main_have, main_outs), _chance_of(supply, 3 - main_have, main_outs)
    two_pair = main_two * (_ONE - no_two_by_pair)
    partner %= _PACKING
    if masks.has_joker(side):
        _set_group(out, masks.PAIR, _ONE, max(highest_bit(present), 0), present)
        _set_group(out, masks.TRIPS, _ONE - no_two, two_rank % _PACKING, present)
        _set_group(out, masks.FULL_HOUSE, two_pair, max(main, partner), 1 << min(main, partner))
        _set_group(out, masks.QUADS, _ONE - no_three, three_rank % _PACKING, present)
        _set_group(out, masks.FIVE, _ONE - no_four, four_rank % _PACKING, present)
        return
    main_on_top, main_below = main_three * (_ONE - no_two_by_trips), main_two * (_ONE - no_three_by_pair)
    both = main_three * (_ONE - no_three_by_pair) if main_on_top > 0 else _ZERO
    top = main if (main_on_top, main) > (main_below, partner) else partner
    bottom = main + partner - top
    out.chance[masks.HIGH_CARD], out.grade[masks.HIGH_CARD] = 1, _with_best(present, ranks_held(supply.held), room)
    _set_group(out, masks.PAIR, _ONE - no_two, two_rank % _PACKING, present)
    _set_group(out, masks.TWO_PAIR, two_pair, main, present & ~(1 << partner))
    out.grade[masks.TWO_PAIR] |= 1 << (partner + _KICKER_BITS)
    _set_group(out, masks.TRIPS, _ONE - no_three, three_rank % _PACKING, present)
    _set_group(out, masks.FULL_HOUSE, min(main_on_top + main_below - both, _ONE), top, 1 << bottom)
    _set_group(out, masks.QUADS, _ONE - no_four, four_rank % _PACKING, present)


@kernel(forceinline=True)
def _by_chance(chances: Lanes, rank: int) -> Lanes:
    return _PACKING * whole_part(chances * 1000 + 0.99) + rank


@kernel(forceinline=True)
def _set_group(out: Prospects, category: int, chance: float, rank: int, kickers: int) -> None:
    group, others = 1 << (rank + _KICKER_BITS), kickers & ~(1 << rank)
    out.chance[category], out.grade[category] = chance, group | others


@kernel(forceinline=True)
def _with_best(ranks: int, offered: int, room: int) -> int:
    """The ranks, with as many of the highest offered ones as there is room for."""
    offered &= ~ranks
    for _ in range(count_bits(offered) - room):
        offered &= offered - 1  # This drops the lowest rank.
    return ranks | offered


@kernel(forceinline=True)
def _assess_flush(out: Prospects, side: int, supply: Supply) -> None:
    cards, room = side & FULL_DECK, masks.room_on(side)
    suits, out.suit = masks.ALL_SUITS, masks.NO_SUIT
    if cards:
        suit = suit_of(lowest_bit(cards))
        suits = ((cards & ~masks.SUIT_CARDS[suit]) == 0) << suit
    for suit in each_bit(suits & masks.joker_suits(side)):
        ranks, held = suit_ranks(cards, suit), suit_ranks(supply.held, suit)
        chance = _chance_of(supply, room - count_bits(held), count_bits(suit_ranks(supply.pool, suit)))
        if chance > out.chance[masks.FLUSH]:
            out.chance[masks.FLUSH] = chance
            if cards:
                # A joker counts as an ace. Added to a real ace, it carries into a bit above every rank.
                out.suit, out.grade[masks.FLUSH] = suit, _with_best(ranks, held, room) + (masks.has_joker(side) << ACE)


@kernel(forceinline=True)
def _assess_straights(out: Prospects, side: int, supply: Supply) -> None:
    present = ranks_held(side)
    # One card fits too many straights to mean anything.
    if count_bits(present) != count_bits(side & FULL_DECK) or count_bits(present) < 2:
        return
    for straight, ranks in enumerate(masks.STRAIGHT_RANKS):
        if not (present & ~ranks):
            missing, wild = ranks & ~present, masks.has_joker(side)
            _add_straight(out, masks.STRAIGHT, straight, missing, wild, supply, FULL_DECK)
            if out.suit != masks.NO_SUIT:
                _add_straight(out, masks.STRAIGHT_FLUSH, straight, missing, wild, supply, masks.SUIT_CARDS[out.suit])


@kernel
def _add_straight(
    out: Prospects, category: int, straight: int, missing: int, wild: bool, supply: Supply, usable: int
) -> None:
    none_missed, one_missed = _ONE, _ZERO
    for rank in each_bit(missing & ~ranks_held(supply.held & usable)):
        comes = _chance_of(supply, 1, count_rank(supply.pool & usable, rank))
        none_missed, one_missed = none_missed * comes, one_missed * comes + none_missed * (_ONE - comes)
    chance = none_missed + one_missed if wild else none_missed
    if chance >= out.chance[category]:
        out.chance[category], out.grade[category] = chance, straight


@kernel
def winning_chance(ours: Prospects, theirs: Prospects) -> float:
    """If each side becomes the best category whose cards come, taken as independent. A tie counts half."""
    ours_lower = theirs_lower = _ONE
    total = _ZERO
    for category in range(masks.CATEGORIES - 1, -1, -1):
        we_make, they_make = ours_lower * ours.chance[category], theirs_lower * theirs.chance[category]
        ours_lower, theirs_lower = ours_lower - we_make, theirs_lower - they_make
        tie_break = float32(0.5) * float32(1 + grade_lead(ours, theirs, category))
        total += we_make * (theirs_lower + they_make * tie_break)
    return total


@kernel(forceinline=True)
def grade_lead(ours: Prospects, theirs: Prospects, category: int) -> int:
    """1, 0 or -1 as our likeliest hand of the category beats, ties or loses to theirs."""
    return int64(ours.grade[category] > theirs.grade[category]) - (ours.grade[category] < theirs.grade[category])


@kernel(forceinline=True)
def lead(ours: Prospects, our_category: int, theirs: Prospects, their_category: int) -> int:
    if our_category == their_category:
        return grade_lead(ours, theirs, our_category)
    return 1 if our_category > their_category else -1
