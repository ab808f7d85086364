"""How a deal's score is held as a whole number, as it was played or with the luck taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from peaktower.arena.statistics.intervals import GroupMean, Mean
from peaktower.envs.games import GameSpec

#: Luck is counted in so many parts of a point, or of a half point, so that its sums are exact too.
FINE = 1024
# An adjusted score that no deal showed is taken to lie this share as far off as a raw one, since the spread is smaller.
_ADJUSTED_REACH = 0.5


@dataclass(frozen=True)
class Scale:
    least: int
    most: int
    reach: float
    #: What 1 counts as in a report.
    unit: float

    @classmethod
    def of(cls, spec: GameSpec, *, adjusted: bool = False) -> Self:
        if not adjusted:
            return cls(0, spec.most_score, spec.score_reach, spec.score_unit)
        # An adjusted score can lie beyond the real ones. Cutting it off there would bias it.
        most, reach = FINE * spec.most_score, FINE * min(spec.score_reach, spec.most_score) * _ADJUSTED_REACH
        return cls(-4 * most, 4 * most, reach, spec.score_unit / FINE)

    def mean(self) -> Mean:
        return Mean(self.least, self.most, self.reach)

    def group_mean(self, runs: int) -> GroupMean:
        return GroupMean(runs, self.most, self.reach, self.least)


def worth(raw: Sequence[Mean], adjusted: Sequence[Mean]) -> float:
    """How many raw games one adjusted game is worth: the ratio of their variances, if both vary."""
    before, after = (sum(mean.standard_error**2 for mean in means) for means in (raw, adjusted))
    return FINE**2 * before / after if before and after else 1.0
