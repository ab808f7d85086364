"""A plain multilayer network on the observation, for the variants of tower poker and as a baseline."""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn.functional import linear

from peaktower.agents.networks.flat import flat_layer_sizes
from peaktower.agents.networks.weights import layout_of
from peaktower.experiments.policy import LegalMoves, PolicyNetwork, Rows, initialise, log_softmax_by_position


class FlatNetwork(PolicyNetwork, nn.ModuleDict):
    """An actor with two hidden layers, and a critic that shares the first. It knows nothing of either game."""

    def __init__(self, game: str, observation: Mapping[str, bool], width: int = 64) -> None:
        super().__init__(
            {name: nn.Linear(*sizes) for name, sizes in flat_layer_sizes(game, observation, width).items()}
        )
        self.game, self.width = game, width
        self.register_buffer("high", torch.tensor(layout_of(game, observation).high).float(), persistent=False)
        initialise(self)

    def legal_moves(self, observations: Rows, masks: Rows) -> LegalMoves:
        high = self.get_buffer("high")
        position, action = torch.as_tensor(masks, device=high.device).nonzero(as_tuple=True)
        inputs = torch.as_tensor(observations, device=high.device)
        # A small variant leaves most inputs at 0 and most actions illegal, and skipping those saves most of the work.
        used, (actions, column) = inputs.any(0).nonzero()[:, 0], torch.unique(action, return_inverse=True)
        first, last = self["input"], self["logit"]
        assert isinstance(first, nn.Linear) and isinstance(last, nn.Linear)
        shared = linear(inputs[:, used] / high[used], first.weight[:, used], first.bias).relu()
        values = self["value"](self["critic"](shared).relu())[:, 0]
        logits = linear(self["hidden"](shared).relu(), last.weight[actions], last.bias[actions])[position, column]
        return log_softmax_by_position(logits, position, values), position, action, values
