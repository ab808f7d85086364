"""A quick estimate of what one side can still become, as inputs for the learned values.

It asks, for each category, whether the cards for it will reach the player at all. That ignores the order
in which they come and the other towers' needs; the network learns how much those cost.
"""

from typing import Any

import numpy as np

from peaktower.envs.tower_poker.rules import SIDE_SIZE
from peaktower.evaluators.cards import (
    ACE,
    DECK_SIZE,
    FULL_DECK,
    JOKER_SUITS,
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
from peaktower.evaluators.casts import float32, int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, highest_bit, lowest_bit

CATEGORIES = len(Category)
HIGH_CARD, PAIR, TWO_PAIR, TRIPS, STRAIGHT, FLUSH, FULL_HOUSE, QUADS, STRAIGHT_FLUSH, FIVE = range(CATEGORIES)

#: The cards that a player has and may yet get.
SUPPLY = np.dtype(
    [
        ("held", np.int64),
        ("pool", np.int64),
        ("claimed", np.int64),  # the ranks that the player's sides collect, which no other side counts on
        ("at_least", np.float32, (RANKS + 1, SIDE_SIZE + 1)),  # [n, k]: the chance to get k of n cards in the pool
    ]
)
PROSPECTS = np.dtype(
    [
        ("chance", np.float32, CATEGORIES),  # that the cards for each category come
        ("grade", np.int64, CATEGORIES),  # orders the likeliest hands of one category, by their ranks
        ("main_rank", np.int64),  # the rank that the side collects
        ("second_rank", np.int64),  # the next on the side, or -1
        ("suit", np.int64),  # of a flush that is begun and still possible, or -1
        ("certain", np.int64),  # the best category that needs no luck
        ("ceiling", np.int64),  # the best category with any chance
    ]
)
Supply = Any
Prospects = Any

_WINDOWS = np.array([mask_of(ranks) for ranks in STRAIGHTS])
_KICKER_BITS = RANKS + 1
_ONE, _ZERO = float32(1), float32(0)
_CERTAIN = float32(0.9999)


@kernel
def set_supply(supply: Supply, held: int, pool: int, draws: int) -> None:
    """For a player who gets `draws` of the pool's cards, at random."""
    size = count_bits(pool)
    supply.held, supply.pool = (held | pool, 0) if draws == size else (held, pool if draws else 0)
    for wanted in range(SIDE_SIZE + 1):
        supply.at_least[0, wanted] = wanted == 0
    for outs in range(RANKS):
        per_card = float32(1 / max(size - outs, 1))
        supply.at_least[outs + 1, 0] = 1
        for wanted in range(1, SIDE_SIZE + 1):
            one_short = supply.at_least[outs, wanted - 1] - supply.at_least[outs, wanted]
            gain = one_short * float32(max(draws - wanted + 1, 0)) * per_card
            supply.at_least[outs + 1, wanted] = supply.at_least[outs, wanted] + gain


@kernel(forceinline=True)
def _chance_of(supply: Supply, short: int, outs: int) -> float:
    return supply.at_least[np.uint64(outs), np.uint64(max(short, 0))]


@kernel
def assess(out: Prospects, side: int, supply: Supply) -> None:
    """Fill in the prospects of a side, whose mask may hold a joker."""
    for category in range(CATEGORIES):
        out.chance[category], out.grade[category] = 0, 0
    _pick_ranks(out, side, supply)
    _assess_groups(out, side, supply)
    _assess_flush(out, side, supply)
    _assess_straights(out, side, supply)
    out.certain = out.ceiling = HIGH_CARD
    for category in range(CATEGORIES):
        out.certain = category if out.chance[category] > _CERTAIN else out.certain
        out.ceiling = category if out.chance[category] > 0 else out.ceiling


@kernel(forceinline=True)
def spare_ranks(supply: Supply) -> int:
    return ranks_held(supply.held) & ~supply.claimed


@kernel(forceinline=True)
def _pick_ranks(out: Prospects, side: int, supply: Supply) -> None:
    cards, has_room = side & FULL_DECK, count_bits(side) < SIDE_SIZE
    ranks, first, second = ranks_held(cards) if cards else spare_ranks(supply), 0, -1
    while ranks:
        rank = lowest_bit(ranks)
        to_come = 4 * count_rank(supply.held, rank) + count_rank(supply.pool, rank)
        promise = 16 * count_rank(cards, rank) + has_room * to_come
        first, second = max(first, 16 * promise + rank), max(second, min(first, 16 * promise + rank))
        ranks &= ranks - 1
    out.main_rank, out.second_rank = first & 15, second & 15 if cards and second > 0 else -1


@kernel(forceinline=True)
def _assess_groups(out: Prospects, side: int, supply: Supply) -> None:
    room, main, present = SIDE_SIZE - count_bits(side), out.main_rank, ranks_held(side)
    main_placed = count_rank(side, main)
    main_have, main_outs = main_placed + count_rank(supply.held, main), count_rank(supply.pool, main)
    # The room that is left once the main rank is a pair, or three of a kind.
    room_by_pair, room_by_trips = room - max(2 - main_placed, 0), room - max(3 - main_placed, 0)
    # The chance that no rank makes a group of 2, 3 or 4, and that no other rank goes with the main one.
    no_two = no_three = no_four = no_two_by_pair = no_three_by_pair = no_two_by_trips = _ONE
    # The likeliest rank for each, packed below its chance so that `max` finds it.
    two_rank = three_rank = four_rank = partner = 0
    ranks = present | ONE_SUIT & ~supply.claimed if room > 1 else present
    while ranks:
        rank = lowest_bit(ranks)
        ranks &= ranks - 1
        placed, outs = count_rank(side, rank), count_rank(supply.pool, rank)
        have = placed + count_rank(supply.held, rank)
        two = _chance_of(supply, 2 - have, outs) if 2 - placed <= room else _ZERO
        three = _chance_of(supply, 3 - have, outs) if 3 - placed <= room else _ZERO
        four = _chance_of(supply, 4 - have, outs) if 4 - placed <= room else _ZERO
        no_two, no_three, no_four = no_two * (_ONE - two), no_three * (_ONE - three), no_four * (_ONE - four)
        two_rank, three_rank = max(two_rank, _packed(two, rank)), max(three_rank, _packed(three, rank))
        four_rank = max(four_rank, _packed(four, rank))
        two_by_pair = two if rank != main and max(2 - placed, 0) <= room_by_pair else _ZERO
        no_two_by_pair *= _ONE - two_by_pair
        no_three_by_pair *= _ONE - (three if rank != main and max(3 - placed, 0) <= room_by_pair else _ZERO)
        no_two_by_trips *= _ONE - (two if rank != main and max(2 - placed, 0) <= room_by_trips else _ZERO)
        partner = max(partner, _packed(two_by_pair, rank))
    main_two, main_three = _chance_of(supply, 2 - main_have, main_outs), _chance_of(supply, 3 - main_have, main_outs)
    two_pair, partner = main_two * (_ONE - no_two_by_pair), partner & 15
    if side > FULL_DECK:
        _set_group(out, PAIR, _ONE, max(highest_bit(present), 0), present)
        _set_group(out, TRIPS, _ONE - no_two, two_rank & 15, present)
        _set_group(out, FULL_HOUSE, two_pair, max(main, partner), 1 << min(main, partner))
        _set_group(out, QUADS, _ONE - no_three, three_rank & 15, present)
        _set_group(out, FIVE, _ONE - no_four, four_rank & 15, present)
        return
    main_on_top, main_below = main_three * (_ONE - no_two_by_trips), main_two * (_ONE - no_three_by_pair)
    both = main_three * (_ONE - no_three_by_pair) if main_on_top > 0 else _ZERO
    top = main if (main_on_top, main) > (main_below, partner) else partner
    out.chance[HIGH_CARD], out.grade[HIGH_CARD] = 1, _with_best(present, ranks_held(supply.held), room)
    _set_group(out, PAIR, _ONE - no_two, two_rank & 15, present)
    _set_group(out, TWO_PAIR, two_pair, main, present & ~(1 << partner))
    out.grade[TWO_PAIR] |= 1 << partner + _KICKER_BITS
    _set_group(out, TRIPS, _ONE - no_three, three_rank & 15, present)
    _set_group(out, FULL_HOUSE, min(main_on_top + main_below - both, _ONE), top, 1 << main + partner - top)
    _set_group(out, QUADS, _ONE - no_four, four_rank & 15, present)


@kernel(forceinline=True)
def _packed(chance: float, rank: int) -> int:
    return int64(chance * float32(1000) + float32(0.99)) << 4 | rank


@kernel(forceinline=True)
def _set_group(out: Prospects, category: int, chance: float, rank: int, kickers: int) -> None:
    out.chance[category], out.grade[category] = chance, 1 << rank + _KICKER_BITS | kickers & ~(1 << rank)


@kernel(forceinline=True)
def _with_best(ranks: int, offered: int, room: int) -> int:
    """The ranks, with as many of the highest offered ones as there is room for."""
    offered &= ~ranks
    for _ in range(count_bits(offered) - room):
        offered &= offered - 1
    return ranks | offered


@kernel(forceinline=True)
def _assess_flush(out: Prospects, side: int, supply: Supply) -> None:
    cards, room = side & FULL_DECK, SIDE_SIZE - count_bits(side)
    suits = 1 << suit_of(lowest_bit(cards)) if cards else (1 << SUITS) - 1
    suits &= JOKER_SUITS[lowest_bit(side >> DECK_SIZE)] if side > FULL_DECK else suits
    out.suit = -1
    while suits:
        suit = lowest_bit(suits)
        suits &= suits - 1
        ranks, held = suit_ranks(cards, suit), suit_ranks(supply.held, suit)
        chance = _chance_of(supply, room - count_bits(held), count_bits(suit_ranks(supply.pool, suit)))
        if ranks << RANKS * suit == cards and chance > out.chance[FLUSH]:
            out.chance[FLUSH] = chance
            if cards:
                # A joker adds an ace. The carry puts a second ace above every single one.
                out.suit, out.grade[FLUSH] = suit, _with_best(ranks, held, room) + ((side > FULL_DECK) << ACE)


@kernel(forceinline=True)
def _assess_straights(out: Prospects, side: int, supply: Supply) -> None:
    present = ranks_held(side)
    # One card fits too many straights to mean anything.
    if count_bits(present) != count_bits(side & FULL_DECK) or count_bits(present) < 2:
        return
    for window in range(len(_WINDOWS)):
        if present & ~_WINDOWS[window] == 0:
            missing, wild = _WINDOWS[window] & ~present, side > FULL_DECK
            _add_window(out, STRAIGHT, window, missing, wild, supply, FULL_DECK)
            if out.suit >= 0:
                _add_window(out, STRAIGHT_FLUSH, window, missing, wild, supply, (1 << RANKS) - 1 << RANKS * out.suit)


@kernel
def _add_window(
    out: Prospects, category: int, window: int, ranks: int, wild: bool, supply: Supply, usable: int
) -> None:
    ranks &= ~ranks_held(supply.held & usable)
    none_missed, one_missed = _ONE, _ZERO
    while ranks:
        comes = _chance_of(supply, 1, count_rank(supply.pool & usable, lowest_bit(ranks)))
        none_missed, one_missed = none_missed * comes, one_missed * comes + none_missed * (_ONE - comes)
        ranks &= ranks - 1
    chance = none_missed + one_missed if wild else none_missed
    if chance >= out.chance[category]:
        out.chance[category], out.grade[category] = chance, window


@kernel
def winning_chance(ours: Prospects, theirs: Prospects) -> float:
    """If each side becomes the best category whose cards come, taken as independent. A tie counts half."""
    ours_lower = theirs_lower = _ONE
    total = _ZERO
    for category in range(CATEGORIES - 1, -1, -1):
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
