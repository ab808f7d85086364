"""The value networks in PyTorch, for training. Their parameters share memory with the compiled network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from peaktower.agents.kernel_types import Floats, Struct, Structs
from peaktower.agents.sparse import Inputs, apply_layer
from peaktower.agents.tower_poker import value as tower_poker
from peaktower.agents.tripeaks import value as tripeaks
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.evaluators.compiling import kernel

# About this many of a first layer's inputs are not zero.
_ACTIVE_INPUTS = 40


@kernel
def _multiply(parts: Structs, layer: Struct, outputs: Floats) -> None:
    for example, part in np.ndindex(parts.shape):
        inputs: Inputs = parts[example, part]
        sums = outputs[example, part]
        count = inputs.count
        apply_layer(sums, sums, layer.weights, inputs)
        inputs.count = count  # The backward pass reads the inputs again.


@kernel(fastmath=True)
def _add_weight_gradient(parts: Structs, output_gradient: Floats, gradient: Floats) -> None:
    for example, part in np.ndindex(parts.shape):
        inputs: Inputs = parts[example, part]
        upstream = output_gradient[example, part]
        for entry in range(inputs.count):
            row, scale = gradient[inputs.index[entry]], inputs.value[entry]
            for unit in range(len(row)):
                row[unit] += scale * upstream[unit]


class _SparseProduct(torch.autograd.Function):
    """(N, parts) sparse inputs times a matrix. It is several times quicker than `embedding_bag`."""

    @staticmethod
    def forward(context: Any, weights: Tensor, parts: Structs) -> Tensor:
        context.parts, context.shape = parts, weights.shape
        layer = weights.detach().numpy().reshape(-1).view([("weights", np.float32, weights.shape)])[0]
        outputs = torch.zeros(*parts.shape, weights.shape[1])
        _multiply(parts, layer, outputs.numpy())
        return outputs

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor, None]:
        gradient = torch.zeros(context.shape)
        _add_weight_gradient(context.parts, output_gradients[0].contiguous().numpy(), gradient.numpy())
        return gradient, None


class ValueModel(torch.nn.Module):
    def __init__(self, dtype: np.dtype[np.void]) -> None:
        super().__init__()
        #: The record that kernels play with. An optimiser's step changes it in place.
        self.network = np.zeros(1, dtype)
        for index, name in enumerate(name for name in dtype.names or () if dtype[name].shape):
            parameter = torch.nn.Parameter(torch.from_numpy(self.network[name][0]))
            if parameter.ndim == 2:
                # The first layer starts small, so that an input that is seldom on adds little noise.
                spread = 0.3 / _ACTIVE_INPUTS**0.5 if index == 0 else 1 / len(parameter) ** 0.5
                torch.nn.init.normal_(parameter, std=spread)
            self.register_parameter(name, parameter)

    def sparse(self, name: str, parts: Structs) -> Tensor:
        product = _SparseProduct.apply(self.get_parameter(name), parts)  # type: ignore[no-untyped-call]
        return product + self.get_parameter(f"{name}_bias")

    def dense(self, name: str, inputs: Tensor) -> Tensor:
        return inputs @ self.get_parameter(name) + self.get_parameter(f"{name}_bias")

    def loss(self, parts: Structs, targets: Tensor) -> Tensor:
        raise NotImplementedError


class TriPeaksModel(ValueModel):
    def __init__(self) -> None:
        super().__init__(tripeaks.NETWORK)

    def forward(self, parts: Structs) -> Tensor:
        """(N, 1): the points to come, in `POINTS_UNIT`s."""
        return self.dense("points", self.dense("head", self.sparse("position", parts)[:, 0].relu()).relu())

    def loss(self, parts: Structs, targets: Tensor) -> Tensor:
        return mse_loss(self(parts), targets / tripeaks.POINTS_UNIT)


class TowerPokerModel(ValueModel):
    def __init__(self) -> None:
        super().__init__(tower_poker.NETWORK)

    def forward(self, parts: Structs) -> Tensor:
        """(N, 6): the logits of the result and of each tower."""
        summaries = self.dense("summary", self.sparse("tower", parts[:, :TOWERS]).relu()).relu()
        towers = self.dense("chance", summaries)[..., 0]
        # No gradient flows back from the head, so that the towers' chances do not become whatever suits it.
        ranked = towers.detach().sort().values.clamp(-tower_poker.LOGIT_LIMIT, tower_poker.LOGIT_LIMIT)
        pooled = torch.cat([summaries.sum(1), ranked / tower_poker.LOGIT_SCALE], 1)
        pooled_weights = self.get_parameter("whole")[tower_poker.POOLED :]
        whole = self.sparse("whole", parts[:, TOWERS:])[:, 0] + pooled @ pooled_weights
        return torch.cat([self.dense("result", self.dense("head", whole.relu()).relu()), towers], 1)

    def loss(self, parts: Structs, targets: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(self(parts), targets, reduction="none")
        return losses[:, 0].mean() + losses[:, 1:].mean()


MODELS = {"tripeaks": TriPeaksModel, "tower-poker": TowerPokerModel}
