"""One figure for one bot or one method, measured in this process: what a trainer needs for its learning curve."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.loading import label
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.lockstep import MAX_BLOCK, MAX_BOTS, Lockstep, contest_lanes
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.statistics.intervals import Estimate, GroupMean
from peaktower.envs.games import game_spec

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
    """The mean score that `match` would report, measured in this process, as a training loop needs it.

    Args:
        game: "tripeaks" or "tower-poker".
        bot: Anything that `peaktower.agents.load` takes, or a list of runs of one method.
        opponent: The other bot in tower poker, by default `greedy`.
        deals: The number of deals. Tower poker plays each from both seats.
        deal_set: "seeded", "validation" or "test".
        seed: Chooses the cards of the "seeded" set, and the bots' random choices in every set.
        **settings: The game's keywords, such as `mode`.

    Returns:
        The mean points in TriPeaks, or the mean result from 0 to 1 in tower poker. For a list it is the mean over the
            runs, and the interval covers the variation between them as well as between the deals.

    Raises:
        ValueError: An argument is wrong, or a bot cannot be loaded or moves illegally. Nothing is forfeited here, so
            a bot's own exception passes through too.
    """
    runs = list(bot) if isinstance(bot, list | tuple) else [bot]
    if not runs:
        raise ValueError("the group of bots is empty")
    return mean_score(game, len(runs), deal_scores(Deals(game, deals, deal_set, seed, settings), runs, opponent))


def mean_score(game: str, runs: int, blocks: Iterable[DealScores]) -> Estimate:
    spec = game_spec(game)
    mean = GroupMean(runs, spec.most_score, spec.score_reach)
    for scores in blocks:
        mean.add(scores)
    return mean.estimate().scaled(spec.score_unit)


def deal_scores(deals: Deals, runs: list[Any], opponent: Any = None) -> Iterator[DealScores]:
    """The (runs, deals) scores of each block of deals in turn."""
    solitaire = game_spec(deals.game).seats == 1
    given = runs if solitaire else [*runs, "greedy" if opponent is None else opponent]
    names = {Entrant(deals.game, player, deals.loading_key): label(player) for player in given}
    entrants, lanes = list(names), contest_lanes()

    def scores(numbers: range, *seats: Entrant) -> DealScores:
        games = Lockstep(
            deals, numbers, seats, lineup=tuple(entrants.index(seat) % MAX_BOTS for seat in seats), lanes=lanes
        )
        games.play()
        for row, (seat, fault) in games.faults.items():
            raise ValueError(f"{names[seats[seat]]} in deal {numbers[row]}, {fault.reason}")
        return games.outcomes()["score"]

    for start in range(0, deals.count, MAX_BLOCK):
        numbers, other = range(deals.count)[start : start + MAX_BLOCK], entrants[-1]
        if solitaire:
            yield np.array([scores(numbers, run) for run in entrants])
        else:
            yield np.array([scores(numbers, run, other) + 2 - scores(numbers, other, run) for run in entrants[:-1]])
