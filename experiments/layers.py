"""The compiled networks' layers in PyTorch, for training them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, linear

from peaktower.agents.kernel_types import Floats, Struct, Structs
from peaktower.agents.networks.sparse import Inputs, apply_layer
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


class RecordModule(torch.nn.Module):
    """The layers of a `network_dtype`. On the CPU, the parameters share their memory with a record of it."""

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
        """A layer on an (N, parts) array of `INPUTS`."""
        weights = self.get_parameter(name)
        multiply = _SparseProduct.apply if weights.is_cpu else bagged_product
        return multiply(weights, parts) + self.get_parameter(f"{name}_bias")

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=next(self.parameters()).device)

    def take_over(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Copy in the layers of a network that may be smaller. The units and inputs it lacks have no effect yet."""
        for name in arrays.keys() & self.state_dict().keys():
            own, theirs = self.network[name][0], arrays[name]
            own[(slice(None), *map(slice, theirs.shape[1:]))] = 0
            own[tuple(map(slice, theirs.shape))] = theirs

    def dense(self, name: str, inputs: Tensor) -> Tensor:
        return linear(inputs, self.get_parameter(name).T, self.get_parameter(f"{name}_bias"))


def bagged_product(weights: Tensor, parts: Structs) -> Tensor:
    """The product that `sparse` needs, on any device."""
    listed = np.arange(parts["index"].shape[-1]) < parts["count"][..., None]
    starts = parts["count"].cumsum() - parts["count"].ravel()
    index, value, offsets = (
        torch.as_tensor(array, device=weights.device)
        for array in (parts["index"][listed].astype(np.int64), parts["value"][listed], starts)
    )
    return embedding_bag(index, weights, offsets, mode="sum", per_sample_weights=value).view(*parts.shape, -1)
