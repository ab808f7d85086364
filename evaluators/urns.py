"""Drawing many bits from a mask without replacement, each as `random_bit` would, in a fraction of the time.

An urn is its mask and a tally, whose byte `n` counts the set bits in the mask's bytes 0 to `n`. The tally finds the
byte of any bit in a few operations and with no branch, and a table finds the bit within it.
"""

import numpy as np

from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit

_ONES = 0x0101_0101_0101_0101
#: [byte, n]: the index of the set bit that has n set bits below it.
_NTH_BIT = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)


@kernel(forceinline=True)
def tally_of(mask: int) -> int:
    counts = 0
    for shift in range(0, 64, 8):
        counts |= count_bits((mask >> shift) & 255) << shift
    return counts * _ONES


@kernel(forceinline=True)
def take_nth(mask: int, tally: int, skipped: int) -> tuple[int, int, int]:
    """The set bit that has `skipped` set bits below it, and the mask and the tally without it."""
    # The top bit of a byte is set from the first one on whose count is above `skipped`.
    shift = lowest_bit((tally + (127 - skipped) * _ONES) & (_ONES << 7)) - 7
    within = skipped - ((tally << 8 >> shift) & 255)
    bit = shift + _NTH_BIT[(mask >> shift) & 255, within & 7]
    return bit, mask ^ (1 << bit), tally - (_ONES << shift)
