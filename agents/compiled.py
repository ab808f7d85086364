"""Bots whose every move is one call of a kernel."""

import functools
import importlib
from collections.abc import Callable

import numpy as np

from peaktower.envs.bots import Bot, Views
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys


class RandomBot(Bot):
    """Uniform over the legal actions of either game."""

    stateless = True

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        actions = np.empty(len(views), np.int64)
        views.view_type.engine.random_actions(views.states, keys, actions)
        return actions


class ScriptedBot(Bot):
    """Plays the kernel `choose(view, key)` of the module that `script` names."""

    stateless = True

    def __init__(self, game: str, script: str, seed: int | None = 0) -> None:
        super().__init__(seed)
        # By name, since a module cannot be pickled.
        self.game, self.script = game, script

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        self.check_game(views.view_type.name)
        actions = np.empty(len(views), np.int64)
        _batched(self.script)(views.states, keys, actions)
        return actions


@functools.cache
def _batched(name: str) -> Callable[[States, Keys, Integers], None]:
    script = importlib.import_module(name)

    @kernel
    def choose_all(views: States, keys: Keys, actions: Integers) -> None:
        for row in range(len(views)):
            actions[row] = script.choose(views[row], keys[row])

    return choose_all
