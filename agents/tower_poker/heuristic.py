"""The tower poker `heuristic`: the move after which three of the five towers look likeliest to be won.

Each tower's chance comes from the outlooks of its two sides. Only the chance of a majority counts, so cards
that help nowhere go to a tower that is as good as lost, and the joker goes where it turns the game.
Every kernel here reads only what the mover may see, so it plays a sampled full game as it would its view.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.tower_poker.outlook import OUTLOOK, SUPPLY, beats, fill_outlook, rank_chance
from peaktower.envs.state import Integers, State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, JOKER, MAX_HAND_SIZE, SEATS, SIDE_SIZE, TAKE, TOWERS
from peaktower.evaluators.cards import (
    FULL_DECK,
    JOKER_SUITS,
    NO_CARD,
    ONE_SUIT,
    RANKS,
    WILD_JOKER,
    count_rank,
    rank_of,
    ranks_held,
)
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit
from peaktower.evaluators.keys import fold, uniform

Floats = NDArray[np.float64]

#: The most legal actions: a hand that has grown by a draw and by a joker, or that still has the joker.
MOST_ACTIONS = TOWERS * (MAX_HAND_SIZE + 2)

# A plain 0 would be a type of its own, for which each kernel is compiled again.
_NONE = int64(0)
# Keeps the log-odds finite, and the bot playing for towers when the game is decided.
_LEAST_DOUBT = 0.01
_FULL_HIDDEN_DECK = 41


class Weights(NamedTuple):
    """A pair holds the values for the first turn and for the last draw, and the turns between get a blend.

    They were tuned in self-play by `experiments/tune_heuristic.py`. A blended chance is cut off at 0 and 1.
    """

    #: A draw's worth in random cards, toward a rank and toward a suit. The face-up card gives some choice.
    rank_reach: tuple[float, float] = (0.986, 0.973)
    suit_reach: tuple[float, float] = (-0.002, 1.072)
    #: The chance that a side can wait for each card that must still be drawn.
    rank_patience: tuple[float, float] = (1.139, 0.964)
    suit_patience: tuple[float, float] = (0.884, 0.944)
    #: The chance that a held card goes to the side that wants it.
    rank_hold: tuple[float, float] = (0.909, 0.780)
    suit_hold: tuple[float, float] = (0.722, 0.975)
    straight_trust: tuple[float, float] = (1.106, 0.722)
    #: The part of its chance that a rank on none of our sides keeps, for each card that must be drawn.
    fresh_patience: tuple[float, float] = (0.876, 1.027)
    #: How much each further side that wants them thins out the fresh ranks, and the joker.
    fresh_rivalry: tuple[float, float] = (0.314, 0.079)
    joker_rivalry: tuple[float, float] = (0.850, 0.908)
    #: An unseen card in the opponent's hand, in random cards.
    their_hand: tuple[float, float] = (1.144, 0.873)
    #: How far each tower's chance is drawn toward a half.
    doubt: tuple[float, float] = (0.218, 0.045)
    blur: tuple[float, float] = (0.047, 0.046)
    #: What the face-up card must gain, and how much it counts that the opponent then cannot have it.
    take_margin: tuple[float, float] = (0.093, 0.017)
    denial: tuple[float, float] = (1.309, 0.845)
    #: Bonuses of a placement, in log-odds: per card on the side, for filling it, and for matching a rank there.
    height: tuple[float, float] = (-0.163, -0.042)
    filling: tuple[float, float] = (0.255, -0.043)
    matching: tuple[float, float] = (1.120, 0.010)
    #: What a card is worth in the hand, in log-odds: the joker, an ace over a two, a held twin, a live twin.
    keep_joker: tuple[float, float] = (1.019, 1.583)
    keep_rank: tuple[float, float] = (0.102, -0.141)
    keep_twin: tuple[float, float] = (-0.419, -0.183)
    keep_live: tuple[float, float] = (-0.025, 0.045)


WEIGHTS = Weights()


@kernel
def choose(view: State, key: int) -> int:
    return choose_with(view, key, WEIGHTS)


@kernel(allocates=True)
def choose_with(view: State, key: int, weights: Weights) -> int:
    actions, worths = np.empty(MOST_ACTIONS, np.int64), np.empty(MOST_ACTIONS)
    best, highest = 0, -np.inf
    for index in range(rate_actions(view, weights, actions, worths)):
        # The key only breaks ties, such as those between empty towers.
        worth = worths[index] + 1e-9 * uniform(fold(key, index))
        if worth > highest:
            best, highest = index, worth
    return actions[best]


@kernel(allocates=True)
def rate_actions(view: State, weights: Weights, actions: Integers, worths: Floats) -> int:
    """List the legal actions, each with its worth: the log-odds of winning, and any bonus. Returns how many."""
    if not view.placing and not rules.is_legal(view, int64(DRAW)):
        actions[0], worths[0] = TAKE, 0.0
        return 1
    supplies, outlooks, chances = np.empty(SEATS, SUPPLY), np.empty(TOWERS + 1, OUTLOOK), np.empty(TOWERS)
    if view.placing:
        return _rate_placements(view, weights, supplies, outlooks, chances, actions, worths)
    seat, card = int64(view.to_move), 1 << view.face_up
    left = _judge(view, seat, weights, _NONE, _NONE, supplies, outlooks, chances)
    ours = _judge(view, seat, weights, card, _NONE, supplies, outlooks, chances)
    theirs = _judge(view, seat, weights, _NONE, card, supplies, outlooks, chances)
    actions[0], worths[0] = DRAW, left + _now(weights.denial, view) * (theirs - left) + _now(weights.take_margin, view)
    actions[1], worths[1] = TAKE, ours
    return 2


@kernel
def _rate_placements(
    view: State, weights: Weights, supplies: Any, outlooks: Any, chances: Floats, actions: Integers, worths: Floats
) -> int:
    seat = int64(view.to_move)
    _survey(view, seat, weights, _NONE, _NONE, supplies, outlooks)
    supply, hand, joker_share = supplies[seat], view.hand[seat], supplies[seat].joker_share
    count, cards, blur, doubt = 0, rules.placeable_cards(view), _now(weights.blur, view), _now(weights.doubt, view)
    while cards:
        card, cards = lowest_bit(cards), cards & cards - 1
        placed = 1 << (view.joker[seat] if card == JOKER else card)
        supply.held, supply.joker_share = hand & ~placed, 0.0 if card == JOKER else joker_share
        _find_fresh_ranks(view, seat, weights, supply, placed)
        for tower in range(TOWERS):
            chances[tower] = _tower_chance(view.side[seat, tower], supply, outlooks, tower, blur, doubt)
        kept = _worth_in_hand(view, weights, supply, card)
        for tower in range(TOWERS):
            side, height, untouched = view.side[seat, tower], view.height[seat, tower], chances[tower]
            if height == SIDE_SIZE:
                continue
            chances[tower] = _tower_chance(side | placed, supply, outlooks, tower, blur, doubt)
            bonus = _now(weights.height, view) * height + _now(weights.filling, view) * (height == SIDE_SIZE - 1)
            bonus += _now(weights.matching, view) * (card != JOKER and count_rank(side, rank_of(card)) > 0)
            actions[count], worths[count] = rules.placement(card, tower), _majority_log_odds(chances) + bonus - kept
            count, chances[tower] = count + 1, untouched
    return count


@kernel(forceinline=True)
def _worth_in_hand(view: State, weights: Weights, supply: Any, card: int) -> float:
    if card == JOKER:
        return _now(weights.keep_joker, view)
    rank = rank_of(card)
    return (
        _now(weights.keep_rank, view) * rank / (RANKS - 1)
        + _now(weights.keep_twin, view) * (count_rank(supply.held, rank) > 0)
        + _now(weights.keep_live, view) * count_rank(supply.live, rank)
    )


@kernel
def _judge(
    view: State, seat: int, weights: Weights, to_us: int, to_them: int, supplies: Any, outlooks: Any, chances: Floats
) -> float:
    """The seat's log-odds of winning, if the face-up card went to us, to them or (both masks empty) to neither yet."""
    _survey(view, seat, weights, to_us, to_them, supplies, outlooks)
    blur, doubt = _now(weights.blur, view), _now(weights.doubt, view)
    for tower in range(TOWERS):
        chances[tower] = _tower_chance(view.side[seat, tower], supplies[seat], outlooks, tower, blur, doubt)
    return _majority_log_odds(chances)


@kernel
def _survey(view: State, seat: int, weights: Weights, to_us: int, to_them: int, supplies: Any, outlooks: Any) -> None:
    """Fill in both players' supplies, and the outlooks of the opponent's sides, as the seat sees them."""
    live = FULL_DECK & ~(view.hand[seat] | view.known[1 - seat] | to_us | to_them)
    for tower in range(TOWERS):
        live &= ~(view.side[0, tower] | view.side[1, tower])
    draws_left = view.hidden_left + (view.face_up != NO_CARD)
    next_to_draw = view.to_move ^ view.placing
    for player in range(SEATS):
        supply, taken = supplies[player], to_us if player == seat else to_them
        supply.held, supply.live = taken | (view.hand[seat] if player == seat else view.known[player]), live
        draws = max((draws_left + (player == next_to_draw)) // 2 - (taken != 0), 0)
        unseen_held = 0 if player == seat else view.hand_count[player] - count_bits(view.known[player])
        _stock_supply(view, player, weights, supply, draws, unseen_held)
        _find_fresh_ranks(view, player, weights, supply, _NONE)
    for tower in range(TOWERS):
        fill_outlook(outlooks[tower], view.side[1 - seat, tower], supplies[1 - seat])


@kernel(forceinline=True)
def _stock_supply(view: State, seat: int, weights: Weights, supply: Any, draws: int, unseen_held: int) -> None:
    live, most = max(count_bits(supply.live), 1), draws + unseen_held
    held = unseen_held * _now(weights.their_hand, view)
    by_rank, by_suit = held + draws * _now(weights.rank_reach, view), held + draws * _now(weights.suit_reach, view)
    _tabulate_draws(supply.rank_draws, by_rank / live, _now(weights.rank_patience, view), most)
    _tabulate_draws(supply.suit_draws, by_suit / live, _now(weights.suit_patience, view), most)
    supply.rank_holds[0] = supply.suit_holds[0] = 1
    for cards in range(SIDE_SIZE):
        supply.rank_holds[cards + 1] = supply.rank_holds[cards] * _chance_now(weights.rank_hold, view)
        supply.suit_holds[cards + 1] = supply.suit_holds[cards] * _chance_now(weights.suit_hold, view)
    supply.straight_trust = _chance_now(weights.straight_trust, view)
    rivals = max(count_bits(int64(view.open_towers[seat])) - 1, 0)
    supply.joker_share = view.in_reserve[seat] / (1 + _chance_now(weights.joker_rivalry, view) * rivals)
    supply.joker_suits = 0 if view.joker[seat] == NO_CARD else JOKER_SUITS[view.joker[seat] - WILD_JOKER]


@kernel
def _tabulate_draws(table: Floats, each: float, patience: float, most: int) -> None:
    """The binomial chances of at least k of n cards, times `patience` for each of the k."""
    each, patience = min(max(each, 0.0), 1.0), min(patience, 1.0)
    for wanted in range(SIDE_SIZE + 1):
        table[0, wanted] = wanted == 0
    for live in range(1, len(table)):
        table[live, 0] = 1
        for wanted in range(1, SIDE_SIZE + 1):
            chance = each * patience * table[live - 1, wanted - 1] + (1 - each) * table[live - 1, wanted]
            table[live, wanted] = chance if wanted <= most else 0


@kernel(forceinline=True)
def _find_fresh_ranks(view: State, seat: int, weights: Weights, supply: Any, placed: int) -> None:
    """Sum up, as one, the ranks that could start a group: all but those which a side is collecting already."""
    fresh, rivals = ONE_SUIT & ~ranks_held(placed), -1
    for tower in range(TOWERS):
        ranks = ranks_held(view.side[seat, tower])
        if view.height[seat, tower] < SIDE_SIZE and count_bits(ranks) <= 2:
            fresh &= ~ranks
            rivals += count_bits(ranks) < 2 and view.height[seat, tower] < SIDE_SIZE - 1
    patience = _chance_now(weights.fresh_patience, view)
    no_pair = no_trips = no_quads = 1.0
    weight, weighted_rank = 1e-9, 0.0
    while fresh:
        rank, fresh = lowest_bit(fresh), fresh & fresh - 1
        held, live = count_rank(supply.held, rank), count_rank(supply.live, rank)
        # A rank that is not yet in the hand in pairs must be picked out of many before it shows its worth.
        picked = 1.0 if held >= 2 else patience if held else patience * patience
        trips = picked * rank_chance(supply, held, live, 3)
        no_pair *= 1 - picked * rank_chance(supply, held, live, 2)
        no_trips *= 1 - trips
        no_quads *= 1 - picked * rank_chance(supply, held, live, 4)
        weight, weighted_rank = weight + trips, weighted_rank + trips * rank
    share = 1 / (1 + _chance_now(weights.fresh_rivalry, view) * max(rivals, 0))
    supply.fresh[1], supply.fresh[2] = 1, share * (1 - no_pair)
    supply.fresh[3], supply.fresh[4], supply.fresh[5] = share * (1 - no_trips), share * (1 - no_quads), 0
    supply.fresh_rank = weighted_rank / weight


@kernel(forceinline=True)
def _tower_chance(side: int, supply: Any, outlooks: Any, tower: int, blur: float, doubt: float) -> float:
    ours, theirs = outlooks[TOWERS], outlooks[tower]
    fill_outlook(ours, side, supply)
    doubt = min(max(doubt, _LEAST_DOUBT), 1.0) if ours.room + theirs.room else _LEAST_DOUBT
    return 0.5 * doubt + (1 - doubt) * beats(ours, theirs, abs(blur))


@kernel(forceinline=True)
def _majority_log_odds(chances: Floats) -> float:
    none, one, two = 1.0, 0.0, 0.0
    for won in chances:
        none, one, two = none * (1 - won), one * (1 - won) + none * won, two * (1 - won) + one * won
    return np.log(1 / (none + one + two) - 1)


@kernel(forceinline=True)
def _now(weight: tuple[float, float], view: State) -> float:
    first, last = weight
    return last + (first - last) * (view.hidden_left * (1 / _FULL_HIDDEN_DECK))


@kernel(forceinline=True)
def _chance_now(weight: tuple[float, float], view: State) -> float:
    return min(max(_now(weight, view), 0.0), 1.0)
