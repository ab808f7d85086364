"""Means with 95% intervals, from running sums that take the same room for any number of deals."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TAIL = 0.025
# From here on Student's t is within 0.2% of the normal, which is what Fishtest uses.
_MANY = 1000


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. Format it like a number: `f"{score:.1%}"`."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        """The pair `(low, high)`."""
        return self.low, self.high

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or ".4g") for number in (self.value, *self.interval))
        return f"{value} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)

    def scaled(self, factor: float) -> "Estimate":
        """The figure and its interval, multiplied by a number."""
        return Estimate(self.value * factor, *sorted(end * factor for end in self.interval))

    def within(self, least: float, most: float) -> "Estimate":
        """Without the parts of the interval where the truth cannot lie. It still holds the figure."""
        return Estimate(self.value, max(self.low, min(least, self.value)), min(self.high, max(most, self.value)))

    def opposite(self) -> "Estimate":
        """One less the figure: the opponent's score."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def as_json(self) -> dict[str, Any]:
        """`{"value": ..., "interval": [low, high]}`, with `None` for infinity, which JSON lacks."""
        value, *ends = (number if math.isfinite(number) else None for number in (self.value, *self.interval))
        return {"value": value, "interval": ends}


def critical_value(samples: int) -> float:
    """How many standard errors a 95% interval spans each way, for two or more samples."""
    from scipy import special

    return float(special.ndtri(1 - _TAIL) if samples > _MANY else special.stdtrit(samples - 1, 1 - _TAIL))


def unseen_chance(samples: float) -> float:
    """The highest plausible chance of an outcome that no sample showed: Clopper and Pearson's bound, at 2.5%."""
    return 1 - _TAIL ** (1 / samples)


@dataclass
class Mean:
    """Whole numbers from `least` to `most`, one per deal. Their sums are exact, so order does not matter."""

    least: int
    most: int
    #: The interval allows for an outcome that no deal showed. It is taken to lie at most this far from the mean,
    #: which matters when `least` or `most` is far beyond any realistic value.
    reach: float = math.inf
    #: The sums of the values' powers 0 to 3.
    sums: tuple[int, ...] = (0, 0, 0, 0)
    #: Of the blocks that were added together: their number, and the sums of size², size times total, and total².
    block_sums: tuple[int, ...] = (0, 0, 0, 0)

    def add(self, values: ArrayLike, *, together: bool = False) -> Self:
        """Values that are added `together` may share some luck, and so count as one sample."""
        numbers = np.asarray(values, np.int64)
        if max(self.most, -self.least) ** 3 * len(numbers) >= (1 << 63):
            numbers = numbers.astype(object)  # Python's own integers cannot overflow
        squares = numbers * numbers
        added = (len(numbers), int(numbers.sum()), int(squares.sum()), int(squares @ numbers))
        self.sums = tuple(map(operator.add, self.sums, added))
        if together:
            size, total = added[:2]
            self.block_sums = tuple(map(operator.add, self.block_sums, (1, size**2, size * total, total**2)))
        return self

    @property
    def count(self) -> int:
        return self.sums[0]

    @property
    def total(self) -> int:
        return self.sums[1]

    @property
    def samples(self) -> int:
        """The number of independent ones."""
        return self.block_sums[0] if self.block_sums[0] > 1 else self.count

    @property
    def standard_error(self) -> float:
        (count, total, squares, _), (blocks, sizes, products, totals) = self.sums, self.block_sums
        if blocks > 1:
            spread = count**2 * totals - 2 * count * total * products + total**2 * sizes
            return math.sqrt(spread * blocks / (blocks - 1) / count**4)
        return math.sqrt((count * squares - total**2) / count**2 / (count if count > _MANY else max(count - 1, 1)))

    def estimate(self) -> Estimate:
        """Student's interval, corrected for skew and for unseen outcomes. Both vanish for many varied deals."""
        count, total, squares, cubes = self.sums
        mean, below, above = total / count, 0.0, 0.0
        if spread := count * squares - total**2:
            # For skewed values, a true mean further toward the long tail would come with a larger variance. So the
            # interval reaches further that way, as Wilson's interval does for a proportion.
            slope = (count**2 * cubes - 3 * count * total * squares + 2 * total**3) / (count * spread)
            critical = critical_value(self.samples)
            plain, shift = critical * self.standard_error, critical**2 * slope / (2 * count)
            # The other end moves in by only half as much, since the skew is itself an estimate.
            below, above = (math.hypot(plain, shift) + max(pull, pull / 2) for pull in (-shift, shift))
        unseen = unseen_chance(count)
        below = max(below, unseen * min(mean - self.least, self.reach))
        above = max(above, unseen * min(self.most - mean, self.reach))
        return Estimate(mean, max(mean - below, self.least), min(mean + above, self.most))


def with_runs(
    over_deals: Estimate, groups: Iterable[ArrayLike], least: float = -math.inf, most: float = math.inf
) -> Estimate:
    """Widen an interval that covers the luck of the deals, so that it covers the luck of training too.

    Each group holds the own figures of one method's runs. Each source of luck gets its own Student's factor, and
    they add as variances do. That holds for as few as two runs (Banerjee, 1961).
    """
    figures = [np.asarray(runs, float) for runs in groups]
    halves = [critical_value(len(runs)) * runs.std(ddof=1) / math.sqrt(len(runs)) for runs in figures if len(runs) > 1]
    value = over_deals.value
    below, above = (math.hypot(end - value, *halves) for end in over_deals.interval)
    return Estimate(value, max(value - below, least), min(value + above, most))


def mean_over_seeds(scores: ArrayLike, less: ArrayLike | None = None) -> Estimate:
    """The mean of any (seeds,) or (seeds, deals) scores, or its lead over another method's on the same deals."""
    groups = [np.reshape(own, (np.shape(own)[0], -1)) for own in (scores, less) if own is not None]
    by_deal = groups[0].mean(axis=0) - sum(other.mean(axis=0) for other in groups[1:])
    mean, deals = float(by_deal.mean()), len(by_deal)
    half = critical_value(deals) * float(by_deal.std(ddof=1)) / math.sqrt(deals) if deals > 1 else 0
    return with_runs(Estimate(mean, mean - half, mean + half), [group.mean(axis=1) for group in groups])


class GroupMean:
    """The mean score of one or more runs of a method, which all played the same deals."""

    def __init__(self, runs: int, most: int, reach: float = math.inf, least: int = 0) -> None:
        self._bounds, self._totals = (least, most), np.zeros(runs, np.int64)
        #: A deal is one sample of all the runs at once, since they share its luck.
        self.deals = Mean(least * runs, most * runs, reach * runs)

    def add(self, scores: ArrayLike, *, together: bool = False) -> Self:
        """(runs, deals) whole numbers from `least` to `most`."""
        self._totals += np.sum(scores, axis=1, dtype=np.int64)
        self.deals.add(np.sum(scores, axis=0, dtype=np.int64), together=together)
        return self

    @property
    def by_run(self) -> NDArray[np.float64]:
        return self._totals / self.deals.count

    def estimate(self) -> Estimate:
        over_deals = self.deals.estimate().scaled(1 / len(self._totals))
        return over_deals if len(self._totals) == 1 else with_runs(over_deals, [self.by_run], *self._bounds)


class Ratio:
    """One sum over another, such as seconds over moves, with the delta method's interval."""

    def __init__(self) -> None:
        # The products of 1, the numerator and the denominator with each other.
        self._products = np.zeros((3, 3))

    def add(self, numerators: ArrayLike, denominators: ArrayLike) -> Self:
        rows = np.ones((3, np.size(numerators)))
        rows[1], rows[2] = numerators, denominators
        self._products += rows @ rows.T
        return self

    def estimate(self, most: float = math.inf, least: float = 0.0) -> Estimate:
        count, above, below = self._products[0].tolist()
        ratio = above / below if below else 0.0
        if count < 2 or not below:
            return Estimate(ratio, least, most)
        residual = np.array([0, 1, -ratio])
        variance = max(residual @ self._products @ residual, 0) * count / (count - 1)
        half = max(critical_value(int(count)) * math.sqrt(variance) / below, unseen_chance(count) * abs(ratio) / 2)
        return Estimate(ratio, max(ratio - half, least), min(ratio + half, most))
