"""One figure for one bot or one method, measured in this process: what a trainer needs for its learning curve."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.loading import label
from peaktower.arena.deals import Deals
from peaktower.arena.intervals import Estimate, GroupMean
from peaktower.arena.luck import Entrant
from peaktower.arena.play import MAX_BLOCK, Contestant, Table

MAX_SCORE = 3295
# An interval leaves room for a TriPeaks score that no deal showed. That score is taken to lie this far from the mean,
# which is about what clearing the board is worth.
SCORE_REACH = 1000
#: (runs, deals): the points in TriPeaks. In tower poker, the half points of a deal's two games together, 0 to 4.
DealScores = NDArray[np.int16]


def measure(
    game: str,
    bot: Any,
    opponent: Any = None,
    *,
    deals: int = 1000,
    deal_set: str = "validation",
    seed: int = 0,
    **settings: Any,
) -> Estimate:
    """The bot's mean score in TriPeaks, or its score from 0 to 1 against the opponent in tower poker.

    The opponent is `greedy` by default. A list of bots is a group of runs of one method: the figure is their mean,
    and its interval covers the runs as well as the deals. The figure is that of `match`, but nothing is forfeited:
    an exception or an illegal move stops it.
    """
    runs = list(bot) if isinstance(bot, list | tuple) else [bot]
    if not runs:
        raise ValueError("the group of bots is empty")
    return mean_score(game, len(runs), deal_scores(Deals(game, deals, deal_set, seed, settings), runs, opponent))


def mean_score(game: str, runs: int, blocks: Iterable[DealScores]) -> Estimate:
    mean = GroupMean(runs, MAX_SCORE, SCORE_REACH) if game == "tripeaks" else GroupMean(runs, 4)
    for scores in blocks:
        mean.add(scores)
    return mean.estimate().scaled(1 if game == "tripeaks" else 1 / 4)


def deal_scores(deals: Deals, runs: list[Any], opponent: Any = None) -> Iterator[DealScores]:
    """Block by block."""
    solitaire = deals.game == "tripeaks"
    given = runs if solitaire else [*runs, "greedy" if opponent is None else opponent]
    names = {Contestant(Entrant(deals.game, player, deals.loading_key)): label(player) for player in given}
    contestants = list(names)

    def scores(numbers: range, *seats: Contestant) -> DealScores:
        table = Table(deals, numbers, seats)
        table.play()
        for row, fault in table.faults.items():
            raise ValueError(f"{names[seats[fault.seat]]} in deal {numbers[row]}, {fault.reason}")
        return table.outcomes()["score"]

    for start in range(0, deals.count, MAX_BLOCK):
        numbers, other = range(deals.count)[start : start + MAX_BLOCK], contestants[-1]
        if solitaire:
            yield np.array([scores(numbers, run) for run in contestants])
        else:
            yield np.array([scores(numbers, run, other) + 2 - scores(numbers, other, run) for run in contestants[:-1]])
