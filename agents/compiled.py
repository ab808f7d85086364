"""Bots whose every move is one call of a kernel."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from peaktower.agents import user_code
from peaktower.envs.bots import Bot, Views
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys


class RandomBot(Bot):
    """Uniform over the legal actions of either game."""

    stateless = True

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        actions = np.empty(len(views), np.int64)
        views.view_type.engine.random_actions(views.states, self.check_batch(views, keys), actions)
        return actions


class ScriptedBot(Bot):
    """Plays the kernel `choose(view, key)` of the module that `script` names."""

    stateless = True

    def __init__(self, game: str, script: str, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.game, self.script = game, script
        self._choose_all: Callable[[States, Keys, Integers], None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A worker imports the module for itself, by name."""
        return vars(self) | {"_choose_all": None}

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        keys = self.check_batch(views, keys)
        actions = np.empty(len(views), np.int64)
        (self._choose_all or self.import_script())(views.states, keys, actions)
        return actions

    def import_script(self) -> Callable[[States, Keys, Integers], None]:
        """Take up the module as its file is now. The first move does this."""
        if self.script.startswith("peaktower."):
            script = importlib.import_module(self.script)
        else:
            with user_code.making(self.script):
                script = user_code.import_module(self.script)
        self._choose_all = _batched(script)
        return self._choose_all


@functools.cache
def _batched(script: ModuleType) -> Callable[[States, Keys, Integers], None]:
    @kernel
    def choose_all(views: States, keys: Keys, actions: Integers) -> None:
        for row in range(len(views)):
            actions[row] = script.choose(views[row], keys[row])

    return choose_all
