"""Fitting the correction of a value network's tower outputs, which its hints apply."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from peaktower.agents.networks.calibration import TowerCorrection, correction_terms
from peaktower.agents.networks.value import ValueBot
from peaktower.arena.contests.deals import Deals
from peaktower.envs.arrays import Games
from peaktower.envs.tower_poker.rules import SIDE_SIZE


def fit_correction(bot: ValueBot, settings: Sequence[dict[str, Any]], games: int) -> TowerCorrection:
    """The likeliest correction, by logistic regression on validation games that take these settings in turn."""
    terms, outcomes = map(np.concatenate, zip(*_forecasts(bot, settings, games), strict=True))

    def loss(fields: NDArray[np.float64]) -> float:
        log_odds = terms @ fields
        return np.mean(np.logaddexp(0, log_odds) - outcomes * log_odds)

    start = TowerCorrection().model_dump()
    fitted = optimize.minimize(loss, np.array(list(start.values()), float)).x.round(3).tolist()
    return TowerCorrection(**dict(zip(start, fitted, strict=True)))


def _forecasts(bot: ValueBot, settings: Sequence[dict[str, Any]], count: int) -> list[tuple[Any, Any]]:
    """For each move of the network's games against itself: the terms of the undecided towers, and how those ended."""
    deals = [Deals("tower-poker", count, "validation", settings=each | {"full_board": True}) for each in settings]
    games, moves = Games.of([deals[number % len(deals)][number] for number in range(count)]), []
    # Games with hands of one size keep in step.
    while not games.over.all():
        views = games.views()
        actions, outputs = bot.assess(views)
        games.play(actions)
        undecided = (games.states["height"] < SIDE_SIZE).any(axis=1)
        moves.append((correction_terms(views.states, outputs[:, 1:]), undecided, views.states["to_move"][:, None]))
    firsts = (1 + np.sign(games.states["strength"][:, 0] - games.states["strength"][:, 1])) / 2
    return [(terms[undecided], np.where(seats, 1 - firsts, firsts)[undecided]) for terms, undecided, seats in moves]
