"""What PPO trains on: a batch for each mode behind one `VecEnv`, and the opponents that it meets there."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn, VecEnvWrapper

from peaktower.agents.networks.weights import Arrays
from peaktower.envs.batches.threads import side_by_side
from peaktower.envs.bots import Bot
from peaktower.envs.sb3 import BatchVecEnv
from peaktower.envs.state import Integers
from peaktower.experiments.runs.torch_state import under


class JoinedEnv(VecEnvWrapper):
    """Batches side by side. The reward is `point_reward` a point, and `win_reward` for ending ahead or behind.

    Up to `threads` of them step at once, unless an opponent keeps a state that they might share.
    """

    def __init__(self, envs: Sequence[BatchVecEnv], point_reward: float, win_reward: float, threads: int = 1) -> None:
        super().__init__(envs[0])
        self.envs, self.num_envs = envs, sum(env.num_envs for env in envs)
        self.point_reward, self.win_reward, self.threads = point_reward, win_reward, threads

    def reset(self) -> VecEnvObs:
        return np.concatenate([np.asarray(env.reset()) for env in self.envs])

    def step_async(self, actions: Integers) -> None:
        for env, share in zip(self.envs, np.split(actions, len(self.envs)), strict=True):
            env.step_async(share)

    def step_wait(self) -> VecEnvStepReturn:
        are_apart = all(env.opponent is None or env.opponent.stateless for env in self.envs)
        steps = side_by_side([env.step_wait for env in self.envs], self.threads if are_apart else 1)
        *arrays, shares = zip(*steps, strict=True)
        observations, points, done = map(np.concatenate, arrays)
        infos, rewards = [info for share in shares for info in share], self.point_reward * points
        rewards[done] += self.win_reward * np.sign([infos[row]["episode"]["r"] for row in done.nonzero()[0]])
        return observations, rewards, done, infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        results = np.concatenate([env.env_method(method_name, *args, **kwargs) for env in self.envs])
        return results if indices is None else results[list(self._get_indices(indices))]


class OpponentPool:
    """Fixed bots and the learner's own past. Self-play is half against its present and half against snapshots."""

    def __init__(
        self,
        fixed: Sequence[Bot],
        self_play: float,
        size: int,
        saved: Arrays,
        seed: int,
        as_bot: Callable[[Arrays], Bot],
    ) -> None:
        self.fixed, self.self_play, self.rng = fixed, self_play, np.random.default_rng(seed)
        self.as_bot = as_bot
        self.snapshots = deque(filter(None, (under(f"pool{index}", saved) for index in range(size))), size)

    def draw(self, present: Arrays) -> Bot:
        if self.rng.random() >= self.self_play:
            return self.fixed[int(self.rng.integers(len(self.fixed)))]
        past = self.snapshots and self.rng.random() < 0.5
        arrays = self.snapshots[self.rng.integers(len(self.snapshots))] if past else present
        return self.as_bot(arrays)

    def arrays(self) -> Arrays:
        """What `saved` restores."""
        numbered = enumerate(self.snapshots)
        return {f"pool{index}/{name}": array for index, snapshot in numbered for name, array in snapshot.items()}
