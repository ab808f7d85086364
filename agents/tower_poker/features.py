"""The inputs of the tower poker value network: an afterstate as the player who just moved sees it.

No input names a suit or a tower, so the values have the game's symmetries. A tower's inputs come in two
parts, because a turn's placements share the first: the *setting* (the time and the opposing side) and the
*contest* (the own side with the hand, and how the two compare).
"""

from typing import Any

import numpy as np

from peaktower.agents.sparse import FeatureTable, Inputs, emit
from peaktower.agents.tower_poker import prospects
from peaktower.agents.tower_poker.prospects import CATEGORIES, PROSPECTS, SUPPLY, Prospects, Supply
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, JOKER, MAX_TURNS, SEATS, SIDE_SIZE, TAKE, TOWERS
from peaktower.evaluators.cards import (
    FULL_DECK,
    NO_CARD,
    RANKS,
    WILD_JOKER,
    count_rank,
    rank_of,
    ranks_held,
    suit_of,
    suit_ranks,
)
from peaktower.evaluators.cards.strength import UNFINISHED, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, highest_bit, lowest_bit

#: The kinds of move are `DRAW`, `TAKE` and this.
PLACE = 2
US, THEM = 0, 1
_PLAIN, _WITH_JOKER = 0, 1

#: What the afterstates of one kind of move share, and room to work in.
OUTLOOK = np.dtype(
    [
        ("supply", SUPPLY, SEATS),
        ("ours", PROSPECTS, 2),  # without and with the joker in reserve
        ("theirs", PROSPECTS, 2 * TOWERS),  # the same for each tower
        ("collected", np.int64, (SEATS, TOWERS)),  # the ranks of each side that can still be a full house
        ("kind", np.int64),
        ("turn", np.int64),
        ("draws", np.int64),  # that we have left
        ("offered", np.int64),  # the mask of the face-up card
    ]
)
Outlook = Any

# A side's ranks, by [cards, cards of the main rank, distinct ranks]: empty, A, AA, AB, AAA, AAB, ABC, AAAA, ...
_SHAPE_LIST = [(0, 0, 0), (1, 1, 1), (2, 2, 1), (2, 1, 2), (3, 3, 1), (3, 2, 2), (3, 1, 3)]
_SHAPE_LIST += [(4, 4, 1), (4, 3, 2), (4, 2, 2), (4, 2, 3), (4, 1, 4)]
_SHAPES = len(_SHAPE_LIST)
_SHAPE = np.zeros((SIDE_SIZE,) * 3, np.int64)
_SHAPE[tuple(np.transpose(_SHAPE_LIST))] = range(_SHAPES)
_CHANCE_BINS = 12

_side = FeatureTable()
_FORM = _side.add("shape, joker, flush and straight alive", _SHAPES * 8)
_FINISHED = _side.add("category of a full side", CATEGORIES)
_MAIN_RANK = _side.add("main rank", RANKS)
_RANK_LEVELS = _side.add("height of the main, second, top and flush rank", 4)
_MAIN_SUPPLY = _side.add("shape, joker, held and unseen of the main rank", _SHAPES * 2 * 16)
_SECOND_SUPPLY = _side.add("shape, joker, held and unseen of the second rank", _SHAPES * 2 * 16)
_SPARE_GROUP = _side.add("shape and the largest other group held", _SHAPES * 4)
_FLUSH_HELD = _side.add("room and held of the suit", (SIDE_SIZE + 1) * (SIDE_SIZE + 1))
_FLUSH_OUTS = _side.add("short and unseen of the suit", (SIDE_SIZE + 1) * 9)
_OFFER_FITS = _side.add("shape and the face-up card's fit", _SHAPES * 3)
_CHANCE = _side.add("chance of each category", CATEGORIES)
_CERTAIN = _side.add("certain category", CATEGORIES)
_JOKER_GAIN = _side.add("what the joker in reserve adds to each chance", CATEGORIES)
_JOKER_CERTAIN = _side.add("certain category with it", CATEGORIES)

TOWER = FeatureTable()
_SIDES = TOWER.add(repr(_side.ranges), SEATS * _side.size)
_PER_SIDE = _side.size
_TURN = TOWER.add("turn", MAX_TURNS)
_KIND = TOWER.add("kind of move", 3)
_DRAWS = TOWER.add("draws left", 2)
_RESERVES = TOWER.add("jokers in reserve", 4)
_HEIGHTS = TOWER.add("both heights", (SIDE_SIZE + 1) ** 2)
_DECIDED = TOWER.add("lost, tied, won", 3)
_WINNING = TOWER.add("winning chance, with each use of the jokers", 4)
_WINNING_BIN = TOWER.add("winning chance in bins", _CHANCE_BINS)
_LEADS = TOWER.add("certain against certain and against the ceiling, by jokers", 3 * 2)
_TIE_BREAKS = TOWER.add("lead within each category", CATEGORIES)
_RANK_LEAD = TOWER.add("lead of the main rank")
_CONTESTED = TOWER.add("either side's main and second rank are collected by its owner elsewhere, and by the other", 8)

WHOLE = FeatureTable()
_WHOLE_TURN = WHOLE.add("turn", MAX_TURNS)
_WHOLE_KIND = WHOLE.add("kind of move", 3)
_WHOLE_DRAWS = WHOLE.add("draws left, cards held, cards known to them, cards known to us", 4)
_WHOLE_JOKERS = WHOLE.add("each reserve: none, coloured, wild", 9)
_HELD_CARD = WHOLE.add("a held card: group, unseen, fit by rank, fit by suit", 3 * 4 * 4 * 3)
_OFFERED_CARD = WHOLE.add("the face-up card, likewise", 3 * 4 * 4 * 3)
_HELD_RANKS = WHOLE.add("height of the held ranks, by group", 3)
_LONGEST_SUIT = WHOLE.add("most cards held of a suit", 6)
_RIVALS = WHOLE.add("ranks and suits that two own sides collect", 2)


@kernel
def set_outlook(outlook: Outlook, view: State, kind: int) -> None:
    seat, other = view.to_move, 1 - view.to_move
    face_up = 0 if view.face_up == NO_CARD else 1 << view.face_up
    outlook.kind, outlook.offered = kind, 0 if kind == TAKE else face_up
    pool = rules.unseen_cards(view) | outlook.offered
    outlook.draws = (view.hidden_left + (outlook.offered != 0) + (kind == DRAW)) // 2
    hand = view.hand[seat] | (face_up if kind == TAKE else 0)
    # Every card of the pool ends up with one of the players.
    prospects.set_supply(outlook.supply[US], hand, pool, outlook.draws)
    prospects.set_supply(outlook.supply[THEM], view.hand[other], pool, count_bits(pool) - outlook.draws)
    outlook.turn = 0
    for player in range(SEATS):
        outlook.supply[player].claimed = 0
        for tower in range(TOWERS):
            ranks, height = ranks_held(view.side[seat ^ player, tower]), view.height[seat ^ player, tower]
            outlook.collected[player, tower] = ranks if count_bits(ranks) <= 2 and height < SIDE_SIZE else 0
            outlook.supply[player].claimed |= outlook.collected[player, tower]
            outlook.turn += height
    for tower in range(TOWERS):
        plain, with_joker = outlook.theirs[2 * tower + _PLAIN], outlook.theirs[2 * tower + _WITH_JOKER]
        _assess_both(plain, with_joker, view.side[other, tower], reserve_of(view, other), outlook.supply[THEM])


@kernel
def set_aside(outlook: Outlook, view: State, card: int) -> tuple[int, int]:
    """Take a card out of the hand to place it. Returns its mask, and that of the joker left in reserve."""
    supply, reserve = outlook.supply[US], reserve_of(view, view.to_move)
    supply.held = view.hand[view.to_move] & ~(1 << card)
    supply.claimed = ranks_held(1 << card) | _collected_elsewhere(outlook, US, -1)
    return (reserve, 0) if card == JOKER else (1 << card, reserve)


@kernel(forceinline=True)
def _collected_elsewhere(outlook: Outlook, player: int, tower: int) -> int:
    ranks = 0
    for each in range(TOWERS):
        ranks |= 0 if each == tower else outlook.collected[player, each]
    return ranks


@kernel(forceinline=True)
def _describe_rivals(inputs: Inputs, outlook: Outlook, player: int, tower: int, side: int, seen: Prospects) -> None:
    if side & FULL_DECK and count_bits(side) < SIDE_SIZE:
        own, others = _collected_elsewhere(outlook, player, tower), _collected_elsewhere(outlook, 1 - player, -1)
        main, second = 1 << seen.main_rank, 0 if seen.second_rank < 0 else 1 << seen.second_rank
        first = _CONTESTED + 4 * player
        emit(inputs, first, 1.0 * (own & main != 0))
        emit(inputs, first + 1, 1.0 * (own & second != 0))
        emit(inputs, first + 2, 1.0 * (others & main != 0))
        emit(inputs, first + 3, 1.0 * (others & second != 0))


@kernel
def reserve_of(view: State, seat: int) -> int:
    """The mask of a joker that has not been placed."""
    return 1 << view.joker[seat] if view.in_reserve[seat] else 0


@kernel(forceinline=True)
def _can_use(side: int, reserve: int) -> bool:
    return reserve != 0 and count_bits(side) < SIDE_SIZE


@kernel
def _assess_both(plain: Prospects, with_joker: Prospects, side: int, reserve: int, supply: Supply) -> None:
    prospects.assess(plain, side, supply)
    if _can_use(side, reserve):
        prospects.assess(with_joker, side | reserve, supply)


@kernel
def describe_setting(inputs: Inputs, outlook: Outlook, view: State, tower: int) -> None:
    other = 1 - view.to_move
    emit(inputs, _TURN + outlook.turn, 1.0)
    emit(inputs, _KIND + outlook.kind, 1.0)
    emit(inputs, _DRAWS, outlook.draws / 10)
    emit(inputs, _DRAWS + 1, 1 / (1 + outlook.draws))
    plain, with_joker = outlook.theirs[2 * tower + _PLAIN], outlook.theirs[2 * tower + _WITH_JOKER]
    side, first = view.side[other, tower], _SIDES + THEM * _PER_SIDE
    _describe_side(inputs, first, side, plain, outlook.supply[THEM], outlook.offered)
    _describe_rivals(inputs, outlook, THEM, tower, side, plain)
    if _can_use(side, reserve_of(view, other)):
        _describe_joker(inputs, first, plain, with_joker)


@kernel
def describe_contest(inputs: Inputs, outlook: Outlook, view: State, tower: int, side: int, reserve: int) -> None:
    """For our `side` and `reserve`, with the hand as `set_aside` left it."""
    other = 1 - view.to_move
    their_side, their_reserve = view.side[other, tower], reserve_of(view, other)
    ours, theirs = outlook.ours[_PLAIN], outlook.theirs[2 * tower + _PLAIN]
    _assess_both(ours, outlook.ours[_WITH_JOKER], side, reserve, outlook.supply[US])
    we_can, they_can = int64(_can_use(side, reserve)), int64(_can_use(their_side, their_reserve))
    our_best, their_best = outlook.ours[we_can], outlook.theirs[2 * tower + they_can]
    _describe_side(inputs, _SIDES, side, ours, outlook.supply[US], outlook.offered)
    _describe_rivals(inputs, outlook, US, tower, side, ours)
    if we_can:
        _describe_joker(inputs, _SIDES, ours, our_best)
    emit(inputs, _HEIGHTS + count_bits(side) * (SIDE_SIZE + 1) + view.height[other, tower], 1.0)
    if count_bits(side) == SIDE_SIZE and view.strength[other, tower] != UNFINISHED:
        emit(inputs, _DECIDED + 1 + np.sign(strength_of(side) - view.strength[other, tower]), 1.0)
        return
    chance = prospects.winning_chance(ours, theirs)
    emit(inputs, _WINNING, 4 * chance - 2)
    inner_bin = 1 + int(chance * (_CHANCE_BINS - 2))
    emit(inputs, _WINNING_BIN + (0 if chance < 1e-4 else _CHANCE_BINS - 1 if chance > 1 - 1e-4 else inner_bin), 1.0)
    _describe_leads(inputs, _LEADS, ours, theirs)
    if we_can or they_can:
        emit(inputs, _RESERVES + 2 * we_can + they_can, 1.0)
        emit(inputs, _WINNING + 1, 4 * (prospects.winning_chance(our_best, theirs) - chance))
        emit(inputs, _WINNING + 2, 4 * (prospects.winning_chance(ours, their_best) - chance))
        emit(inputs, _WINNING + 3, 4 * prospects.winning_chance(our_best, their_best) - 2)
        _describe_leads(inputs, _LEADS + 3, our_best, their_best)
    for category in range(prospects.TRIPS, CATEGORIES):
        both_can = min(our_best.chance[category], their_best.chance[category]) > 0
        emit(inputs, _TIE_BREAKS + category, 0.5 * both_can * prospects.grade_lead(our_best, their_best, category))
    both_begun = side & FULL_DECK != 0 and their_side & FULL_DECK != 0
    emit(inputs, _RANK_LEAD, 0.5 * both_begun * np.sign(ours.main_rank - theirs.main_rank))


@kernel(forceinline=True)
def _describe_leads(inputs: Inputs, first: int, ours: Prospects, theirs: Prospects) -> None:
    emit(inputs, first, 0.5 * prospects.lead(ours, ours.certain, theirs, theirs.certain))
    emit(inputs, first + 1, 1.0 * (prospects.lead(ours, ours.certain, theirs, theirs.ceiling) > 0))
    emit(inputs, first + 2, 1.0 * (prospects.lead(ours, ours.ceiling, theirs, theirs.certain) < 0))


@kernel
def _describe_side(inputs: Inputs, first: int, side: int, seen: Prospects, supply: Supply, offered: int) -> None:
    cards, room, wild = side & FULL_DECK, SIDE_SIZE - count_bits(side), int64(side > FULL_DECK)
    present, main, second = ranks_held(cards), seen.main_rank, seen.second_rank
    if cards:
        emit(inputs, first + _MAIN_RANK + main, 0.5)
        emit(inputs, first + _RANK_LEVELS, main / 6 - 1)
        emit(inputs, first + _RANK_LEVELS + 1, (second + 1) / RANKS)
    if seen.suit >= 0:
        emit(inputs, first + _RANK_LEVELS + 3, highest_bit(seen.grade[prospects.FLUSH]) / 6 - 1)
    if room == 0:
        emit(inputs, first + _FINISHED + seen.certain, 1.0)
        emit(inputs, first + _RANK_LEVELS + 2, highest_bit(seen.grade[seen.certain]) % (RANKS + 1) / 6 - 1)
        return
    shape = _SHAPE[count_bits(cards), count_rank(cards, main), count_bits(present)]
    form = 2 * shape + wild
    emit(inputs, first + _FORM + 4 * form + 2 * (seen.suit >= 0) + (seen.chance[prospects.STRAIGHT] > 0), 1.0)
    emit(inputs, first + _MAIN_SUPPLY + 16 * form + _rank_supply(supply, main), 1.0)
    if second >= 0:
        emit(inputs, first + _SECOND_SUPPLY + 16 * form + _rank_supply(supply, second), 1.0)
    else:
        spare = _largest_group(supply.held, prospects.spare_ranks(supply) & ~(1 << main))
        emit(inputs, first + _SPARE_GROUP + 4 * shape + spare, 1.0)
    if seen.suit >= 0:
        held = min(count_bits(suit_ranks(supply.held, seen.suit)), SIDE_SIZE)
        outs = min(count_bits(suit_ranks(supply.pool, seen.suit)), 8)
        emit(inputs, first + _FLUSH_HELD + room * (SIDE_SIZE + 1) + held, 1.0)
        emit(inputs, first + _FLUSH_OUTS + max(room - held, 0) * 9 + outs, 1.0)
        emit(inputs, first + _OFFER_FITS + 3 * shape + 2, 1.0 * (suit_ranks(offered, seen.suit) != 0))
    fit = first + _OFFER_FITS + 3 * shape + (ranks_held(offered) != 1 << main)
    emit(inputs, fit, 1.0 * (ranks_held(offered) & (present | 1 << main) != 0))
    emit(inputs, first + _CERTAIN + seen.certain, 1.0)
    for category in range(seen.certain + 1, CATEGORIES):
        emit(inputs, first + _CHANCE + category, seen.chance[category])


@kernel(forceinline=True)
def _describe_joker(inputs: Inputs, first: int, plain: Prospects, with_joker: Prospects) -> None:
    emit(inputs, first + _JOKER_CERTAIN + with_joker.certain, 1.0)
    for category in range(max(with_joker.certain + 1, prospects.STRAIGHT), CATEGORIES):
        emit(inputs, first + _JOKER_GAIN + category, with_joker.chance[category] - plain.chance[category])


@kernel(forceinline=True)
def _rank_supply(supply: Supply, rank: int) -> int:
    return 4 * min(count_rank(supply.held, rank), 3) + min(count_rank(supply.pool, rank), 3)


@kernel(forceinline=True)
def _largest_group(cards: int, ranks: int) -> int:
    """The most cards of one of these ranks, up to 3."""
    clubs, diamonds = suit_ranks(cards, 0) & ranks, suit_ranks(cards, 1) & ranks
    hearts, spades = suit_ranks(cards, 2) & ranks, suit_ranks(cards, 3) & ranks
    two = clubs & diamonds | hearts & spades | (clubs | diamonds) & (hearts | spades)
    three = clubs & diamonds & (hearts | spades) | hearts & spades & (clubs | diamonds)
    return 3 if three else 2 if two else 1 if clubs | diamonds | hearts | spades else 0


@kernel
def describe_whole(inputs: Inputs, outlook: Outlook, view: State, changed: int, added: int, reserve: int) -> None:
    """What belongs to no one tower, once the mask `added` lies on the tower `changed`."""
    seat, supply = view.to_move, outlook.supply[US]
    emit(inputs, _WHOLE_TURN + outlook.turn, 1.0)
    emit(inputs, _WHOLE_KIND + outlook.kind, 1.0)
    emit(inputs, _WHOLE_DRAWS, outlook.draws / 10)
    emit(inputs, _WHOLE_DRAWS + 1, (count_bits(supply.held) - 5) / 2)
    emit(inputs, _WHOLE_DRAWS + 2, count_bits(view.known[seat] & supply.held) / 4)
    emit(inputs, _WHOLE_DRAWS + 3, count_bits(view.known[1 - seat]) / 4)
    emit(inputs, _WHOLE_JOKERS + 3 * _joker_class(reserve) + _joker_class(reserve_of(view, 1 - seat)), 1.0)
    # Ranks on any open side, on one that can still be a full house, and there twice. Suits with one card, and more.
    placed = collected = paired = begun_suits = long_suits = rival_ranks = rival_suits = 0
    for tower in range(TOWERS):
        side = view.side[seat, tower] | (added if tower == changed else 0)
        cards = side & FULL_DECK
        if cards and count_bits(side) < SIDE_SIZE:
            present, suit = ranks_held(cards), suit_of(lowest_bit(cards))
            placed |= present
            if count_bits(present) <= 2:
                rival_ranks += count_bits(collected & present)
                collected |= present
                paired |= present if count_bits(cards) > count_bits(present) else 0
            if cards == suit_ranks(cards, suit) << RANKS * suit:
                rival_suits += count_bits(cards) > 1 and long_suits >> suit & 1 == 1
                begun_suits |= 1 << suit
                long_suits |= (count_bits(cards) > 1) << suit
    emit(inputs, _RIVALS, rival_ranks / 2)
    emit(inputs, _RIVALS + 1, 1.0 * rival_suits)
    cards, longest = supply.held | outlook.offered, 0
    singles = pairs = groups = 0.0
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        rank, suit, is_held = rank_of(card), suit_of(card), supply.held >> card & 1
        group = min(count_rank(supply.held | 1 << card, rank), 3)
        rank_fit = (placed >> rank & 1) + (collected >> rank & 1) + (paired >> rank & 1)
        suit_fit = (begun_suits >> suit & 1) + (long_suits >> suit & 1)
        kind = ((4 * (group - 1) + min(count_rank(supply.pool, rank), 3)) * 4 + rank_fit) * 3 + suit_fit
        emit(inputs, (_HELD_CARD if is_held else _OFFERED_CARD) + kind, 0.5)
        level = is_held * (rank / 12 - 0.5)
        singles, pairs, groups = (
            singles + level * (group == 1),
            pairs + level * (group == 2),
            groups + level * (group > 2),
        )
        longest = max(longest, count_bits(suit_ranks(supply.held, suit)))
    emit(inputs, _HELD_RANKS, singles)
    emit(inputs, _HELD_RANKS + 1, pairs)
    emit(inputs, _HELD_RANKS + 2, groups)
    emit(inputs, _LONGEST_SUIT + min(longest, 5), 0.5)


@kernel(forceinline=True)
def _joker_class(reserve: int) -> int:
    return 0 if reserve == 0 else 2 if reserve == 1 << WILD_JOKER else 1
