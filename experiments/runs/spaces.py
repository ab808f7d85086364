"""What a sweep varies: the choices for each setting, and the trials that a grid or a random search makes of them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from peaktower.evaluators.checks import whole_number

MAX_TRIALS = 1000
_LARGEST = 1e15


@dataclass(frozen=True)
class Between:
    """A range for a random search, with both ends included. It gives whole numbers if both ends are whole numbers.

    Args:
        low: The least value.
        high: The greatest value.
        log: Draw evenly on a logarithmic scale.
    """

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        for end in self.low, self.high:
            if isinstance(end, bool) or not isinstance(end, Real) or not -_LARGEST <= end <= _LARGEST:
                raise ValueError(f"the ends of a range must be numbers from -{_LARGEST:g} to {_LARGEST:g}, not {end!r}")
        if not (0 if self.log else -math.inf) < self.low < self.high:
            raise ValueError(f"a range must rise{' from above 0' * self.log}, unlike {self.low} to {self.high}")

    def draw(self, rng: np.random.Generator) -> float:
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        ends = np.array([self.low, self.high + is_whole], float)
        value = math.exp(rng.uniform(*np.log(ends))) if self.log else rng.uniform(*ends)
        # Three digits are as good as any, and can be read and typed.
        return min(max(math.floor(value) if is_whole else float(f"{value:.3g}"), self.low), self.high)


Space = Mapping[str, Sequence[Any] | Between]


def trials_of(space: Space, count: int | None, seed: int) -> list[dict[str, Any]]:
    """Every combination, or a `count` of distinct random ones. A larger count begins with the same trials."""
    if not space:
        raise ValueError("a sweep needs at least one setting to vary")
    for name, choices in space.items():
        if not isinstance(choices, Between) and (not isinstance(choices, list | tuple) or not choices):
            raise ValueError(f"{name} must be given a list of values or a range, not {choices!r:.40}")
    lists = [choices for choices in space.values() if not isinstance(choices, Between)]
    if count is not None:
        return _random_trials(space, whole_number(count, 1, MAX_TRIALS, "the number of trials"), seed)
    if len(lists) < len(space):
        raise ValueError("a range has no grid: give the number of trials for a random search")
    if (size := math.prod(map(len, lists))) > MAX_TRIALS:
        raise ValueError(f"the grid has {size:,} trials, and the limit is {MAX_TRIALS:,}: search it at random instead")
    grid = (dict(zip(space, values, strict=True)) for values in itertools.product(*lists))
    return list({repr(trial): trial for trial in grid}.values())


def _random_trials(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    rng, distinct = np.random.default_rng(seed), dict[str, dict[str, Any]]()
    for _ in range(100 * count):
        trial = {
            name: choices.draw(rng) if isinstance(choices, Between) else choices[int(rng.integers(len(choices)))]
            for name, choices in space.items()
        }
        distinct[repr(trial)] = trial
        if len(distinct) == count:
            return list(distinct.values())
    raise ValueError(f"these choices give only {len(distinct):,} different trials, not {count:,}")
