"""The single inputs of tower poker's afterstates, by name. Each is a byte. Stored weights depend on every one."""

import math
from typing import Any

import numpy as np

from peaktower.agents.kernel_types import NO_NAN, Doubles, Struct, Structs, has_bit, record_dtype
from peaktower.agents.networks.digits import HIGHEST, level
from peaktower.agents.tower_poker import masks
from peaktower.agents.tower_poker.heuristic.odds import Outlook
from peaktower.agents.tower_poker.masks import NO_RANK, NO_SUIT, only_suit, reserve_of, room_on
from peaktower.agents.tower_poker.value import features, odds
from peaktower.agents.tower_poker.value.features import THEM, US, Context, can_use
from peaktower.agents.tower_poker.value.odds import Prospects
from peaktower.envs.state import State
from peaktower.envs.tower_poker.rules import MAX_TURNS, SIDE_SIZE, TOWERS
from peaktower.evaluators.cards import (
    ACE,
    FULL_DECK,
    ONE_RANK,
    SUITS,
    count_rank,
    rank_of,
    ranks_held,
    suit_of,
    suit_ranks,
)
from peaktower.evaluators.cards.strength import UNFINISHED, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, count_bits, highest_bit, lowest_bit


def _bytes(*names: str, **others: Any) -> np.dtype[np.void]:
    """A record of named bytes. `others` are records or lengths."""
    nested = [(name, np.int8, kind) if isinstance(kind, int) else (name, kind) for name, kind in others.items()]
    return np.dtype([(name, np.int8) for name in names] + nested)


SIDE = _bytes(
    *("room", "has_joker", "main_rank", "main_held", "main_unseen", "second_held", "second_unseen"),
    *("suited", "suit_short", "suit_unseen", "flush_rank", "own_rival", "their_rival", "offer_fits"),
    *("grade", "certain", "certain_with_joker", "ceiling"),
    shape=features.SHAPES,
    ends_at_least=6,  # two pair, and so on up to four of a kind, by the tuned model
    cards_come=5,  # for three of a kind, and so on up to four of a kind, by the supply model
)
CONTEST = _bytes(
    "chance", "log_odds", "supply", "our_joker_adds", "their_joker_takes", "ahead", "safe", "beaten", "higher"
)
#: The card that a move places, or the one that lies face up.
CARD = _bytes(
    *("rank", "twins_held", "twins_unseen", "is_last", "twins_collected", "twins_with_them", "known"),
    *("suit_held", "suit_collected", "suit_with_them"),
)
HAND = _bytes(
    "fitting", "suited", "spare_pairs", "spare_trips", "spare_rank", "live_singles", "dead_singles", "dump_room"
)

TOWER = _bytes("pivotal", "supply_pivotal", ours=SIDE, theirs=SIDE, contest=CONTEST)
MOVE = _bytes(
    *("draws", "takes", "joker", "twins_here", "majority", "supply_majority"),
    *("near", "behind", "supply_near", "supply_behind"),  # the chance of a majority beside the other moves'
    *("gain", "loss", "supply_gain", "supply_loss"),  # at this tower
    *("missed", "supply_missed", "denied"),  # what the card was worth in our hand, and would be in theirs
    ours=SIDE,
    contest=CONTEST,
    card=CARD,
    hand=HAND,
)
WHOLE = _bytes(
    *("placing", "played", "nearly_drawn_out", "drawn_out", "seat", "hand_size", "they_show", "their_dump_room"),
    *("our_joker", "their_joker", "wild", "our_points", "their_points", "majority", "supply_majority"),
    offered=CARD,
    hand=HAND,
)

#: What the mover's sides but one have a use for, and what all the opponent's have.
OTHERS = record_dtype(
    by_rank=np.int64,
    by_suit=np.int64,
    dump_room=np.int64,
    collected=np.int64,  # the cards of the sides that can still be a full house
    with_them=np.int64,
    suited=(np.int64, SUITS),  # the cards of the longest unfinished flush
    their_suited=(np.int64, SUITS),
)

# A byte is far too coarse to show that a division was a multiplication.
_ROUGH = NO_NAN | {"arcp"}
_PLAIN = 0
# The supply model is often certain, and its log-odds must stay finite.
_SUPPLY_DOUBT = 0.04


@kernel(forceinline=True)
def supply_chance(context: Context, view: State, tower: int, side: int, reserve: int) -> float:
    """For our side that was just assessed: the mean of its chances with neither joker in reserve, and with both."""
    other = 1 - view.to_move
    we_can, they_can = int64(can_use(side, reserve)), int64(can_use(view.side[other, tower], reserve_of(view, other)))
    if room_on(side) == 0 and view.strength[other, tower] != UNFINISHED:
        chance = 0.5 + 0.5 * np.sign(strength_of(side) - view.strength[other, tower])
    else:
        chance = odds.winning_chance(context.ours[_PLAIN], context.theirs[2 * tower])
        if we_can or they_can:
            chance = 0.5 * (chance + odds.winning_chance(context.ours[we_can], context.theirs[2 * tower + they_can]))
    return 0.5 * _SUPPLY_DOUBT + (1 - _SUPPLY_DOUBT) * chance


@kernel(forceinline=True)
def describe_ours(
    out: Struct, work: Struct, view: State, tower: int, added: int, reserve: int, chances: Doubles
) -> None:
    """The side and the contest of a tower or a move, just after both models have weighed them."""
    context, side = work.context[0], view.side[view.to_move, tower] | added
    we_can = int64(can_use(side, reserve))
    _describe_side(out.ours, context, int64(US), tower, side, work.heuristic[0].ours[0], context.ours[_PLAIN])
    out.ours.certain_with_joker = level(we_can * _grade(context.ours[we_can], context.ours[we_can].certain))
    _describe_contest(out.contest, context, view, tower, we_can, chances[0, tower], chances[1, tower])


@kernel(forceinline=True)
def describe_theirs(out: Struct, work: Struct, view: State, tower: int) -> None:
    context, side = work.context[0], view.side[1 - view.to_move, tower]
    they_can = int64(can_use(side, reserve_of(view, 1 - view.to_move)))
    _describe_side(out, context, int64(THEM), tower, side, work.heuristic[0].theirs[tower], context.theirs[2 * tower])
    with_joker = context.theirs[2 * tower + they_can]
    out.certain_with_joker = level(they_can * _grade(with_joker, with_joker.certain))


@kernel(fastmath=_ROUGH)
def _describe_contest(
    out: Struct, context: Context, view: State, tower: int, we_can: int, chance: float, supply: float
) -> None:
    they_can = int64(can_use(view.side[1 - view.to_move, tower], reserve_of(view, 1 - view.to_move)))
    ours, our_best = context.ours[_PLAIN], context.ours[we_can]
    theirs, their_best = context.theirs[2 * tower], context.theirs[2 * tower + they_can]
    out.chance, out.supply = level(chance), level(supply)
    out.log_odds = level(0.5 + math.log(chance / (1 - chance)) / 10)
    if we_can or they_can:
        plain = odds.winning_chance(ours, theirs)
        out.our_joker_adds = level(odds.winning_chance(our_best, theirs) - plain)
        out.their_joker_takes = level(plain - odds.winning_chance(ours, their_best))
    out.ahead = level(odds.lead(ours, ours.certain, theirs, theirs.certain) > 0)
    out.safe = level(odds.lead(ours, ours.certain, their_best, their_best.ceiling) > 0)
    out.beaten = level(odds.lead(our_best, our_best.ceiling, theirs, theirs.certain) < 0)
    out.higher = level(ours.main_rank > theirs.main_rank)


@kernel(fastmath=_ROUGH)
def _describe_side(
    out: Struct, context: Context, player: int, tower: int, side: int, outlook: Outlook, seen: Prospects
) -> None:
    supply, cards, room = context.supply[player], side & FULL_DECK, room_on(side)
    out.room, out.main_rank = level(room / SIDE_SIZE), level((cards != 0) * (seen.main_rank + 1) / (ACE + 1))
    out.certain, out.ceiling = level(_grade(seen, seen.certain)), level(_grade(seen, seen.ceiling))
    mean = total = 0.0
    for aim in range(outlook.aims):
        mean += outlook.chance[aim] * outlook.grade[aim]
        # The aims fall in category, so the sum so far is the chance of at least this one.
        place = int64(outlook.grade[aim]) - masks.TWO_PAIR
        total += outlook.chance[aim] * (place >= 0)
        out.ends_at_least[np.uint64(min(max(place, 0), len(out.ends_at_least) - 1))] = level(total)
    out.grade = level(mean / masks.STRAIGHT_FLUSH)
    for place in range(len(out.ends_at_least) - 2, -1, -1):
        out.ends_at_least[place] = max(out.ends_at_least[place], out.ends_at_least[place + 1])
    if room == 0:
        return
    for place in range(len(out.cards_come)):
        out.cards_come[place] = level(seen.chance[masks.TRIPS + place])
    out.shape[features.shape_of(cards, seen.main_rank)], out.has_joker = HIGHEST, level(masks.has_joker(side))
    out.main_held, out.main_unseen = _twins(supply.held, seen.main_rank), _twins(supply.pool, seen.main_rank)
    if seen.second_rank != NO_RANK:
        out.second_held = _twins(supply.held, seen.second_rank)
        out.second_unseen = _twins(supply.pool, seen.second_rank)
    if seen.suit != NO_SUIT:
        out.suited, out.flush_rank = level(count_bits(cards) / 3), level(highest_bit(seen.grade[masks.FLUSH]) / ACE)
        out.suit_short = level((room - count_bits(suit_ranks(supply.held, seen.suit))) / 4)
        out.suit_unseen = level(count_bits(suit_ranks(supply.pool, seen.suit)) / 10)
    ranks = ranks_held(cards)
    if count_bits(ranks) <= 2:
        out.own_rival = level(count_bits(ranks & features.collected_elsewhere(context, player, tower)))
        out.their_rival = level(
            count_bits(ranks & features.collected_elsewhere(context, 1 - player, features.NO_TOWER))
        )
    suit_fits = seen.suit != NO_SUIT and count_bits(cards) > 1 and suit_ranks(context.offered, seen.suit) != 0
    out.offer_fits = level(suit_fits or (ranks_held(context.offered) & ranks) != 0)


@kernel(forceinline=True, fastmath=_ROUGH)
def _grade(seen: Prospects, category: int) -> float:
    """From 0 to 1: the category, and a fraction for the leading rank of the side's likeliest hand of it."""
    return (category + highest_bit(seen.grade[category] | 1) % (ACE + 2) / (ACE + 2)) / masks.CATEGORIES


@kernel(forceinline=True, fastmath=_ROUGH)
def _twins(cards: int, rank: int) -> int:
    return level(count_rank(cards, rank) / 3)


@kernel
def sum_up_sides(others: Structs, context: Context, view: State) -> None:
    """Fill in `OTHERS` for each tower, and then with no side left out."""
    for summary in others:
        clear_record(summary)
    for tower in range(TOWERS):
        side, theirs = view.side[view.to_move, tower], view.side[1 - view.to_move, tower]
        by_rank, by_suit, dump_room = _uses(side)
        suit, suited = _suited(side)
        their_suit, their_suited = _suited(theirs)
        for index, summary in enumerate(others):
            summary.with_them |= theirs if context.collected[THEM, tower] else 0
            summary.their_suited[their_suit] = max(summary.their_suited[their_suit], their_suited)
            if index != tower:
                summary.by_rank, summary.by_suit = summary.by_rank | by_rank, summary.by_suit | by_suit
                summary.dump_room += dump_room
                summary.collected |= side if context.collected[US, tower] else 0
                summary.suited[suit] = max(summary.suited[suit], suited)


@kernel(forceinline=True)
def _uses(side: int) -> tuple[int, int, int]:
    """The cards that a side wants for their rank and for their suit, and its room for any others."""
    cards, has_room = side & FULL_DECK, room_on(side) > 0
    suit, ranks = only_suit(cards), ranks_held(cards)
    by_suit = masks.SUIT_CARDS[suit] * (has_room & (count_bits(cards) > 1) & (suit != NO_SUIT))
    return ONE_RANK * ranks * (has_room & (count_bits(ranks) <= 2)), by_suit, _dump_room(side)


@kernel(forceinline=True)
def _suited(side: int) -> tuple[int, int]:
    """The suit of an unfinished flush and its cards, which are 0 if there is none."""
    suit = only_suit(side & FULL_DECK)
    return max(suit, 0), count_bits(side) * ((room_on(side) > 0) & (suit != NO_SUIT))


@kernel(forceinline=True, fastmath=_ROUGH)
def describe_move(out: Struct, work: Struct, view: State, tower: int, added: int) -> None:
    """The card and the hand of a move that puts the mask `added` on a tower. For a draw it is empty."""
    card, side = (added if added else 1 << view.face_up) & FULL_DECK, view.side[view.to_move, tower]
    if card:
        _describe_card(out.card, work.context[0], work.others[tower], view, lowest_bit(card))
        out.twins_here = _twins(side, rank_of(lowest_bit(card)))
    _describe_hand(out.hand, work.context[0], work.others[tower], side | added)


@kernel(fastmath=_ROUGH)
def _describe_card(out: Struct, context: Context, others: Struct, view: State, card: int) -> None:
    """What speaks for the card anywhere but at one tower."""
    seat, rank, suit, rest = view.to_move, rank_of(card), suit_of(card), ~(1 << card)
    held, unseen = context.supply[US].held & rest, context.supply[US].pool & rest
    out.rank, out.twins_held, out.twins_unseen = level(rank / ACE), _twins(held, rank), _twins(unseen, rank)
    out.is_last, out.known = level(count_rank(held | unseen, rank) == 0), level(has_bit(view.known[seat], card))
    out.twins_collected = _twins(others.collected, rank)
    out.twins_with_them = _twins(others.with_them | view.known[1 - seat], rank)
    out.suit_held = level(count_bits(suit_ranks(held, suit)) / 4)
    out.suit_collected, out.suit_with_them = level(others.suited[suit] / 4), level(others.their_suited[suit] / 4)


@kernel(fastmath=_ROUGH)
def _describe_hand(out: Struct, context: Context, others: Struct, side: int) -> None:
    """Sort the held cards by their use on this side and the others."""
    by_rank, by_suit, dump_room = _uses(side)
    by_rank, by_suit, dump_room = by_rank | others.by_rank, by_suit | others.by_suit, dump_room + others.dump_room
    held = context.supply[US].held
    once = twice = thrice = 0
    for suit in range(SUITS):
        ranks = suit_ranks(held & ~by_rank, suit)
        once, twice, thrice = once | ranks, twice | (once & ranks), thrice | (twice & ranks)
    singles, live = once & ~twice, ranks_held(context.supply[US].pool)
    out.fitting, out.suited = level(count_bits(held & by_rank) / 4), level(count_bits(held & by_suit & ~by_rank) / 4)
    out.spare_pairs, out.spare_trips = level(count_bits(twice) / 2), level(count_bits(thrice))
    out.spare_rank = level((highest_bit(twice) + 1) / (ACE + 1)) if twice else 0
    out.live_singles, out.dead_singles = level(count_bits(singles & live) / 5), level(count_bits(singles & ~live) / 3)
    out.dump_room = level(dump_room / 5)


@kernel(forceinline=True)
def _dump_room(side: int) -> int:
    """The slots that take any card at little cost: those of a spoilt side, and the fifth beside four of a kind."""
    cards = side & FULL_DECK
    distinct = count_bits(ranks_held(cards))
    is_spoilt = distinct > 2 and only_suit(cards) == NO_SUIT
    return room_on(side) if is_spoilt or (distinct == 1 and count_bits(cards) == SUITS) else 0


@kernel
def describe_whole(out: Struct, work: Struct, view: State, majority: float, supply_majority: float) -> None:
    seat, other, context, sides = view.to_move, 1 - view.to_move, work.context[0], work.others[TOWERS]
    clear_record(out)
    out.placing, out.played, out.seat = level(view.placing), level(context.turn / MAX_TURNS), level(seat)
    out.nearly_drawn_out, out.drawn_out = level(2 / (2 + view.hidden_left)), level(view.hidden_left == 0)
    out.hand_size, out.they_show = level(view.hand_size / 7), level(count_bits(view.known[other]) / 4)
    out.our_joker, out.their_joker = level(view.in_reserve[seat]), level(view.in_reserve[other])
    out.wild = level(view.in_reserve[seat] and masks.joker_suits(reserve_of(view, seat)) == masks.ALL_SUITS)
    out.our_points, out.their_points = level(view.half_points[seat] / 6), level(view.half_points[other] / 6)
    out.majority, out.supply_majority = level(majority), level(supply_majority)
    their_dump_room = 0
    for tower in range(TOWERS):
        their_dump_room += _dump_room(view.side[other, tower])
    out.their_dump_room = level(their_dump_room / 5)
    if context.offered:
        _describe_card(out.offered, context, sides, view, lowest_bit(context.offered))
    _describe_hand(out.hand, context, sides, int64(0))
