"""The types that the bots' kernels use beside numbers: arrays, records, and masks as sets of bits."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import NDArray

from peaktower.evaluators.compiling import kernel

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
#: One NumPy record, whose fields have no static type. Each dtype has an alias of it, as `Inputs` is for `INPUTS`.
Record = Any
Records = NDArray[Any]


def record_dtype(**fields: Any) -> np.dtype[np.void]:
    """Each field is given as its type, or as a pair of its type and its shape."""
    return np.dtype(list(fields.items()), align=True)


@kernel(forceinline=True)
def has_bit(mask: int, bit: int) -> bool:
    return ((mask >> bit) & 1) != 0


class _BitIterator(types.SimpleIteratorType):  # type: ignore[misc]
    """A pointer to the bits that are left, which LLVM keeps in a register. A generator would allocate."""


def _start(typing_context: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, args[0]), cgutils.voidptr_t)

    return _BitIterator("bits", types.int64)(types.int64), emit


def _advance(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    place = builder.bitcast(args[0], context.get_value_type(types.int64).as_pointer())
    left = builder.load(place)
    result.set_valid(cgutils.is_true(builder, left))
    result.yield_(builder.cttz(left, cgutils.false_bit))
    builder.store(builder.and_(left, builder.sub(left, left.type(1))), place)


register_model(_BitIterator)(models.OpaqueModel)
lower_builtin("iternext", _BitIterator)(imputils.iternext_impl(imputils.RefType.UNTRACKED)(_advance))
#: `for card in each_bit(cards)` goes through a mask's set bits from the lowest. Only kernels can call it.
each_bit = cast(Callable[[int], Iterable[int]], intrinsic(_start))
