"""Taking the luck of the cards out of a contest's scores."""

from typing import Any

import numpy as np

from peaktower.agents.loading import is_name
from peaktower.arena.contests.deals import Deals
from peaktower.arena.statistics.scales import FINE
from peaktower.envs.arrays import Games
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, States


def checked_adjust(adjust: Any) -> Any:
    if not (isinstance(adjust, bool) or is_name(adjust) or callable(adjust) or hasattr(adjust, "act")):
        raise ValueError(f"adjust is True, False, or an evaluator or a bot that measures the luck, not {adjust!r:.40}")
    return adjust


class Adjuster:
    """`adjust` is True for the built-in measure of luck, or else an evaluator as `Judge` takes one."""

    def __init__(self, deals: Deals, adjust: Any) -> None:
        from peaktower.agents.judging.judge import Judge  # other contests need not wait for it

        self._spec = game_spec(deals.game)
        self._judge = Judge(deals.game, evaluate=None if adjust is True else adjust)
        self._judge.deal_luck(Games(self._spec.game, deals.states(range(1))))  # it fails before any game is played

    def luck(self, states: States) -> Integers:
        """Seat 0's in these games, in `FINE` parts of a point in TriPeaks, and of a half point in tower poker."""
        luck = self._judge.game_luck(Games(self._spec.game, states))
        return np.rint(luck * FINE * self._spec.seats).astype(np.int64)
