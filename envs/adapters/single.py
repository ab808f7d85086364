"""One game as a Gymnasium environment, and what it shares with the PettingZoo one."""

import operator
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from peaktower.envs.adapters.base import METADATA, EnvAdapter
from peaktower.envs.adapters.stored_specs import check_stored_opponent
from peaktower.envs.engine import copy_states
from peaktower.envs.game import Game, IllegalActionError
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import whole_number


class OneGame(EnvAdapter):
    """A batch of one, stepped into the same arrays each time. Whatever is handed out must be copied."""

    def __init__(self, game: str, **options: Any) -> None:
        super().__init__(game, 1, "disabled", **options)
        self._game_type, self._last_action = game_spec(game).game, self.batch.kernels.rules.ACTIONS - 1
        self._now, self._action = self.batch.empty_step(), np.zeros(1, np.int64)
        self._now.done[0] = False
        self._raises = self.batch.on_illegal == "raise"

    @property
    def game(self) -> Game[Any]:
        """The game in progress, with all its cards. It follows the episode; clone it to try moves."""
        self.batch.check_ready()
        return self._game_type.from_states(self.batch.states)

    def _start(self, seed: int | None, options: dict[str, Any] | None) -> None:
        # A `game` that someone kept stays that of its own episode.
        earlier, self.batch.states = self.batch.states, copy_states(self.batch.states)
        try:
            self.batch.reset_into(self._now, None if seed is None else [seed], **self._deal_options(options))
        except ValueError:
            self.batch.states = earlier
            raise

    def _play(self, action: Any) -> None:
        self._action[0] = whole_number(action, 0, self._last_action, "an action")
        if self._now.done.item():
            raise IllegalActionError("the episode is over: call reset()")
        if self._raises:
            self.batch.check_actions(self._action)
        self.batch.step_into(self._now, self._action)


class SingleEnv(OneGame, gymnasium.Env[Any, Any]):
    """TriPeaks, or one seat of tower poker against a bot."""

    metadata = METADATA

    def __init__(self, game: str, **options: Any) -> None:
        check_stored_opponent(game, options)
        super().__init__(game, **options)
        self.observation_space, self.action_space = self._spaces()

    @property
    def seat(self) -> int:
        """The agent's seat in this episode."""
        return self.batch.seat(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._start(seed, options)
        super().reset(seed=None if seed is None else operator.index(seed))
        return self._shown()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._play(action)
        observation, info = self._shown()
        return observation, self._now.mover_reward.item(), self._now.done.item(), False, info

    def action_masks(self) -> NDArray[np.int8]:
        self.batch.check_ready()
        return self._now.action_mask[0].copy()

    def render(self) -> Any:
        return self._frame(0, self.render_mode)

    def _shown(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._now.observation.flatten(), self._now.action_mask.flatten()
        if illegal := self._now.illegal.item():
            self.batch.warn_of_forfeit()
        return self._observed(observation, mask), {"action_mask": mask, "illegal_action": illegal}
