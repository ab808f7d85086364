"""One figure for one bot or one method, measured in this process: what a trainer needs for its learning curve."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.adapters.adapting import is_group
from peaktower.agents.loading import label
from peaktower.arena.contests.adjusting import Adjuster, checked_adjust
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.lockstep import MAX_BLOCK, MAX_BOTS, Lockstep, contest_lanes
from peaktower.arena.contests.sizing import Habits
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.statistics.intervals import Estimate
from peaktower.arena.statistics.scales import FINE, Scale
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
    adjust: Any = False,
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
        adjust: Give the score with the luck of the cards taken out, as `match` does.
        **settings: The game's keywords, such as `mode`.

    Returns:
        The mean points in TriPeaks, or the mean result from 0 to 1 in tower poker. For a list it is the mean over the
            runs, and the interval covers the variation between them as well as between the deals.

    Raises:
        ValueError: An argument is wrong, or a bot cannot be loaded or moves illegally. Nothing is forfeited here, so
            a bot's own exception passes through too.
    """
    runs = list(bot) if is_group(bot) else [bot]
    if not runs:
        raise ValueError("the group of bots is empty")
    played = _Measurement(Deals(game, deals, deal_set, seed, settings), runs, opponent, checked_adjust(adjust))
    habits = Habits.of(played.entrants, played.deals, None)
    scale = Scale.of(spec := game_spec(game), adjusted=adjust is not False)
    mean = scale.group_mean(len(runs))
    for scores in played.blocks(habits.block_size(deals, spec.seats) if habits.share_luck else MAX_BLOCK):
        mean.add(scores, together=habits.share_luck)
    return mean.estimate().scaled(scale.unit).within(0, spec.most_score * spec.score_unit)


def mean_score(game: str, runs: int, blocks: Iterable[DealScores]) -> Estimate:
    scale = Scale.of(game_spec(game))
    mean = scale.group_mean(runs)
    for scores in blocks:
        mean.add(scores)
    return mean.estimate().scaled(scale.unit)


def deal_scores(deals: Deals, runs: list[Any], opponent: Any = None) -> Iterator[DealScores]:
    """The (runs, deals) scores of each block of deals in turn."""
    return _Measurement(deals, runs, opponent, adjust=False).blocks(MAX_BLOCK)


class _Measurement:
    def __init__(self, deals: Deals, runs: list[Any], opponent: Any, adjust: Any) -> None:
        self.deals, self._solitaire, self._lanes = deals, game_spec(deals.game).seats == 1, contest_lanes()
        given = runs if self._solitaire else [*runs, "greedy" if opponent is None else opponent]
        self._names = {Entrant(deals.game, player, deals.loading_key): label(player) for player in given}
        self.entrants, self._adjuster = list(self._names), None if adjust is False else Adjuster(deals, adjust)

    def blocks(self, size: int) -> Iterator[NDArray[Any]]:
        (*runs, other), whole_game = self.entrants, 2 * FINE if self._adjuster else 2
        for start in range(0, self.deals.count, size):
            scores = partial(self._scores, range(self.deals.count)[start : start + size])
            if self._solitaire:
                yield np.array([scores(run) for run in self.entrants])
            else:
                yield np.array([scores(run, other) + whole_game - scores(other, run) for run in runs])

    def _scores(self, numbers: range, *seats: Entrant) -> NDArray[Any]:
        lineup = tuple(self.entrants.index(seat) % MAX_BOTS for seat in seats)
        games = Lockstep(self.deals, numbers, seats, lineup=lineup, lanes=self._lanes)
        games.play()
        for row, (seat, fault) in games.faults.items():
            raise ValueError(f"{self._names[seats[seat]]} in deal {numbers[row]}, {fault.reason}")
        scores = games.outcomes()["score"]
        return FINE * scores.astype(np.int64) - self._adjuster.luck(games.states) if self._adjuster else scores
