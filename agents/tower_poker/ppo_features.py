"""Tower poker observations as the `ppo` network reads them. No feature names a suit or a tower.

A side is described by what it holds and by rough chances of what it may become. They treat each unseen
card as reaching a player independently, and ignore that sides compete for cards; the network learns the
rest. Shipped weights depend on every number here.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.moves import Moves, features_dtype, flat, legal_moves
from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers
from peaktower.envs.tower_poker import observation, rules
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, JOKER, SIDE_SIZE, TAKE, TOWERS
from peaktower.evaluators.cards import (
    ACE,
    BLACK_JOKER,
    DECK_SIZE,
    FULL_DECK,
    JOKER_SUITS,
    RANKS,
    RED_JOKER,
    WILD_JOKER,
    count_rank,
    rank_of,
    ranks_held,
    suit_of,
    suit_ranks,
)
from peaktower.evaluators.cards.strength import strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, highest_bit, lowest_bit

Record = Any

# The categories above a high card, as places in a side's `at_least`.
_PAIR, _TWO_PAIR, _TRIPS, _STRAIGHT, _FLUSH, _FULL_HOUSE, _QUADS, _HIGHER = range(8)
_CATEGORIES = _HIGHER + 1
_NO_RANK = -1
_STRAIGHTS = np.array([0b1111 | 1 << ACE] + [0b11111 << low for low in range(RANKS - 4)])

# The first rank is the side's most frequent, or the higher of equals; the second is the next.
SIDE = features_dtype(
    *("height", "empty", "last_slot", "full", "joker", "one_rank", "two_ranks"),
    *("first_rank", "first_is_pair", "first_is_trips", "first_in_hand", "first_unseen"),
    *("second_rank", "second_is_pair", "second_in_hand", "second_unseen"),
    *("suited", "suit_in_hand", "flush", "straight"),
    at_least=_CATEGORIES,
)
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

_LEVELS = 32


def _binomial_tails() -> NDArray[np.float64]:
    """[level, outs, needed]: the chance of that many or more, if each comes with chance level / _LEVELS."""
    chance = np.arange(_LEVELS + 1)[:, None] / _LEVELS
    tails = np.zeros((_LEVELS + 1, RANKS + 1, SIDE_SIZE + 1))
    tails[:, :, 0] = 1
    for outs in range(RANKS):
        tails[:, outs + 1, 1:] = chance * tails[:, outs, :-1] + (1 - chance) * tails[:, outs, 1:]
    return tails


_TAILS = _binomial_tails()


class Supply(NamedTuple):
    """The cards that a player can hope to place."""

    hand: int
    unseen: int
    #: The chance that an unseen card is or will be theirs, in parts of `_LEVELS`.
    level: int
    #: The chances of two and of three cards of the likeliest rank.
    pair: float
    trips: float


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
    seen: NDArray[Any],
    starts: Integers,
    actions: Integers,
    parts: Record,
    moves: Record,
    sides: Integers,
    trial: Record,
) -> None:
    for row in range(len(seen)):
        now, towers = seen[row], parts[row]
        hand, their_hand, face_up = _cards(now.hand), _cards(now.known[1]), _cards(now.face_up)
        unseen = FULL_DECK & ~(hand | their_hand | face_up)
        for player in range(2):
            for tower in range(TOWERS):
                joker = int64(now.joker_on_side[player, tower]) << _joker_of(now, player)
                sides[player, tower] = _cards(now.side[player, tower]) | joker
                unseen &= ~sides[player, tower]
        draws = now.hidden_left + (face_up != 0)
        our_draws = (draws + 1 - now.placing) // 2
        ours = _supply(hand, unseen, our_draws)
        theirs = _supply(their_hand, unseen, draws - our_draws + now.hand_count[1] - count_bits(their_hand))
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
def _cards(plane: NDArray[np.int8]) -> int:
    cards = 0
    for card in range(DECK_SIZE):
        cards |= int64(plane[card] & 1) << card
    return cards


@kernel
def _joker_of(now: Record, player: int) -> int:
    return (
        WILD_JOKER
        if now.joker_red[player] == now.joker_black[player]
        else (RED_JOKER if now.joker_red[player] else BLACK_JOKER)
    )


@kernel
def _supply(hand: int, unseen: int, coming: int) -> Supply:
    level = max(0, min(_LEVELS * coming // max(count_bits(unseen), 1), _LEVELS))
    supply, pair, trips = Supply(hand, unseen, level, 0.0, 0.0), 0.0, 0.0
    for rank in range(RANKS):
        pair, trips = max(pair, _chance(supply, rank, 2)), max(trips, _chance(supply, rank, 3))
    return Supply(hand, unseen, level, pair, trips)


@kernel(forceinline=True)
def _chance(supply: Supply, rank: int, needed: int) -> float:
    """Of so many more cards of a rank, or of any one rank."""
    if needed <= 0:
        return 1.0
    if rank == _NO_RANK:
        # Several sides hope for the same spare cards.
        return 1.0 if needed == 1 else 0.7 * supply.pair if needed == 2 else 0.4 * supply.trips * (needed == 3)
    return _TAILS[supply.level, count_rank(supply.unseen, rank), max(needed - count_rank(supply.hand, rank), 0)]


@kernel(forceinline=True)
def _both(supply: Supply, room: int, first: int, first_needed: int, second: int, second_needed: int) -> float:
    """The chance of the cards that two ranks need, if there is room for them."""
    if max(first_needed, 0) + max(second_needed, 0) > room:
        return 0.0
    return _chance(supply, first, first_needed) * _chance(supply, second, second_needed)


@kernel
def _leading_rank(cards: int, ranks: int) -> tuple[int, int]:
    leader, most = _NO_RANK, 0
    while ranks:
        rank = highest_bit(ranks)
        if count_rank(cards, rank) > most:
            leader, most = rank, count_rank(cards, rank)
        ranks ^= 1 << rank
    return leader, most


@kernel
def _flush_suit(side: int) -> int:
    """The suit of the only flush that a side can make, or -1."""
    cards, joker = side & FULL_DECK, side >> DECK_SIZE
    if not cards:
        return -1
    suit = suit_of(lowest_bit(cards))
    suited = cards == suit_ranks(cards, suit) << RANKS * suit
    return suit if suited and (not joker or JOKER_SUITS[lowest_bit(joker)] >> suit & 1) else -1


@kernel
def _straight_chance(ranks: int, has_joker: bool, supply: Supply) -> float:
    best = 0.0
    for straight in _STRAIGHTS:
        if ranks & ~straight == 0:
            missing, chance, rarest = straight & ~ranks, 1.0, 1.0
            while missing:
                rank = lowest_bit(missing)
                outs = count_rank(supply.unseen, rank)
                single = 1.0 if count_rank(supply.hand, rank) else _TAILS[supply.level * 2 // 3, outs, 1]
                # The joker stands in for the rarest rank.
                chance *= max(single, rarest) if has_joker else single
                rarest = min(single, rarest)
                missing &= missing - 1
            best = max(best, chance)
    return best


@kernel
def _describe_side(out: Record, side: int, supply: Supply) -> None:
    cards, joker = side & FULL_DECK, int64(side > FULL_DECK)
    ranks, height = ranks_held(cards), count_bits(side)
    room = max(SIDE_SIZE - height, 0)  # a mask may allow an illegal move
    first, firsts = _leading_rank(cards, ranks)
    second, seconds = _leading_rank(cards, ranks & ~(1 << max(first, 0)))
    out.height, out.empty, out.last_slot, out.full = height / SIDE_SIZE, height == 0, room == 1, room == 0
    out.joker, out.one_rank, out.two_ranks = joker, count_bits(ranks) == 1, count_bits(ranks) == 2
    out.first_rank, out.second_rank = (first + 1) / RANKS, (second + 1) / RANKS
    out.first_is_pair, out.first_is_trips, out.second_is_pair = firsts + joker >= 2, firsts + joker >= 3, seconds >= 2
    if room and firsts:
        out.first_in_hand, out.first_unseen = count_rank(supply.hand, first), count_rank(supply.unseen, first) / 2
    if room and seconds:
        out.second_in_hand, out.second_unseen = count_rank(supply.hand, second), count_rank(supply.unseen, second) / 2

    # A card for a flush or a straight is often wanted elsewhere, so it counts as rarer.
    suit, flush, straight = _flush_suit(side), 0.0, 0.0
    if suit >= 0:
        held, outs = count_bits(suit_ranks(supply.hand, suit)), count_bits(suit_ranks(supply.unseen, suit))
        flush = _TAILS[supply.level // 2, outs, max(room - held, 0)]
        out.suited, out.suit_in_hand = height / SIDE_SIZE, min(held, room) / 2
    if firsts == 1 and height > 1:
        straight = _straight_chance(ranks, joker == 1, supply)
    out.flush, out.straight = flush, straight

    chances = out.at_least
    for category, count in ((_PAIR, 2), (_TRIPS, 3), (_QUADS, 4), (_HIGHER, 5)):
        by_first = _both(supply, room, first, count - firsts - joker, second, 0)
        by_second = _both(supply, room, first, 0, second, count - seconds - joker)
        chances[category] = 1 - (1 - by_first) * (1 - by_second)
    chances[_TWO_PAIR] = _both(supply, room, first, 2 - firsts - joker, second, 2 - seconds)
    by_first = _both(supply, room, first, 3 - firsts - joker, second, 2 - seconds)
    chances[_FULL_HOUSE] = max(by_first, _both(supply, room, first, 2 - firsts, second, 3 - seconds - joker))
    chances[_STRAIGHT], chances[_FLUSH] = straight, flush
    chances[_HIGHER] = max(chances[_HIGHER], straight * flush / (1 << 2 * room))
    for category in range(_HIGHER - 1, -1, -1):
        chances[category] = max(chances[category], chances[category + 1])


@kernel
def _compare(out: Record, ours: Record, theirs: Record, our_side: int, their_side: int) -> None:
    """Fill in `lead`, the rough chance of winning a tower less that of losing it."""
    out.higher_rank = np.sign(ours.first_rank - theirs.first_rank)
    if ours.full and theirs.full:
        out.lead = np.sign(strength_of(our_side) - strength_of(their_side))
        return
    lead, our_chance, their_chance = 0.0, 1.0, 1.0
    for category in range(_CATEGORIES + 1):
        our_better = ours.at_least[category] if category < _CATEGORIES else 0.0
        their_better = theirs.at_least[category] if category < _CATEGORIES else 0.0
        level = 0.8 * out.higher_rank * (their_chance - their_better)
        lead += (our_chance - our_better) * (1 - their_chance + level - their_better)
        our_chance, their_chance = our_better, their_better
    out.lead = lead


@kernel
def _describe_tower(out: Record, now: Record, our_side: int, their_side: int, ours: Supply, theirs: Supply) -> None:
    _describe_side(out.ours, our_side, ours)
    _describe_side(out.theirs, their_side, theirs)
    _compare(out, out.ours, out.theirs, our_side, their_side)
    out.hidden_left, out.placing, out.seat = now.hidden_left / 20, now.placing, now.seat
    out.hand_size, out.spare_pair, out.spare_trips = now.hand_count[0] / 6, ours.pair, ours.trips
    out.our_joker, out.their_joker = now.joker_in_reserve[0], now.joker_in_reserve[1]
    for tower in range(TOWERS):
        out.our_points += now.half_points[0, tower] / 4
        out.their_points += now.half_points[1, tower] / 4


@kernel
def _describe_placement(out: Record, card: int, tower: Record, our_side: int, their_side: int, ours: Supply) -> None:
    rest = Supply(ours.hand & ~(1 << card), ours.unseen, ours.level, ours.pair, ours.trips)
    _describe_side(out.side, our_side | 1 << card, rest)
    _compare(out, out.side, tower.theirs, our_side | 1 << card, their_side)
    out.lead_gain, out.category_gain = 2 * (out.lead - tower.lead), 0
    for category in range(_CATEGORIES):
        out.category_gain += (out.side.at_least[category] - tower.ours.at_least[category]) / 2


@kernel
def _describe_card(out: Record, card: int, target: int, sides: Integers, ours: Supply, their_hand: int) -> None:
    """What else the card is good for, to either player."""
    out.joker = card >= DECK_SIZE
    if card >= DECK_SIZE:
        return
    rank, suit, rest = rank_of(card), suit_of(card), ours.hand & ~(1 << card)
    out.rank, out.rank_in_hand, out.rank_unseen = rank / ACE, count_rank(rest, rank), count_rank(ours.unseen, rank) / 2
    out.suit_in_hand, out.their_rank = count_bits(suit_ranks(rest, suit)) / 2, count_rank(their_hand, rank)
    for tower in range(TOWERS):
        side, their_side = sides[0, tower], sides[1, tower]
        if tower == target:
            out.rank_here = count_rank(side, rank)
        elif count_bits(side) < SIDE_SIZE:
            out.rank_elsewhere = max(out.rank_elsewhere, count_rank(side, rank))
            if count_rank(side, rank) and count_bits(ranks_held(side)) <= 2:
                out.house_elsewhere = max(out.house_elsewhere, count_bits(side) / 2)
            if _flush_suit(side) == suit:
                out.flush_elsewhere = max(out.flush_elsewhere, count_bits(side) / 2)
        if count_bits(their_side) < SIDE_SIZE:
            out.their_rank += count_rank(their_side, rank)
            if _flush_suit(their_side) == suit:
                out.their_flush = max(out.their_flush, count_bits(their_side) / 2)
