"""Tower poker as a PettingZoo environment in which both seats are agents."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from peaktower.envs.adapters.base import METADATA
from peaktower.envs.adapters.single import OneGame
from peaktower.envs.layout import Observations
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.checks import known_name

AGENTS = ("player_0", "player_1")


class TowerPokerAECEnv(OneGame, AECEnv):  # type: ignore[misc]
    """An agent steps twice running, to draw and to place. Pictures show what a spectator sees."""

    metadata = METADATA | {"name": "peaktower/TowerPoker-v0", "is_parallelizable": False}
    _one_agent = False

    def __init__(self, **options: Any) -> None:
        if "opponent" in options:
            raise ValueError("both seats are agents here; the Gymnasium environment takes an opponent")
        super().__init__(TowerPoker.name, mask_in_observation="pettingzoo", **options)
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.observation_spaces, self.action_spaces = {}, {}
        for agent in AGENTS:
            self.observation_spaces[agent], self.action_spaces[agent] = self._spaces()
        depths = np.full(DECK_SIZE, DECK_SIZE, np.int8)
        self.state_space = spaces.Box(0, np.concatenate([self.layout.high, self.layout.high, depths]), dtype=np.int8)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._start(seed, options)
        self.agents, self.agent_selection = list(AGENTS), AGENTS[0]
        self.rewards, self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0), dict.fromkeys(AGENTS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(AGENTS, False), dict.fromkeys(AGENTS, False)
        self.infos = {agent: {"illegal_action": False} for agent in AGENTS}
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if self.agents and (self.terminations[self.agent_selection] or self.truncations[self.agent_selection]):
            return self._was_dead_step(action)
        self._play(action)
        mover, now = self.agent_selection, self._now
        self._cumulative_rewards[mover] = 0.0
        self.rewards = {AGENTS[0]: now.rewards.item(0), AGENTS[1]: now.rewards.item(1)}
        if self.rewards[mover]:  # they are zero-sum, and mostly zero
            self._accumulate_rewards()
        self.infos[mover] = {"illegal_action": now.illegal.item()}
        if now.done.item():
            self.terminations = dict.fromkeys(AGENTS, True)
            if now.illegal.item():
                self.batch.warn_of_forfeit()
        self.agent_selection = AGENTS[now.to_move.item()]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Observations]:
        self.batch.check_ready()
        now = self._now
        if agent == AGENTS[now.to_move.item()]:
            return self._observed(now.observation.flatten(), now.action_mask[0])
        view = self.game.view(AGENTS.index(known_name(agent, AGENTS, "agent")))
        return self._observed(self.layout.observe(view.states)[0], view.action_mask)

    def state(self) -> Observations:
        """For a centralised critic: both seats' observations, then each card's place in the hidden deck, from 1."""
        return self.batch.critic_state()[0]

    def render(self) -> Any:
        return self._frame(0, self.render_mode, "spectator")

    def close(self) -> None:
        """There is nothing to release."""
