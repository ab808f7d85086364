"""PPO's rollouts for a module: whole games, in which each seat's moves form an episode of their own.

A value is thus compared only with the same seat's later values. The other seat's would know another hand.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats
from peaktower.envs.arrays import Games, Views
from peaktower.envs.bots import Bot, drawn_from, softmax_policy
from peaktower.envs.game_ids import ROWS
from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys

#: From observations and masks to logits and (N, estimates): the return still to come, and then any towers' results.
Judge = Callable[[Observations, NDArray[np.int8]], tuple[Floats, Floats]]


class Moves(NamedTuple):
    """One row for each of the learner's moves."""

    observations: Any
    masks: Any
    actions: Any
    log_probabilities: Any
    #: (N, estimates): by how much each turned out better than the learner had said, and what it should have said.
    advantages: Any
    targets: Any


def joined(parts: list[Moves]) -> Moves:
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


class Learner(Bot):
    """Samples its moves, and remembers them until the games are over."""

    def __init__(self, judge: Judge, observation: Mapping[str, bool], gae_lambda: float, td_lambda: float) -> None:
        self.judge, self.observation = judge, observation
        self.lambdas = np.array([[gae_lambda], [td_lambda]], np.float32)
        self._turns: list[tuple[Any, ...]] = []

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        observations, masks, rows = views.observe(**self.observation), views.action_mask, np.arange(len(views))
        logits, estimates = self.judge(observations, masks)
        policy = softmax_policy(np.where(masks, logits, -np.inf), 1)
        actions, seats, earned = drawn_from(policy, keys), views.states["to_move"].copy(), np.zeros_like(estimates)
        earned[:, 0] = views.view_type.engine.returns(views.states)[rows, seats]
        chosen = observations, masks, actions, np.log(policy[rows, actions])
        self._turns.append(((views.game_ids % ROWS, seats), chosen, earned, earned + estimates))
        return actions

    def play(self, games: Games, keys: Keys, seats: list[Bot]) -> Moves:
        """Finish the games, with this learner in one or both of the seats."""
        outcomes = games.play_out(seats, keys=keys)[..., None]
        if self._turns[0][-1].shape[1] > 1:
            strength = games.states["strength"].astype(np.float32)
            outcomes = np.concatenate([outcomes, np.sign(strength - strength[:, ::-1])], axis=2)
        # For each game and seat, the λ-return of what follows, for either λ.
        ahead, parts = np.stack([outcomes, outcomes], axis=2), []
        while self._turns:
            movers, chosen, earned, expected = self._turns.pop()
            returns = ahead[movers]
            parts.append(Moves._make([*chosen, returns[:, 0] - expected, returns[:, 1] - earned]))
            ahead[movers] = self.lambdas * returns + (1 - self.lambdas) * expected[:, None]
        return joined(parts)
