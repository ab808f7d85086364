"""Logistic Elo and the sequential test, computed on pairs of games as in Fishtest, Stockfish's testing framework."""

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


def elo_difference(score: Estimate) -> Estimate:
    return Estimate(*map(elo_of, (score.value, *score.interval)))


def superiority(scores: Mean, unit: float) -> float:
    """The likelihood of superiority: the chance, by the normal approximation, that the true score is above a half."""
    lead = unit * scores.total / scores.count - 0.5
    # If the pairs hardly vary, the error is taken to be at least what one pair with the opposite result would cause.
    return (1 + math.erf(lead / max(unit * scores.standard_error, 1 / scores.count) / math.sqrt(2))) / 2


@dataclass(frozen=True)
class Sprt:
    """A sequential probability ratio test of how much stronger the first bot is than the second.

    Its methods take pair counts: the five numbers of deals whose two games gave a mean score of 0, ¼, ½, ¾ and 1.

    Args:
        elo0: The Elo difference under the null hypothesis.
        elo1: The higher difference that the test accepts or rejects.
        alpha: The chance of accepting when the difference is `elo0`.
        beta: The chance of rejecting when it is `elo1`.

    Raises:
        ValueError: The differences are out of order or beyond ±2,000, or a chance is not between 0 and 0.5.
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
        # Each outcome gets at least a tiny count, so that a hypothesis can give a chance to one that never occurred.
        weights = np.maximum(counts, 1e-3)
        null, alternative = (_log_likelihood(weights, expected_score(elo)) for elo in (self.elo0, self.elo1))
        return alternative - null

    def verdict(self, counts: Sequence[int]) -> Verdict:
        """Whether these pair counts leave `elo1` "accepted", "rejected" or "undecided"."""
        return self.verdict_at(self.log_likelihood_ratio(counts))

    def normal_ratio(self, scores: Mean, unit: float) -> float:
        """The ratio for scores that are no pair counts: each hypothesis gets its likeliest normal distribution."""
        samples, mean = scores.samples, unit * scores.total / scores.count
        # A few deals may hardly vary by chance, so one is added that is as far off as a deal can be.
        squares = (unit * scores.standard_error) ** 2 * samples * (samples - 1) + (samples / scores.count) ** 2 / 4
        null, alternative = (squares + samples * (mean - expected_score(elo)) ** 2 for elo in (self.elo0, self.elo1))
        return samples / 2 * math.log(null / alternative)

    def verdict_at(self, ratio: float) -> Verdict:
        """The verdict at this log-likelihood ratio."""
        low, high = self.bounds
        return "accepted" if ratio >= high else "rejected" if ratio <= low else "undecided"


def _log_likelihood(weights: NDArray[np.float64], mean: float) -> float:
    """The highest log-likelihood among the distributions with that mean, less that of the observed one."""
    from scipy.optimize import brentq

    # The likeliest is the observed one divided by `1 + tilt * offsets`, for the tilt that gives the mean.
    offsets, inside = PAIR_SCORES - mean, 1 - 1e-14
    tilt = brentq(lambda tilt: weights @ (offsets / (1 + tilt * offsets)), -inside / offsets[-1], -inside / offsets[0])
    return -float(weights @ np.log1p(tilt * offsets))
