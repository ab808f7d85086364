"""Do the hints' chances come true? `python -m peaktower.experiments.calibration --picture calibration.png`

The adviser plays itself to a full board, in all four modes in turn. Each chance that it gives for its own
move, of the game and of every undecided tower, is held against what happened.

A `value` run's correction of its tower outputs is fitted when its training ends. For a run that has none, `--fit` first
fits one and stores it in the folder's `policy.json`.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from matplotlib.figure import Figure
from numpy.typing import NDArray

from peaktower.agents.loading import load
from peaktower.agents.networks.value import ValueBot
from peaktower.agents.networks.weights import DESCRIPTION_FILE, SavedWeights
from peaktower.arena.contests.deals import Deals
from peaktower.arena.workers.pool import Workers
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.evaluators.checks import user_path
from peaktower.evaluators.keys import fold
from peaktower.experiments.tower_correction import fit_correction

BINS = 10
KINDS = ("game", "tower")

#: [..., kind, bin, (count, sum of chances, sum of outcomes)]
Bins = NDArray[np.float64]


class Forecast(NamedTuple):
    #: The place in `KINDS`.
    kind: int
    chance: float
    outcome: float


def forecasts_of_game(adviser: str, number: int) -> list[Forecast]:
    settings = {"mode": rules.MODES[number % len(rules.MODES)], "full_board": True}
    game, bot = Deals("tower-poker", number + 1, "test", settings=settings)[number], _value_bot(adviser)
    assert isinstance(game, TowerPoker)
    results, towers = [], []
    while not game.over:
        # A hint's numbers, without the cost of its reasons.
        seat, view = game.to_move, game.view()
        action, (value, *outputs) = bot.rate(view, fold(number, len(game.history))).moves[0]
        chances = bot.correction.chances(view.state, outputs) if bot.correction else outputs
        game.play(action)
        # What is settled would flatter the first and last tenths.
        if max(game.points) < rules.WINNING_HALF_POINTS / 2:
            results.append((seat, value))
        undecided = np.flatnonzero((game.state["height"] < rules.SIDE_SIZE).any(axis=0))
        towers += [(seat, tower, chances[tower]) for tower in undecided.tolist()]
    points = [game.tower_points(tower) for tower in range(rules.TOWERS)]
    forecasts = [Forecast(0, value, rules.result(game.state, seat)) for seat, value in results]
    return forecasts + [Forecast(1, chance, points[tower][seat]) for seat, tower, chance in towers]


def _value_bot(adviser: str) -> ValueBot:
    if not isinstance(bot := load("tower-poker", adviser), ValueBot):
        raise ValueError(f"{adviser} gives no chances of its own; choose a value or best bot")
    return bot


def tally_game(adviser: str, number: int) -> Bins:
    tally = np.zeros((len(KINDS), BINS, 3))
    for kind, chance, outcome in forecasts_of_game(adviser, number):
        tally[kind, min(int(chance * BINS), BINS - 1)] += 1, chance, outcome
    return tally


def summarise(tallies: Bins) -> tuple[Bins, Bins, Bins]:
    """By kind and bin: the mean chance, the mean outcome, and the half width of its 95% interval."""
    counts, chances, outcomes = np.moveaxis(tallies, -1, 0)
    total = np.maximum(counts.sum(0), 1)
    said, seen = chances.sum(0) / total, outcomes.sum(0) / total
    # A game's forecasts share one outcome, so the game is the sample.
    return said, seen, 1.96 * np.sqrt(((outcomes - seen * counts) ** 2).sum(0)) / total


def draw(path: Path, said: Bins, seen: Bins, errors: Bins) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    for kind, axes in enumerate(figure.subplots(1, len(KINDS), sharey=True)):
        axes.fill_between([0, 100], [-5, 95], [5, 105], color="0.9", label="within 5 points")
        axes.errorbar(100 * said[kind], 100 * seen[kind], 100 * errors[kind], fmt="o", ms=4, label="95% interval")
        axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="chance given, %", title=f"Winning a {KINDS[kind]}")
    figure.axes[0].set_ylabel("outcome, %")
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)


def main(
    games: int = 2000, adviser: str = "best", picture: Path | None = None, workers: int | None = None, fit: bool = False
) -> None:
    if fit:
        description = SavedWeights.load("tower-poker", adviser).description
        description.tower_correction = fit_correction(
            _value_bot(adviser), [{"mode": mode} for mode in rules.MODES], games
        )
        description.write(user_path(adviser) / DESCRIPTION_FILE)
        print(f"Fitted and stored: {description.tower_correction}")
    with Workers(workers) as pool:
        tallies = np.array(list(pool.map(functools.partial(tally_game, adviser), range(games))))
    said, seen, errors = summarise(tallies)
    for kind, name in enumerate(KINDS):
        print(f"{name}: the widest gap in a tenth is {100 * np.abs(said - seen)[kind].max():.1f} points")
        for chance, outcome, error in zip(said[kind], seen[kind], errors[kind], strict=True):
            print(f"  given {chance:6.1%}   outcome {outcome:6.1%} +/- {error:.1%}")
    if picture:
        draw(picture, said, seen, errors)


if __name__ == "__main__":
    typer.run(main)
