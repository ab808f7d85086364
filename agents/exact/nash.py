"""The `nash` bot: it solves a small variant when it first meets it, and plays the equilibrium."""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.exact.equilibrium import solve_equilibrium
from peaktower.agents.exact.table import TableBot
from peaktower.agents.exact.tree import TooLargeError
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, PolicyBot, checked_batch
from peaktower.envs.state import States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.keys import Keys

_TOLERANCE = 1e-4


class NashBot(PolicyBot):
    game = TowerPoker.name
    stateless = True

    def check_variant(self, states: States) -> None:
        """It solves here, so that a match counts that as loading and not as a move."""
        try:
            list(_tables_for(states))
        except TooLargeError as error:
            raise ValueError(f"this bot plays only variants that it can solve, such as small: {error}") from None

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        policy = np.empty((len(views), rules.ACTIONS), np.float32)
        for table, rows in _tables_for(views.states):
            policy[rows] = table.policy(views[rows], None if keys is None else keys[rows])
        return policy


def _tables_for(states: States) -> Iterator[tuple[TableBot, NDArray[np.bool_]]]:
    """Each table with the rows that it plays."""
    left = np.ones(len(states), bool)
    while left.any():
        game = TowerPoker.from_states(states[left.argmax(), None])
        table = _solved(game.variant, game.mode)
        yield table, (rows := table.plays(states))
        left &= ~rows


@functools.lru_cache(8)
def _solved(variant: Variant, mode: str) -> TableBot:
    return solve_equilibrium(tolerance=_TOLERANCE, mode=mode, **variant.settings).bot
