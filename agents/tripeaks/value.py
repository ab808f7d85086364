"""The TriPeaks value network, which rates the position after each legal move.

    the position's inputs -> position (128) -> head (64) -> the points still to come

`experiments/value/models.py` is the same network in PyTorch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.sparse import INPUTS, Floats, apply_layer, emit_positive, fingerprint, network_dtype, read_out
from peaktower.agents.tripeaks import features
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.cards import NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, lowest_bit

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
#: The eight cards of the two ranks that fit, and a draw.
MAX_CHOICES = 9

WORKSPACE = np.dtype(
    [
        ("after", rules.STATE, 1),
        ("tally", features.TALLY, 1),
        ("inputs", INPUTS, 1),
        ("action", np.int64, MAX_CHOICES),
        ("merit", np.float32, MAX_CHOICES),
        ("estimate", np.float32, (MAX_CHOICES, OUTPUTS)),
        ("position", np.float32, _POSITION_WIDTH),
        ("head", np.float32, _HEAD_WIDTH),
    ],
    align=True,
)
Network = Any
Workspace = Any


@kernel
def rate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.estimate` and `.merit` (higher is better) for the legal moves, and count them."""
    actions, count = rules.legal_bits(view), 0
    while actions:
        work.action[count] = lowest_bit(actions)
        work.merit[count] = work.estimate[count, 0] = rate_move(network, work, view, lowest_bit(actions))
        actions &= actions - 1
        count += 1
    return count


@kernel
def rate_move(network: Network, work: Workspace, view: State, action: int) -> float:
    after, inputs = work.after[0], work.inputs[0]
    step_blind(after, view, action)
    if after.over:
        return float(after.score)
    features.describe(inputs, work.tally[0], after)
    apply_layer(work.position, network.position_bias, network.position, inputs)
    emit_positive(inputs, 0, work.position)
    apply_layer(work.head, network.head_bias, network.head, inputs)
    return after.score + POINTS_UNIT * max(read_out(work.head, network.points, network.points_bias), 0.0)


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
def describe(parts: NDArray[Any], work: Workspace, view: State, action: int) -> float:
    """For training: fill in one afterstate's inputs. Returns the part of its value that is already won."""
    step_blind(work.after[0], view, action)
    parts[0].count = 0
    features.describe(parts[0], work.tally[0], work.after[0])
    return float(work.after[0].score)


@kernel
def outcome(game: State, seat: int, outputs: Floats) -> None:
    """What the estimates aim at, from a finished game."""
    outputs[0] = game.score
