"""Bots whose every move is one call of a kernel."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from peaktower.agents.adapters import user_code
from peaktower.agents.kernel_types import Doubles
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, Script, blank_values, checked_batch, shared_evenly
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys

# The scripts break ties with noise ten times as large as this, so closer values are tied.
_TIE = 1e-10


def built_in_script(game: str, name: str) -> str:
    return f"peaktower.agents.{game.replace('-', '_')}.{name}"


class KernelBot(Bot):
    """Plays the kernel `choose(view, key)` of its script."""

    stateless = True

    def script_for(self, game: str) -> Script | None:
        # A subclass that plays otherwise must not be passed over by a batch.
        return self._script(game) if type(self).act_batch is KernelBot.act_batch else None

    def _script(self, game: str) -> Any:
        raise NotImplementedError

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        actions = np.empty(len(views), np.int64)
        _choosing(self._script(views.view_type.name))(views.states, keys, actions)
        return actions


class RandomBot(KernelBot):
    """Uniform over the legal actions of either game."""

    def _script(self, game: str) -> Any:
        return importlib.import_module(built_in_script(game, "uniform"))

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        return shared_evenly(views.action_mask)


class ScriptedBot(KernelBot):
    """Plays the kernel `choose(view, key)` of the module that `script` names.

    If the module also has a kernel `fill_worths(view, q_values)`, which writes a number at each legal action, those are
    the bot's action values, and its policy is uniform over the highest. A module that cannot play the smaller
    variants of tower poker sets `NEEDS_FULL_SIZE`.
    """

    def __init__(self, game: str, script: str, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.game, self.script = game, script
        self._module: Any = None

    def __getstate__(self) -> dict[str, Any]:
        """A worker imports the module for itself, by name."""
        return vars(self) | {"_module": None}

    def import_script(self) -> Any:
        """Take up the module as its file is now. The first move does this."""
        self._module = user_code.import_module(self.script)
        return self._module

    def _script(self, game: str = "") -> Any:
        return self._module or self.import_script()

    @property
    def needs_full_size(self) -> bool:  # type: ignore[override]
        return getattr(self._script(), "NEEDS_FULL_SIZE", False)

    @property
    def rates_moves(self) -> bool:
        return hasattr(self._script(), "fill_worths")

    @checked_batch
    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        return self._q_values(views).astype(np.float32) if self.rates_moves else super().action_values(views, keys)

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        if not self.rates_moves:
            return super().policy(views, keys)
        q_values = self._q_values(views)
        return shared_evenly(q_values >= np.nanmax(q_values, axis=1, keepdims=True) - _TIE)

    def _q_values(self, views: Views) -> Doubles:
        q_values = blank_values(views, np.float64)
        _filling_q_values(self._script())(views.states, q_values)
        return q_values


@functools.cache
def _choosing(script: Any) -> Callable[[States, Keys, Integers], None]:
    @kernel
    def choose_all(views: States, keys: Keys, actions: Integers) -> None:
        for row in range(len(views)):
            actions[row] = script.choose(views[row], keys[row])

    return choose_all


@functools.cache
def _filling_q_values(script: Any) -> Callable[[States, Doubles], None]:
    @kernel
    def fill_all(views: States, q_values: Doubles) -> None:
        for row in range(len(views)):
            script.fill_worths(views[row], q_values[row])

    return fill_all
