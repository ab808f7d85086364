"""Glicko-2 ratings, in the steps of Glickman's "Example of the Glicko-2 system"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

START_RATING, START_DEVIATION, START_VOLATILITY = 1500.0, 350.0, 0.06
PROVISIONAL_DEVIATION = 110
#: How fast volatility may change.
TAU = 0.5
#: Rating points to one unit of the system's own scale.
_SCALE = 400 / math.log(10)


@dataclass(frozen=True)
class Rating:
    """A Glicko-2 rating. The defaults are a newcomer's. It prints as a whole number, with `?` if it is provisional."""

    rating: float = START_RATING
    deviation: float = START_DEVIATION
    volatility: float = START_VOLATILITY

    @property
    def provisional(self) -> bool:
        """Whether the deviation is still 110 or more."""
        return self.deviation >= PROVISIONAL_DEVIATION

    def __str__(self) -> str:
        return f"{self.rating:.0f}{'?' if self.provisional else ''}"

    def after(self, results: Sequence[tuple["Rating", float]]) -> "Rating":
        """The new rating after one rating period.

        Args:
            results: For each game or series, the opponent's rating and the score against them, from 0 to 1.
        """
        deviation = self.deviation / _SCALE
        information = surprise = 0.0
        for opponent, score in results:
            weight = 1 / math.sqrt(1 + 3 * (opponent.deviation / _SCALE / math.pi) ** 2)
            expected = 1 / (1 + math.exp(-weight * (self.rating - opponent.rating) / _SCALE))
            information += weight**2 * expected * (1 - expected)
            surprise += weight * (score - expected)
        volatility = self._next_volatility(1 / information, surprise / information) if results else self.volatility
        variance = 1 / (1 / (deviation**2 + volatility**2) + information)
        # The deviation never exceeds that of a newcomer, about whom nothing is known.
        new_deviation = min(_SCALE * math.sqrt(variance), START_DEVIATION)
        return Rating(self.rating + _SCALE * variance * surprise, new_deviation, volatility)

    def _next_volatility(self, variance: float, improvement: float) -> float:
        from scipy.optimize import brentq  # slow to import, and most users of a rating only print it

        spread = (self.deviation / _SCALE) ** 2 + variance
        old = 2 * math.log(self.volatility)

        def slope(new: float) -> float:
            total = spread + math.exp(new)
            return math.exp(new) * (improvement**2 - total) / (2 * total**2) - (new - old) / TAU**2

        # The first term is above -1/2, so the slope is positive at `old - TAU**2`.
        far = math.log(improvement**2 - spread) if improvement**2 > spread else old - TAU**2
        return math.exp(brentq(slope, old, far) / 2)
