import numpy as np
import pytest

from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import each_bit


@kernel(allocates=True)
def pairs_of_bits(mask):
    return [(first, second) for first in each_bit(mask) for second in each_bit(mask)]


@pytest.mark.parametrize(
    ("mask", "bits"), [(0, []), (0b10110, [1, 2, 4]), (np.int8(5), [0, 2]), (1 - (1 << 63), [0, 63])]
)
def test_each_bit_goes_up_from_the_lowest_and_can_be_nested(mask, bits):
    assert pairs_of_bits(mask) == [(first, second) for first in bits for second in bits]
