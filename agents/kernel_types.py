"""The types that the bots' kernels use beside numbers: arrays, records, and masks as sets of bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.evaluators.compiling import kernel

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
#: One NumPy record, whose fields have no static type. Each dtype has an alias of it, as `Inputs` is for `INPUTS`.
Struct = Any
Structs = NDArray[Any]
#: A kernel's `fastmath` that changes no result but NaN's, and makes `min` and `max` single instructions.
NO_NAN = {"nnan", "nsz"}


def record_dtype(**fields: Any) -> np.dtype[np.void]:
    """Each field is given as its type, or as a pair of its type and its shape."""
    return np.dtype(list(fields.items()), align=True)


@kernel(forceinline=True)
def has_bit(mask: int, bit: int) -> bool:
    return ((mask >> bit) & 1) != 0
