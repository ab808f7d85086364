"""What `search` needs to know about tower poker. Values are results, from 0 to 1."""

import numpy as np

from peaktower.agents.kernel_types import Doubles
from peaktower.agents.tower_poker import endgame, heuristic
from peaktower.agents.tower_poker.heuristic import WEIGHTS
from peaktower.envs.engine import copy_states
from peaktower.envs.state import Integers, State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DEFAULT_HAND_SIZE, MAX_TURNS, SEATS
from peaktower.evaluators.cards import mask_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import fold

DEFAULT_SAMPLES = 40
#: The standard deviation of the difference between two moves on one deal.
NOISE = 0.25
#: The heuristic's opinion counts as much as so many samples.
PRIOR_SAMPLES = 20

_RESULT_PER_UNIT = 0.14
_STARTERS = 4
# With more hidden cards than this, play-outs are too slow and too noisy to improve on the heuristic.
_LATE_DECK = 12

# Endgames with hands of 5 need far fewer positions than this. With larger hands, unsolved moves go to the race.
_NODES, _NODES_FOR_LARGE_HANDS = 10_000_000, 20_000
_NODES_PER_SECOND = 2_000_000


def shortlist(view: State, actions: Integers, credits: Doubles, seconds: float, thorough: bool) -> tuple[int, int]:
    """List the legal moves, each with its credit. Returns their number, and a bit for each that starts the race.

    In a solved endgame the first move that wins by force starts alone, or else all that are not proved worse.
    """
    count = _rank_actions(view, actions, credits)
    starters = np.arange(count)
    if count > 1 and endgame.is_determined(view):
        results = _solve(view, actions[:count], seconds, thorough)
        starters = np.flatnonzero(results == results.max())[: 1 if results.max() == 1 else None]
        # A move that is proved worse trails by the difference in results, whatever the heuristic thinks of it.
        worse = np.flatnonzero(results < results.max())
        credits[worse] = credits[starters[0]] - PRIOR_SAMPLES * (results.max() - results[worse])
    return count, mask_of(starters[: _STARTERS if view["hidden_left"] <= _LATE_DECK else 1])


def _solve(view: State, actions: Integers, seconds: float, thorough: bool) -> Doubles:
    """Each move's result, with a draw for one that is unsolved. Unless `thorough`, it stops at the first win."""
    game = copy_states(np.array([view]))[0]
    rules.sample(game, 0)
    work = endgame.new_workspace(plans=False)
    results = np.zeros(len(actions))
    limit = _NODES if view["hand_size"] <= DEFAULT_HAND_SIZE else _NODES_FOR_LARGE_HANDS
    nodes = int(min(limit, seconds * _NODES_PER_SECOND / len(actions)))
    for index in range(len(actions)):
        endgame.exact_results(game, actions[index : index + 1], results[index:], work, nodes)
        if results[index] == 1 and not thorough:
            break
    results[results == endgame.UNSOLVED] = 0.5
    return results


@kernel
def _rank_actions(view: State, actions: Integers, totals: Doubles) -> int:
    """The legal actions, the heuristic's favourite first."""
    count = heuristic.rate_actions(view, WEIGHTS, actions, totals)
    for place in range(count):
        best = place + totals[place:count].argmax()
        actions[place], actions[best] = actions[best], actions[place]
        totals[place], totals[best] = totals[best], totals[place]
        totals[place] *= _RESULT_PER_UNIT * PRIOR_SAMPLES
    return count


@kernel
def play_out(game: State, seat: int, key: int) -> float:
    while not game.over:
        rules.play(game, heuristic.choose(game, fold(key, game.moves)))
    return rules.result(game, seat)


@kernel
def moves_left(view: State) -> int:
    return MAX_TURNS // SEATS - view.height[view.to_move].sum() + (view.hidden_left + 2) // SEATS
