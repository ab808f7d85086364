"""Bradley-Terry ratings from a round robin in which every pairing played the same deals.

A deal is one sample of all the pairings' scores at once. Any figure is, to first order, a weighted sum of
those scores, so their covariance gives its error, with the luck that the pairings share accounted for.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.statistics.elo import ELO_SCALE
from peaktower.arena.statistics.intervals import Estimate, critical_value, unseen_chance, with_runs
from peaktower.arena.statistics.scales import Scale

Doubles = NDArray[np.float64]
#: The numbers of one bot, or of several runs of one method.
Group = Sequence[int]


class RoundRobin:
    """Add all the deals first, and then ask for figures."""

    def __init__(self, bots: int, scale: Scale) -> None:
        self._first, self._second = np.triu_indices(bots, 1)
        #: The two bots of each pairing. Scores are the first one's.
        self.pairings: list[tuple[int, int]] = list(zip(self._first.tolist(), self._second.tolist(), strict=True))
        self._signs = np.eye(bots)[self._first] - np.eye(bots)[self._second]
        self.means, self._unit = [scale.mean() for _ in self.pairings], scale.unit
        # Over the samples: the products of their numbers of deals and their total scores with each other.
        self._products = np.zeros((1 + len(self.pairings),) * 2)
        # Each bot gets one extra drawn deal, shared among its pairings, so that even a sweep gives a finite rating.
        self._prior = 1 / (bots - 1)
        self.deals = 0

    def add(self, scores: NDArray[Any], *, together: bool = False) -> None:
        """(deals, pairings) whole numbers on the scale. Deals that are added `together` count as one sample."""
        self.deals += len(scores)
        for mean, own in zip(self.means, scores.T, strict=True):
            mean.add(own, together=together)
        samples = np.column_stack([np.ones(len(scores)), scores * self._unit])
        samples = samples.sum(axis=0, keepdims=True) if together else samples
        self._products += samples.T @ samples

    def difference(self, group: Group, other: Group) -> Estimate:
        """One group's mean rating less another's, in Elo. Across a clean sweep the interval has an open end."""
        if group == other:
            return Estimate(0.0, 0.0, 0.0)
        ratings, _ = self._fit
        value = ratings[group].mean() - ratings[other].mean()
        contrast = np.bincount(group, minlength=len(ratings)) / len(group) - np.bincount(
            other, minlength=len(ratings)
        ) / len(other)
        elo = self._estimate(
            value, float(contrast @ self._rating_covariance @ contrast), (ratings[group], ratings[other])
        ).scaled(ELO_SCALE)
        # The added drawn deal biases the ratings toward each other. When one bot wins nearly every game, the true
        # difference is also likelier to be above the estimate than below. So the outer end is moved further out.
        pulled = 2 * ELO_SCALE * float(contrast @ self._pull) * self._prior / (self.deals + self._prior)
        low = elo.low + min(pulled, 0) if self._reaches[np.ix_(group, other)].all() else -math.inf
        high = elo.high + max(pulled, 0) if self._reaches[np.ix_(other, group)].all() else math.inf
        return Estimate(elo.value, low, high)

    def score(self, group: Group, others: Sequence[Group]) -> Estimate:
        """A group's mean score against other groups, each of which counts alike."""
        if len(group) == len(others) == len(others[0]) == 1:
            pairing = min(group[0], others[0][0]), max(group[0], others[0][0])
            score = self.means[self.pairings.index(pairing)].estimate().scaled(self._unit).within(0, 1)
            return score if pairing[0] == group[0] else score.opposite()
        shares = np.zeros(self._table.shape)
        for other in others:
            shares[np.ix_(group, other)] = 1 / (len(group) * len(other) * len(others))
        parts = shares * self._table
        by_bot = parts.sum(axis=0) + parts.sum(axis=1)
        weights = (shares - shares.T)[self._first, self._second]
        variance = float(weights @ self._covariance @ weights)
        mean = self._estimate(parts.sum(), variance, (by_bot[runs] * len(runs) for runs in (group, *others)))
        unseen = unseen_chance(self.deals)
        low, high = min(mean.low, mean.value * (1 - unseen)), max(mean.high, mean.value + unseen * (1 - mean.value))
        return Estimate(mean.value, low, high).within(0, 1)

    def _estimate(self, value: float, variance: float, runs: Iterable[Doubles]) -> Estimate:
        """The interval covers the deals, and the spread between each group's runs."""
        half = critical_value(max(self.means[0].samples, 2)) * math.sqrt(max(variance, 0))
        return with_runs(Estimate(float(value), float(value - half), float(value + half)), runs)

    @cached_property
    def _scores(self) -> Doubles:
        return np.array([mean.total for mean in self.means]) * self._unit / self.deals

    @cached_property
    def _table(self) -> Doubles:
        """Each bot's score against each other."""
        table = np.zeros((self._signs.shape[1],) * 2)
        table[self._first, self._second], table[self._second, self._first] = self._scores, 1 - self._scores
        return table

    @cached_property
    def _reaches(self) -> NDArray[np.bool_]:
        """Whether a chain of bots, each of which scored against the next, leads from one bot to another."""
        return np.linalg.matrix_power((self._table > 0) | np.eye(len(self._table), dtype=bool), len(self._table))

    @cached_property
    def _covariance(self) -> Doubles:
        """That of the mean scores. The added deal counts as half lost and half won, so that it is never zero."""
        scores, samples = self._scores, self.means[0].samples
        residuals = np.column_stack([-scores, np.eye(len(scores))])
        squares = residuals @ self._products @ residuals.T
        added = self._prior * np.diag(scores**2 + (1 - scores) ** 2) / 2
        return (squares + added) / self.deals**2 * samples / max(samples - 1, 1)

    @cached_property
    def _rating_covariance(self) -> Doubles:
        _, sensitivity = self._fit
        return sensitivity @ self._covariance @ sensitivity.T

    @cached_property
    def _pull(self) -> Doubles:
        """How each rating moves as all scores move away from a half."""
        _, sensitivity = self._fit
        return sensitivity @ (self._scores - 0.5)

    @cached_property
    def _fit(self) -> tuple[Doubles, Doubles]:
        """The likeliest ratings as log-odds, by Newton's method, and how they move with each pairing's score."""
        scores = (self.deals * self._scores.clip(0, 1) + self._prior / 2) / (self.deals + self._prior)
        ratings = np.zeros(self._signs.shape[1])
        for _ in range(200):
            expected = 1 / (1 + np.exp(-self._signs @ ratings))
            information = self._signs.T * (expected * (1 - expected)) @ self._signs
            sensitivity = np.zeros(self._signs.T.shape)
            sensitivity[1:] = np.linalg.solve(information[1:, 1:], self._signs.T[1:])
            step = sensitivity @ (scores - expected)
            ratings += step / max(longest := np.abs(step).max(), 1)
            if longest < 1e-9:
                break
        return ratings, sensitivity
