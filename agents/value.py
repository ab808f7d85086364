"""The `value` bot: it makes the move whose afterstate a learned network rates highest, with no search."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, cast

import numpy as np

from peaktower.agents.calibration import TowerCorrection
from peaktower.agents.games import ValueRater, bots_of
from peaktower.agents.kernel_types import Struct, Structs
from peaktower.agents.sparse import MAX_WIDTH, best_row, fingerprint, network_from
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


def has_actor(network: np.dtype[np.void]) -> bool:
    return "move" in (network.names or ())


def rater_of(game: str, network: np.dtype[np.void]) -> ValueRater:
    """The module that plays a network of this type."""
    return cast(ValueRater, _actor_critic()) if has_actor(network) else bots_of(game).value


def network_type(game: str, width: int, actor_width: int = 0) -> np.dtype[np.void]:
    return _actor_critic().layers(width, actor_width) if actor_width else bots_of(game).value.layers(width)


def _actor_critic() -> ModuleType:
    from peaktower.agents.tower_poker import actor_critic  # TriPeaks need not wait for it

    return actor_critic


def _fingerprint(game: str, network: np.dtype[np.void]) -> bytes:
    return fingerprint(network, *rater_of(game, network).TABLES).encode()


def to_arrays(game: str, network: Structs) -> Arrays:
    layers = {name: np.array(network[name][0]) for name in network.dtype.names or ()}
    return layers | {_INPUTS: np.frombuffer(_fingerprint(game, network.dtype), np.uint8)}


def from_arrays(game: str, arrays: Arrays) -> Structs:
    """An array of one network record."""
    width, actor_width = (np.size(arrays.get(f"{name}_bias", ())) for name in (bots_of(game).value.FIRST_LAYER, "move"))
    network = network_type(game, width, actor_width) if width >= 2 and max(width, actor_width) <= MAX_WIDTH else None
    if network is None or _INPUTS not in arrays or arrays[_INPUTS].tobytes() != _fingerprint(game, network):
        raise ValueError("these values were trained on another layout of inputs than this Peaktower's")
    return network_from(arrays, network)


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
        return ranked(work, self._rater.rate_moves(self.network[0], work, view.state))

    @property
    def _rater(self) -> ValueRater:
        return rater_of(self.game, self.network.dtype)

    def _workspace(self) -> Struct:
        """A new one for each call, so that threads can share the bot."""
        return np.zeros(1, self._rater.workspace(self.network.dtype))[0]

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
        _batched(self._rater)(self.network[0], self._workspace(), views.states, actions, estimates, merits)
        return actions, estimates


def ranked(work: Struct, count: int) -> list[RatedMove]:
    # The choice goes by merit, which counts more than the estimate does, so it need not have the highest estimate.
    chosen = work["merit"][:count].argmax()
    rows = sorted(range(count), key=lambda row: (row != chosen, -work["estimate"][row, 0], -work["merit"][row]))
    return list(zip(work["action"][rows].tolist(), work["estimate"][rows].tolist(), strict=True))


def from_weights(weights: SavedWeights, seed: int | None = 0) -> ValueBot:
    return ValueBot(weights.game, from_arrays(weights.game, weights.arrays), seed, weights.description.tower_correction)


@functools.cache
def _batched(model: Any) -> Callable[[Struct, Struct, States, Integers, ByAction, ByAction], None]:
    @kernel
    def assess_all(
        network: Struct, work: Struct, views: States, actions: Integers, estimates: ByAction, merits: ByAction
    ) -> None:
        for row in range(len(views)):
            if len(merits):
                count = model.rate_moves(network, work, views[row])
            else:
                count = model.rate_favourites(network, work, views[row])
            best = best_row(work.merit, count)
            actions[row], estimates[row] = work.action[best], work.estimate[best, 0]
            for move in range(count if len(merits) else 0):
                merits[row, work.action[move]] = work.merit[move]

    return assess_all
