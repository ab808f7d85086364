"""One figure for one bot, measured in this process: what a trainer needs for its learning curve."""

from typing import Any

from peaktower.agents.loading import label, load
from peaktower.arena.deals import Deals
from peaktower.arena.intervals import Estimate, Mean
from peaktower.arena.play import MAX_BLOCK, Contestant, Outcomes, Table

MAX_SCORE = 3295
# A TriPeaks score that was never seen is supposed this far off, which is about what clearing the board is worth.
SCORE_REACH = 1000


def measure(
    game: str,
    bot: Any,
    opponent: Any = "greedy",
    *,
    deals: int = 1000,
    deal_set: str = "validation",
    seed: int = 0,
    **settings: Any,
) -> Estimate:
    """The bot's mean score in TriPeaks, or its score from 0 to 1 against the opponent in tower poker.

    The figure is that of `match`, but nothing is forfeited: an exception or an illegal move stops it.
    """
    dealt = Deals(game, deals, deal_set, seed, settings)
    given = [bot] if game == "tripeaks" else [bot, opponent]
    contestants = {Contestant(load(game, player, seed)): label(player) for player in given}

    def scores(numbers: range, seats: list[Contestant]) -> Outcomes:
        table = Table(dealt, numbers, seats)
        table.play()
        for row, fault in table.faults.items():
            raise ValueError(f"{contestants[seats[fault.seat]]} in deal {numbers[row]}, {fault.reason}")
        return table.outcomes()["score"]

    mean = Mean(0, MAX_SCORE, SCORE_REACH) if game == "tripeaks" else Mean(0, 4)
    for start in range(0, dealt.count, MAX_BLOCK):
        numbers, seats = range(dealt.count)[start : start + MAX_BLOCK], list(contestants)
        first = scores(numbers, seats)
        mean.add(first if game == "tripeaks" else first + 2 - scores(numbers, seats[::-1]))
    return mean.estimate().scaled(1 if game == "tripeaks" else 1 / 4)
