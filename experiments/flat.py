"""A plain multilayer network on the observation, for the variants of tower poker and as a baseline."""

from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn.functional import linear

from peaktower.agents.networks.flat import flat_layer_sizes
from peaktower.agents.networks.weights import layout_of
from peaktower.experiments.policy import LegalMovePolicy, Rows, initialise, log_softmax_by_position


class FlatNetwork(nn.ModuleDict):
    """An actor with two hidden layers, and a critic that shares the first. It knows nothing of either game."""

    def __init__(self, game: str, observation: Mapping[str, bool], width: int = 64) -> None:
        super().__init__(
            {name: nn.Linear(*sizes) for name, sizes in flat_layer_sizes(game, observation, width).items()}
        )
        self.width = width
        self.register_buffer("high", torch.tensor(layout_of(game, observation).high).float(), persistent=False)
        initialise(self)

    def legal_moves(self, observations: Rows, masks: Rows) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """As `MoveNetwork.legal_moves`."""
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


class FlatPolicy(LegalMovePolicy):
    """A `FlatNetwork` as a policy for MaskablePPO."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        **network: Any,
    ) -> None:
        self._network_options = network
        super().__init__(observation_space, action_space, lr_schedule)

    def _new_network(self) -> FlatNetwork:
        return FlatNetwork(**self._network_options)
