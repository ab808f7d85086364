"""Logistic Elo and the sequential test, on pairs of games as Fishtest has them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.statistics.intervals import Estimate, Mean

#: Elo points per unit of log-odds.
ELO_SCALE = 400 / math.log(10)
#: The mean score of a deal's two games. "Pair counts" say how many deals gave each.
PAIR_SCORES = np.linspace(0, 1, 5)
MAX_ELO = 2000

Verdict = Literal["accepted", "rejected", "undecided"]


def expected_score(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_SCALE))


def elo_of(score: float) -> float:
    """Infinite for a clean sweep."""
    return ELO_SCALE * math.log(score / (1 - score)) if 0 < score < 1 else math.copysign(math.inf, score - 0.5)


def pair_score(counts: Sequence[int]) -> Estimate:
    """The mean score, from 0 to 1."""
    return _quarters(counts).estimate().scaled(1 / 4)


def pair_elo(counts: Sequence[int]) -> Estimate:
    score = pair_score(counts)
    return Estimate(*map(elo_of, (score.value, *score.interval)))


def superiority(counts: Sequence[int]) -> float:
    """The likelihood of superiority: the chance, by the normal approximation, that the true score is above a half."""
    quarters = _quarters(counts)
    lead, deals = quarters.total / quarters.count - 2, quarters.count
    # Where the pairs hardly vary, suppose that one of them had gone the other way.
    return (1 + math.erf(lead / max(quarters.standard_error, 4 / deals) / math.sqrt(2))) / 2


def _quarters(counts: Sequence[int]) -> Mean:
    sums = (sum(int(count) * quarters**power for quarters, count in enumerate(counts)) for power in range(4))
    return Mean(0, 4, sums=tuple(sums))


@dataclass(frozen=True)
class Sprt:
    """Tests "the first bot is `elo1` stronger" against "it is `elo0` stronger".

    It wrongly accepts with a chance of `alpha`, and wrongly rejects with a chance of `beta`.
    """

    elo0: float
    elo1: float
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        if not -MAX_ELO <= self.elo0 < self.elo1 <= MAX_ELO:
            raise ValueError(
                f"a sequential test needs a lower and a higher Elo difference, within ±{MAX_ELO:,}, "
                f"not {self.elo0:g} and {self.elo1:g}"
            )
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise ValueError(f"error rates must lie between 0 and 0.5, not {self.alpha:g} and {self.beta:g}")

    @property
    def bounds(self) -> tuple[float, float]:
        """The log-likelihood ratios at which it rejects and accepts."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def log_likelihood_ratio(self, counts: Sequence[int]) -> float:
        """The generalised ratio: each hypothesis gets its likeliest distribution of pair scores."""
        # A trace of each outcome lets a hypothesis use those that were never seen.
        weights = np.maximum(counts, 1e-3)
        null, alternative = (_log_likelihood(weights, expected_score(elo)) for elo in (self.elo0, self.elo1))
        return alternative - null

    def verdict(self, counts: Sequence[int]) -> Verdict:
        ratio, (low, high) = self.log_likelihood_ratio(counts), self.bounds
        return "accepted" if ratio >= high else "rejected" if ratio <= low else "undecided"


def _log_likelihood(weights: NDArray[np.float64], mean: float) -> float:
    """The highest log-likelihood among the distributions with that mean, less that of the observed one."""
    from scipy.optimize import brentq

    # The likeliest is the observed one divided by `1 + tilt * offsets`, for the tilt that gives the mean.
    offsets, inside = PAIR_SCORES - mean, 1 - 1e-14
    tilt = brentq(lambda tilt: weights @ (offsets / (1 + tilt * offsets)), -inside / offsets[-1], -inside / offsets[0])
    return -float(weights @ np.log1p(tilt * offsets))
