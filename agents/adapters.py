"""Users' players as bots: an object with `act`, a function of observation and mask, or an SB3 model."""

import inspect
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.arrays import Views, as_actions
from peaktower.envs.bots import Bot, ByAction, PolicyBot, checked_batch, drawn_from, softmax_policy
from peaktower.envs.game import View
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.checks import flag
from peaktower.evaluators.keys import Keys


def adapt(game: str, player: Any, seed: int | None = 0, **options: Any) -> Bot:
    """Wrap a player as the bot that it should be."""
    if isinstance(player, Bot) or hasattr(player, "act"):
        if options:
            raise ValueError(f"a ready-made bot takes no options, but was given {', '.join(options)}")
        return player if isinstance(player, Bot) else ObjectBot(player, seed)
    if any(kind.__module__.startswith(("pyspiel", "open_spiel.")) for kind in type(player).__mro__):
        from peaktower.agents.openspiel import SpielBot, SpielPolicyBot  # an optional extra

        if hasattr(player, "step"):
            return SpielBot(game, player, seed=seed, **options)
        return SpielPolicyBot(player, seed, **options)
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        return ModelBot(game, player, seed, **options)
    if callable(player) and list(inspect.signature(player).parameters) == ["view"]:
        return adapt(game, SimpleNamespace(act=player), seed, **options)
    if callable(player):
        if flag(options.pop("policy", False), "policy"):
            return PolicyFunctionBot(game, player, seed, **options)
        kind = BatchedFunctionBot if flag(options.pop("batched", False), "batched") else FunctionBot
        return kind(game, player, seed, **options)
    raise ValueError(
        f"{player!r:.60} is not a bot: give a name, a run folder, module:factory, an object with act(view), "
        "a function of observation and mask, or an SB3 model"
    )


class UsersBot(Bot):
    """A bot that passes its moves on to a user's code."""


class ObjectBot(UsersBot):
    """Any object with `act(view)`, and perhaps `begin(game_ids)`."""

    def __init__(self, player: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        _check_call(player.act, "act(view)", None)
        self._wrapped = player

    @property
    def player(self) -> object:
        if hasattr(self._wrapped, "begin"):
            return self._wrapped
        return getattr(self._wrapped.act, "__self__", self._wrapped.act)

    def begin(self, game_ids: Integers) -> None:
        if hasattr(self._wrapped, "begin"):
            self._wrapped.begin(game_ids)

    def act(self, view: View[Any]) -> int:
        return _action(self._wrapped.act(view))


class FunctionBot(UsersBot):
    """`function(observation, mask)`, with these observation options. It may name a parameter `rng` too."""

    def __init__(self, game: str, function: Callable[..., Any], seed: int | None = 0, **options: bool) -> None:
        super().__init__(seed)
        self.game, self.function, self.options = game, function, options
        self.takes_rng = "rng" in inspect.signature(function).parameters
        _check_call(function, "(observation, mask)", None, None, **{"rng": None} if self.takes_rng else {})
        game_spec(game).new().view().layout(**options)

    def act(self, view: View[Any]) -> int:
        return self._call(view.observe(**self.options), view.action_mask)

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        actions = []
        for observation, mask, key in zip(views.observe(**self.options), views.action_mask, keys.tolist(), strict=True):
            self._key, self._rng = key, None
            actions.append(self._call(observation, mask))
        return np.array(actions)

    def _call(self, observation: Any, mask: Any) -> int:
        return _action(self.function(observation, mask, **{"rng": self.rng} if self.takes_rng else {}))


class BatchedFunctionBot(UsersBot):
    """`function(observations, masks)` for N games at once, which returns N actions. It may name `rng` or `keys` too."""

    def __init__(self, game: str, function: Callable[..., Any], seed: int | None = 0, **options: bool) -> None:
        super().__init__(seed)
        self.game, self.function, self.options = game, function, options
        self.extras = [name for name in ("rng", "keys") if name in inspect.signature(function).parameters]
        _check_call(function, "(observations, masks)", None, None, **dict.fromkeys(self.extras))
        game_spec(game).new().view().layout(**options)

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        extras: dict[str, Any] = {"keys": keys} if "keys" in self.extras else {}
        if "rng" in self.extras:
            extras["rng"] = np.random.default_rng(int(keys.sum()) % (1 << 64))
        chosen = self.function(views.observe(**self.options), views.action_mask, **extras)
        return as_actions(to_numpy(chosen), len(views), "a batched function's actions")


class PolicyFunctionBot(UsersBot, PolicyBot):
    """`function(observations, masks)` for N games at once, which returns the (N, actions) chances of the moves."""

    def __init__(self, game: str, function: Callable[..., Any], seed: int | None = 0, **options: bool) -> None:
        super().__init__(seed)
        options.pop("batched", None)
        self.game, self.function, self.options = game, function, options
        _check_call(function, "(observations, masks)", None, None)
        game_spec(game).new().view().layout(**options)

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        return to_numpy(self.function(views.observe(**self.options), views.action_mask))


def to_numpy(array: Any) -> NDArray[Any]:
    """Any array, a torch tensor on any device included."""
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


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
        options = _options_by_shape(game).get(parts[self.observation_key].shape)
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
        return np.where(mask, preferences.cpu().numpy(), -np.inf)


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


def _options_by_shape(game: str) -> dict[tuple[int, ...], dict[str, bool]]:
    """The observation options behind each shape that the game's environments can give."""
    spec = game_spec(game)
    names, settings = spec.observation_options, spec.new().settings
    # An option that is also a setting of the game follows from the view, and is not asked for.
    return {
        (spec.layout(**on).size,): {name: on[name] for name in names if name not in settings}
        for on in spec.option_choices
    }


def _check_call(function: Callable[..., Any], form: str, *arguments: Any, **keywords: Any) -> None:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise ValueError(f"{getattr(function, '__name__', function)} must be callable as {form}: {error}") from None


def _action(choice: Any) -> int:
    try:
        return operator.index(choice)
    except TypeError:
        raise ValueError(f"a bot must return an action's number, not {choice!r:.60}") from None
