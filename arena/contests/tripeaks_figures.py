"""The figures of one bot, or of one group of runs, in a TriPeaks match."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from peaktower.arena.contests.blocks import Played
from peaktower.arena.statistics.intervals import Estimate, GroupMean, Mean, Ratio, with_runs
from peaktower.arena.statistics.scales import Scale, worth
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
        adjusted, adjusted_difference: The score and the difference with the luck taken out; `None` without `adjust`.
        worth: How many raw games one adjusted game is worth; `None` without `adjust`.
    """

    name: str
    score: Estimate
    cleared: Estimate
    difference: Estimate | None
    share: Estimate | None
    seconds_per_move: Estimate
    runs: tuple["TriPeaksFigures", ...] = ()
    adjusted: Estimate | None = None
    adjusted_difference: Estimate | None = None
    worth: float | None = None

    def as_json(self) -> dict[str, Any]:
        figures = {
            name: value.as_json() if isinstance(value, Estimate) else value for name, value in vars(self).items()
        }
        return figures | {"runs": [run.as_json() for run in self.runs]}


class _Scores:
    """Running sums on one scale for the bots in `group`, which are compared with those in `first`."""

    def __init__(self, group: list[int], first: list[int], scale: Scale) -> None:
        self._group, self._first, self._scale = group, first, scale
        self.own, self._firsts = scale.group_mean(len(group)), scale.group_mean(len(first))
        # Times both groups' sizes, the difference of their means in a deal is a whole number.
        self._sizes, self._span = len(group) * len(first), scale.most - scale.least
        self._difference = Mean(-self._span * self._sizes, self._span * self._sizes, scale.reach * self._sizes)

    def add(self, points: Integers, together: bool) -> None:
        own, first = points[self._group], points[self._first]
        self.own.add(own, together=together)
        self._firsts.add(first)
        self._difference.add(len(first) * own.sum(axis=0) - len(own) * first.sum(axis=0), together=together)

    @property
    def score(self) -> Estimate:
        return self.own.estimate().scaled(self._scale.unit)

    @property
    def difference(self) -> Estimate | None:
        if self._group[0] in self._first:
            return None
        difference = self._difference.estimate().scaled(1 / self._sizes)
        if self._sizes > 1:
            difference = with_runs(difference, [self.own.by_run, self._firsts.by_run], -self._span, self._span)
        return difference.scaled(self._scale.unit)


class Tally:
    """Running sums for the bots in `group`, which are compared with those in `first`."""

    def __init__(self, group: list[int], first: list[int], *, adjusted: bool) -> None:
        self._group, self._raw = group, _Scores(group, first, Scale.of(TRIPEAKS))
        self._adjusted = _Scores(group, first, Scale.of(TRIPEAKS, adjusted=True)) if adjusted else None
        self._cleared, self._share, self._highest_total = GroupMean(len(group), 1), Ratio(), 0

    def add(self, round_: list[Played], highest: Integers | None, *, together: bool) -> None:
        """A block of each bot of the match, and the (deals,) highest scores."""
        points = np.array([played.scores() for played in round_])
        self._raw.add(points, together)
        self._cleared.add([round_[bot].outcomes["cleared"] for bot in self._group], together=together)
        if self._adjusted:
            self._adjusted.add(np.array([played.scores(adjusted=True) for played in round_]), together)
        if highest is not None:
            sums = points[self._group].mean(axis=0), highest
            self._share.add(*(each.sum() if together else each for each in sums))
            self._highest_total += int(highest.sum())

    def figures(self, name: str, seconds: Estimate, runs: tuple[TriPeaksFigures, ...] = ()) -> TriPeaksFigures:
        raw, share = self._raw, self._share.estimate(most=1) if self._highest_total else None
        if share and len(self._group) > 1:
            share = with_runs(share, [raw.own.by_run * raw.own.deals.count / self._highest_total], 0, 1)
        figures = TriPeaksFigures(name, raw.score, self._cleared.estimate(), raw.difference, share, seconds, runs)
        if adjusted := self._adjusted:
            gain = worth([raw.own.deals], [adjusted.own.deals])
            return replace(figures, adjusted=adjusted.score, adjusted_difference=adjusted.difference, worth=gain)
        return figures
