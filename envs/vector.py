"""A batch as a Gymnasium vector environment. It gives what `SyncVectorEnv` gives over the single ones."""

import operator
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.adapter import METADATA, Adapter
from peaktower.envs.batch import Seeds, Step
from peaktower.envs.game import IllegalActionError
from peaktower.evaluators.keys import seed_key
from peaktower.evaluators.names import known_name

Info = dict[str, Any]

_AUTORESETS = {
    AutoresetMode.NEXT_STEP: "next-step",
    AutoresetMode.SAME_STEP: "same-step",
    AutoresetMode.DISABLED: "disabled",
}
# Gymnasium's spellings and the batches' both serve.
_MODES = {spelling: mode for mode, name in _AUTORESETS.items() for spelling in (mode.value, name)}


class BatchVectorEnv(Adapter, VectorEnv[Any, Any, Any]):
    def __init__(
        self, game: str, num_envs: int, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **options: Any
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[known_name(autoreset_mode, _MODES, "autoreset mode")]
        super().__init__(game, num_envs, _AUTORESETS[autoreset_mode], **options)
        self.num_envs, self.autoreset_mode = self.batch.num_envs, autoreset_mode
        self._every_row = np.ones(self.num_envs, bool)
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.single_observation_space, self.single_action_space = self._spaces()
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @cached_property
    def observation_space(self) -> Space[Any]:  # type: ignore[override]
        """Made on demand: its bounds take more memory than the games do."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Any, Info]:
        deal = dict(options or {})
        mask = deal.pop("reset_mask", None)
        if seed is not None and np.ndim(seed) == 0:  # type: ignore[arg-type]
            seed_key(seed)  # type: ignore[arg-type]  # refuses what is no seed
            first = operator.index(seed)  # type: ignore[arg-type]
            super().reset(seed=first)
            seed = range(first, first + self.num_envs)
        step = self.batch.reset(seed, mask=mask, **self._deal_options(deal))
        observation, info = self._shown(step), self._info(step.action_mask, step.illegal, mask)
        if mask is not None:
            info["action_mask"] = step.action_mask * np.asarray(mask)[:, None]
        return observation, info

    def step(self, actions: ArrayLike) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], Info]:
        if self.autoreset_mode is AutoresetMode.DISABLED and (done := self.batch.done).any():
            raise IllegalActionError(f"game {done.argmax()} is over: reset it with options={{'reset_mask': ...}}")
        step = self.batch.step(actions)
        if step.final_observation is None or not len(step.final_observation):
            info = self._info(step.action_mask, step.illegal)
        else:
            info = self._info(step.action_mask, np.zeros_like(step.illegal)) | self._final_info(step)
        return self._shown(step), step.mover_reward.astype(float), step.done, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> NDArray[np.int8]:
        return self.batch.action_masks()

    def render(self) -> tuple[Any, ...]:
        return tuple(self._frame(row, self.render_mode) for row in range(self.num_envs))

    def _shown(self, step: Step) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._observed(step.observation, step.action_mask.copy() if self._mask_in_observation else None)

    def _info(self, masks: NDArray[np.int8], illegal: NDArray[np.bool_], given: ArrayLike | None = None) -> Info:
        rows = np.array(self._every_row if given is None else given)
        return {"action_mask": masks, "_action_mask": rows, "illegal_action": illegal, "_illegal_action": rows.copy()}

    def _final_info(self, step: Step) -> Info:
        assert step.final_observation is not None
        observations = np.full(self.num_envs, None)
        observations[step.done] = np.fromiter(self._final_observations(step.final_observation), object)
        return {
            "final_obs": observations,
            "_final_obs": step.done.copy(),
            "final_info": self._info(np.zeros(step.action_mask.shape, np.int8), step.illegal, step.done),
            "_final_info": step.done.copy(),
        }
