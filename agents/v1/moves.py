"""What the `ppo` network reads: each position as a few like parts, and a row of features for each legal move."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats, Structs
from peaktower.envs.state import Integers


class Moves(NamedTuple):
    """N positions of P parts (five towers, or one board) with M legal moves in all, in order of position."""

    #: (N, P, part features)
    parts: Floats
    #: (M, move features)
    features: Floats
    #: (M,) each move's position, its action, and the part that it changes, or P for none.
    position: Integers
    action: Integers
    part: Integers


def features_dtype(*names: str, **others: Any) -> np.dtype[np.void]:
    """A record of named floats, so that kernels need no column numbers. `others` are records or lengths."""
    nested = [(name, np.float32, kind) if isinstance(kind, int) else (name, kind) for name, kind in others.items()]
    return np.dtype([(name, np.float32) for name in names] + nested)


def flat(records: Structs) -> Floats:
    """Feature records as plain numbers along a new last axis."""
    return records.view(np.float32).reshape(*records.shape, records.itemsize // 4)


def legal_moves(masks: NDArray[Any], positions: int, actions: int) -> tuple[Integers, Integers]:
    """The position and the action of each move that the masks allow."""
    if masks.shape != (positions, actions):
        raise ValueError(f"the masks must have shape {(positions, actions)}, not {masks.shape}")
    return np.divmod(np.flatnonzero(masks != 0), actions)
