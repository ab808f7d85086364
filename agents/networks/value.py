"""The `value` bot: it makes the move whose afterstate a learned network rates highest, with no search."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from peaktower.agents.endings import Ending
from peaktower.agents.games import ValueRater, bots_of
from peaktower.agents.kernel_types import Struct, Structs
from peaktower.agents.networks.calibration import TowerCorrection
from peaktower.agents.networks.sparse import MAX_WIDTH, best_row, fingerprint, network_from
from peaktower.agents.networks.weights import Arrays, SavedWeights
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, blank_values, checked_batch
from peaktower.envs.game import View
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys

# Stored beside the layers: the fingerprint of the inputs that they were trained on.
_INPUTS = "inputs_fingerprint"

#: An action, with its value and then the network's other outputs for the position after it.
RatedMove = tuple[int, list[float]]


class Ratings(NamedTuple):
    #: The legal actions by falling value. The first is the bot's own choice.
    moves: list[RatedMove]
    #: What the values come from, if the cards to come were gone through.
    ending: Ending | None = None


def model_of(game: str, network_name: str) -> ValueRater:
    """The module that plays a network of this name."""
    if network_name == "value":
        return bots_of(game).value
    if game != "tower-poker":
        raise ValueError("only the values of tower poker have an actor")
    return cast(ValueRater, _actor_critic())


def network_type(game: str, width: int, actor_width: int = 0) -> np.dtype[np.void]:
    return _actor_critic().layers(width, actor_width) if actor_width else bots_of(game).value.layers(width)


def _actor_critic() -> ModuleType:
    from peaktower.agents.tower_poker import actor_critic  # TriPeaks need not wait for it

    return actor_critic


def to_arrays(game: str, network: Structs, network_name: str = "value") -> Arrays:
    layers = {name: np.array(network[name][0]) for name in network.dtype.names or ()}
    inputs = fingerprint(network.dtype, *model_of(game, network_name).TABLES)
    return layers | {_INPUTS: np.frombuffer(inputs.encode(), np.uint8)}


def from_arrays(game: str, arrays: Arrays, network_name: str = "value") -> Structs:
    """An array of one network record."""
    model = model_of(game, network_name)
    widths = [np.size(arrays.get(f"{layer}_bias", ())) for layer in model.FIRST_LAYERS]
    network = network_type(game, *widths) if 2 <= min(widths) <= max(widths) <= MAX_WIDTH else None
    stored = arrays[_INPUTS].tobytes() if _INPUTS in arrays else b""
    if network is None or stored != fingerprint(network, *model.TABLES).encode():
        raise ValueError("these values were trained on another layout of inputs than this Peaktower's")
    return network_from(arrays, network)


class ValueBot(Bot):
    game: str
    stateless = needs_full_size = True

    def __init__(
        self,
        game: str,
        network: Structs,
        seed: int | None = 0,
        correction: TowerCorrection | None = None,
        network_name: str = "value",
    ) -> None:
        super().__init__(seed)
        self.game, self.network, self.correction, self.network_name = game, network, correction, network_name

    @staticmethod
    def from_weights(weights: SavedWeights, seed: int | None = 0) -> "ValueBot":
        game, name = weights.game, weights.description.network
        return ValueBot(game, from_arrays(game, weights.arrays, name), seed, weights.description.tower_correction, name)

    def rate(self, view: View[Any], key: int) -> Ratings:
        self.check_game(view.name)
        self.check_variant(view.states)
        work = self.new_workspace()
        count = self.model.rate_moves(self.network[0], work, view.state)
        self.model.fill_values(work, count)
        return ranked(work, count)

    @property
    def model(self) -> ValueRater:
        return model_of(self.game, self.network_name)

    def new_workspace(self) -> Struct:
        """A new one for each call, so that threads can share the bot."""
        return np.zeros(1, self.model.workspace(self.network.dtype))[0]

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        return self.assess(views)[0]

    @checked_batch
    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        self.assess(views, q_values := blank_values(views))
        return q_values

    def assess(self, views: Views, q_values: ByAction | None = None) -> tuple[Integers, ByAction]:
        """For movers' views: the network's moves and its outputs after each. It also fills in any `q_values`."""
        self.check_game(views.view_type.name)
        self.check_variant(views.states)
        actions = np.empty(len(views), np.int64)
        estimates = np.empty((len(views), bots_of(self.game).value.OUTPUTS), np.float32)
        q_values = np.empty((0, 0), np.float32) if q_values is None else q_values
        _batched(self.model)(self.network[0], self.new_workspace(), views.states, actions, estimates, q_values)
        return actions, estimates


def ranked(work: Struct, count: int, ending: Ending | None = None) -> Ratings:
    """For estimates that are in step with the Q-values, which settle their ties."""
    q_values, outputs = work["q_value"][:count], work["estimate"][:count].copy()
    # Rounding, or a move that a solver gave up on, must not lift a value above that of the choice.
    outputs[:, 0] = outputs[:, 0].clip(max=outputs[q_values.argmax(), 0])
    rows = np.lexsort((-q_values, -outputs[:, 0]))
    return Ratings(list(zip(work["action"][rows].tolist(), outputs[rows].tolist(), strict=True)), ending)


@functools.cache
def _batched(model: Any) -> Callable[[Struct, Struct, States, Integers, ByAction, ByAction], None]:
    @kernel
    def assess_all(
        network: Struct, work: Struct, views: States, actions: Integers, estimates: ByAction, q_values: ByAction
    ) -> None:
        for row in range(len(views)):
            if len(q_values):
                count = model.rate_moves(network, work, views[row])
                for move in range(count):
                    q_values[row, work.action[move]] = work.q_value[move]
            else:
                count = model.rate_favourites(network, work, views[row])
            best = best_row(work.q_value, count)
            actions[row] = work.action[best]
            for output in range(estimates.shape[1]):
                estimates[row, output] = work.estimate[best, output]

    return assess_all
