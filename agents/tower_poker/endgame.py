"""Perfect play for the last turns of a tower poker deal whose cards are all known.

The search asks whether the mover can force so many half points. It stops where the towers that are already
settled give the answer, and a tower is settled once no way of filling its two sides changes who wins it. Once the
hidden deck is empty, it also stops where a player has a sure plan.
"""

from typing import NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Doubles, Struct, Structs, has_bit, record_dtype
from peaktower.agents.tower_poker.masks import has_joker, reserve_of
from peaktower.agents.tower_poker.plans import ALL_HALF_POINTS, NOBODY, PLANS, list_fills, sure_seat
from peaktower.envs.state import UNHIDDEN, Integers, State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker, TowerPokerView
from peaktower.envs.tower_poker.rules import JOKER, MAX_MOVES, SEATS, SIDE_SIZE, TOWERS, WINNING_HALF_POINTS
from peaktower.envs.tower_poker.variants import require_full_size
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD
from peaktower.evaluators.cards.strength import STRONGEST, UNFINISHED, strength_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit, lowest_bit
from peaktower.evaluators.keys import fold

#: In place of a result, when the nodes ran out.
UNSOLVED = -1.0
DEFAULT_NODES = 2_000_000

# With more cards to choose from, trying every way to fill a side costs more than it saves.
_LARGEST_POOL = 12
_TABLE_SIZE = 1 << 16
# Placements are tried in three stages, the most promising first. A side's ideal hand is the strongest that it can
# still become. First come cards of no ideal hand, discarded on a settled tower, then ideal cards, and then the rest.
_SPARE_CARDS, _IDEAL_CARDS, _OTHER_CARDS = range(3)

_BY_SIDE = (np.int64, (SEATS, TOWERS))
_LIMITS = record_dtype(weakest=_BY_SIDE, strongest=_BY_SIDE, ideal=_BY_SIDE)
Limits = Struct
_ENTRY = record_dtype(key=np.int64, search=np.int32, forced=np.bool_)
_COUNTERS = record_dtype(search=np.int32, nodes_left=np.int64)


class EndgameWorkspace(NamedTuple):
    """Memory for one thread's searches. No result depends on what it was used for before."""

    #: By depth: the position, and the weakest and strongest that each side can become.
    states: States
    limits: Structs
    #: The transposition table. An entry counts only in the search that wrote it.
    table: Structs
    counters: Structs
    #: One record, or none for a search that looks for no plans.
    plans: Structs


def new_workspace(*, plans: bool = True) -> EndgameWorkspace:
    """Scratch memory for `exact_result` and `exact_results`. Call it from Python, once for each thread.

    Args:
        plans: Whether the search looks for sure plans. Without them it gives the same results, but needs many more
            positions. Bots whose play depends on where their positions run out do without.
    """
    states, limits = np.zeros(MAX_MOVES + 1, rules.STATE), np.zeros(MAX_MOVES + 1, _LIMITS)
    table, counters = np.zeros(_TABLE_SIZE, _ENTRY), np.zeros(1, _COUNTERS)
    return EndgameWorkspace(states, limits, table, counters, np.zeros(int(plans), PLANS))


def solve_endgame(position: TowerPoker | TowerPokerView, nodes: int = DEFAULT_NODES) -> dict[int, float | None]:
    """The result of each legal action for the seat to move, if both seats then play perfectly.

    Args:
        position: A game, which is solved as if both seats saw every card. Or the view of the seat to move, once the
            hidden deck is empty.
        nodes: The most positions to search for each action.

    Returns:
        For each action, 1 for a win, 0.5 for a draw, 0 for a loss, or `None` if it needs more than `nodes`.

    Raises:
        ValueError: It is not tower poker, the game is over, or the view is not the mover's or leaves the deal open.
    """
    if not isinstance(position, TowerPoker | TowerPokerView):
        raise ValueError(f"the endgame takes a game or a view of tower poker, not a {type(position).__name__}")
    require_full_size(position.states, "the endgame solver")
    if isinstance(position, TowerPokerView):
        if not is_determined(position.state):
            raise ValueError("a view fixes the deal only for a player, once the hidden deck is empty")
        position = position.sample(0) if position.legal_actions() else position
    actions = np.array(position.legal_actions(), np.int64)
    if not len(actions):
        raise ValueError("the game is over" if position.over else "it is not the viewer's turn")
    results = np.empty(len(actions))
    exact_results(position.state, actions, results, new_workspace(), whole_number(nodes, 1, 10**12, "nodes"))
    return {int(a): None if result == UNSOLVED else float(result) for a, result in zip(actions, results, strict=True)}


@kernel
def is_determined(view: State) -> bool:
    """Whether only one deal fits a player's view, so that `rules.sample` gives the true game."""
    return view.hidden_left == 0 and (view.viewer >= 0 or view.viewer == UNHIDDEN)


@kernel
def exact_result(game: State, seat: int, work: EndgameWorkspace, nodes: int) -> float:
    """A kernel that solves a position with all its cards known. It checks no arguments.

    Args:
        game: The state record of a game, not of a view.
        seat: Whose result to give.
        work: From `new_workspace`.
        nodes: The most positions to search.

    Returns:
        1, 0.5 or 0 if both seats play perfectly, or `UNSOLVED` if that needs more than `nodes`.
    """
    work.counters[0].search += 1
    return related_result(game, seat, work, nodes)


@kernel
def related_result(game: State, seat: int, work: EndgameWorkspace, nodes: int) -> float:
    """As `exact_result`, but it builds on the last search, which must have ended within its nodes.

    The two games must have the same jokers and an empty hidden deck.
    """
    copy_record(work.states[0], game)
    return _solve_root(work, seat, nodes)


@kernel
def exact_results(game: State, actions: Integers, results: Doubles, work: EndgameWorkspace, nodes: int) -> None:
    """A kernel that finds the mover's `exact_result` after each of some actions. It checks no arguments.

    Args:
        game: The state record of a game, not of a view.
        actions: (N,) legal actions.
        results: An (N,) array of `float64`, which is filled in.
        work: From `new_workspace`.
        nodes: The most positions to search for each action.
    """
    for index in range(len(actions)):
        copy_record(work.states[0], game)
        rules.play(work.states[0], actions[index])
        work.counters[0].search += 1
        results[index] = _solve_root(work, game.to_move, nodes)


@kernel(apart=True)
def _solve_root(work: EndgameWorkspace, seat: int, nodes: int) -> float:
    root, counters = work.states[0], work.counters[0]
    counters.nodes_left = nodes
    for player in range(SEATS):
        _find_limits(root, player, work.limits[0])
    wins = _can_force(work, 0, WINNING_HALF_POINTS)
    result = 1.0 if wins else 0.5 if _can_force(work, 0, TOWERS) else 0.0
    if counters.nodes_left < 0:
        return UNSOLVED
    return result if seat == root.to_move else 1 - result


@kernel
def _can_force(work: EndgameWorkspace, depth: int, goal: int) -> bool:
    """Whether the mover can make sure of `goal` half points. It means nothing once the nodes have run out."""
    state, limits, counters = work.states[depth], work.limits[depth], work.counters[0]
    seat = int64(state.to_move)
    counters.nodes_left -= 1
    least, most, contested = _half_point_range(limits, seat)
    if least >= goal or most < goal or counters.nodes_left < 0:
        return least >= goal
    key = _position_key(state, contested, goal - least)
    entry = work.table[key % _TABLE_SIZE]
    if entry.key == key and entry.search == counters.search:
        return entry.forced
    if len(work.plans) and state.hidden_left == 0:
        for player in range(SEATS):
            list_fills(work.plans[0], state, player)
        sure = sure_seat(work.plans[0], seat, goal)
        if sure != NOBODY:
            entry.key, entry.search, entry.forced = key, counters.search, sure == seat
            return sure == seat

    forced = False
    after = work.states[depth + 1]
    for attempt in range((_OTHER_CARDS + 1) * TOWERS if state.placing else 1):
        stage, tower = attempt // TOWERS, attempt % TOWERS
        choices = _cards_to_try(state, limits, contested, stage, tower) if state.placing else rules.draw_bits(state)
        for choice in each_bit(choices):
            if forced or counters.nodes_left < 0:
                break
            copy_record(after, state)
            rules.play(after, rules.placement(choice, tower) if state.placing else choice)
            copy_record(work.limits[depth + 1], limits)
            _find_limits(after, seat, work.limits[depth + 1])
            if after.to_move == seat:
                forced = _can_force(work, depth + 1, goal)
            else:
                forced = not _can_force(work, depth + 1, ALL_HALF_POINTS + 1 - goal)
    entry.key, entry.search, entry.forced = key, counters.search, forced
    return forced


@kernel
def _cards_to_try(state: State, limits: Limits, contested: int, stage: int, tower: int) -> int:
    """The mask of the cards that this stage of the search places on the tower."""
    seat = state.to_move
    settled = state.open_towers[seat] & ~contested
    is_discard = has_bit(settled, tower)
    # A card on a settled tower is only thrown away. It makes no difference on which, so only the first is tried.
    if not has_bit(state.open_towers[seat], tower) or (is_discard and tower != lowest_bit(settled)):
        return 0
    wanted = 0
    for each in each_bit(contested):
        if is_discard or each == tower:
            wanted |= limits.ideal[seat, each]
    wanted |= has_joker(wanted) << JOKER  # Actions have one number for a joker of any colour.
    promising = ~wanted if is_discard else wanted
    if stage == _OTHER_CARDS:
        return rules.placeable_cards(state) & ~promising
    is_its_stage = stage == (_SPARE_CARDS if is_discard else _IDEAL_CARDS)
    return (rules.placeable_cards(state) & promising) if is_its_stage else 0


@kernel
def _find_limits(state: State, seat: int, limits: Limits) -> None:
    pool = state.hand[seat] | reserve_of(state, seat) | (0 if state.face_up == NO_CARD else 1 << state.face_up)
    for place in range(DECK_SIZE - state.hidden_left, DECK_SIZE):
        pool |= 1 << state.deck[place]
    for tower in range(TOWERS):
        side, room = state.side[seat, tower], SIDE_SIZE - state.height[seat, tower]
        weakest, strongest, ideal = UNFINISHED, STRONGEST + 1, side
        if room == 0 or count_bits(pool) <= _LARGEST_POOL:
            weakest, strongest, ideal = fill_range(side, pool, room)
        limits.weakest[seat, tower], limits.strongest[seat, tower] = weakest, strongest
        limits.ideal[seat, tower] = ideal


@kernel
def fill_range(side: int, pool: int, room: int) -> tuple[int, int, int]:
    """The lowest and highest strengths of a side filled from the pool, and the cards of the highest."""
    if room == 0:
        return strength_of(side), strength_of(side), side
    weakest, strongest, ideal = STRONGEST + 1, UNFINISHED, side
    for _ in range(count_bits(pool) - room + 1):
        lowest_card = pool & -pool
        pool ^= lowest_card
        grown = side | lowest_card
        if room == 1:
            low = high = strength_of(grown)
        else:
            low, high, grown = fill_range(grown, pool, room - 1)
        weakest = min(weakest, low)
        if high > strongest:
            strongest, ideal = high, grown
    return weakest, strongest, ideal


@kernel
def _half_point_range(limits: Limits, seat: int) -> tuple[int, int, int]:
    """The fewest and the most half points that the seat can end with, and a bit for each tower not settled."""
    least = most = contested = 0
    for tower in range(TOWERS):
        at_worst = 1 + np.sign(limits.weakest[seat, tower] - limits.strongest[1 - seat, tower])
        at_best = 1 + np.sign(limits.strongest[seat, tower] - limits.weakest[1 - seat, tower])
        least, most = least + at_worst, most + at_best
        contested |= (at_worst != at_best) << tower
    return least, most, contested


@kernel
def _position_key(state: State, contested: int, lacking: int) -> int:
    """A hash that leaves out the cards on settled towers, so that the order of discards does not change it."""
    counts = (int64(state.moves) << 16) | (contested << 8) | lacking
    key = fold(counts, state.face_up)
    for seat in range(SEATS):
        key = fold(key, state.hand[seat] | (state.in_reserve[seat] << JOKER))
        for tower in each_bit(contested):
            key = fold(key, state.side[seat, tower])
    return key
