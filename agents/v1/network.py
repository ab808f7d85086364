"""The network `moves`, which `ppo-v1` has: that of `experiments/policy.py`, played without torch."""

import numpy as np

from peaktower.agents.kernel_types import Floats
from peaktower.agents.networks.flat import apply_dense, checked_layers
from peaktower.agents.networks.policy import NetworkBot
from peaktower.agents.networks.weights import layout_of
from peaktower.agents.v1 import tower_poker_moves, tripeaks_moves
from peaktower.agents.v1.moves import Moves
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction
from peaktower.evaluators.compiling import kernel

#: By game, the module with its `PART` and `MOVE` records, and `describe(observations, masks)`.
FEATURES = {"tripeaks": tripeaks_moves, "tower-poker": tower_poker_moves}
# Games scored at a time, so that memory stays small and in the cache.
_CHUNK = 512


def layer_sizes(game: str, width: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each dense layer."""
    part, move = (record.itemsize // 4 for record in (FEATURES[game].PART, FEATURES[game].MOVE))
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


class MovesBot(NetworkBot):
    network_name, first_bias, needs_full_size, luck_by_action = "moves", "part.bias", True, True

    def read_layers(self) -> None:
        self._layers = checked_layers(self.game, self.arrays, layer_sizes(self.game, self.width))

    def fill_logits(self, views: Views, logits: ByAction) -> None:
        observations, masks = layout_of(self.game, self.observation).observe(views.states), views.action_mask
        for start in range(0, len(views), _CHUNK):
            moves = FEATURES[self.game].describe(observations[start : start + _CHUNK], masks[start : start + _CHUNK])
            logits[start + moves.position, moves.action] = self.move_logits(moves)

    def move_logits(self, moves: Moves) -> Floats:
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


@kernel
def _multiply(inputs: Floats, weight: Floats, bias: Floats, outputs: Floats) -> None:
    for row in range(len(inputs)):
        apply_dense(inputs[row], weight, bias, outputs[row])
