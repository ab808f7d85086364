"""What both games' compiled states have in common.

A state is a NumPy record of fixed size, so a kernel clones one with `copy_record`. A view's state is the
same record with the hidden cards blanked out, so bots can apply the rules to what they see.

Each game's `rules` module defines `STATE`, `SEATS`, `ACTIONS`, `MOST_LEGAL` and `MAX_MOVES`, and these kernels:

    deal(state, key)             shuffle and start, keeping the state's settings
    start(state)                 begin again from the state's deck
    is_legal(state, action)      for any integer
    fill_mask(state, mask)       set the legal actions in a row of zeros
    list_actions(state, actions) write a mover's legal actions in order, and count them
    random_action(state, key)    uniformly among the legal ones
    play(state, action)          a legal action, unchecked
    chance_seen(state, seat)     what chance has shown the seat, as one number
    hide(state, seat)            turn a game into a seat's view, in place
    sample(state, key)           turn a view into a game that fits it, in place
    sample_past(state, key)      then also fill in what the other seat remembers
"""

from collections.abc import Sequence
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


def state_dtype(max_moves: int, *fields: tuple[Any, ...], past: Sequence[tuple[Any, ...]] = ()) -> np.dtype[np.void]:
    """A record of a game's own fields and those that every game has.

    The `history` and the fields of the `past` come last, so that code which needs only the present copies less.
    """
    common = [
        ("to_move", np.int8),
        ("over", np.bool_),
        ("viewer", np.int8),
        ("moves", np.int8),
        ("deck", np.int8, 52),
        ("history", np.int16, max_moves),
        *past,
    ]
    # NumPy's copies leave unnamed padding uninitialised, and states are compared by their bytes. So gaps are named.
    aligned, packed = np.dtype([*fields, *common], align=True), list[tuple[Any, ...]]()
    for field in (*fields, *common, None):
        start = aligned.itemsize if field is None else aligned.fields[field[0]][1]  # type: ignore[index]
        if gap := start - np.dtype(packed).itemsize:
            packed.append((f"padding_{start}", np.int8, gap))
        packed += [field] if field else []
    return np.dtype(packed, align=True)
