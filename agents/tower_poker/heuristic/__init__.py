"""The tower poker `heuristic`: the move after which three of the five towers look likeliest to be won.

Each tower's chance comes from the outlooks of its two sides. Only the chance of a majority counts, so cards
that help nowhere go to a tower that is as good as lost, and the joker goes where it turns the game.
Every kernel here reads only what the mover may see, so it plays a sampled full game as it would its view.
"""

from typing import NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Doubles, Floats, Struct, Structs, record_dtype
from peaktower.agents.tower_poker import masks
from peaktower.agents.tower_poker.heuristic.odds import (
    OUTLOOK,
    SUPPLY,
    Supply,
    beats,
    fill_outlook,
    rank_chance,
)
from peaktower.envs.state import Integers, State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, JOKER, SEATS, SIDE_SIZE, TAKE, TOWERS
from peaktower.evaluators.cards import FULL_DECK, NO_CARD, ONE_SUIT, RANKS, count_rank, rank_of, ranks_held
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit
from peaktower.evaluators.keys import fold, uniform

NEEDS_FULL_SIZE = True

_NO_CARDS = 0
# Some doubt keeps the log-odds finite, and keeps the bot playing for towers when the game is decided.
_LEAST_DOUBT = 0.01
_FULL_HIDDEN_DECK = 41
_SLOTS = SEATS * SIDE_SIZE

#: How the mover sees the game: each player's supply, each opposing side, one own side at a time, and each tower.
WORKSPACE = record_dtype(
    supply=(SUPPLY, SEATS),
    theirs=(OUTLOOK, TOWERS),
    ours=(OUTLOOK, 1),
    chance=(np.float64, TOWERS),
    # By a tower's empty slots: how sure its grades are, and how far its chance is drawn toward a half.
    sharpness=(np.float64, _SLOTS + 1),
    doubt=(np.float64, _SLOTS + 1),
)
Workspace = Struct


class Weights(NamedTuple):
    """A pair holds the values for the first turn and for the last draw, and the turns between get a blend.

    A blended chance is cut off at 0 and 1. The defaults are version 1, tuned in self-play, and never change.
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


#: The learned bots and the afterstates use the heuristic's model with these.
V1_WEIGHTS = Weights()
#: `heuristic` and `search` play with these. To retune them, give the lines that `tune_heuristic` prints as arguments.
WEIGHTS = Weights()


@kernel(apart=True)
def choose(view: State, key: int) -> int:
    return choose_with(view, key, WEIGHTS)


@kernel(allocates=True)
def fill_worths(view: State, q_values: Doubles) -> None:
    actions, listed = np.empty(rules.MOST_LEGAL, np.int64), np.empty(rules.MOST_LEGAL)
    for index in range(rate_actions(view, WEIGHTS, actions, listed)):
        q_values[actions[index]] = listed[index]


@kernel(allocates=True)
def choose_with(view: State, key: int, weights: Weights) -> int:
    actions, q_values = np.empty(rules.MOST_LEGAL, np.int64), np.empty(rules.MOST_LEGAL)
    best, highest = 0, -np.inf
    for index in range(rate_actions(view, weights, actions, q_values)):
        # The key only breaks ties, such as those between empty towers.
        value = q_values[index] + 1e-9 * uniform(fold(key, index))
        if value > highest:
            best, highest = index, value
    return actions[best]


@kernel(allocates=True)
def rate_actions(view: State, weights: Weights, actions: Integers, q_values: Doubles) -> int:
    """List the legal actions, each with its Q-value: the log-odds of winning, and any bonus. Returns how many."""
    if not view.placing and not rules.is_legal(view, DRAW):
        actions[0], q_values[0] = TAKE, 0.0
        return 1
    workspaces = np.empty(1, WORKSPACE)
    if view.placing:
        return _rate_placements(view, weights, workspaces, actions, q_values)
    offered = 1 << view.face_up
    if_left = _judge(view, weights, _NO_CARDS, _NO_CARDS, workspaces)
    if_ours = _judge(view, weights, offered, _NO_CARDS, workspaces)
    if_theirs = _judge(view, weights, _NO_CARDS, offered, workspaces)
    risk = _now(weights.denial, view) * (if_theirs - if_left)
    actions[0], q_values[0] = DRAW, if_left + risk + _now(weights.take_margin, view)
    actions[1], q_values[1] = TAKE, if_ours
    return 2


@kernel
def _rate_placements(view: State, weights: Weights, workspaces: Structs, actions: Integers, q_values: Doubles) -> int:
    seat, work = int64(view.to_move), workspaces[0]
    prepare(view, weights, _NO_CARDS, _NO_CARDS, work)
    supply, chances = work.supply[seat], work.chance
    count = 0
    for card in each_bit(rules.placeable_cards(view)):
        placed = set_aside(view, weights, work, card)
        for tower in range(TOWERS):
            chances[tower] = tower_chance(view, work, tower, _NO_CARDS)
        kept = _value_in_hand(view, weights, supply, card)
        for tower in each_bit(view.open_towers[seat]):
            side, height = view.side[seat, tower], view.height[seat, tower]
            untouched = chances[tower]
            chances[tower] = tower_chance(view, work, tower, placed)
            bonus = _now(weights.height, view) * height + _now(weights.filling, view) * (height == SIDE_SIZE - 1)
            bonus += _now(weights.matching, view) * (card != JOKER and count_rank(side, rank_of(card)) > 0)
            actions[count], q_values[count] = rules.placement(card, tower), majority_log_odds(chances) + bonus - kept
            chances[tower] = untouched
            count += 1
    return count


@kernel(forceinline=True)
def set_aside(view: State, weights: Weights, work: Workspace, card: int) -> int:
    """Take a card out of the mover's supply to place it, and return its mask. The joker must be the last one tried."""
    seat = int64(view.to_move)
    supply, placed = work.supply[seat], masks.reserve_of(view, seat) if card == JOKER else 1 << card
    supply.held = view.hand[seat] & ~placed
    supply.joker_share = 0.0 if card == JOKER else supply.joker_share
    _find_fresh_ranks(view, seat, weights, supply, placed)
    return placed


@kernel(forceinline=True)
def _value_in_hand(view: State, weights: Weights, supply: Supply, card: int) -> float:
    if card == JOKER:
        return _now(weights.keep_joker, view)
    rank = rank_of(card)
    value = _now(weights.keep_rank, view) * rank / (RANKS - 1)
    value += _now(weights.keep_twin, view) * (count_rank(supply.held, rank) > 0)
    return value + _now(weights.keep_live, view) * count_rank(supply.live, rank)


@kernel
def _judge(view: State, weights: Weights, to_us: int, to_them: int, workspaces: Structs) -> float:
    """The mover's log-odds of winning, if the face-up card went to us, to them or (both masks empty) to neither yet."""
    work = workspaces[0]
    prepare(view, weights, to_us, to_them, work)
    for tower in range(TOWERS):
        work.chance[tower] = tower_chance(view, work, tower, _NO_CARDS)
    return majority_log_odds(work.chance)


@kernel(apart=True)
def prepare(view: State, weights: Weights, to_us: int, to_them: int, work: Workspace) -> None:
    """Fill in both players' supplies, and the outlooks of the opponent's sides, as the mover sees them."""
    seat = int64(view.to_move)
    live = FULL_DECK & ~(view.hand[seat] | view.known[1 - seat] | to_us | to_them)
    for tower in range(TOWERS):
        live &= ~(view.side[0, tower] | view.side[1, tower])
    blur, doubt = abs(_now(weights.blur, view)), min(max(_now(weights.doubt, view), _LEAST_DOUBT), 1.0)
    for room in range(_SLOTS + 1):
        work.sharpness[room], work.doubt[room] = 1 / (blur * room + 1e-9), doubt if room else _LEAST_DOUBT
    draws_left = view.hidden_left + (view.face_up != NO_CARD)
    next_to_draw = view.to_move ^ view.placing
    for player in range(SEATS):
        supply = work.supply[player]
        taken = to_us if player == seat else to_them
        supply.held = taken | (view.hand[seat] if player == seat else view.known[player])
        supply.live = live
        draws = max((draws_left + (player == next_to_draw)) // 2 - (taken != 0), 0)
        unseen_held = 0 if player == seat else view.hand_count[player] - count_bits(view.known[player])
        _stock_supply(view, player, weights, supply, draws, unseen_held)
        _find_fresh_ranks(view, player, weights, supply, _NO_CARDS)
    for tower in range(TOWERS):
        fill_outlook(work.theirs[tower], view.side[1 - seat, tower], work.supply[1 - seat])


@kernel(forceinline=True)
def _stock_supply(view: State, seat: int, weights: Weights, supply: Supply, draws: int, unseen_held: int) -> None:
    live = max(count_bits(supply.live), 1)
    most = draws + unseen_held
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
    supply.joker_suits = 0 if view.joker[seat] == NO_CARD else masks.joker_suits(1 << view.joker[seat])


@kernel
def _tabulate_draws(table: Doubles, each: float, patience: float, most: int) -> None:
    """The binomial chances of at least k of n cards, times `patience` for each of the k."""
    each, patience = min(max(each, 0.0), 1.0), min(patience, 1.0)
    for wanted in range(SIDE_SIZE + 1):
        table[0, wanted] = wanted == 0
    for live in range(1, len(table)):
        table[live, 0] = 1
        for wanted in range(1, SIDE_SIZE + 1):
            comes = each * patience if wanted <= most else 0
            table[live, wanted] = comes * table[live - 1, wanted - 1] + (1 - each) * table[live - 1, wanted]


@kernel(forceinline=True)
def _find_fresh_ranks(view: State, seat: int, weights: Weights, supply: Supply, placed: int) -> None:
    """Sum up, as one, the ranks that could start a group: all but those which a side is collecting already."""
    fresh = ONE_SUIT & ~ranks_held(placed)
    rivals = -1  # A side is no rival of itself.
    for tower in range(TOWERS):
        ranks = ranks_held(view.side[seat, tower])
        if view.height[seat, tower] < SIDE_SIZE and count_bits(ranks) <= 2:
            fresh &= ~ranks
            rivals += count_bits(ranks) < 2 and view.height[seat, tower] < SIDE_SIZE - 1
    patience = _chance_now(weights.fresh_patience, view)
    no_pair = no_trips = no_quads = 1.0
    weight, weighted_rank = 1e-9, 0.0
    for rank in each_bit(fresh):
        held, live = count_rank(supply.held, rank), count_rank(supply.live, rank)
        # With fewer than two of a rank in the hand, the player may well have bet on another rank when its cards come.
        picked = 1.0 if held >= 2 else patience if held else patience * patience
        trips = picked * rank_chance(supply, held, live, 3)
        no_pair *= 1 - picked * rank_chance(supply, held, live, 2)
        no_trips *= 1 - trips
        no_quads *= 1 - picked * rank_chance(supply, held, live, 4)
        weight, weighted_rank = weight + trips, weighted_rank + trips * rank
    share = 1 / (1 + _chance_now(weights.fresh_rivalry, view) * max(rivals, 0))
    for cards, chance in enumerate((1.0, share * (1 - no_pair), share * (1 - no_trips), share * (1 - no_quads), 0.0)):
        supply.fresh[cards + 1] = chance
    supply.fresh_rank = weighted_rank / weight


@kernel(forceinline=True)
def tower_chance(view: State, work: Workspace, tower: int, added: int) -> float:
    """The mover's chance at a tower, with the mask `added` on its side. That side's outlook stays in `work.ours`."""
    fill_outlook(work.ours[0], view.side[view.to_move, tower] | added, work.supply[view.to_move])
    return chance_at(work, tower)


@kernel(forceinline=True)
def chance_at(work: Workspace, tower: int) -> float:
    """For our side whose outlook is in `work.ours`."""
    ours, theirs = work.ours[0], work.theirs[tower]
    room = np.uint64(ours.room + theirs.room)
    return 0.5 * work.doubt[room] + (1 - work.doubt[room]) * beats(ours, theirs, work.sharpness[room])


@kernel(forceinline=True)
def minority_chance(chances: Doubles | Floats) -> float:
    """The chance of winning no tower, one or two."""
    none, one, two = 1.0, 0.0, 0.0
    for won in chances:
        none, one, two = none * (1 - won), one * (1 - won) + none * won, two * (1 - won) + one * won
    return none + one + two


@kernel(forceinline=True)
def majority_log_odds(chances: Doubles | Floats) -> float:
    """The log-odds of winning more than two towers."""
    return log_odds_against(minority_chance(chances))


@kernel(forceinline=True)
def log_odds_against(chance: float) -> float:
    return np.log(1 / chance - 1)


@kernel(forceinline=True)
def _now(weight: tuple[float, float], view: State) -> float:
    """A weight's value at this point of the game."""
    first, last = weight
    return last + (first - last) * (view.hidden_left * (1 / _FULL_HIDDEN_DECK))


@kernel(forceinline=True)
def _chance_now(weight: tuple[float, float], view: State) -> float:
    return min(max(_now(weight, view), 0.0), 1.0)
