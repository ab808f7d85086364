"""Tower poker values with an actor on top, as `value-v2` has them.

The actor gives every move a logit, and its favourites go on a shortlist. The critic, which is the value network with
the tuned tower chances as more inputs, estimates the position after each of those. A move's combined logit is the
actor's plus its estimate's log-odds, times a learned trust. So the actor learns what the critic gets
wrong about close moves.
"""

import functools
import math

import numpy as np

from peaktower.agents.kernel_types import Floats, Struct, Structs, has_bit, record_dtype
from peaktower.agents.networks import sparse
from peaktower.agents.networks.sparse import FeatureTable, Inputs, emit
from peaktower.agents.tower_poker import actor, tells, value
from peaktower.agents.tower_poker.heuristic import majority_log_odds
from peaktower.agents.tower_poker.masks import reserve_of
from peaktower.agents.tower_poker.value import features
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import MAX_TURNS, SIDE_SIZE, TOWERS
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import each_bit

_BINS = 10
#: What follows a tower's inputs of the value network. The whole gets one more, the log-odds of a majority.
TUNED = FeatureTable()
_LEVELS = features.TOWER.size + TUNED.add("tuned_levels", 2)
_BIN = features.TOWER.size + TUNED.add("tuned_bin", _BINS)

FIRST_LAYERS = (*value.FIRST_LAYERS, "move")
TABLES = (*value.TABLES, TUNED)

#: The shortlist has at most so many moves, whose logits lie within the margin of the highest.
SHORTLIST, MARGIN = 6, 7.0
#: The trust in the critic is this, times the exponential of a learned number for each stage of the game.
FIRST_TRUST = 20.0
_STAGE_TURNS = 10
STAGES = 2 * MAX_TURNS // _STAGE_TURNS
# An estimate of 0 or 1, as a move that ends the game has, counts as this far from it.
_LEAST_DOUBT = 1e-5
# Combined logits turn into Q-values by the sigmoid's slope, which must not vanish once the result is certain.
_LEAST_SLOPE = 0.01
# Played out, moves lie about this share as far apart as their Q-values do.
_TRUE_SHARE = 0.5
# Moves whose logits are closer than this are the same but for a symmetry.
_ALIKE = 1e-6

Network = Struct
Workspace = Struct


def layers(width: int, actor_width: int) -> np.dtype[np.void]:
    sizes = value.layer_sizes(width)
    sizes |= {"tower": (features.TOWER.size + TUNED.size, width), "whole": (value.WHOLE_INPUTS + 1, sizes["whole"][1])}
    both = sparse.network_dtype(**sizes, **actor.layer_sizes(actor_width))
    return np.dtype([*both.descr, ("trust", np.float32, (STAGES,)), ("tells", np.float32, (tells.KINDS,))])


@functools.cache
def workspace(network: np.dtype[np.void]) -> np.dtype[np.void]:
    return record_dtype(
        actor=(actor.workspace(network["move"].shape[1]), 1),
        listed=np.int64,  # a bit for each row on the shortlist
        log_odds=(np.float32, rules.MOST_LEGAL),
        combined=(np.float32, rules.MOST_LEGAL),
        # Last, or numba would take this for a subtype of the value network's workspace, and warn.
        **value.workspace_fields(network["tower"].shape[1]),
    )


@kernel
def rate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.estimate` and `.q_value` (higher is better) for the legal moves, and count them."""
    count = list_moves(network, work, view, int64(SHORTLIST), np.float64(MARGIN))
    weigh(network, work, view, count, (1 << count) - 1)
    return count


@kernel
def rate_favourites(network: Network, work: Workspace, view: State) -> int:
    """As `rate_moves`, with the same best move. Those off the shortlist get no estimate, and a Q-value of -inf."""
    count = list_moves(network, work, view, int64(SHORTLIST), np.float64(MARGIN))
    weigh(network, work, view, count, work.listed)
    return count


@kernel(apart=True)
def list_moves(network: Network, work: Workspace, view: State, most: int, margin: float) -> int:
    """Fill in `work.action` and `work.listed`, and count the legal moves."""
    seen = work.actor[0]
    count = actor.evaluate_moves(network, seen, view)
    for row in range(count):
        work.action[row] = seen.action[row]
    best = sparse.best_row(seen.logit, count)
    lowest, work.listed = seen.logit[best] - margin, 1 << best
    for _ in range(most - 1):
        last, best = seen.logit[best], -1
        for row in range(count):
            if lowest <= seen.logit[row] < last - _ALIKE and (best < 0 or seen.logit[row] > seen.logit[best]):
                best = row
        if best < 0:
            break
        work.listed |= 1 << best
    return count


@kernel(apart=True)
def weigh(network: Network, work: Workspace, view: State, count: int, rows: int) -> None:
    """Have the critic estimate the rows in a mask that holds the shortlist, and work out their Q-values."""
    _estimate(network, work, view, rows)
    trust, best = FIRST_TRUST * math.exp(network.trust[stage_of(view)]), -1
    for row in each_bit(rows):
        chance = min(max(work.estimate[row, 0], _LEAST_DOUBT), 1 - _LEAST_DOUBT)
        work.log_odds[row] = math.log(chance / (1 - chance))
        work.combined[row] = work.actor[0].logit[row] + trust * work.log_odds[row]
        if has_bit(work.listed, row) and (best < 0 or work.combined[row] > work.combined[best]):
            best = row
    chance = work.estimate[best, 0]
    slope = max(chance * (1 - chance), _LEAST_SLOPE) / trust
    for row in range(count):
        behind = max(work.combined[best] - work.combined[row], 0.0 if row == best else 1e-2)
        work.q_value[row] = chance - slope * behind if has_bit(rows, row) else -np.inf


@kernel
def fill_values(work: Workspace, count: int) -> None:
    """Put each move's estimate in step with its Q-value: the best one's, lowered by how far it trails in log-odds."""
    best = sparse.best_row(work.q_value, count)
    chance = work.estimate[best, 0]
    slope = max(chance * (1 - chance), _LEAST_SLOPE)
    for row in range(count):
        log_odds = work.log_odds[best] - _TRUE_SHARE * (work.q_value[best] - work.q_value[row]) / slope
        if row != best and work.estimate[row, 0] > 0:
            work.estimate[row, 0] = min(1 / (1 + math.exp(-log_odds)), chance)


@kernel(forceinline=True)
def stage_of(view: State) -> int:
    return 2 * (view.height.sum() // _STAGE_TURNS) + view.placing


@kernel
def _estimate(network: Network, work: Workspace, view: State, rows: int) -> None:
    inputs, tuned, is_first = work.inputs[0], work.actor[0].features[0].tuned, True
    for row in each_bit(rows):
        action = work.action[row]
        card, changed, added, reserve = int64(0), int64(features.NO_TOWER), int64(0), reserve_of(view, view.to_move)
        # The placements of a turn share their setting, and all that the full sides add.
        is_new = is_first or not view.placing
        if is_new:
            value.prepare(network, work, view, min(action, features.PLACE))
        if view.placing:
            card, changed = rules.card_and_tower(action)
            added, reserve = features.set_aside(work.context[0], view, card)
        for tower in range(TOWERS):
            if is_new or has_bit(view.open_towers[view.to_move], tower):
                _emit_tower(inputs, tuned[row, tower])
                value.summarise(network, work, view, tower, added if tower == changed else 0, reserve)
        _emit_whole(inputs, tuned[row])
        value.conclude(network, work, view, row, changed, added, reserve)
        if view.placing and view.height[view.to_move, changed] == SIDE_SIZE - 1:
            value.settle(work, view, row, card, changed)
        is_first = False


@kernel(forceinline=True)
def _emit_tower(inputs: Inputs, chance: float) -> None:
    emit(inputs, _LEVELS, 4 * chance - 2)
    emit(inputs, _LEVELS + 1, 0.5 * math.log(chance / (1 - chance)))
    emit(inputs, _BIN + int(chance * _BINS), 1.0)


@kernel(forceinline=True)
def _emit_whole(inputs: Inputs, chances: Floats) -> None:
    emit(inputs, value.WHOLE_INPUTS, 0.5 * min(max(majority_log_odds(chances), -value.LOGIT_LIMIT), value.LOGIT_LIMIT))


@kernel
def describe(parts: Structs, work: Workspace, view: State, action: int, tuned: Floats) -> None:
    """For training: fill in the critic's inputs for one afterstate, whose towers have these tuned chances."""
    value.describe(parts, work, view, action)
    for tower in range(TOWERS):
        _emit_tower(parts[tower], tuned[tower])
    _emit_whole(parts[TOWERS], tuned)
