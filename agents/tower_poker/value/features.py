"""The inputs of the tower poker value network: an afterstate as the player who just moved sees it.

No input names a suit or a tower, so the values have the game's symmetries. A tower's inputs come in two
parts, because a turn's placements share the first: the *setting* (the time and the opposing side) and the
*contest* (the own side with the hand, and how the two compare).
"""

import numpy as np

from peaktower.agents.kernel_types import Struct, has_bit, record_dtype
from peaktower.agents.networks.sparse import FeatureTable, Inputs, emit
from peaktower.agents.tower_poker import masks
from peaktower.agents.tower_poker.masks import NO_RANK, NO_SUIT, has_joker, only_suit, reserve_of, room_on
from peaktower.agents.tower_poker.value import odds
from peaktower.agents.tower_poker.value.odds import PROSPECTS, SUPPLY, Prospects, Supply
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, JOKER, MAX_TURNS, SEATS, SIDE_SIZE, TAKE, TOWERS
from peaktower.evaluators.cards import FULL_DECK, NO_CARD, RANKS, count_rank, rank_of, ranks_held, suit_of, suit_ranks
from peaktower.evaluators.cards.strength import UNFINISHED, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, highest_bit

#: The kinds of move are `DRAW`, `TAKE` and this.
PLACE = 2
US, THEM = 0, 1
_PLAIN, _WITH_JOKER = 0, 1
NO_TOWER = -1

#: What the afterstates of one kind of move share, and room to work in.
CONTEXT = record_dtype(
    supply=(SUPPLY, SEATS),
    ours=(PROSPECTS, 2),  # without and with the joker in reserve
    theirs=(PROSPECTS, 2 * TOWERS),  # the same for each tower
    collected=(np.int64, (SEATS, TOWERS)),  # the ranks of each side that can still be a full house
    kind=np.int64,
    turn=np.int64,
    draws=np.int64,  # that we have left
    offered=np.int64,  # the mask of the face-up card
)
Context = Struct

# A side's ranks, by [cards, cards of the main rank, distinct ranks]: empty, A, AA, AB, AAA, AAB, ABC, AAAA, ...
_SHAPE_LIST = [(0, 0, 0), (1, 1, 1), (2, 2, 1), (2, 1, 2), (3, 3, 1), (3, 2, 2), (3, 1, 3)]
_SHAPE_LIST += [(4, 4, 1), (4, 3, 2), (4, 2, 2), (4, 2, 3), (4, 1, 4)]
SHAPES = len(_SHAPE_LIST)
_SHAPE = np.zeros((SIDE_SIZE,) * 3, np.int64)
_SHAPE[tuple(np.transpose(_SHAPE_LIST))] = range(SHAPES)
_CHANCE_BINS = 12

SIDE = FeatureTable()
_FORM = SIDE.add("form", SHAPES * 8)  # shape, joker, flush and straight alive
_FINISHED = SIDE.add("finished", masks.CATEGORIES)  # category of a full side
_MAIN_RANK = SIDE.add("main_rank", RANKS)
_RANK_LEVELS = SIDE.add("rank_levels", 4)  # height of the main, second, top and flush rank
_MAIN_OUTS = SIDE.add("main_outs", SHAPES * 2 * 16)  # shape, joker, held and unseen of the main rank
_SECOND_OUTS = SIDE.add("second_outs", SHAPES * 2 * 16)  # shape, joker, held and unseen of the second rank
_SPARE_GROUP = SIDE.add("spare_group", SHAPES * 4)  # shape and the largest other group held
_FLUSH_HELD = SIDE.add("flush_held", (SIDE_SIZE + 1) * (SIDE_SIZE + 1))  # room and held of the suit
_FLUSH_OUTS = SIDE.add("flush_outs", (SIDE_SIZE + 1) * 9)  # short and unseen of the suit
_OFFER_FITS = SIDE.add("offer_fits", SHAPES * 3)  # shape and the face-up card's fit
_CHANCE = SIDE.add("chance", masks.CATEGORIES)
_CERTAIN = SIDE.add("certain", masks.CATEGORIES)
_JOKER_GAIN = SIDE.add("joker_gain", masks.CATEGORIES)  # what the joker in reserve adds to each chance
_JOKER_CERTAIN = SIDE.add("joker_certain", masks.CATEGORIES)  # certain category with it

TOWER = FeatureTable()
_OUR_SIDE = TOWER.add("sides", SEATS * SIDE.size)  # all of `SIDE`, for our side and then for theirs
_THEIR_SIDE = _OUR_SIDE + SIDE.size
_TURN = TOWER.add("turn", MAX_TURNS)
_KIND = TOWER.add("kind", 3)  # kind of move
_DRAWS = TOWER.add("draws", 2)  # draws left
_RESERVES = TOWER.add("reserves", 4)  # jokers in reserve
_HEIGHTS = TOWER.add("heights", (SIDE_SIZE + 1) ** 2)
_DECIDED = TOWER.add("decided", 3)  # lost, tied, won
_WINNING = TOWER.add("winning", 4)  # winning chance, with each use of the jokers
_WINNING_BIN = TOWER.add("winning_bin", _CHANCE_BINS)
_LEADS = TOWER.add("leads", 3 * 2)  # certain against certain and against the ceiling, by jokers
_TIE_BREAKS = TOWER.add("tie_breaks", masks.CATEGORIES)  # lead within each category
_RANK_LEAD = TOWER.add("rank_lead")  # lead of the main rank
_CONTESTED = TOWER.add("contested", 8)  # who else collects each side's main and second rank

WHOLE = FeatureTable()
_WHOLE_TURN = WHOLE.add("turn", MAX_TURNS)
_WHOLE_KIND = WHOLE.add("kind", 3)  # kind of move
_WHOLE_DRAWS = WHOLE.add("draws", 4)  # draws left, cards held, cards known to them, cards known to us
_WHOLE_JOKERS = WHOLE.add("jokers", 9)  # each reserve: none, coloured, wild
_HELD_CARD = WHOLE.add("held_card", 3 * 4 * 4 * 3)  # group, unseen, fit by rank, fit by suit
_OFFERED_CARD = WHOLE.add("offered_card", 3 * 4 * 4 * 3)  # the same for the face-up card
_HELD_RANKS = WHOLE.add("held_ranks", 3)  # height of the held ranks, by group
_LONGEST_SUIT = WHOLE.add("longest_suit", 6)  # most cards held of a suit
_RIVALS = WHOLE.add("rivals", 2)  # ranks and suits that two own sides collect


@kernel(apart=True)
def set_context(context: Context, view: State, kind: int) -> None:
    seat, other = view.to_move, 1 - view.to_move
    face_up = 0 if view.face_up == NO_CARD else 1 << view.face_up
    context.kind = kind
    context.offered = 0 if kind == TAKE else face_up
    pool = rules.unseen_cards(view) | context.offered
    context.draws = (view.hidden_left + (context.offered != 0) + (kind == DRAW)) // 2
    hand = view.hand[seat] | (face_up if kind == TAKE else 0)
    # Every card of the pool ends up with one of the players.
    odds.set_supply(context.supply[US], hand, pool, context.draws)
    odds.set_supply(context.supply[THEM], view.hand[other], pool, count_bits(pool) - context.draws)
    context.turn = view.height.sum()
    for player in range(SEATS):
        context.supply[player].claimed = 0
        for tower in range(TOWERS):
            ranks, height = ranks_held(view.side[seat ^ player, tower]), view.height[seat ^ player, tower]
            context.collected[player, tower] = ranks if count_bits(ranks) <= 2 and height < SIDE_SIZE else 0
            context.supply[player].claimed |= context.collected[player, tower]
    for tower in range(TOWERS):
        plain, with_joker = context.theirs[2 * tower + _PLAIN], context.theirs[2 * tower + _WITH_JOKER]
        assess_both(plain, with_joker, view.side[other, tower], reserve_of(view, other), context.supply[THEM])


@kernel
def set_aside(context: Context, view: State, card: int) -> tuple[int, int]:
    """Take a card out of the hand to place it. Returns its mask, and that of the joker left in reserve."""
    reserve = reserve_of(view, view.to_move)
    context.supply[US].held = view.hand[view.to_move] & ~(1 << card)
    context.supply[US].claimed = ranks_held(1 << card) | collected_elsewhere(context, US, NO_TOWER)
    return (reserve, 0) if card == JOKER else (1 << card, reserve)


@kernel(forceinline=True)
def collected_elsewhere(context: Context, player: int, tower: int) -> int:
    ranks = 0
    for each in range(TOWERS):
        ranks |= 0 if each == tower else context.collected[player, each]
    return ranks


@kernel(forceinline=True)
def _describe_rivals(inputs: Inputs, context: Context, player: int, tower: int, side: int, seen: Prospects) -> None:
    if (side & FULL_DECK) and room_on(side) > 0:
        own, others = collected_elsewhere(context, player, tower), collected_elsewhere(context, 1 - player, NO_TOWER)
        for first, ranks in ((_CONTESTED + 4 * player, own), (_CONTESTED + 4 * player + 2, others)):
            emit(inputs, first, 1.0 * has_bit(ranks, seen.main_rank))
            emit(inputs, first + 1, 1.0 * (seen.second_rank != NO_RANK and has_bit(ranks, seen.second_rank)))


@kernel(forceinline=True)
def can_use(side: int, reserve: int) -> bool:
    return reserve != 0 and room_on(side) > 0


@kernel
def assess_both(plain: Prospects, with_joker: Prospects, side: int, reserve: int, supply: Supply) -> None:
    odds.assess(plain, side, supply)
    if can_use(side, reserve):
        odds.assess(with_joker, side | reserve, supply)


@kernel
def describe_setting(inputs: Inputs, context: Context, view: State, tower: int) -> None:
    other = 1 - view.to_move
    emit(inputs, _TURN + context.turn, 1.0)
    emit(inputs, _KIND + context.kind, 1.0)
    emit(inputs, _DRAWS, context.draws / 10)
    emit(inputs, _DRAWS + 1, 1 / (1 + context.draws))
    plain, with_joker = context.theirs[2 * tower + _PLAIN], context.theirs[2 * tower + _WITH_JOKER]
    side = view.side[other, tower]
    _describe_side(inputs, _THEIR_SIDE, side, plain, context.supply[THEM], context.offered)
    _describe_rivals(inputs, context, THEM, tower, side, plain)
    if can_use(side, reserve_of(view, other)):
        _describe_joker(inputs, _THEIR_SIDE, plain, with_joker)


@kernel
def describe_contest(inputs: Inputs, context: Context, view: State, tower: int, side: int, reserve: int) -> None:
    """For our `side` and `reserve`, with the hand as `set_aside` left it."""
    other = 1 - view.to_move
    their_side, their_reserve = view.side[other, tower], reserve_of(view, other)
    ours, theirs = context.ours[_PLAIN], context.theirs[2 * tower + _PLAIN]
    assess_both(ours, context.ours[_WITH_JOKER], side, reserve, context.supply[US])
    we_can, they_can = int64(can_use(side, reserve)), int64(can_use(their_side, their_reserve))
    our_best, their_best = context.ours[we_can], context.theirs[2 * tower + they_can]
    _describe_side(inputs, _OUR_SIDE, side, ours, context.supply[US], context.offered)
    _describe_rivals(inputs, context, US, tower, side, ours)
    if we_can:
        _describe_joker(inputs, _OUR_SIDE, ours, our_best)
    emit(inputs, _HEIGHTS + count_bits(side) * (SIDE_SIZE + 1) + view.height[other, tower], 1.0)
    if room_on(side) == 0 and view.strength[other, tower] != UNFINISHED:
        emit(inputs, _DECIDED + 1 + np.sign(strength_of(side) - view.strength[other, tower]), 1.0)
        return
    chance = odds.winning_chance(ours, theirs)
    emit(inputs, _WINNING, 4 * chance - 2)
    inner_bin = 1 + int(chance * (_CHANCE_BINS - 2))
    emit(inputs, _WINNING_BIN + (0 if chance < 1e-4 else _CHANCE_BINS - 1 if chance > 1 - 1e-4 else inner_bin), 1.0)
    _describe_leads(inputs, _LEADS, ours, theirs)
    if we_can or they_can:
        emit(inputs, _RESERVES + 2 * we_can + they_can, 1.0)
        emit(inputs, _WINNING + 1, 4 * (odds.winning_chance(our_best, theirs) - chance))
        emit(inputs, _WINNING + 2, 4 * (odds.winning_chance(ours, their_best) - chance))
        emit(inputs, _WINNING + 3, 4 * odds.winning_chance(our_best, their_best) - 2)
        _describe_leads(inputs, _LEADS + 3, our_best, their_best)
    for category in range(masks.TRIPS, masks.CATEGORIES):
        both_can = min(our_best.chance[category], their_best.chance[category]) > 0
        emit(inputs, _TIE_BREAKS + category, 0.5 * both_can * odds.grade_lead(our_best, their_best, category))
    both_begun = (side & FULL_DECK) != 0 and (their_side & FULL_DECK) != 0
    emit(inputs, _RANK_LEAD, 0.5 * both_begun * np.sign(ours.main_rank - theirs.main_rank))


@kernel(forceinline=True)
def _describe_leads(inputs: Inputs, first: int, ours: Prospects, theirs: Prospects) -> None:
    emit(inputs, first, 0.5 * odds.lead(ours, ours.certain, theirs, theirs.certain))
    emit(inputs, first + 1, 1.0 * (odds.lead(ours, ours.certain, theirs, theirs.ceiling) > 0))
    emit(inputs, first + 2, 1.0 * (odds.lead(ours, ours.ceiling, theirs, theirs.certain) < 0))


@kernel
def _describe_side(inputs: Inputs, first: int, side: int, seen: Prospects, supply: Supply, offered: int) -> None:
    cards, room, present = side & FULL_DECK, room_on(side), ranks_held(side)
    main, second = seen.main_rank, seen.second_rank
    if cards:
        emit(inputs, first + _MAIN_RANK + main, 0.5)
        emit(inputs, first + _RANK_LEVELS, main / 6 - 1)
        emit(inputs, first + _RANK_LEVELS + 1, (second + 1) / RANKS)
    if seen.suit != NO_SUIT:
        emit(inputs, first + _RANK_LEVELS + 3, highest_bit(seen.grade[masks.FLUSH]) / 6 - 1)
    if room == 0:
        emit(inputs, first + _FINISHED + seen.certain, 1.0)
        emit(inputs, first + _RANK_LEVELS + 2, highest_bit(seen.grade[seen.certain]) % (RANKS + 1) / 6 - 1)
        return
    shape = shape_of(cards, main)
    form = 2 * shape + has_joker(side)
    emit(inputs, first + _FORM + 4 * form + 2 * (seen.suit != NO_SUIT) + (seen.chance[masks.STRAIGHT] > 0), 1.0)
    emit(inputs, first + _MAIN_OUTS + 16 * form + _held_and_unseen(supply, main), 1.0)
    if second != NO_RANK:
        emit(inputs, first + _SECOND_OUTS + 16 * form + _held_and_unseen(supply, second), 1.0)
    else:
        largest = 0
        for rank in each_bit(odds.spare_ranks(supply) & ~(1 << main)):
            largest = max(largest, count_rank(supply.held, rank))
        emit(inputs, first + _SPARE_GROUP + 4 * shape + min(largest, 3), 1.0)
    if seen.suit != NO_SUIT:
        held = min(count_bits(suit_ranks(supply.held, seen.suit)), SIDE_SIZE)
        outs = min(count_bits(suit_ranks(supply.pool, seen.suit)), 8)
        emit(inputs, first + _FLUSH_HELD + room * (SIDE_SIZE + 1) + held, 1.0)
        emit(inputs, first + _FLUSH_OUTS + max(room - held, 0) * 9 + outs, 1.0)
        emit(inputs, first + _OFFER_FITS + 3 * shape + 2, 1.0 * (suit_ranks(offered, seen.suit) != 0))
    offered_rank, main_rank = ranks_held(offered), 1 << main
    rank_fits = (offered_rank & (present | main_rank)) != 0
    emit(inputs, first + _OFFER_FITS + 3 * shape + (offered_rank != main_rank), 1.0 * rank_fits)
    emit(inputs, first + _CERTAIN + seen.certain, 1.0)
    for category in range(seen.certain + 1, masks.CATEGORIES):
        emit(inputs, first + _CHANCE + category, seen.chance[category])


@kernel(forceinline=True)
def shape_of(cards: int, main_rank: int) -> int:
    """Which of the `SHAPES` fewer than five cards have."""
    return _SHAPE[count_bits(cards), count_rank(cards, main_rank), count_bits(ranks_held(cards))]


@kernel(forceinline=True)
def _describe_joker(inputs: Inputs, first: int, plain: Prospects, with_joker: Prospects) -> None:
    emit(inputs, first + _JOKER_CERTAIN + with_joker.certain, 1.0)
    for category in range(max(with_joker.certain + 1, masks.STRAIGHT), masks.CATEGORIES):
        emit(inputs, first + _JOKER_GAIN + category, with_joker.chance[category] - plain.chance[category])


@kernel(forceinline=True)
def _held_and_unseen(supply: Supply, rank: int) -> int:
    return 4 * min(count_rank(supply.held, rank), 3) + min(count_rank(supply.pool, rank), 3)


@kernel
def describe_whole(inputs: Inputs, context: Context, view: State, changed: int, added: int, reserve: int) -> None:
    """What belongs to no one tower, once the mask `added` lies on the tower `changed`."""
    seat, supply = view.to_move, context.supply[US]
    emit(inputs, _WHOLE_TURN + context.turn, 1.0)
    emit(inputs, _WHOLE_KIND + context.kind, 1.0)
    emit(inputs, _WHOLE_DRAWS, context.draws / 10)
    emit(inputs, _WHOLE_DRAWS + 1, (count_bits(supply.held) - 5) / 2)
    emit(inputs, _WHOLE_DRAWS + 2, count_bits(view.known[seat] & supply.held) / 4)
    emit(inputs, _WHOLE_DRAWS + 3, count_bits(view.known[1 - seat]) / 4)
    emit(inputs, _WHOLE_JOKERS + 3 * _joker_class(reserve) + _joker_class(reserve_of(view, 1 - seat)), 1.0)
    # These are the ranks on any open side, on a side that can still be a full house, and on such a side with a pair.
    placed = collected = paired = 0
    # These are the suits of the flushes that are begun, and of those with more than one card.
    begun_suits = long_suits = 0
    rival_ranks = rival_suits = 0
    for tower in range(TOWERS):
        side = view.side[seat, tower] | (added if tower == changed else 0)
        cards = side & FULL_DECK
        if cards and room_on(side) > 0:
            present, suit = ranks_held(cards), only_suit(cards)
            placed |= present
            if count_bits(present) <= 2:
                rival_ranks += count_bits(collected & present)
                collected |= present
                paired |= present if count_bits(cards) > count_bits(present) else 0
            if suit != NO_SUIT:
                rival_suits += count_bits(cards) > 1 and has_bit(long_suits, suit)
                begun_suits |= 1 << suit
                long_suits |= (count_bits(cards) > 1) << suit
    emit(inputs, _RIVALS, rival_ranks / 2)
    emit(inputs, _RIVALS + 1, 1.0 * rival_suits)
    longest = 0
    singles = pairs = groups = 0.0
    for card in each_bit(supply.held | context.offered):
        rank, suit, is_held = rank_of(card), suit_of(card), has_bit(supply.held, card)
        group = min(count_rank(supply.held | (1 << card), rank), 3)
        rank_fit = int64(has_bit(placed, rank)) + has_bit(collected, rank) + has_bit(paired, rank)
        suit_fit = int64(has_bit(begun_suits, suit)) + has_bit(long_suits, suit)
        by_rank = 4 * (group - 1) + min(count_rank(supply.pool, rank), 3)
        emit(inputs, (_HELD_CARD if is_held else _OFFERED_CARD) + 12 * by_rank + 3 * rank_fit + suit_fit, 0.5)
        level = is_held * (rank / 12 - 0.5)
        singles += level * (group == 1)
        pairs += level * (group == 2)
        groups += level * (group > 2)
        longest = max(longest, count_bits(suit_ranks(supply.held, suit)))
    emit(inputs, _HELD_RANKS, singles)
    emit(inputs, _HELD_RANKS + 1, pairs)
    emit(inputs, _HELD_RANKS + 2, groups)
    emit(inputs, _LONGEST_SUIT + min(longest, 5), 0.5)


@kernel(forceinline=True)
def _joker_class(reserve: int) -> int:
    return 0 if reserve == 0 else 2 if masks.joker_suits(reserve) == masks.ALL_SUITS else 1
