"""The network that gives each legal move of tower poker a logit and a value, from the `afterstates` observation.

    each tower's inputs -> part;  the parts' mean and the whole's inputs -> overview
    a move's inputs, its tower's part and the overview -> move -> judgement -> the logit and the value

`experiments/afterstates.py` is the same network in PyTorch.
"""

import functools

import numpy as np

from peaktower.agents.kernel_types import Struct, record_dtype
from peaktower.agents.networks.digits import Bytes, read_digits
from peaktower.agents.networks.sparse import Inputs, apply_layer, emit_positive, inputs_dtype, network_dtype, read_out
from peaktower.agents.tower_poker import afterstates
from peaktower.agents.tower_poker.afterstates import INPUT_SCALE, RECORD
from peaktower.agents.tower_poker.afterstates.rows import MOVE, TOWER, WHOLE
from peaktower.envs.state import State
from peaktower.envs.tower_poker.rules import MOST_LEGAL, TOWERS
from peaktower.evaluators.casts import float32
from peaktower.evaluators.compiling import kernel

Network = Struct
Workspace = Struct
_BYTES = afterstates.BLOCK.record


def layer_sizes(width: int) -> dict[str, tuple[int, int]]:
    return {
        "move": (MOVE.itemsize, width),
        "part": (TOWER.itemsize, width),
        "overview": (width + WHOLE.itemsize, width),
        "part_context": (width, width),
        "overview_context": (width, width),
        "judgement": (width, width // 2),
        "logit": (width // 2, 1),
        "value": (width // 2, 1),
    }


def layers(width: int) -> np.dtype[np.void]:
    return network_dtype(**layer_sizes(width))


@functools.cache
def workspace(width: int) -> np.dtype[np.void]:
    return record_dtype(
        features=(afterstates.WORKSPACE, 1),
        described=(np.int8, _BYTES.itemsize),
        inputs=(inputs_dtype(width + WHOLE.itemsize), 1),
        action=(np.int64, MOST_LEGAL),
        logit=(np.float32, MOST_LEGAL),
        value=(np.float32, MOST_LEGAL),
        context=(np.float32, (TOWERS, width)),
        pooled=(np.float32, width),
        hidden=(np.float32, width),
        judgement=(np.float32, width // 2),
    )


@kernel
def evaluate_moves(network: Network, work: Workspace, view: State) -> int:
    """Fill in `work.action`, `.logit` and `.value` for the legal moves, and count them."""
    count = afterstates.describe(work.described[:].view(RECORD)[0], work.features[0], view)
    seen, inputs = described(work), work.inputs[0]
    work.pooled[:] = 0
    for tower in range(TOWERS):
        _emit_bytes(inputs, 0, seen.tower_inputs[tower])
        apply_layer(work.hidden, network.part_bias, network.part, inputs)
        for unit in range(len(work.hidden)):
            work.pooled[unit] += max(work.hidden[unit], float32(0)) * float32(1 / TOWERS)
        emit_positive(inputs, 0, work.hidden)
        apply_layer(work.context[tower], network.part_context_bias, network.part_context, inputs)
    emit_positive(inputs, 0, work.pooled)
    _emit_bytes(inputs, len(work.pooled), seen.whole_inputs)
    apply_layer(work.hidden, network.overview_bias, network.overview, inputs)
    emit_positive(inputs, 0, work.hidden)
    apply_layer(work.pooled, network.overview_context_bias, network.overview_context, inputs)
    for tower in range(TOWERS):
        for unit in range(len(work.pooled)):
            work.context[tower, unit] += work.pooled[unit] + network.move_bias[unit]
    for row in range(count):
        _emit_bytes(inputs, 0, seen.move_inputs[row])
        apply_layer(work.hidden, work.context[seen.tower_of[row]], network.move, inputs)
        emit_positive(inputs, 0, work.hidden)
        apply_layer(work.judgement, network.judgement_bias, network.judgement, inputs)
        work.action[row] = read_digits(seen.action[row])
        work.logit[row] = read_out(work.judgement, network.logit, network.logit_bias)
        work.value[row] = read_out(work.judgement, network.value, network.value_bias)
    return count


@kernel(forceinline=True)
def described(work: Workspace) -> Struct:
    """The afterstates that `evaluate_moves` read, with the fields of the observation."""
    return work.described[:].view(_BYTES)[0]


@kernel(forceinline=True)
def _emit_bytes(inputs: Inputs, first: int, levels: Bytes) -> None:
    count = np.uint64(inputs.count)
    for place in range(len(levels)):
        inputs.index[count], inputs.value[count] = first + place, float32(levels[place]) * float32(INPUT_SCALE)
        count += np.uint64(levels[place] != 0)
    inputs.count = count
