"""The network that gives each legal move of TriPeaks a logit and a value, from the `afterstates` observation.

    a move's inputs -> move -> judgement -> the logit and the value

`experiments/afterstates.py` is the same network in PyTorch.
"""

import functools

import numpy as np

from peaktower.agents.kernel_types import Struct, record_dtype
from peaktower.agents.networks.sparse import apply_layer, emit_positive, inputs_dtype, network_dtype, read_out
from peaktower.agents.tripeaks import afterstates
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit

Network = Struct
Workspace = Struct


def layers(width: int) -> np.dtype[np.void]:
    half = width // 2
    return network_dtype(move=(afterstates.SIZE, width), judgement=(width, half), logit=(half, 1), value=(half, 1))


@functools.cache
def workspace(width: int) -> np.dtype[np.void]:
    return record_dtype(
        features=(afterstates.WORKSPACE, 1),
        inputs=(inputs_dtype(width), 1),
        action=(np.int64, rules.MOST_LEGAL),
        logit=(np.float32, rules.MOST_LEGAL),
        value=(np.float32, rules.MOST_LEGAL),
        hidden=(np.float32, width),
        judgement=(np.float32, width // 2),
    )


@kernel
def evaluate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.logit` and `.value` for the legal moves, and count them."""
    inputs = work.inputs[0]
    for row, action in enumerate(each_bit(rules.legal_bits(view))):
        afterstates.describe_move(inputs, work.features[0], view, action)
        apply_layer(work.hidden, network.move_bias, network.move, inputs)
        emit_positive(inputs, 0, work.hidden)
        apply_layer(work.judgement, network.judgement_bias, network.judgement, inputs)
        work.action[row] = action
        work.logit[row] = read_out(work.judgement, network.logit, network.logit_bias)
        work.value[row] = read_out(work.judgement, network.value, network.value_bias)
    return count_bits(rules.legal_bits(view))
