"""The tower poker value network, which rates the position after each legal move.

    each tower's inputs -> tower (128 by default) -> summary (64) -> that tower's chance
    the summaries' sum, the sorted chances and the whole's inputs -> whole (64) -> head (32) -> the result

`experiments/value/models.py` is the same network in PyTorch.

Early in a game, moves differ by less than the network's own error. So a move's Q-value may also count the
`heuristic`'s opinion, with the weight `network.prior`. The estimates are the network's alone.
"""

import functools
import math
from typing import Any

import numpy as np

from peaktower.agents.kernel_types import Floats, Struct, Structs, has_bit, record_dtype
from peaktower.agents.networks import sparse
from peaktower.agents.networks.sparse import apply_layer, best_row, emit, emit_positive, read_out
from peaktower.agents.tower_poker.heuristic import V1_WEIGHTS, rate_actions
from peaktower.agents.tower_poker.masks import reserve_of
from peaktower.agents.tower_poker.value import features
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT, SIDE_SIZE, TOWERS
from peaktower.evaluators.casts import float32, int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit

SUMMARY_WIDTH, _WHOLE_WIDTH, _HEAD_WIDTH = 64, 64, 32
#: Where the pooled summaries and the sorted chances follow the whole's own inputs.
POOLED = features.WHOLE.size
_SORTED = POOLED + SUMMARY_WIDTH
WHOLE_INPUTS = _SORTED + TOWERS
#: A tower's logit enters the whole within these bounds, divided by the scale.
LOGIT_LIMIT, LOGIT_SCALE = 6.0, 3.0

FIRST_LAYERS = ("tower",)
TABLES = features.SIDE, features.TOWER, features.WHOLE

#: An estimate is the expected result, then the expected points of each tower if the board is played out.
OUTPUTS = 1 + TOWERS
#: `describe` fills one `INPUTS` record for each tower and one for the whole.
PARTS = TOWERS + 1
# Towers still count a little, so that play stays sensible once the result is certain.
_TOWER_WEIGHT = 0.01
# The first five summaries are of the towers as they stand. This one is of the tower that a placement changes.
_CHANGED = TOWERS

Network = Struct
Workspace = Struct


def layer_sizes(width: int) -> dict[str, tuple[int, int]]:
    return {
        "tower": (features.TOWER.size, width),
        "summary": (width, SUMMARY_WIDTH),
        "chance": (SUMMARY_WIDTH, 1),
        "whole": (WHOLE_INPUTS, _WHOLE_WIDTH),
        "head": (_WHOLE_WIDTH, _HEAD_WIDTH),
        "result": (_HEAD_WIDTH, 1),
    }


def layers(width: int) -> np.dtype[np.void]:
    return np.dtype([*sparse.network_dtype(**layer_sizes(width)).descr, ("prior", np.float32)])


def workspace_fields(width: int) -> dict[str, Any]:
    return {
        "after": (rules.STATE, 1),
        "context": (features.CONTEXT, 1),
        "inputs": (sparse.inputs_dtype(width), 1),
        "action": (np.int64, rules.MOST_LEGAL),
        "q_value": (np.float32, rules.MOST_LEGAL),
        "heuristic": (np.float64, rules.MOST_LEGAL),
        "estimate": (np.float32, (rules.MOST_LEGAL, OUTPUTS)),
        "setting": (np.float32, (TOWERS, width)),
        "tower": (np.float32, width),
        "summary": (np.float32, (TOWERS + 1, SUMMARY_WIDTH)),
        "logit": (np.float32, TOWERS + 1),
        "chance": (np.float32, TOWERS + 1),
        "ranked": (np.float32, TOWERS),
        "pooled": (np.float32, SUMMARY_WIDTH),
        "whole": (np.float32, _WHOLE_WIDTH),
        "head": (np.float32, _HEAD_WIDTH),
    }


@functools.cache
def workspace(network: np.dtype[np.void]) -> np.dtype[np.void]:
    return record_dtype(**workspace_fields(network["tower"].shape[1]))


@kernel(apart=True)
def rate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.estimate` and `.q_value` (higher is better) for the legal moves, and count them."""
    count = _rate_placements(network, work, view) if view.placing else _rate_draws(network, work, view)
    if network.prior:
        # The heuristic lists the actions in the same order. The sigmoid's slope turns its log-odds into chances.
        rate_actions(view, V1_WEIGHTS, work.action[:count], work.heuristic[:count])
        chance = work.estimate[best_row(work.q_value, count), 0]
        favourite = work.heuristic[best_row(work.heuristic, count)]
        for row in range(count):
            work.q_value[row] += network.prior * chance * (1 - chance) * (work.heuristic[row] - favourite)
    return count


#: Rating all the moves costs no more than finding the best.
rate_favourites = rate_moves


@kernel
def _rate_draws(network: Network, work: Workspace, view: State) -> int:
    count = 0
    for action in range(FIRST_PLACEMENT):
        if rules.is_legal(view, action):
            prepare(network, work, view, action)
            reserve = reserve_of(view, view.to_move)
            for tower in range(TOWERS):
                summarise(network, work, view, tower, 0, reserve)
            conclude(network, work, view, count, features.NO_TOWER, 0, reserve)
            work.action[count] = action
            count += 1
    return count


@kernel
def _rate_placements(network: Network, work: Workspace, view: State) -> int:
    prepare(network, work, view, features.PLACE)
    open_towers = int64(view.open_towers[view.to_move])
    count = 0
    for card in each_bit(rules.placeable_cards(view)):
        added, reserve = features.set_aside(work.context[0], view, card)
        # An open tower is summarised without the card if the card can go elsewhere. A full side is the same for all.
        for tower in range(TOWERS):
            if (count_bits(open_towers) > 1) if has_bit(open_towers, tower) else (count == 0):
                summarise(network, work, view, tower, 0, reserve)
        for tower in each_bit(open_towers):
            summarise(network, work, view, tower, added, reserve)
            conclude(network, work, view, count, tower, added, reserve)
            work.action[count] = rules.placement(card, tower)
            if view.height[view.to_move, tower] == SIDE_SIZE - 1:
                settle(work, view, count, card, tower)
            count += 1
    return count


@kernel
def fill_values(work: Workspace, count: int) -> None:
    """Put each move's estimate in step with its Q-value: the best one's, less how far it trails."""
    best = best_row(work.q_value, count)
    for row in range(count):
        work.estimate[row, 0] = max(work.estimate[best, 0] - (work.q_value[best] - work.q_value[row]), 0.0)


@kernel
def prepare(network: Network, work: Workspace, view: State, kind: int) -> None:
    features.set_context(work.context[0], view, kind)
    for tower in range(TOWERS):
        features.describe_setting(work.inputs[0], work.context[0], view, tower)
        apply_layer(work.setting[tower], network.tower_bias, network.tower, work.inputs[0])


@kernel
def summarise(network: Network, work: Workspace, view: State, tower: int, added: int, reserve: int) -> None:
    """Run one tower's layers, with the mask `added` on our side."""
    inputs = work.inputs[0]
    slot = _CHANGED if added else tower
    features.describe_contest(inputs, work.context[0], view, tower, view.side[view.to_move, tower] | added, reserve)
    apply_layer(work.tower, work.setting[tower], network.tower, inputs)
    emit_positive(inputs, 0, work.tower)
    apply_layer(work.summary[slot], network.summary_bias, network.summary, inputs)
    work.logit[slot] = read_out(work.summary[slot], network.chance, network.chance_bias)
    work.chance[slot] = _sigmoid(work.logit[slot])


@kernel
def conclude(network: Network, work: Workspace, view: State, row: int, changed: int, added: int, reserve: int) -> None:
    """Pool the towers' summaries, and run the remaining layers for the move in that row."""
    inputs = work.inputs[0]
    towers_expected = 0.0
    work.pooled[:] = 0
    for tower in range(TOWERS):
        slot = _CHANGED if tower == changed else tower
        for unit in range(SUMMARY_WIDTH):
            work.pooled[unit] += max(work.summary[slot, unit], float32(0))
        work.estimate[row, 1 + tower] = work.chance[slot]
        towers_expected += work.chance[slot]
        # The third-best tower decides the game, so the logits are passed on sorted. This inserts one of them.
        logit = work.logit[slot]
        for place in range(tower):
            work.ranked[place], logit = min(work.ranked[place], logit), max(work.ranked[place], logit)
        work.ranked[tower] = logit
    features.describe_whole(inputs, work.context[0], view, changed, added, reserve)
    emit_positive(inputs, POOLED, work.pooled)
    for place in range(TOWERS):
        emit(inputs, _SORTED + place, min(max(work.ranked[place], -LOGIT_LIMIT), LOGIT_LIMIT) / LOGIT_SCALE)
    apply_layer(work.whole, network.whole_bias, network.whole, inputs)
    emit_positive(inputs, 0, work.whole)
    apply_layer(work.head, network.head_bias, network.head, inputs)
    work.estimate[row, 0] = _sigmoid(read_out(work.head, network.result, network.result_bias))
    work.q_value[row] = work.estimate[row, 0] + _TOWER_WEIGHT * towers_expected


@kernel
def settle(work: Workspace, view: State, row: int, card: int, tower: int) -> None:
    """Put the true result in place of the estimate if this placement ends the game."""
    after = work.after[0]
    copy_record(after, view)
    after.full_board = False
    rules.place(after, card, tower)
    if after.over:
        result = rules.result(after, view.to_move)
        work.q_value[row] += result - work.estimate[row, 0]
        work.estimate[row, 0] = result


@kernel(forceinline=True)
def _sigmoid(logit: float) -> float:
    return float32(1) / (float32(1) + math.exp(-logit))


@kernel
def describe(parts: Structs, work: Workspace, view: State, action: int) -> float:
    """For training: fill in one afterstate's inputs. Returns the part of its value that is already won."""
    context = work.context[0]
    changed, added, reserve = features.NO_TOWER, 0, reserve_of(view, view.to_move)
    features.set_context(context, view, min(action, features.PLACE))
    if action >= FIRST_PLACEMENT:
        card, changed = rules.card_and_tower(action)
        added, reserve = features.set_aside(context, view, card)
    for tower in range(TOWERS):
        side = view.side[view.to_move, tower] | (added if tower == changed else 0)
        parts[tower].count = 0
        features.describe_setting(parts[tower], context, view, tower)
        features.describe_contest(parts[tower], context, view, tower, side, reserve)
    parts[TOWERS].count = 0
    features.describe_whole(parts[TOWERS], context, view, changed, added, reserve)
    return 0.0


@kernel
def outcome(game: State, seat: int, outputs: Floats) -> None:
    """What the estimates aim at, from a game that was played to a full board."""
    outputs[0] = rules.result(game, seat)
    for tower in range(TOWERS):
        outputs[1 + tower] = rules.tower_half_points(game, seat, tower) / 2
