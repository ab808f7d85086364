"""A PPO run's flat network, played without torch. It reads the observation as it is, and so plays every variant."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats
from peaktower.agents.networks.policy import NetworkBot
from peaktower.agents.networks.weights import Arrays, layout_of
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Observations
from peaktower.evaluators.compiling import kernel


def flat_layer_sizes(game: str, observation: Mapping[str, bool], width: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each dense layer. The first takes each number as a share of its highest value."""
    return {
        "input": (layout_of(game, observation).size, width),
        "hidden": (width, width),
        "logit": (width, game_spec(game).game.engine.rules.ACTIONS),
        "critic": (width, width),
        "value": (width, 1),
    }


class FlatBot(NetworkBot):
    network_name, first_bias, mixes = "flat", "input.bias", True

    def read_layers(self) -> None:
        layers = checked_layers(self.game, self.arrays, flat_layer_sizes(self.game, self.observation, self.width))
        weight, bias = layers["input"]
        first = (weight / layout_of(self.game, self.observation).high[:, None]).astype(np.float32), bias
        self._layers = (*first, *layers["hidden"], np.ascontiguousarray(layers["logit"][0].T), layers["logit"][1])

    def fill_logits(self, views: Views, logits: ByAction) -> None:
        observations = layout_of(self.game, self.observation).observe(views.states)
        _fill_logits(observations, views.action_mask, self._layers, np.empty((2, self.width), np.float32), logits)


def checked_layers(game: str, arrays: Arrays, sizes: dict[str, tuple[int, int]]) -> dict[str, tuple[Floats, Floats]]:
    """Each layer's (inputs, outputs) weights and its biases, from arrays named as torch names them."""
    layers = {}
    for name, (inputs, outputs) in sizes.items():
        weight, bias = arrays.get(f"{name}.weight"), arrays.get(f"{name}.bias")
        if weight is None or bias is None or weight.shape != (outputs, inputs) or bias.shape != (outputs,):
            raise ValueError(f"these are not the weights of a ppo network for {game}: layer {name!r} does not fit")
        layers[name] = np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32)
    return layers


@kernel
def apply_dense(inputs: NDArray[np.number], weight: Floats, bias: Floats, outputs: Floats) -> None:
    """Adds in a fixed order. BLAS rounds differently by machine and batch size, which would change close choices."""
    for column in range(len(bias)):
        outputs[column] = bias[column]
    for index in range(len(weight)):
        if inputs[index] != 0:
            value, terms = np.float32(inputs[index]), weight[index]
            for column in range(len(bias)):
                outputs[column] += value * terms[column]


@kernel
def _fill_logits(
    observations: Observations, masks: NDArray[np.int8], layers: tuple[Floats, ...], units: Floats, logits: Floats
) -> None:
    input_weight, input_bias, hidden_weight, hidden_bias, logit_weight, logit_bias = layers
    for row in range(len(observations)):
        apply_dense(observations[row], input_weight, input_bias, units[0])
        for unit in range(units.shape[1]):
            units[0, unit] = max(units[0, unit], 0)
        apply_dense(units[0], hidden_weight, hidden_bias, units[1])
        for action in range(masks.shape[1]):
            if masks[row, action]:
                logit = logit_bias[action]
                for unit in range(units.shape[1]):
                    logit += max(units[1, unit], np.float32(0)) * logit_weight[action, unit]
                logits[row, action] = logit
