"""The value networks in PyTorch, for training. Their parameters share memory with the compiled network."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from peaktower.agents.sparse import Floats, apply_layer
from peaktower.agents.tower_poker import value as tower_poker
from peaktower.agents.tripeaks import value as tripeaks
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.evaluators.compiling import kernel

# About how many of a first layer's inputs are not zero.
_ACTIVE_INPUTS = 40


@kernel
def _multiply(parts: NDArray[Any], layer: Any, outputs: Floats) -> None:
    for example in range(parts.shape[0]):
        for part in range(parts.shape[1]):
            inputs, sums = parts[example, part], outputs[example, part]
            count = inputs.count
            apply_layer(sums, sums, layer.weights, inputs)
            inputs.count = count


@kernel(fastmath=True)
def _scatter(parts: NDArray[Any], blame: Floats, gradient: Floats) -> None:
    for example in range(parts.shape[0]):
        for part in range(parts.shape[1]):
            inputs, source = parts[example, part], blame[example, part]
            for entry in range(inputs.count):
                row, scale = gradient[inputs.index[entry]], inputs.value[entry]
                for unit in range(len(row)):
                    row[unit] += scale * source[unit]


class _SparseProduct(torch.autograd.Function):
    """(N, parts) sparse inputs times a matrix. It is several times quicker than `embedding_bag`."""

    @staticmethod
    def forward(context: Any, weights: Tensor, parts: NDArray[Any]) -> Tensor:
        context.parts, context.shape = parts, weights.shape
        layer = weights.detach().numpy().reshape(-1).view([("weights", np.float32, weights.shape)])[0]
        outputs = torch.zeros(*parts.shape, weights.shape[1])
        _multiply(parts, layer, outputs.numpy())
        return outputs

    @staticmethod
    def backward(context: Any, *blame: Tensor) -> tuple[Tensor, None]:
        gradient = torch.zeros(context.shape)
        _scatter(context.parts, blame[0].contiguous().numpy(), gradient.numpy())
        return gradient, None


class ValueModel(torch.nn.Module):
    def __init__(self, dtype: np.dtype[np.void]) -> None:
        super().__init__()
        #: The record that kernels play with. An optimiser's step changes it in place.
        self.network = np.zeros(1, dtype)
        for index, name in enumerate(name for name in dtype.names or () if dtype[name].shape):
            parameter = torch.nn.Parameter(torch.from_numpy(self.network[name][0]))
            if parameter.ndim == 2:
                # Small at first, so that an input that is seldom on adds little noise.
                spread = 0.3 / _ACTIVE_INPUTS**0.5 if index == 0 else 1 / len(parameter) ** 0.5
                torch.nn.init.normal_(parameter, std=spread)
            self.register_parameter(name, parameter)

    def sparse(self, name: str, parts: NDArray[Any]) -> Tensor:
        product = _SparseProduct.apply(self.get_parameter(name), parts)  # type: ignore[no-untyped-call]
        return product + self.get_parameter(f"{name}_bias")

    def dense(self, name: str, inputs: Tensor) -> Tensor:
        return inputs @ self.get_parameter(name) + self.get_parameter(f"{name}_bias")

    def loss(self, parts: NDArray[Any], targets: Tensor) -> Tensor:
        raise NotImplementedError


class TriPeaksModel(ValueModel):
    def __init__(self) -> None:
        super().__init__(tripeaks.NETWORK)

    def forward(self, parts: NDArray[Any]) -> Tensor:
        """(N, 1): the points to come, in `POINTS_UNIT`s."""
        return self.dense("points", self.dense("head", self.sparse("position", parts)[:, 0].relu()).relu())

    def loss(self, parts: NDArray[Any], targets: Tensor) -> Tensor:
        return mse_loss(self(parts), targets / tripeaks.POINTS_UNIT)


class TowerPokerModel(ValueModel):
    def __init__(self) -> None:
        super().__init__(tower_poker.NETWORK)

    def forward(self, parts: NDArray[Any]) -> Tensor:
        """(N, 6): the logits of the result and of each tower."""
        summaries = self.dense("summary", self.sparse("tower", parts[:, :TOWERS]).relu()).relu()
        towers = self.dense("chance", summaries)[..., 0]
        # Detached, so that the towers' chances stay calibrated instead of becoming whatever suits the head.
        ranked = towers.detach().sort().values.clamp(-tower_poker.LOGIT_LIMIT, tower_poker.LOGIT_LIMIT)
        pooled = torch.cat([summaries.sum(1), ranked / tower_poker.LOGIT_SCALE], 1)
        whole = (
            self.sparse("whole", parts[:, TOWERS:])[:, 0] + pooled @ self.get_parameter("whole")[tower_poker.POOLED :]
        )
        return torch.cat([self.dense("result", self.dense("head", whole.relu()).relu()), towers], 1)

    def loss(self, parts: NDArray[Any], targets: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(self(parts), targets, reduction="none")
        return losses[:, 0].mean() + losses[:, 1:].mean()


MODELS = {"tripeaks": TriPeaksModel, "tower-poker": TowerPokerModel}
