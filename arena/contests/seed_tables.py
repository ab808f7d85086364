"""A table over seeds from plain arrays, for results that were measured in a loop of your own."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.arena.contests.reports import Sheet, Tables
from peaktower.arena.statistics.intervals import Estimate, mean_over_seeds
from peaktower.envs.arrays import to_numpy


class SeedTable(Tables):
    """Each method's mean score, and its difference from the first method, with 95% intervals.

    Print it, or ask for its `markdown()` or `latex()`.

    Args:
        scores: By method, (seeds,) mean scores or (seeds, deals) scores. With the latter, the intervals cover the
            deals too, and all methods must have played the same deals in the same order.
        style: The format of a score, such as ".1%". By default it is ".1f", or ".3f" if no mean is above 1.

    Raises:
        ValueError: An array is not of finite numbers, has another shape, or holds a single score.
    """

    def __init__(self, scores: Mapping[str, ArrayLike], style: str = "") -> None:
        if not isinstance(scores, Mapping) or not scores:
            raise ValueError("give a mapping of one or more methods' names to their scores")
        self._scores = {
            name: checked_scores(f"the scores of {name}", own, "(seeds,) or (seeds, deals)", (1, 2))
            for name, own in scores.items()
        }
        are_shares = all(abs(own.mean()) <= 1 for own in self._scores.values())
        self._style, [(_, first), *others] = style or (".3f" if are_shares else ".1f"), self._scores.items()
        for name, own in self._scores.items():
            if own.size == 1:
                raise ValueError(f"{name} has a single score, which gives no interval: give several seeds or deals")
            if own.shape[1:] != first.shape[1:]:
                raise ValueError(
                    f"the methods must share their deals, but {name} has {own.shape}, beside {first.shape}"
                )
        #: By method.
        self.means: dict[str, Estimate] = {name: mean_over_seeds(own) for name, own in self._scores.items()}
        #: By each method but the first.
        self.differences: dict[str, Estimate] = {name: mean_over_seeds(own, less=first) for name, own in others}

    @property
    def title(self) -> str:
        return "Means over seeds"

    @property
    def footnotes(self) -> list[str]:
        has_deals = next(iter(self._scores.values())).ndim > 1
        return [f"In brackets: 95% intervals over the seeds{' and the deals' if has_deals else ', but not the deals'}."]

    def sheets(self, *, timings: bool = True, runs: bool = True) -> list[Sheet]:
        gaps = {name: format(gap, f"+z{self._style}") for name, gap in self.differences.items()}
        rows = [
            [str(name), str(len(self._scores[name])), format(mean, self._style), gaps.get(name, "")]
            for name, mean in self.means.items()
        ]
        return [Sheet(["method", "seeds", "mean score", f"less {rows[0][0]}"], rows).trimmed()]


def checked_scores(what: str, scores: ArrayLike, shapes: str, axes: tuple[int, ...]) -> NDArray[np.float64]:
    try:
        array = to_numpy(scores).astype(float)
    except (ValueError, TypeError):
        raise ValueError(f"{what} must be an array of numbers, with rows of one length") from None
    if array.ndim not in axes or not array.size:
        raise ValueError(f"{what} must have the shape {shapes}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{what} are not all finite")
    return array
