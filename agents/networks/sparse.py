"""Small neural networks inside kernels, one position at a time.

Every layer is the same operation: add up the weight rows of the inputs that are not zero. That suits both
one-hot features and ReLU activations, and its fixed order makes a result independent of any batch.
"""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats, Struct, Structs
from peaktower.evaluators.casts import float32
from peaktower.evaluators.compiling import kernel

#: Features add up to at most 122 for a TriPeaks position, 89 for a tower, and 91 for the whole of a tower poker
#: position with its pooled summaries. A wider hidden layer needs an `inputs_dtype` of its own.
MAX_INPUTS = 160
#: Of a hidden layer. Each width is compiled anew, and a wider one would take minutes.
MAX_WIDTH = 1024
_TOO_MANY = "a layer has more inputs that are not zero than there is room for: raise MAX_INPUTS in networks/sparse.py"


def inputs_dtype(most: int = 0) -> np.dtype[np.void]:
    """A record for a layer's inputs that are not zero, with room for so many, or for `MAX_INPUTS`."""
    room = max(most, MAX_INPUTS)
    return np.dtype([("count", np.int64), ("index", np.int32, room), ("value", np.float32, room)], align=True)


INPUTS = inputs_dtype()
Inputs = Struct

# This many sums fit in the vector registers at once.
_LANES = 64


class FeatureTable:
    """Hands out consecutive ranges of a layer's inputs."""

    def __init__(self) -> None:
        self.size = 0
        self.ranges: list[tuple[str, int]] = []

    def add(self, name: str, size: int = 1) -> int:
        """Reserve `size` inputs and return the first. The name is fixed, since it is part of the fingerprint."""
        self.ranges.append((name, size))
        self.size += size
        return self.size - size


def fingerprint(network: np.dtype[np.void], *tables: FeatureTable) -> str:
    """Identifies a network's shape and the names, sizes and order of its inputs. Stored weights refuse others."""
    shapes = [(name, network[name].shape) for name in network.names or ()]
    return hashlib.sha256(repr((shapes, [table.ranges for table in tables])).encode()).hexdigest()[:16]


def network_dtype(**layers: tuple[int, int]) -> np.dtype[np.void]:
    """A record with each layer's (inputs, outputs) matrix, and its `<name>_bias`."""
    biases = [(f"{name}_bias", np.float32, (shape[1],)) for name, shape in layers.items()]
    return np.dtype([*((name, np.float32, shape) for name, shape in layers.items()), *biases])


def network_from(arrays: Mapping[str, NDArray[Any]], dtype: np.dtype[np.void]) -> Structs:
    """An array of one network record, filled from stored arrays."""
    network = np.zeros(1, dtype)
    for name in dtype.names or ():
        if name not in arrays or arrays[name].shape != dtype[name].shape:
            raise ValueError(f"the weights lack a layer {name!r} of the shape {dtype[name].shape}")
        network[name] = arrays[name]
    return network


@kernel(forceinline=True)
def emit(inputs: Inputs, index: int, value: float) -> None:
    """Append an input, unless it is zero."""
    count = np.uint64(inputs.count)
    if count >= np.uint64(len(inputs.index)):
        raise IndexError(_TOO_MANY)
    inputs.index[count], inputs.value[count] = index, value
    inputs.count += value != 0


@kernel(forceinline=True)
def emit_positive(inputs: Inputs, first: int, values: Floats) -> None:
    """Append a layer's outputs after a ReLU, as the inputs from `first` on."""
    if inputs.count + len(values) > len(inputs.index):
        raise IndexError(_TOO_MANY)
    count = np.uint64(inputs.count)
    for unit in range(len(values)):
        inputs.index[count], inputs.value[count] = first + unit, values[unit]
        count += np.uint64(values[unit] > 0)
    inputs.count = count


@kernel(forceinline=True)
def apply_layer(outputs: Floats, base: Floats, weights: Floats, inputs: Inputs) -> None:
    """`outputs = base + inputs @ weights`, which uses the inputs up. `weights` is a field of a network."""
    _add_rows(outputs, base, weights, inputs.index, inputs.value, inputs.count)
    inputs.count = 0


@kernel(fastmath={"contract"}, forceinline=True)
def read_out(hidden: Floats, weights: Floats, bias: Floats) -> float:
    """A layer of one output, after a ReLU."""
    even = odd = float32(0)
    for unit in range(0, len(hidden) - 1, 2):
        even += max(hidden[unit], float32(0)) * weights[unit, 0]
        odd += max(hidden[unit + 1], float32(0)) * weights[unit + 1, 0]
    if len(hidden) % 2:
        even += max(hidden[-1], float32(0)) * weights[-1, 0]
    return bias[0] + even + odd


@kernel
def best_row(q_values: Floats, count: int) -> int:
    """The first of the highest among `q_values[:count]`."""
    best = 0
    for row in range(1, count):
        best = row if q_values[row] > q_values[best] else best
    return best


def _add_rows_typer(context: Any, outputs: Any, base: Any, weights: Any, index: Any, value: Any, count: Any) -> Any:
    # A plain loop is 3 times slower: numba cannot rule out that the arrays overlap, so it stores every partial sum.
    width = weights.shape[1]

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        arrays = zip(signature.args[:-1], args[:-1], strict=True)
        target, start, matrix, rows, scales = (context.make_array(t)(context, builder, a).data for t, a in arrays)

        def vector_at(data: Any, offset: Any, vector: Any) -> Any:
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        for first in range(0, width, _LANES):
            lanes, column = min(_LANES, width - first), cgutils.intp_t(first)
            vector = ir.VectorType(ir.FloatType(), lanes)
            multiply_add = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
            )
            sums = cgutils.alloca_once_value(builder, builder.load(vector_at(start, column, vector), align=4))
            with cgutils.for_range(builder, args[-1]) as loop:
                row = builder.zext(builder.load(builder.gep(rows, [loop.index])), cgutils.intp_t)
                offset = builder.add(builder.mul(row, cgutils.intp_t(width)), column)
                scale = builder.load(builder.gep(scales, [loop.index]))
                scale = builder.insert_element(vector(ir.Undefined), scale, cgutils.int32_t(0))
                scale = builder.shuffle_vector(scale, scale, ir.VectorType(cgutils.int32_t, lanes)(None))
                terms = builder.load(vector_at(matrix, offset, vector), align=4)
                builder.store(builder.call(multiply_add, [terms, scale, builder.load(sums)]), sums)
            builder.store(builder.load(sums), vector_at(target, column, vector), align=4)

    return types.void(outputs, base, weights, index, value, types.int64), emit_code


_add_rows = cast(Callable[..., None], intrinsic(_add_rows_typer))
