"""Numbers in the bytes of an observation, which hold 0 to 127."""

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import NO_NAN
from peaktower.envs.layout import Field
from peaktower.evaluators.casts import float32, int64
from peaktower.evaluators.compiling import kernel

HIGHEST = 127
_BASE = HIGHEST + 1
Bytes = NDArray[np.int8]


def listing_fields(most_moves: int) -> tuple[Field, Field]:
    """The fields with which each game's afterstates begin."""
    return (
        Field("moves", (), most_moves, "the number of legal moves; each has a row below, in the order of the actions"),
        Field("action", (most_moves, 2), HIGHEST, "each move's action, as two digits of base 128, the higher first"),
    )


@kernel(forceinline=True, fastmath=NO_NAN)
def level(share: float) -> int:
    """The byte for a number from 0 to 1. Others are cut off there."""
    return int64(min(max(float32(share), float32(0)), float32(1)) * float32(HIGHEST) + float32(0.5))


@kernel(forceinline=True)
def write_digits(digits: Bytes, number: int) -> None:
    digits[0], digits[1] = number >> 7, number & HIGHEST


@kernel(forceinline=True)
def read_digits(digits: Bytes) -> int:
    return _BASE * int64(digits[0]) + digits[1]
