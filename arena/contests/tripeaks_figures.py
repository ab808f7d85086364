"""The figures of one bot, or of one group of runs, in a TriPeaks match."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.statistics.intervals import Estimate, GroupMean, Mean, Ratio, with_runs
from peaktower.envs.games import TRIPEAKS
from peaktower.envs.state import Integers


@dataclass(frozen=True)
class TriPeaksFigures:
    """A group's figures are the means of its runs', and their intervals cover the runs as well as the deals.

    Attributes:
        name: The name of the bot or the group.
        score: The mean points of a game.
        cleared: The share of the boards that were cleared.
        difference: The score less the first entry's, deal by deal; `None` for that entry and for its runs.
        share: The mean score over the mean highest score; `None` unless that was asked for.
        seconds_per_move: Wall-clock time, for moves made in batches.
        runs: For a group, each run's own figures; otherwise empty.
    """

    name: str
    score: Estimate
    cleared: Estimate
    difference: Estimate | None
    share: Estimate | None
    seconds_per_move: Estimate
    runs: tuple["TriPeaksFigures", ...] = ()

    def as_json(self) -> dict[str, Any]:
        figures = {
            name: value.as_json() if isinstance(value, Estimate) else value for name, value in vars(self).items()
        }
        return figures | {"runs": [run.as_json() for run in self.runs]}


class Tally:
    """Running sums for the bots in `group`, which are compared with those in `first`."""

    def __init__(self, group: list[int], first: list[int]) -> None:
        self._group, self._first = group, first
        most, reach = TRIPEAKS.most_score, TRIPEAKS.score_reach
        self._score, self._cleared, self._share = GroupMean(len(group), most, reach), GroupMean(len(group), 1), Ratio()
        # Times both groups' sizes, the difference of their means in a deal is a whole number.
        self._scale = len(group) * len(first)
        self._difference = Mean(-most * self._scale, most * self._scale, reach * self._scale)
        self._totals, self._first_totals = np.zeros(len(group), np.int64), np.zeros(len(first), np.int64)
        self._highest_total = 0

    def add(self, points: Integers, cleared: NDArray[np.bool_], highest: Integers | None) -> None:
        """`points` and `cleared` are (bots, deals), for all the bots of the match. `highest` is (deals,)."""
        own, first = points[self._group], points[self._first]
        self._score.add(own)
        self._cleared.add(cleared[self._group])
        self._difference.add(len(first) * own.sum(axis=0) - len(own) * first.sum(axis=0))
        self._totals += own.sum(axis=1)
        self._first_totals += first.sum(axis=1)
        if highest is not None:
            self._share.add(own.mean(axis=0), highest)
            self._highest_total += int(highest.sum())

    def figures(self, name: str, seconds: Estimate, runs: tuple[TriPeaksFigures, ...] = ()) -> TriPeaksFigures:
        difference = share = None
        if self._group[0] not in self._first:
            difference = self._difference.estimate().scaled(1 / self._scale)
            if self._scale > 1:
                means = [totals / self._difference.count for totals in (self._totals, self._first_totals)]
                difference = with_runs(difference, means, -TRIPEAKS.most_score, TRIPEAKS.most_score)
        if self._highest_total:
            share = self._share.estimate(most=1)
            if len(self._group) > 1:
                share = with_runs(share, [self._totals / self._highest_total], 0, 1)
        return TriPeaksFigures(name, self._score.estimate(), self._cleared.estimate(), difference, share, seconds, runs)
