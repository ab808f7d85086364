"""The `ppo` bot: the network of `experiments/policy.py`, played without torch."""

from collections.abc import Mapping

import numpy as np

from peaktower.agents.afterstates import AfterstateBot
from peaktower.agents.flat import FlatBot, apply_dense, checked_layers
from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Floats
from peaktower.agents.moves import Moves
from peaktower.agents.weights import Arrays, SavedWeights, layout_of
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, checked_batch, softmax_policy
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys, fold, uniform

# Games scored at a time, so that memory stays small and in the cache.
_CHUNK = 512


def layer_sizes(game: str, width: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each dense layer."""
    part, move = (record.itemsize // 4 for record in (bots_of(game).ppo.PART, bots_of(game).ppo.MOVE))
    return {
        "part": (part, width),
        "whole": (width, width),
        "part_context": (width, width),
        "whole_context": (width, width),
        "move": (move, width),
        "hidden": (width, width // 2),
        "logit": (width // 2, 1),
        "critic": (width, width),
        "value": (width, 1),
    }


class PPOBot(Bot):
    """Plays the likeliest move, or samples from the policy at a `temperature` above 0 (1 is as trained)."""

    game: str
    stateless = needs_full_size = True

    def __init__(
        self, game: str, arrays: Arrays, observation: Mapping[str, bool], seed: int | None = 0, temperature: float = 0
    ) -> None:
        super().__init__(seed)
        self.game, self.observation, self.temperature = game, dict(observation), _checked(temperature)
        self.arrays = arrays
        self._layers = checked_layers(game, arrays, layer_sizes(game, np.size(arrays.get("part.bias", ()))))

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        observations, masks = layout_of(self.game, self.observation).observe(views.states), views.action_mask
        actions = np.empty(len(views), np.int64)
        for start in range(0, len(views), _CHUNK):
            rows = slice(start, start + _CHUNK)
            moves = bots_of(self.game).ppo.describe(observations[rows], masks[rows])
            _choose(self.logits(moves), moves.position, moves.action, keys[rows], self.temperature, actions[rows])
        return actions

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        observations, masks = layout_of(self.game, self.observation).observe(views.states), views.action_mask
        logits = np.full(masks.shape, -np.inf)
        for start in range(0, len(views), _CHUNK):
            moves = bots_of(self.game).ppo.describe(observations[start : start + _CHUNK], masks[start : start + _CHUNK])
            logits[start + moves.position, moves.action] = self.logits(moves)
        return softmax_policy(logits, self.temperature)

    def logits(self, moves: Moves) -> Floats:
        """(M,): a softmax over each position's moves gives the policy."""
        parts = np.maximum(self._dense("part", moves.parts), 0)
        whole = np.maximum(self._dense("whole", sum(parts.swapaxes(0, 1)) / parts.shape[1]), 0)
        context = np.zeros((len(parts), parts.shape[1] + 1, parts.shape[2]), np.float32)
        context[:, :-1] = self._dense("part_context", parts)
        context += self._dense("whole_context", whole)[:, None]
        hidden = np.maximum(self._dense("move", moves.features) + context[moves.position, moves.part], 0)
        return self._dense("logit", np.maximum(self._dense("hidden", hidden), 0))[:, 0]

    def _dense(self, name: str, inputs: Floats) -> Floats:
        weight, bias = self._layers[name]
        outputs = np.empty((*inputs.shape[:-1], len(bias)), np.float32)
        _multiply(inputs.reshape(-1, len(weight)), weight, bias, outputs.reshape(-1, len(bias)))
        return outputs


#: The bot of each kind of network that PPO trains.
TrainedPolicy = AfterstateBot | PPOBot | FlatBot


def from_arrays(
    game: str, arrays: Arrays, observation: Mapping[str, bool], seed: int | None = 0, temperature: float | None = None
) -> TrainedPolicy:
    """By default a flat network samples in tower poker, where an agent that never mixes can be exploited."""
    if "move_bias" in arrays:
        return AfterstateBot(game, arrays, seed, 0 if temperature is None else _checked(temperature))
    if "input.bias" not in arrays:
        return PPOBot(game, arrays, observation, seed, 0 if temperature is None else temperature)
    default = float(game_spec(game).seats > 1)
    return FlatBot(game, arrays, observation, seed, default if temperature is None else _checked(temperature))


def from_weights(weights: SavedWeights, seed: int | None = 0, temperature: float | None = None) -> TrainedPolicy:
    return from_arrays(weights.game, weights.arrays, weights.description.observation, seed, temperature)


def _checked(temperature: float) -> float:
    if isinstance(temperature, bool) or not isinstance(temperature, int | float) or not 0 <= temperature < np.inf:
        raise ValueError(f"temperature must be a number from 0 up, not {temperature!r}")
    return float(temperature)


@kernel
def _multiply(inputs: Floats, weight: Floats, bias: Floats, outputs: Floats) -> None:
    for row in range(len(inputs)):
        apply_dense(inputs[row], weight, bias, outputs[row])


@kernel
def _choose(
    logits: Floats, positions: Integers, actions: Integers, keys: Keys, temperature: float, chosen: Integers
) -> None:
    best = 0.0
    for move in range(len(logits)):
        position, score = positions[move], np.float64(logits[move])
        if temperature:  # the largest of logits with Gumbel noise is a sample of their softmax
            score -= temperature * np.log(-np.log(uniform(fold(keys[position], actions[move]))))
        if move == 0 or position != positions[move - 1] or score > best:
            chosen[position], best = actions[move], score
