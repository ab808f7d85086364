"""A batch as a Stable-Baselines3 `VecEnv`. This is the only module of `peaktower.envs` that loads torch."""

import secrets
import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from peaktower.envs.adapters.base import METADATA, EnvAdapter
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import seed_key


class BatchVecEnv(EnvAdapter, VecEnv):
    """It resets in the same step, and reports each episode's return and length as `Monitor` does."""

    _actions: Integers

    def __init__(self, game: str, num_envs: int, **options: Any) -> None:
        EnvAdapter.__init__(self, game, num_envs, "same-step", **options)
        VecEnv.__init__(self, self.batch.num_envs, *self._spaces())
        self.metadata = METADATA.copy()
        self._next_seed: int | None = None
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._started = time.time()

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seed the next reset, afresh for `None`. Unlike SB3's own `seed + i`, two seeds share no deals."""
        seed = secrets.randbits(64) if seed is None else seed
        seed_key(seed)  # a bad seed is refused here, not at the reset
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> VecEnvObs:
        deals = [self._deal_options(options) for options in self._options]
        step = self.batch.reset(self._next_seed)
        for row, deal in enumerate(deals):
            if deal:
                step = self.batch.reset(mask=np.arange(self.num_envs) == row, **deal)
        self._next_seed, self._returns[:], self._lengths[:] = None, 0, 0
        self._reset_options()
        return self._observed(step.observation, step.action_mask)

    def step_async(self, actions: Integers) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self.batch.step(self._actions)
        assert step.final_observation is not None
        self._returns += step.mover_reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended, seconds = step.done.nonzero()[0], time.time() - self._started
        no_moves = np.zeros(step.action_mask.shape[1], np.int8)
        for row, observation in zip(ended.tolist(), step.final_observation, strict=True):
            infos[row] = {
                "terminal_observation": self._observed(observation, no_moves),
                "TimeLimit.truncated": False,
                "illegal_action": step.illegal.item(row),
                "episode": {"r": self._returns.item(row), "l": self._lengths.item(row), "t": seconds},
            }
        self._returns[ended] = self._lengths[ended] = 0
        return self._observed(step.observation, step.action_mask), step.mover_reward, step.done, infos

    def action_masks(self) -> NDArray[np.int8]:
        return self.batch.action_masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        """An environment here has two methods, "action_masks" and "render"."""
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"the environments have the methods action_masks and render, not {method_name!r}")
        if method_name == "render":
            return self._of_rows(method_name, self._get_indices(indices))
        return self.action_masks() if indices is None else self.action_masks()[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._get_indices(indices)
        return (
            self._of_rows(attr_name, rows)
            if attr_name in ("game", "seat")
            else [getattr(self, attr_name) for _ in rows]
        )

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{attr_name} is shared by the whole batch and cannot be set for a part of it")
        self._set_for_all(attr_name, value)

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None) -> Any:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return [self._frame(row, "rgb_array") for row in range(self.num_envs)]

    def close(self) -> None:
        """There is nothing to release."""


def make_vec_env(game: str, n_envs: int = 1, seed: int | None = None, **options: Any) -> BatchVecEnv:
    """A Stable-Baselines3 `VecEnv` over one compiled batch. It restarts a finished game in the same step.

    Args:
        game: "tripeaks" or "tower-poker".
        n_envs: The number of games.
        seed: The seed of the deals, or `None` for fresh ones.
        **options: Those of the game's Gymnasium environment, such as `mode` and `opponent`.

    Returns:
        An environment with (n_envs, size) observations, whose `action_masks()` is (n_envs, actions).

    Raises:
        ValueError: The game is unknown, or an option's value is wrong.
    """
    return BatchVecEnv(game, n_envs, seed=seed, **options)
