"""The `afterstates` option of TriPeaks' observation: for each legal move, the inputs that the value network gets.

Few of a position's inputs are not zero, so they are listed, each with its index. One more input holds the points
that the move scores.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Struct, Structs, record_dtype
from peaktower.agents.networks.digits import HIGHEST, listing_fields, read_digits, write_digits
from peaktower.agents.networks.sparse import INPUTS, Inputs, emit
from peaktower.agents.tripeaks.value import features, step_blind
from peaktower.envs.layout import Block, Field
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.casts import float32, int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import each_bit

_POINTS = features.POSITION.size
#: The number of a move's inputs, those that are zero included.
SIZE = _POINTS + 1
_MOST_LISTED = 122
# A value is stored as a count of these steps above the least.
_STEPS, _LEAST = 1024, -2

WORKSPACE = record_dtype(after=(rules.STATE, 1), tally=(features.TALLY, 1))
Workspace = Struct


class Afterstates(NamedTuple):
    """The M legal moves of N positions, in order of position and then of action."""

    #: (M,) each move's position and its action.
    position: Integers
    action: Integers
    #: (M,) records. Their fields `index` and `value` are (M, 160), and are padded with zeros after `count` entries.
    inputs: Structs


@kernel
def describe_move(inputs: Inputs, work: Workspace, view: State, action: int) -> None:
    """The values are rounded as an observation stores them, so that a bot gets what it was trained on."""
    after = work.after[0]
    step_blind(after, view, action)
    inputs.count = 0
    features.describe(inputs, work.tally[0], after)
    emit(inputs, _POINTS, (after.score - view.score) / 100)
    for entry in range(inputs.count):
        inputs.value[entry] = np.rint(inputs.value[entry] * float32(_STEPS)) * float32(1 / _STEPS)


@kernel
def _describe_all(views: States, records: Structs, work: Structs, scratch: Structs) -> None:
    for row in range(len(views)):
        view, out, inputs = views[row], records[row], scratch[0]
        for move, action in enumerate(each_bit(rules.legal_bits(view))):
            describe_move(inputs, work[0], view, action)
            write_digits(out.action[move], action)
            out.moves, out.listed[move] = move + 1, inputs.count
            for entry in range(inputs.count):
                write_digits(out.input_index[move, entry], int64(inputs.index[entry]))
                write_digits(out.input_value[move, entry], int64((inputs.value[entry] - _LEAST) * _STEPS))


def _fill(views: States, records: NDArray[Any]) -> None:
    _describe_all(views, records, np.zeros(1, WORKSPACE), np.zeros(1, INPUTS))


_LISTS = (rules.MOST_LEGAL, _MOST_LISTED, 2)
BLOCK = Block(
    (
        *listing_fields(rules.MOST_LEGAL),
        Field("listed", (rules.MOST_LEGAL,), _MOST_LISTED, "how many inputs each move lists"),
        Field("input_index", _LISTS, HIGHEST, f"which of the {SIZE:,} inputs each one is, as two digits"),
        Field("input_value", _LISTS, HIGHEST, f"its value plus {-_LEAST}, times {_STEPS:,}, as two digits"),
    ),
    _fill,
)


def unpack(records: Structs) -> Afterstates:
    """For (N,) records of `BLOCK`."""
    position, row = np.nonzero(np.arange(rules.MOST_LEGAL) < records["moves"][:, None])
    found = Afterstates(position, np.empty_like(position), np.zeros(len(position), INPUTS))
    if not _unpack_all(records, position, row, found.action, found.inputs):
        raise ValueError("these observations do not end in the afterstates of TriPeaks")
    return found


@kernel
def _unpack_all(records: Structs, positions: Integers, rows: Integers, actions: Integers, unpacked: Structs) -> bool:
    """Returns whether every index fits the network, which checks none."""
    fits = True
    for move in range(len(positions)):
        seen, row, inputs = records[positions[move]], rows[move], unpacked[move]
        actions[move], inputs.count = read_digits(seen.action[row]), min(max(seen.listed[row], 0), _MOST_LISTED)
        for entry in range(inputs.count):
            inputs.index[entry] = index = read_digits(seen.input_index[row, entry])
            inputs.value[entry] = float32(read_digits(seen.input_value[row, entry])) * float32(1 / _STEPS) + _LEAST
            fits &= (index >= 0) & (index < SIZE)
    return fits
