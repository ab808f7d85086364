"""OpenSpiel's bots and policies as bots. Each is shown a state whose hidden cards were sampled from the view."""

from typing import Any

import numpy as np

from peaktower.agents.adapters import UsersBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, PolicyBot, checked_batch
from peaktower.envs.game import View
from peaktower.envs.openspiel import sampled_state
from peaktower.evaluators.keys import Keys


class SpielBot(UsersBot):
    """A `pyspiel.Bot`. It is only asked to `step`, so it must need no word of the moves in between."""

    def __init__(self, bot: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.bot = bot

    def act(self, view: View[Any]) -> int:
        return int(self.bot.step(sampled_state(view, int(self.rng.integers(1 << 63)))))


class SpielPolicyBot(UsersBot, PolicyBot):
    """An OpenSpiel policy, such as the average policy of one of its solvers."""

    def __init__(self, policy: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.spiel_policy = policy

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        assert keys is not None
        policy = np.zeros((len(views), views.view_type.engine.rules.ACTIONS), np.float32)
        for row, (view, key) in enumerate(zip(views, keys.tolist(), strict=True)):
            chances = self.spiel_policy.action_probabilities(sampled_state(view, key % (1 << 64)))
            policy[row, list(chances)] = list(chances.values())
        return policy
