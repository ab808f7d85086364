"""A user's object or function as a bot."""

import inspect
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from peaktower.envs.arrays import Views, as_actions
from peaktower.envs.bots import Bot, ByAction, PolicyBot, checked_batch, checked_policy
from peaktower.envs.game import View
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys


class UsersBot(Bot):
    """A bot that passes its moves on to a user's code."""


class ObjectBot(UsersBot):
    """Any object with `act(view)`, and perhaps `begin(game_ids)` and `end_games(game_ids)`."""

    def __init__(self, player: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        _check_call(player.act, "act(view)", None)
        self._wrapped = player

    @property
    def player(self) -> object:
        return self._wrapped

    def begin(self, game_ids: Integers) -> None:
        if self.keeps_memory:
            self._wrapped.begin(game_ids)

    def end_games(self, game_ids: Integers) -> None:
        if callable(end := getattr(self._wrapped, "end_games", None)):
            end(game_ids)

    def act(self, view: View[Any]) -> int:
        return _action(self._wrapped.act(view))


class ViewFunctionBot(UsersBot):
    """`function(view)`, which is passed the options as keywords. It may name a parameter `rng` too."""

    def __init__(self, game: str, function: Callable[..., Any], seed: int | None = 0, **options: Any) -> None:
        super().__init__(seed)
        self.function, self.options = function, options
        self.extras = {"rng"} & set(inspect.signature(function).parameters)
        _check_call(function, "(view)", None, **options, **dict.fromkeys(self.extras))

    def act(self, view: View[Any]) -> int:
        return _action(self.function(view, **self.options, **dict.fromkeys(self.extras, self.rng)))


class _ObservingBot(UsersBot):
    """A function of observations, with these observation options, and of masks."""

    form: ClassVar[str] = "(observations, masks)"
    #: The further parameters that the function may name.
    offers: ClassVar[tuple[str, ...]] = ()

    def __init__(self, game: str, function: Callable[..., Any], seed: int | None = 0, **options: bool) -> None:
        super().__init__(seed)
        self.game, self.function, self.options = game, function, options
        self.extras = [name for name in self.offers if name in inspect.signature(function).parameters]
        _check_call(function, self.form, None, None, **dict.fromkeys(self.extras))
        game_spec(game).new().view().layout(**options)


class FunctionBot(_ObservingBot):
    """`function(observation, mask)` for one game, which returns an action."""

    form, offers = "(observation, mask)", ("rng",)
    is_batched = False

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
        return _action(self.function(observation, mask, **dict.fromkeys(self.extras, self.rng)))


class BatchedFunctionBot(_ObservingBot):
    """`function(observations, masks)` for N games at once, which returns N actions."""

    offers = ("rng", "keys")

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        extras: dict[str, Any] = {"keys": keys} if "keys" in self.extras else {}
        if "rng" in self.extras:
            extras["rng"] = np.random.default_rng(int(keys.sum()) % (1 << 64))
        chosen = self.function(views.observe(**self.options), views.action_mask, **extras)
        return as_actions(chosen, len(views), "a batched function's actions")


class PolicyFunctionBot(_ObservingBot, PolicyBot):
    """`function(observations, masks)` for N games at once, which returns the (N, actions) chances of the moves."""

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        chances = self.function(views.observe(**self.options), views.action_mask)
        return checked_policy(chances, views.action_mask).astype(np.float32, copy=False)


def _check_call(function: Callable[..., Any], form: str, /, *arguments: Any, **keywords: Any) -> None:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise ValueError(f"{getattr(function, '__name__', function)} must be callable as {form}: {error}") from None


def _action(choice: Any) -> int:
    try:
        return operator.index(choice)
    except TypeError:
        raise ValueError(f"a bot must return an action's number, not {choice!r:.60}") from None
