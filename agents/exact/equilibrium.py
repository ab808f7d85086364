"""An equilibrium by counterfactual regret minimisation.

The method is predictive CFR+ with quadratic averaging (Farina, Kroer and Sandholm, 2021): regret matching that takes
each seat's latest regrets as a forecast of its next.
"""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from peaktower.agents.exact.table import TableBot
from peaktower.agents.exact.tree import GameTree, add_payoffs
from peaktower.agents.kernel_types import Doubles, Structs
from peaktower.envs.tower_poker.rules import SEATS
from peaktower.evaluators.checks import positive_number, whole_number
from peaktower.evaluators.compiling import kernel

# Measuring costs about one iteration, so it is done whenever their number has grown by this factor.
_GROWTH = 1.1


class Progress(NamedTuple):
    iterations: int
    #: Since the tree was built.
    seconds: float
    exploitability: float


@dataclass(frozen=True)
class Equilibrium:
    """What `solve_equilibrium` found. Returns count +1 for a win and -1 for a loss."""

    #: Seat 0's return under perfect play. It is off by at most the exploitability.
    value: float
    #: The mean over both seats of a best response's return against the bot.
    exploitability: float
    bot: TableBot
    #: The exploitability as the iterations went on.
    curve: list[Progress]


def solve_equilibrium(*, tolerance: float = 0.001, iterations: int = 100_000, **settings: Any) -> Equilibrium:
    """Solve a small variant of tower poker. The same arguments always give the same bot.

    Args:
        tolerance: Stop once the exploitability is at most this.
        iterations: Stop after this many in any case.
        **settings: The game's keywords, such as `variant`, `towers` and `mode`.

    Raises:
        TooLargeError: The game has over 60,000,000 endings, once symmetric ones are counted as one.
        ValueError: A setting is unknown or out of range.
    """
    tolerance, iterations = positive_number(tolerance, 1, "tolerance"), whole_number(iterations, 1, 10**9, "iterations")
    tree = GameTree(symmetric=True, **settings)
    regrets, policy, plan, values, total = np.zeros((5, len(tree.codes)))
    plan[:SEATS], curve, began = 1, list[Progress](), time.perf_counter()
    for seat in range(SEATS):
        _match_regrets(tree.infostates, seat, values, regrets, policy)
        _follow(tree.infostates, seat, policy, plan, 0.0, total)
    for done in range(1, iterations + 1):
        for seat in range(SEATS):
            values[:] = 0
            add_payoffs(tree.payoffs, plan, seat, values)
            _match_regrets(tree.infostates, seat, values, regrets, policy)
            _follow(tree.infostates, seat, policy, plan, float(done) ** 2, total)
        if not curve or done >= _GROWTH * curve[-1].iterations or done == iterations:
            average = total / total[0]
            returns, _ = tree.best_responses(average)
            curve.append(Progress(done, time.perf_counter() - began, float(returns.mean())))
            if curve[-1].exploitability <= tolerance:
                break
    # Each response bounds the value from one side.
    return Equilibrium(float(returns[0] - returns[1]) / 2, curve[-1].exploitability, TableBot.of(tree, average), curve)


@kernel
def _match_regrets(infostates: Structs, seat: int, values: Doubles, regrets: Doubles, policy: Doubles) -> None:
    """Back up the seat's counterfactual values, add to its regrets, and give it its next policy."""
    for number in range(len(infostates) - 1, -1, -1):
        infostate = infostates[number]
        if infostate.seat != seat:
            continue
        sequences = range(infostate.first, infostate.first + infostate.count)
        expected = forecast = 0.0
        for sequence in sequences:
            expected += policy[sequence] * values[sequence]
        for sequence in sequences:
            regret = values[sequence] - expected
            regrets[sequence] = max(regrets[sequence] + regret, 0.0)
            policy[sequence] = max(regrets[sequence] + regret, 0.0)
            forecast += policy[sequence]
        for sequence in sequences:
            policy[sequence] = policy[sequence] / forecast if forecast else 1 / infostate.count
        values[infostate.parent] += expected


@kernel
def _follow(infostates: Structs, seat: int, policy: Doubles, plan: Doubles, weight: float, total: Doubles) -> None:
    """Give the seat the plan of its policy, and add that to the weighted total of its plans."""
    total[seat] += weight
    for infostate in infostates:
        if infostate.seat == seat:
            for sequence in range(infostate.first, infostate.first + infostate.count):
                plan[sequence] = plan[infostate.parent] * policy[sequence]
                total[sequence] += weight * plan[sequence]
