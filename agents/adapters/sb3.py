"""A Stable-Baselines3 model as a bot."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.adapters.players import UsersBot
from peaktower.envs.arrays import Views, to_numpy
from peaktower.envs.bots import ByAction, checked_batch, drawn_from, softmax_policy
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.checks import flag
from peaktower.evaluators.keys import Keys


class ModelBot(UsersBot):
    """An SB3 model or policy. It plays its best legal action, or with `sample` draws from its legal ones.

    The observation options that it was trained with follow from the size of its observation space. If its
    environment has a `VecNormalize`, the bot applies that too, and never updates its statistics.
    """

    def __init__(self, game: str, model: Any, seed: int | None = 0, *, sample: bool = False) -> None:
        super().__init__(seed)
        # The model also holds its environments and log files, which cannot be sent to a worker.
        self.game, self.network, self.sample = game, getattr(model, "policy", model), flag(sample, "sample")
        if hasattr(self.network, "lstm_actor") or not {"get_distribution", "q_net"} & set(dir(self.network)):
            raise ValueError(f"a {type(self.network).__name__} cannot be played as it is: wrap it in a Bot subclass")
        space, actions = self.network.observation_space, game_spec(game).game.engine.rules.ACTIONS
        parts = getattr(space, "spaces", {"": space})
        self.mask_key = next((key for key in parts if "mask" in key), None)
        self.observation_key = next((key for key in parts if key != self.mask_key), "")
        options = options_by_shape(game).get(parts[self.observation_key].shape)
        extra = set(parts) - {self.mask_key, self.observation_key}
        if options is None or extra or getattr(self.network.action_space, "n", None) != actions:
            raise ValueError(f"this model's observations and actions are not those of {game}")
        self.options = options
        self.normalisers = _normalisers(model)
        if not self.normalisers and not self._learned_from_plain_observations(model):
            raise ValueError(
                "this model was trained on altered observations. If a VecNormalize altered them, give it to the model, "
                "as in load(path, env=VecNormalize.load(statistics, env)); for another wrapper, write a function"
            )

    def _learned_from_plain_observations(self, model: Any) -> bool:
        # A model keeps the last observation of its training, in its saved file too.
        last = getattr(model, "_last_obs", None)
        # Loading with an environment drops it. An on-policy model has this other one only from a VecNormalize.
        if last is None and hasattr(model, "rollout_buffer") and model._last_original_obs is not None:
            return False
        last = last[self.observation_key] if isinstance(last, Mapping) else last
        return last is None or bool(((last >= 0) & (last == np.round(last))).all())

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        preferences = self._preferences(views)
        if not self.sample:
            return preferences.argmax(axis=1)
        return drawn_from(np.exp(preferences - preferences.max(axis=1, keepdims=True), dtype=float), keys)

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        return softmax_policy(self._preferences(views), temperature=self.sample)

    @property
    def rates_moves(self) -> bool:
        return hasattr(self.network, "q_net")

    @checked_batch
    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        if not self.rates_moves:
            return super().action_values(views, keys)
        return np.where(views.action_mask, self._preferences(views), np.nan).astype(np.float32)

    def _preferences(self, views: Views) -> NDArray[Any]:
        """Logits or Q-values, with minus infinity for the illegal actions."""
        import torch

        observation: Any = views.observe(**self.options)
        mask = views.action_mask
        if self.observation_key:
            observation = {self.observation_key: observation} | ({self.mask_key: mask} if self.mask_key else {})
        for normalise in self.normalisers:
            observation = normalise(observation)
        self.network.set_training_mode(False)
        with torch.no_grad():
            tensor = self.network.obs_to_tensor(observation)[0]
            if hasattr(self.network, "q_net"):
                preferences = self.network.q_net(tensor)
            else:
                preferences = self.network.get_distribution(tensor).distribution.logits
        return np.where(mask, to_numpy(preferences), -np.inf)


@dataclass(frozen=True)
class _Normaliser:
    """What a `VecNormalize` does to observations. The wrapper itself holds environments, which no worker needs."""

    #: A running mean and variance, or a dictionary of them for the keys that are normalised.
    statistics: Any
    epsilon: float
    limit: float

    def __call__(self, observation: Any) -> Any:
        if isinstance(self.statistics, Mapping):
            return observation | {
                key: replace(self, statistics=own)(observation[key]) for key, own in self.statistics.items()
            }
        scaled = (observation - self.statistics.mean) / np.sqrt(self.statistics.var + self.epsilon)
        return scaled.clip(-self.limit, self.limit).astype(np.float32)


def _normalisers(model: Any) -> list[_Normaliser]:
    """Those of the model's environment, the innermost first."""
    from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

    normalisers, env = [], getattr(model, "env", None)
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecNormalize) and env.norm_obs:
            normalisers.append(_Normaliser(env.obs_rms, env.epsilon, env.clip_obs))
        env = env.venv
    return normalisers[::-1]


def options_by_shape(game: str) -> dict[tuple[int, ...], dict[str, bool]]:
    """The observation options behind each shape that the game's environments can give."""
    spec = game_spec(game)
    names, settings = spec.observation_options, spec.new().settings
    # An option that is also a setting of the game follows from the view, and is not asked for.
    return {
        (spec.layout(**on).size,): {name: on[name] for name in names if name not in settings}
        for on in spec.option_choices
    }
