"""Opponents from `random` to `value`, so that an agent of any strength has one that it can be measured against."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peaktower.arena.contests.measuring import measure
from peaktower.arena.statistics.elo import elo_of
from peaktower.arena.statistics.intervals import Estimate

#: Each rung's Elo in classic tower poker, from its score against the rung below. The manual has those scores.
RUNGS = {
    "random": 0,
    "greedy@noise=0.8": 269,
    "greedy@noise=0.6": 487,
    "greedy@noise=0.35": 711,
    "greedy@noise=0.15": 858,
    "greedy": 936,
    "heuristic@noise=0.1": 1187,
    "heuristic": 1315,
    "value-v2": 1365,
}
#: A score below this says little but that the opponent is too strong.
WEAK_SCORE = 0.1
#: For each rung. On fewer than the fewest, an interval would span the ladder.
DEALS, FEWEST_DEALS = 250, 20


@dataclass(frozen=True)
class Placing:
    """Where a bot stands on the ladder."""

    #: Its scores against the highest rung that it holds its own with and the lowest that it does not, if there are any.
    scores: dict[str, Estimate]

    @property
    def elo(self) -> Estimate:
        """From the rung that gives the narrower interval. That does not cover the rung's own rating."""
        ratings = [
            Estimate(*(RUNGS[rung] + elo_of(share) for share in (score.value, *score.interval)))
            for rung, score in self.scores.items()
        ]
        return min(ratings, key=lambda rating: rating.high - rating.low)

    def __str__(self) -> str:
        scores = " and ".join(f"{score:.1%} against {rung}" for rung, score in self.scores.items())
        return f"{scores}, which is about {self.elo:z.0f} Elo, where random has 0 and greedy {RUNGS['greedy']}"

    def as_json(self) -> dict[str, Any]:
        return {"elo": self.elo.as_json(), "scores": {rung: score.as_json() for rung, score in self.scores.items()}}


def place_on_ladder(bot: Any, *, deals: int = DEALS, deal_set: str = "test", **settings: Any) -> Placing:
    """Find the two rungs between which a tower poker bot stands, by playing at most four of them in this process.

    Args:
        bot: Anything that `measure` takes, such as a list of runs of one method.
        deals: For each rung, each from both seats.
        deal_set: "seeded", "validation" or "test".
        **settings: The game's keywords, such as `mode`. The higher rungs need the full board and deck.
    """
    return bisect_ladder(lambda rung: measure("tower-poker", bot, rung, deals=deals, deal_set=deal_set, **settings))


def bisect_ladder(score_against: Callable[[str], Estimate]) -> Placing:
    rungs, scores = list(RUNGS), dict[int, Estimate]()
    below, above = -1, len(rungs)
    while above - below > 1:
        middle = (below + above) // 2
        scores[middle] = score_against(rungs[middle])
        below, above = (middle, above) if scores[middle].value >= 0.5 else (below, middle)
    return Placing({rungs[place]: scores[place] for place in (below, above) if place in scores})
