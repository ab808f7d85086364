"""The `value` bot: it makes the move whose afterstate a learned network rates highest, with no search.

Each game's `value` module has the network, and the same names: `NETWORK`, `WORKSPACE`, `rate_moves` and so on.
"""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.calibration import TowerCorrection
from peaktower.agents.sparse import best_row
from peaktower.agents.weights import Arrays, Weights
from peaktower.envs.bots import Bot, Views
from peaktower.envs.game import View
from peaktower.envs.games import game_module
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys

# Stored beside the layers: the fingerprint of the inputs that they were trained on.
_INPUTS = "inputs_fingerprint"

#: An action, and the network's outputs for the position after it.
Rating = tuple[int, list[float]]


@functools.cache
def model_of(game: str) -> ModuleType:
    return game_module("agents", game, "value")


def to_arrays(game: str, network: NDArray[Any]) -> Arrays:
    layers = {name: np.array(network[name][0]) for name in network.dtype.names or ()}
    return layers | {_INPUTS: np.frombuffer(model_of(game).FINGERPRINT.encode(), np.uint8)}


def from_arrays(game: str, arrays: Arrays) -> NDArray[Any]:
    """An array of one `NETWORK` record."""
    model = model_of(game)
    if _INPUTS not in arrays or arrays[_INPUTS].tobytes() != model.FINGERPRINT.encode():
        raise ValueError("these values were trained on another layout of inputs than this Peaktower's")
    network = np.zeros(1, model.NETWORK)
    for name in model.NETWORK.names:
        if name not in arrays or arrays[name].shape != model.NETWORK[name].shape:
            raise ValueError(f"the weights lack a layer {name!r} of the shape {model.NETWORK[name].shape}")
        network[name] = arrays[name]
    return network


class ValueBot(Bot):
    game: str
    stateless = True

    def __init__(
        self, game: str, network: NDArray[Any], seed: int | None = 0, correction: TowerCorrection | None = None
    ) -> None:
        super().__init__(seed)
        self.game, self.network, self.correction = game, network, correction

    def rate(self, view: View[Any], key: int) -> list[Rating]:
        """The mover's legal actions: the bot's own choice, and then the others by their estimates."""
        self.check_game(view.name)
        work = self._workspace()
        return ranked(work, model_of(self.game).rate_moves(self.network[0], work, view.state))

    def _workspace(self) -> Any:
        """A new one for each call, so that threads can share the bot."""
        return np.zeros(1, model_of(self.game).WORKSPACE)[0]

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        self.check_batch(views, keys)
        actions = np.empty(len(views), np.int64)
        _batched(self.game)(self.network[0], self._workspace(), views.states, actions)
        return actions


def ranked(work: Any, count: int) -> list[Rating]:
    # The choice goes by merit, which counts more than the estimate does, so it need not have the highest estimate.
    chosen = work["merit"][:count].argmax()
    rows = sorted(range(count), key=lambda row: (row != chosen, -work["estimate"][row, 0], -work["merit"][row]))
    return list(zip(work["action"][rows].tolist(), work["estimate"][rows].tolist(), strict=True))


def from_weights(weights: Weights, seed: int | None = 0) -> ValueBot:
    return ValueBot(weights.game, from_arrays(weights.game, weights.arrays), seed, weights.description.tower_correction)


@functools.cache
def _batched(game: str) -> Callable[[Any, Any, States, Integers], None]:
    model = model_of(game)

    @kernel
    def choose_all(network: Any, work: Any, views: States, actions: Integers) -> None:
        for row in range(len(views)):
            actions[row] = work.action[best_row(work.merit, model.rate_moves(network, work, views[row]))]

    return choose_all
