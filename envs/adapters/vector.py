"""A batch as a Gymnasium vector environment. Given a list of seeds, it plays as `SyncVectorEnv` does."""

import operator
import sys
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.adapters.base import METADATA, EnvAdapter
from peaktower.envs.adapters.stored_specs import check_stored_opponent
from peaktower.envs.batches.batch import Seeds
from peaktower.envs.batches.steps import Step
from peaktower.envs.game import IllegalActionError
from peaktower.evaluators.checks import known_name, whole_number

Info = dict[str, Any]

_AUTORESETS = {
    AutoresetMode.NEXT_STEP: "next-step",
    AutoresetMode.SAME_STEP: "same-step",
    AutoresetMode.DISABLED: "disabled",
}
# Gymnasium's spellings and the batches' both serve.
_MODES = {spelling: mode for mode, name in _AUTORESETS.items() for spelling in (mode.value, name)}


class BatchVectorEnv(EnvAdapter, VectorEnv[Any, Any, Any]):
    def __init__(
        self,
        game: str,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[known_name(autoreset_mode, _MODES, "autoreset mode")]
        check_stored_opponent(game, options)
        super().__init__(game, num_envs, _AUTORESETS[autoreset_mode], **options)
        if max_episode_steps is not None:
            max_episode_steps = whole_number(max_episode_steps, 1, sys.maxsize, "max_episode_steps")
        self._settings |= {"autoreset_mode": autoreset_mode, "max_episode_steps": max_episode_steps}
        self.num_envs = self.batch.num_envs
        # Counted only under a limit.
        self._steps = np.zeros(self.num_envs, np.int64)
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
        step = self.batch.reset(seed, mask=mask, **self._deal_options(deal))
        if seed is not None and np.ndim(seed) == 0:  # type: ignore[arg-type]
            super().reset(seed=operator.index(seed))  # type: ignore[arg-type]
        self._steps[self._every_row if mask is None else np.asarray(mask)] = 0
        observation, info = self._shown(step), self._info(step.action_mask, step.illegal, mask)
        if mask is not None:
            info["action_mask"] = step.action_mask * np.asarray(mask)[:, None]
        return observation, info

    def step(self, actions: ArrayLike) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], Info]:
        if self._settings["autoreset_mode"] is AutoresetMode.DISABLED and (done := self.batch.done).any():
            raise IllegalActionError(f"game {done.argmax()} is over: reset it with options={{'reset_mask': ...}}")
        step, truncated, final_masks = self._limited_step(actions)
        if step.final_observation is None or not len(step.final_observation):
            info = self._info(step.action_mask, step.illegal)
        else:
            final = self._final_info(step, step.done | truncated, final_masks)
            info = self._info(step.action_mask, np.zeros_like(step.illegal)) | final
        return self._shown(step), step.mover_reward.astype(float), step.done, truncated, info

    def call(self, name: str) -> tuple[Any, ...]:
        """An attribute of each environment, or the result of its "action_masks" or "render"."""
        return tuple(self._of_rows(name, range(self.num_envs)))

    get_attr = call

    def set_attr(self, name: str, values: Any) -> None:
        """The environments share their settings, so a list must hold the same value for each."""
        if isinstance(values, list | tuple):
            if len(values) != self.num_envs or any(value != values[0] for value in values):
                raise ValueError(f"{name} is shared by the whole batch, so give one value")
            values = values[0]
        self._set_for_all(name, values)

    def action_masks(self) -> NDArray[np.int8]:
        return self.batch.action_masks()

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def _limited_step(self, actions: ArrayLike) -> tuple[Step, NDArray[np.bool_], NDArray[np.int8] | None]:
        """A step, the games that reached `max_episode_steps` in it, and the last masks of those dealt again."""
        if self._settings["max_episode_steps"] is None:
            return self.batch.step(actions), np.zeros(self.num_envs, bool), None
        playing, step = ~self.batch.done, self.batch.step(actions)
        self._steps += playing
        truncated = self._steps >= self.max_episode_steps
        self._steps[step.done | truncated] = 0
        if not (cut := truncated & ~step.done).any():
            return step, truncated, None
        if step.final_observation is None:
            self.batch.abandon(cut)
            return step, truncated, None
        finals, fresh = step.observation, self.batch.reset(mask=cut)
        finals[step.done] = step.final_observation
        restarted = step._replace(
            observation=fresh.observation, action_mask=fresh.action_mask, final_observation=finals[step.done | cut]
        )
        return restarted, truncated, step.action_mask * cut[:, None]

    def _shown(self, step: Step) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._observed(step.observation, step.action_mask)

    def _info(self, masks: NDArray[np.int8], illegal: NDArray[np.bool_], given: ArrayLike | None = None) -> Info:
        rows = np.array(self._every_row if given is None else given)
        return {"action_mask": masks, "_action_mask": rows, "illegal_action": illegal, "_illegal_action": rows.copy()}

    def _final_info(self, step: Step, ended: NDArray[np.bool_], masks: NDArray[np.int8] | None) -> Info:
        assert step.final_observation is not None
        masks = np.zeros(step.action_mask.shape, np.int8) if masks is None else masks
        observations = np.full(self.num_envs, None)
        observations[ended] = np.fromiter(map(self._observed, step.final_observation, masks[ended]), object)
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": self._info(masks, step.illegal, ended),
            "_final_info": ended.copy(),
        }
