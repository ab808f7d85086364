"""Tower poker search on values with an actor, and perfect play once the hidden deck is empty.

In the second half of the game, the moves that the network finds close are each played on the same sampled deals, in
which the opponent's hand follows the learned tells. The network plays both seats, each on its own view. It does so for
a few turns, or late in the game until the deck is empty and the endgame solver takes over. A playout counts the mover's
estimates along the way, as a λ-return does. The average is drawn toward the first estimate, and moves that fall behind
are dropped.
"""

from typing import NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Doubles, Structs, has_bit
from peaktower.agents.networks.sparse import best_row
from peaktower.agents.searches.last_moves import NODES, solve_root
from peaktower.agents.searches.racing import RACE, judge, start_race
from peaktower.agents.tower_poker import actor_critic, endgame, tells
from peaktower.agents.tower_poker.actor_critic import Network
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.beliefs import sample_believed
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit, lowest_bit
from peaktower.evaluators.keys import fold

# With more hidden cards than the first, nothing is searched. With more than the second, a move gets half the samples,
# and a playout lasts for so many of the mover's placements.
_SEARCHED_DECK, _LATE_DECK, _EARLY_TURNS = 20, 10, 3
# A move that trails by more than this is not searched, and moves can drop out only after each round of so many deals.
_MARGIN, _ROUND = 0.15, 8
# Estimates that differ by less than this do not tell which move is better.
_CRITICS_ERROR = 0.005
# The network's Q-values count as this many samples. They put moves further apart than they are, so it is few.
_PRIOR_WEIGHT = 6.0
# The race ends early if so many deals have told the moves apart by less than this, as a root mean square.
_ENOUGH_DEALS, _NO_DIFFERENCE = 24, 0.02
# Each of the mover's later estimates leaves this share of the weight to what follows it.
_TRACE = 0.8
# In a playout, the critic is asked about so many of the actor's favourites, within this margin of their logits.
_PLAYOUT_MOVES, _PLAYOUT_MARGIN = 3, 3.0
# If the solver needs more positions than this at the end of a playout, the mover's next estimate stands.
_PLAYOUT_NODES = 150
_GAME, _VIEW, _DEAL = range(3)


class Scratch(NamedTuple):
    """`root` receives the values."""

    root: Structs
    inner: Structs
    states: States
    race: Structs
    solver: endgame.EndgameWorkspace
    nodes: int
    #: Whether a move that the critic estimates above the network's choice joins the race, whatever the actor thinks.
    wide: bool
    #: By card: its weight in the opponent's hand, and how many more times it should have come next than it has.
    belief: Doubles
    overdue: Doubles


def new_scratch(work: np.dtype[np.void], nodes: int = NODES, wide: bool = False) -> Scratch:
    root, inner, states, race = np.zeros(1, work), np.zeros(1, work), np.zeros(3, rules.STATE), np.zeros(1, RACE)
    solver = endgame.new_workspace(plans=False)
    return Scratch(root, inner, states, race, solver, nodes, wide, np.zeros(DECK_SIZE), np.zeros(DECK_SIZE))


def rate_moves(network: Network, scratch: Scratch, view: State, key: int, samples: int, thorough: bool) -> int:
    """As `actor_critic.rate_moves`, into `scratch.root[0]`, after `samples` playouts at most.

    Unless `thorough`, only the shortlist is rated, and the endgame is solved only until the best move is found.
    This is no kernel, so that each stage of the game is compiled only when it is reached.
    """
    root, hidden_left, is_determined = scratch.root[0], view["hidden_left"], endgame.is_determined(view)
    if thorough or is_determined or scratch.wide:
        count = actor_critic.rate_moves(network, root, view)
    else:
        count = actor_critic.rate_favourites(network, root, view)
    if is_determined:
        solve_root(root, scratch.states[_GAME], scratch.solver, scratch.nodes, view, count, thorough)
    elif hidden_left <= _SEARCHED_DECK:
        _race(network, scratch, view, count, key, samples if hidden_left <= _LATE_DECK else samples // 2)
    else:
        actor_critic.fill_values(root, count)
    return count


@kernel
def _race(network: Network, scratch: Scratch, view: State, count: int, key: int, samples: int) -> None:
    root, race = scratch.root[0], scratch.race[0]
    first, contenders = best_row(root.q_value, count), int64(0)
    chance = root.q_value[first]
    # Little is at stake in a game that is all but over.
    margin = _MARGIN * np.sqrt(max(4 * chance * (1 - chance), 0.0))
    for row in range(count):
        is_close = has_bit(root.listed, row) and root.q_value[row] >= chance - margin
        contenders |= (is_close or (scratch.wide and root.estimate[row, 0] > chance + _CRITICS_ERROR)) << row
        race.total[row] = _PRIOR_WEIGHT * max(
            root.q_value[row], chance - margin if has_bit(contenders, row) else -np.inf
        )
    actor_critic.fill_values(root, count)
    start_race(race, count, contenders, _PRIOR_WEIGHT, margin)
    tells.fill_belief(network.tells, view, scratch.belief)
    scratch.overdue[:] = 0
    turns, differences = int64(rules.MAX_TURNS if view.hidden_left <= _LATE_DECK else _EARLY_TURNS), 0.0
    while 1 < count_bits(race.racing) <= samples:
        _sample_deal(scratch, view, fold(key, race.deals))
        lowest, highest = 1.0, 0.0
        for row in each_bit(race.racing):
            copy_record(scratch.states[_GAME], scratch.states[_DEAL])
            rules.play(scratch.states[_GAME], root.action[row])
            result = _play_on(network, scratch, int64(view.to_move), turns)
            race.total[row] += result
            lowest, highest = min(lowest, result), max(highest, result)
        samples, differences = samples - count_bits(race.racing), differences + (highest - lowest) ** 2
        race.deals += 1
        judge(race, race.deals % _ROUND == 0)
        if race.deals >= _ENOUGH_DEALS and differences < race.deals * _NO_DIFFERENCE**2:
            break
    if not race.deals:
        return
    # Moves were tried on different numbers of deals, so they are compared by their gaps and not their means.
    level = race.total[race.leader] / (_PRIOR_WEIGHT + race.deals)
    # The others keep their proportion to the network's choice.
    scale = (level - race.gap[first]) / chance if chance else 0.0
    for row in range(count):
        estimate = level - race.gap[row] if has_bit(contenders, row) else scale * root.estimate[row, 0]
        root.q_value[row], root.estimate[row, 0] = level - race.gap[row], min(max(estimate, 0.0), 1.0)


@kernel
def _sample_deal(scratch: Scratch, view: State, key: int) -> None:
    """The card that the mover could draw next sways the result most, so each card gets its fair share of that place."""
    game, first = scratch.states[_DEAL], DECK_SIZE - view.hidden_left
    copy_record(game, view)
    sample_believed(game, scratch.belief, key)
    # The opponent's draw comes before the next one of a player who is placing.
    place = due = min(first + view.placing, DECK_SIZE - 1)
    for each in range(first, DECK_SIZE):
        scratch.overdue[game.deck[each]] += 1 / view.hidden_left
    for each in range(first, DECK_SIZE):
        due = each if scratch.overdue[game.deck[each]] > scratch.overdue[game.deck[due]] else due
    scratch.overdue[game.deck[due]] -= 1
    game.deck[place], game.deck[due] = game.deck[due], game.deck[place]


@kernel
def _play_on(network: Network, scratch: Scratch, seat: int, turns: int) -> float:
    game, seen, work = scratch.states[_GAME], scratch.states[_VIEW], scratch.inner[0]
    total, weight, can_solve = 0.0, 1.0, True
    while not game.over:
        if game.hidden_left == 0 and can_solve:
            result = endgame.exact_result(game, seat, scratch.solver, int64(_PLAYOUT_NODES))
            if result != endgame.UNSOLVED:
                return total + weight * result
            can_solve, turns = False, 1
        copy_record(seen, game)
        rules.hide(seen, int64(game.to_move))
        count = actor_critic.list_moves(network, work, seen, int64(_PLAYOUT_MOVES), np.float64(_PLAYOUT_MARGIN))
        row, counts = lowest_bit(work.listed), game.to_move == seat and game.placing
        if counts or count_bits(work.listed) > 1:
            actor_critic.weigh(network, work, seen, count, work.listed)
            row = best_row(work.q_value, count)
        if counts:
            turns -= 1
            if turns == 0:
                return total + weight * work.estimate[row, 0]
            total, weight = total + weight * (1 - _TRACE) * work.estimate[row, 0], weight * _TRACE
        rules.play(game, work.action[row])
    return total + weight * rules.result(game, seat)
