"""The TriPeaks value network, which rates the position after each legal move.

    the position's inputs -> position (128) -> head (64) -> the points still to come

`experiments/value/models.py` is the same network in PyTorch.
"""

import numpy as np

from peaktower.agents.kernel_types import Floats, Struct, Structs, record_dtype
from peaktower.agents.sparse import INPUTS, apply_layer, emit_positive, fingerprint, network_dtype, read_out
from peaktower.agents.tripeaks.heuristic import MOST_ACTIONS
from peaktower.agents.tripeaks.value import features
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.cards import NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit

_POSITION_WIDTH, _HEAD_WIDTH = 128, 64
#: The network's output counts points in these.
POINTS_UNIT = 300.0

NETWORK = network_dtype(
    position=(features.POSITION.size, _POSITION_WIDTH),
    head=(_POSITION_WIDTH, _HEAD_WIDTH),
    points=(_HEAD_WIDTH, 1),
)
FINGERPRINT = fingerprint(NETWORK, features.POSITION)

#: An estimate is the expected final score.
OUTPUTS = 1
PARTS = 1

WORKSPACE = record_dtype(
    after=(rules.STATE, 1),
    tally=(features.TALLY, 1),
    inputs=(INPUTS, 1),
    action=(np.int64, MOST_ACTIONS),
    merit=(np.float32, MOST_ACTIONS),
    estimate=(np.float32, (MOST_ACTIONS, OUTPUTS)),
    position=(np.float32, _POSITION_WIDTH),
    head=(np.float32, _HEAD_WIDTH),
)
Network = Struct
Workspace = Struct


@kernel
def rate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.estimate` and `.merit` (higher is better) for the legal moves, and count them."""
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
        work.merit[row] = work.estimate[row, 0] = after.score + to_come
    return count_bits(rules.legal_bits(view))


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
