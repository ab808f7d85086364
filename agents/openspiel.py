"""OpenSpiel's bots and policies as bots. Each is shown a state whose hidden cards were sampled from the view."""

from typing import Any

import numpy as np
import pyspiel

from peaktower.agents.adapters.players import UsersBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, PolicyBot, checked_batch
from peaktower.envs.game import View
from peaktower.envs.games import game_spec
from peaktower.envs.openspiel import sampled_state
from peaktower.evaluators.keys import Keys


class SpielBot(UsersBot):
    """A `pyspiel.Bot` for either seat, or one for each. It is only asked to `step`, and hears of no other move.

    Args:
        game: "tripeaks" or "tower-poker".
        *bots: One bot that can take any seat, or those of seat 0 and seat 1.
        seed: For the sampling of hidden cards in `act`.

    Raises:
        ValueError: A single bot may be tied to one seat, or it is one of OpenSpiel's searches in C++.
    """

    def __init__(self, game: str, *bots: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.game, self.bots, seats = game, bots, game_spec(game).seats
        if len(bots) not in (1, seats):
            raise ValueError(f"give one of OpenSpiel's bots, or one for each of the {seats} seats")
        if any(isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot) for bot in bots):
            raise ValueError("OpenSpiel's searches in C++ crash on any game in Python: take those of open_spiel.python")
        # A bot in C++ does not tell its seat, and in the wrong one it crashes the process.
        if len(bots) < seats and (type(bots[0]) is pyspiel.Bot or hasattr(bots[0], "player_id")):
            raise ValueError(
                "this OpenSpiel bot is made for one seat, but a bot plays both. Give one for each seat, as in "
                f"peaktower.agents.openspiel.SpielBot({game!r}, first, second)"
            )

    def act(self, view: View[Any]) -> int:
        state = sampled_state(view, int(self.rng.integers(1 << 63)))
        return int(self.bots[view.to_move % len(self.bots)].step(state))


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
