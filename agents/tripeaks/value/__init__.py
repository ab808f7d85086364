"""The TriPeaks value network, which rates the position after each legal move.

    the position's inputs -> position (128 by default) -> head (half as wide) -> the points still to come

`experiments/value/models.py` is the same network in PyTorch.
"""

import functools

import numpy as np

from peaktower.agents.kernel_types import Floats, Struct, Structs, record_dtype
from peaktower.agents.networks.sparse import apply_layer, emit_positive, inputs_dtype, network_dtype, read_out
from peaktower.agents.tripeaks.value import features
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.cards import NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit

#: The network's output counts points in these.
POINTS_UNIT = 300.0

FIRST_LAYERS = ("position",)
TABLES = (features.POSITION,)

#: An estimate is the expected final score.
OUTPUTS = 1
PARTS = 1

Network = Struct
Workspace = Struct


def layers(width: int) -> np.dtype[np.void]:
    return network_dtype(position=(features.POSITION.size, width), head=(width, width // 2), points=(width // 2, 1))


@functools.cache
def workspace(network: np.dtype[np.void]) -> np.dtype[np.void]:
    width = network["position"].shape[1]
    return record_dtype(
        after=(rules.STATE, 1),
        tally=(features.TALLY, 1),
        inputs=(inputs_dtype(width), 1),
        action=(np.int64, rules.MOST_LEGAL),
        q_value=(np.float32, rules.MOST_LEGAL),
        estimate=(np.float32, (rules.MOST_LEGAL, OUTPUTS)),
        position=(np.float32, width),
        head=(np.float32, width // 2),
    )


@kernel(apart=True)
def rate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.estimate` and `.q_value` (higher is better) for the legal moves, and count them."""
    after, inputs = work.after[0], work.inputs[0]
    for row, action in enumerate(each_bit(rules.legal_bits(view))):
        step_blind(after, view, action)
        to_come = 0.0
        if not after.over:
            features.describe(inputs, work.tally[0], after)
            apply_layer(work.position, network.position_bias, network.position, inputs)
            emit_positive(inputs, 0, work.position)
            apply_layer(work.head, network.head_bias, network.head, inputs)
            to_come = POINTS_UNIT * max(read_out(work.head, network.points, network.points_bias), 0.0)
        work.action[row] = action
        work.q_value[row] = work.estimate[row, 0] = after.score + to_come
    return count_bits(rules.legal_bits(view))


#: Rating all the moves costs no more than finding the best.
rate_favourites = rate_moves


@kernel
def fill_values(work: Workspace, count: int) -> None:
    """Each move's estimate is its Q-value already."""


@kernel
def step_blind(after: State, view: State, action: int) -> None:
    """Make a move on a copy of the view. The cards that it shows stay unknown, and may yet fit."""
    copy_record(after, view)
    if after.all_open:
        # The network was trained without the face-down cards.
        after.all_open = False
        rules.hide(after, 0)
    rules.play(after, action)
    if unknown_slots(after) or after.open_card == NO_CARD:
        after.over = False


@kernel
def unknown_slots(after: State) -> int:
    """The uncovered slots whose cards have yet to be seen."""
    slots = after.face_up
    for known in after.slots_of_rank:
        slots &= ~known
    return slots


@kernel
def describe(parts: Structs, work: Workspace, view: State, action: int) -> float:
    """For training: fill in one afterstate's inputs. Returns the part of its value that is already won."""
    step_blind(work.after[0], view, action)
    parts[0].count = 0
    features.describe(parts[0], work.tally[0], work.after[0])
    return float(work.after[0].score)


@kernel
def outcome(game: State, seat: int, outputs: Floats) -> None:
    """What the estimates aim at, from a finished game."""
    outputs[0] = game.score
