"""Machine operations that numba lacks. They can be called from kernels only."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _bit_operation(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def typer(typing_context: Any, mask: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, signature, args: emit(builder, args[0])

    return cast(Callable[[int], int], intrinsic(typer))


def _copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], cgutils.intp_t(1), target.size)

    return (types.void(target, source), emit) if isinstance(target, types.Record) and target == source else None


#: The number of set bits.
count_bits = _bit_operation(lambda builder, mask: builder.ctpop(mask))
#: The index of the lowest set bit; 64 for no bit.
lowest_bit = _bit_operation(lambda builder, mask: builder.cttz(mask, cgutils.false_bit))
#: The index of the highest set bit; -1 for no bit.
highest_bit = _bit_operation(lambda builder, mask: builder.sub(mask.type(63), builder.ctlz(mask, cgutils.false_bit)))
#: `copy_record(target, source)` overwrites one record with another of its type: a clone without allocation.
copy_record = cast(Callable[[Any, Any], None], intrinsic(_copy_record))
