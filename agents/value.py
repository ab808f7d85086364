"""The `value` bot: it makes the move whose afterstate a learned network rates highest, with no search."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from peaktower.agents.calibration import TowerCorrection
from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Struct, Structs
from peaktower.agents.sparse import best_row
from peaktower.agents.weights import Arrays, SavedWeights
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, checked_batch
from peaktower.envs.game import View
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys

# Stored beside the layers: the fingerprint of the inputs that they were trained on.
_INPUTS = "inputs_fingerprint"

#: An action, and the network's outputs for the position after it.
RatedMove = tuple[int, list[float]]


def to_arrays(game: str, network: Structs) -> Arrays:
    layers = {name: np.array(network[name][0]) for name in network.dtype.names or ()}
    return layers | {_INPUTS: np.frombuffer(bots_of(game).value.FINGERPRINT.encode(), np.uint8)}


def from_arrays(game: str, arrays: Arrays) -> Structs:
    """An array of one `NETWORK` record."""
    model = bots_of(game).value
    if _INPUTS not in arrays or arrays[_INPUTS].tobytes() != model.FINGERPRINT.encode():
        raise ValueError("these values were trained on another layout of inputs than this Peaktower's")
    network = np.zeros(1, model.NETWORK)
    for name in model.NETWORK.names or ():
        if name not in arrays or arrays[name].shape != model.NETWORK[name].shape:
            raise ValueError(f"the weights lack a layer {name!r} of the shape {model.NETWORK[name].shape}")
        network[name] = arrays[name]
    return network


class ValueBot(Bot):
    game: str
    stateless = needs_full_size = True

    def __init__(
        self, game: str, network: Structs, seed: int | None = 0, correction: TowerCorrection | None = None
    ) -> None:
        super().__init__(seed)
        self.game, self.network, self.correction = game, network, correction

    def rate(self, view: View[Any], key: int) -> list[RatedMove]:
        """The mover's legal actions: the bot's own choice, and then the others by their estimates."""
        self.check_game(view.name)
        self.check_variant(view.states)
        work = self._workspace()
        return ranked(work, bots_of(self.game).value.rate_moves(self.network[0], work, view.state))

    def _workspace(self) -> Struct:
        """A new one for each call, so that threads can share the bot."""
        return np.zeros(1, bots_of(self.game).value.WORKSPACE)[0]

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        return self.assess(views)[0]

    @checked_batch
    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        merits = np.full((len(views), views.view_type.engine.rules.ACTIONS), np.nan, np.float32)
        self.assess(views, merits)
        return merits

    def assess(self, views: Views, merits: ByAction | None = None) -> tuple[Integers, ByAction]:
        """For movers' views: the network's moves and its estimate after each. It also fills in any `merits`."""
        self.check_variant(views.states)
        actions, estimates = np.empty(len(views), np.int64), np.empty(len(views), np.float32)
        merits = np.empty((0, 0), np.float32) if merits is None else merits
        _batched(self.game)(self.network[0], self._workspace(), views.states, actions, estimates, merits)
        return actions, estimates


def ranked(work: Struct, count: int) -> list[RatedMove]:
    # The choice goes by merit, which counts more than the estimate does, so it need not have the highest estimate.
    chosen = work["merit"][:count].argmax()
    rows = sorted(range(count), key=lambda row: (row != chosen, -work["estimate"][row, 0], -work["merit"][row]))
    return list(zip(work["action"][rows].tolist(), work["estimate"][rows].tolist(), strict=True))


def from_weights(weights: SavedWeights, seed: int | None = 0) -> ValueBot:
    return ValueBot(weights.game, from_arrays(weights.game, weights.arrays), seed, weights.description.tower_correction)


@functools.cache
def _batched(game: str) -> Callable[[Struct, Struct, States, Integers, ByAction, ByAction], None]:
    model = bots_of(game).value

    @kernel
    def assess_all(
        network: Struct, work: Struct, views: States, actions: Integers, estimates: ByAction, merits: ByAction
    ) -> None:
        for row in range(len(views)):
            count = model.rate_moves(network, work, views[row])
            best = best_row(work.merit, count)
            actions[row], estimates[row] = work.action[best], work.estimate[best, 0]
            for move in range(count if len(merits) else 0):
                merits[row, work.action[move]] = work.merit[move]

    return assess_all
