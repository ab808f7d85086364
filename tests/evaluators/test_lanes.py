import numpy as np
import pytest

from peaktower.evaluators import kernel
from peaktower.evaluators.lanes import load_lanes, whole_part


@kernel
def in_lanes(numbers, out):
    first, second = load_lanes(numbers, 0, 4), load_lanes(numbers, 3, 4)
    lanes = min(max(first * second + 0.1, -0.5), second) - whole_part(3 * first)
    for lane in range(4):
        out[lane] = lanes[lane]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_each_lane_is_rounded_as_a_lone_number(kind):
    for numbers in np.random.default_rng(0).normal(size=(200, 7)).astype(kind):
        first, second, out = numbers[:4], numbers[3:], np.empty(4, kind)
        in_lanes(numbers, out)
        expected = np.minimum(np.maximum(first * second + 0.1, -0.5), second) - np.trunc(3 * first)
        assert out.tobytes() == expected.tobytes()
