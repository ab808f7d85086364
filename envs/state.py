"""What both games' compiled states have in common.

A state is a NumPy record of fixed size, so a kernel clones one with `copy_record`. A view's state is the
same record with the hidden cards blanked out, so bots can apply the rules to what they see.

Each game's `rules` module defines `STATE`, `SEATS`, `ACTIONS`, `MOST_LEGAL` and `MAX_MOVES`, and these kernels:

    deal(state, key)             shuffle and start, keeping the state's settings
    start(state)                 begin again from the state's deck
    is_legal(state, action)      for any integer
    fill_mask(state, mask)       set the legal actions in a row of zeros
    random_action(state, key)    uniformly among the legal ones
    play(state, action)          a legal action, unchecked
    chance_seen(state, seat)     what chance has shown the seat, as one number
    hide(state, seat)            turn a game into a seat's view, in place
    sample(state, key)           turn a view into a game that fits it, in place
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: One record. Kernels read its fields as attributes, Python by name: `state["over"]`.
State = Any
#: A one-dimensional, contiguous array of records.
States = NDArray[Any]
#: Actions, or numbers of rows.
Integers = NDArray[np.int64]

# Values of a state's `viewer` beside the seats.
SPECTATOR, UNHIDDEN = -1, -2


def state_dtype(max_moves: int, *fields: tuple[Any, ...]) -> np.dtype[np.void]:
    """A record of a game's own fields and those that every game has."""
    common = [
        ("to_move", np.int8),
        ("over", np.bool_),
        ("viewer", np.int8),
        ("moves", np.int8),
        ("deck", np.int8, 52),
        ("history", np.int16, max_moves),
    ]
    record = np.dtype([*fields, *common], align=True)
    # NumPy copies leave unnamed padding uninitialised, and states are compared by their bytes.
    padding = record.itemsize - sum(record[name].itemsize for name in record.names or ())
    return np.dtype([*fields, *common, ("padding", np.int8, padding)], align=True) if padding else record
