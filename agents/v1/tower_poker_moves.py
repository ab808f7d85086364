"""Tower poker observations as the `ppo` network reads them. No feature names a suit or a tower.

`odds` describes each side. This module sets the sides against each other, and describes the moves.
Shipped weights depend on every number here.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Struct, Structs
from peaktower.agents.tower_poker.masks import room_on
from peaktower.agents.v1.moves import Moves, features_dtype, flat, legal_moves
from peaktower.agents.v1.tower_poker_odds import SIDE, STEPS, Side, Supply, describe_side, flush_suit, supply_of
from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers
from peaktower.envs.tower_poker import observation, rules
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, JOKER, TAKE, TOWERS
from peaktower.evaluators import cards
from peaktower.evaluators.cards import ACE, DECK_SIZE, count_rank, rank_of, ranks_held, suit_of, suit_ranks
from peaktower.evaluators.cards.strength import strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit

PART = features_dtype(
    *("lead", "higher_rank", "hidden_left", "placing", "seat", "hand_size", "spare_pair", "spare_trips"),
    *("our_joker", "their_joker", "our_points", "their_points"),
    ours=SIDE,
    theirs=SIDE,
)
MOVE = features_dtype(
    *("draws", "takes", "joker", "lead", "lead_gain", "category_gain", "higher_rank"),
    *("rank", "rank_in_hand", "rank_unseen", "suit_in_hand", "known", "rank_here"),
    *("rank_elsewhere", "house_elsewhere", "flush_elsewhere", "their_rank", "their_flush"),
    side=SIDE,
)
#: One record of `PART` and `MOVE`, and one decoded observation.
Tower = Struct
Move = Struct
Seen = Struct


def describe(observations: Observations, masks: NDArray[Any]) -> Moves:
    """The features of N observations, and of the moves that their (N, 267) masks allow."""
    seen = observation.layout().decode(observations)
    position, action = legal_moves(masks, len(seen), rules.ACTIONS)
    parts, moves = np.zeros((len(seen), TOWERS), PART), np.zeros(len(action), MOVE)
    starts = np.searchsorted(position, np.arange(len(seen) + 1))
    _describe_all(seen, starts, action, parts, moves, np.empty((2, TOWERS), np.int64), np.empty(1, MOVE))
    part = np.where(action < FIRST_PLACEMENT, TOWERS, (action - FIRST_PLACEMENT) % TOWERS)
    return Moves(flat(parts), flat(moves), position, action, part)


@kernel
def _describe_all(
    seen: Structs, starts: Integers, actions: Integers, parts: Structs, moves: Structs, sides: Integers, trial: Structs
) -> None:
    """`sides` is room for one position's card masks, and `trial` for a move that is only tried."""
    for row in range(len(seen)):
        now, towers = seen[row], parts[row]
        hand, their_hand, face_up = _mask_of(now.hand), _mask_of(now.known[1]), _mask_of(now.face_up)
        unseen = cards.FULL_DECK & ~(hand | their_hand | face_up)
        for player in range(2):
            for tower in range(TOWERS):
                joker = int64(now.joker_on_side[player, tower]) << _joker_of(now, player)
                sides[player, tower] = _mask_of(now.side[player, tower]) | joker
                unseen &= ~sides[player, tower]
        draws = now.hidden_left + (face_up != 0)
        our_draws = (draws + 1 - now.placing) // 2
        ours = supply_of(hand, unseen, our_draws)
        theirs = supply_of(their_hand, unseen, draws - our_draws + now.hand_count[1] - count_bits(their_hand))
        for tower in range(TOWERS):
            _describe_tower(towers[tower], now, sides[0, tower], sides[1, tower], ours, theirs)

        for index in range(starts[row], starts[row + 1]):
            move, action = moves[index], actions[index]
            move.draws, move.takes = action == DRAW, action == TAKE
            if action >= FIRST_PLACEMENT:
                card, tower = rules.card_and_tower(action)
                card = _joker_of(now, 0) if card == JOKER else card
                _describe_placement(move, card, towers[tower], sides[0, tower], sides[1, tower], ours)
                _describe_card(move, card, tower, sides, ours, their_hand)
                move.known = card < DECK_SIZE and now.known[0, card] != 0
            elif action == TAKE and face_up:
                card = lowest_bit(face_up)
                _describe_card(move, card, TOWERS, sides, ours, their_hand)
                # Taking a card is worth about what its best placement gains.
                for tower in range(TOWERS):
                    if not towers[tower].ours.full:
                        _describe_placement(trial[0], card, towers[tower], sides[0, tower], sides[1, tower], ours)
                        move.lead_gain = max(move.lead_gain, trial[0].lead_gain)
                        move.category_gain = max(move.category_gain, trial[0].category_gain)


@kernel
def _mask_of(plane: NDArray[np.int8]) -> int:
    mask = 0
    for card in range(DECK_SIZE):
        mask |= int64(plane[card] & 1) << card
    return mask


@kernel
def _joker_of(now: Seen, player: int) -> int:
    if now.joker_red[player] == now.joker_black[player]:
        return cards.WILD_JOKER
    return cards.RED_JOKER if now.joker_red[player] else cards.BLACK_JOKER


@kernel
def _compare(out: Tower | Move, ours: Side, theirs: Side, our_side: int, their_side: int) -> None:
    """Fill in `lead`, the rough chance of winning a tower less that of losing it."""
    out.higher_rank = np.sign(ours.first_rank - theirs.first_rank)
    if ours.full and theirs.full:
        out.lead = np.sign(strength_of(our_side) - strength_of(their_side))
        return
    lead = 0.0
    our_chance = their_chance = 1.0
    for category in range(STEPS + 1):
        our_better = ours.at_least[category] if category < STEPS else 0.0
        their_better = theirs.at_least[category] if category < STEPS else 0.0
        # Where both sides end in this category, the higher first rank usually wins.
        tie_break = 0.8 * out.higher_rank * (their_chance - their_better)
        lead += (our_chance - our_better) * (1 - their_chance + tie_break - their_better)
        our_chance, their_chance = our_better, their_better
    out.lead = lead


@kernel
def _describe_tower(out: Tower, now: Seen, our_side: int, their_side: int, ours: Supply, theirs: Supply) -> None:
    describe_side(out.ours, our_side, ours)
    describe_side(out.theirs, their_side, theirs)
    _compare(out, out.ours, out.theirs, our_side, their_side)
    out.hidden_left, out.placing, out.seat = now.hidden_left / 20, now.placing, now.seat
    out.hand_size, out.spare_pair, out.spare_trips = now.hand_count[0] / 6, ours.pair, ours.trips
    out.our_joker, out.their_joker = now.joker_in_reserve[0], now.joker_in_reserve[1]
    for tower in range(TOWERS):
        out.our_points += now.half_points[0, tower] / 4
        out.their_points += now.half_points[1, tower] / 4


@kernel
def _describe_placement(out: Move, card: int, tower: Tower, our_side: int, their_side: int, ours: Supply) -> None:
    rest = Supply(ours.hand & ~(1 << card), ours.unseen, ours.level, ours.pair, ours.trips)
    grown = our_side | (1 << card)
    describe_side(out.side, grown, rest)
    _compare(out, out.side, tower.theirs, grown, their_side)
    out.lead_gain, out.category_gain = 2 * (out.lead - tower.lead), 0
    for category in range(STEPS):
        out.category_gain += (out.side.at_least[category] - tower.ours.at_least[category]) / 2


@kernel
def _describe_card(out: Move, card: int, target: int, sides: Integers, ours: Supply, their_hand: int) -> None:
    """What else the card is good for, to either player."""
    out.joker = card >= DECK_SIZE
    if card >= DECK_SIZE:
        return
    rank, suit = rank_of(card), suit_of(card)
    rest = ours.hand & ~(1 << card)
    out.rank, out.rank_in_hand, out.rank_unseen = rank / ACE, count_rank(rest, rank), count_rank(ours.unseen, rank) / 2
    out.suit_in_hand, out.their_rank = count_bits(suit_ranks(rest, suit)) / 2, count_rank(their_hand, rank)
    for tower in range(TOWERS):
        side, their_side = sides[0, tower], sides[1, tower]
        if tower == target:
            out.rank_here = count_rank(side, rank)
        elif room_on(side) > 0:
            out.rank_elsewhere = max(out.rank_elsewhere, count_rank(side, rank))
            if count_rank(side, rank) and count_bits(ranks_held(side)) <= 2:
                out.house_elsewhere = max(out.house_elsewhere, count_bits(side) / 2)
            if flush_suit(side) == suit:
                out.flush_elsewhere = max(out.flush_elsewhere, count_bits(side) / 2)
        if room_on(their_side) > 0:
            out.their_rank += count_rank(their_side, rank)
            if flush_suit(their_side) == suit:
                out.their_flush = max(out.their_flush, count_bits(their_side) / 2)
