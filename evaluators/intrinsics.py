"""Machine operations that numba lacks. They can be called from kernels only."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model


def _bit_operation(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def typer(typing_context: Any, mask: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, signature, args: emit(builder, args[0])

    return cast(Callable[[int], int], intrinsic(typer))


def _copier(size_of: Callable[[Any], int]) -> Callable[[Any, Any], None]:
    def typer(typing_context: Any, target: Any, source: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            cgutils.raw_memcpy(builder, args[0], args[1], cgutils.intp_t(1), size_of(target))

        return (types.void(target, source), emit) if isinstance(target, types.Record) and target == source else None

    return cast(Callable[[Any, Any], None], intrinsic(typer))


def _clear_record(typing_context: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, args[0], cgutils.intp_t(target.size), 0)

    return (types.void(target), emit) if isinstance(target, types.Record) else None


def _mark_bits(typing_context: Any, row: Any, length: Any, bits: Any, value: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places, byte = range(length.literal_value), ir.IntType(8)
        lanes, sources = ir.VectorType(byte, len(places)), ir.VectorType(ir.IntType(32), len(places))
        packed = builder.bitcast(args[2], ir.VectorType(byte, 8))
        spread = builder.shuffle_vector(packed, packed, sources([place // 8 for place in places]))
        own_bits = builder.and_(spread, lanes([1 << (place % 8) for place in places]))
        chosen = builder.icmp_unsigned("!=", own_bits, lanes(None))
        target = builder.bitcast(context.make_array(row)(context, builder, args[0]).data, lanes.as_pointer())
        others = builder.load(target, align=1) if otherwise == types.none else lanes(otherwise.literal_value)
        builder.store(builder.select(chosen, lanes(value.literal_value), others), target, align=1)

    constant = all(isinstance(given, types.IntegerLiteral | types.NoneType) for given in (length, value, otherwise))
    fits = constant and row.dtype == types.int8 and row.layout == "C"
    return (types.void(row, length, types.int64, value, otherwise), emit) if fits else None


#: The number of set bits.
count_bits = _bit_operation(lambda builder, mask: builder.ctpop(mask))
#: The index of the lowest set bit; 64 for no bit.
lowest_bit = _bit_operation(lambda builder, mask: builder.cttz(mask, cgutils.false_bit))
#: The index of the highest set bit; -1 for no bit.
highest_bit = _bit_operation(lambda builder, mask: builder.sub(mask.type(63), builder.ctlz(mask, cgutils.false_bit)))
#: `copy_record(target, source)` overwrites one record with another of its type: a clone without allocation.
copy_record = _copier(lambda record: record.size)
#: `copy_present(target, source)` copies only the fields of a game's state that come before its `history`.
copy_present = _copier(lambda record: record.offset("history"))
#: `clear_record(record)` sets all its bytes to 0.
clear_record = cast(Callable[[Any], None], intrinsic(_clear_record))
#: `mark_bits(row, length, bits, value, otherwise)` writes `value` to a contiguous `int8` row at each set bit, and
#: `otherwise`, unless `None`, at each clear one, in a few vector instructions. Only `row` and `bits` may vary.
mark_bits = cast(Callable[[Any, int, int, int, int | None], None], intrinsic(prefer_literal=True)(_mark_bits))


class _BitIterator(types.SimpleIteratorType):  # type: ignore[misc]
    """A pointer to the bits that are left, which LLVM keeps in a register. A generator would allocate."""


def _first_bit(typing_context: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, args[0]), cgutils.voidptr_t)

    return _BitIterator("bits", types.int64)(types.int64), emit


def _next_bit(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    place = builder.bitcast(args[0], context.get_value_type(types.int64).as_pointer())
    left = builder.load(place)
    result.set_valid(cgutils.is_true(builder, left))
    result.yield_(builder.cttz(left, cgutils.false_bit))
    builder.store(builder.and_(left, builder.sub(left, left.type(1))), place)


register_model(_BitIterator)(models.OpaqueModel)
lower_builtin("iternext", _BitIterator)(imputils.iternext_impl(imputils.RefType.UNTRACKED)(_next_bit))
#: `for card in each_bit(cards)` goes through a mask's set bits from the lowest. Only kernels can call it.
each_bit = cast(Callable[[int], Iterable[int]], intrinsic(_first_bit))
