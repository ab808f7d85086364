"""A few floats that a kernel works on at once, in the processor's vector registers.

`+`, `-`, `*`, `min` and `max` work lane by lane, and a plain number counts for every lane. Each lane is
rounded just as a lone number would be, so a sum keeps its order and its result. No lane may be NaN.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: For the annotations of kernels. `lanes[index]` is one of its floats.
Lanes = Any


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any, count: int) -> None:
        self.number, self.count = number, count
        super().__init__(f"Lanes({number}, {count})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.number).get_value_type(), lanes.count))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _Lanes) -> Any:
    if given == lanes:
        return value
    number = context.cast(builder, value, given, lanes.number)
    first = builder.insert_element(context.get_value_type(lanes)(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes.count)(None))


def _calling(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        symbol = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(vectors)), symbol)
        return builder.call(function, vectors, fastmath=("nnan", "nsz"))

    return emit


def _define(operation: Any, emit: Callable[..., Any]) -> None:
    def typer(first: Any, second: Any) -> Any:
        return next((side for side in (first, second) if isinstance(side, _Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = zip(args, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *side, signature.return_type) for side in sides))

    type_callable(operation)(lambda context: typer)
    for sides in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(operation, *sides)(lower)


for _operations, _emit in {
    (operator.add, operator.iadd): ir.IRBuilder.fadd,
    (operator.sub, operator.isub): ir.IRBuilder.fsub,
    (operator.mul, operator.imul): ir.IRBuilder.fmul,
    (min,): _calling("minnum"),
    (max,): _calling("maxnum"),
}.items():
    for _operation in _operations:
        _define(_operation, _emit)


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _type_of_lane(context: Any) -> Any:
    return lambda lanes, index: lanes.number if isinstance(lanes, _Lanes) else None


@lower_builtin(operator.getitem, _Lanes, types.Integer)  # type: ignore[untyped-decorator]
def _lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_element(*args)


def _load(typing_context: Any, row: Any, start: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(row)(context, builder, args[0]).data, [args[1]])
        vector = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(first, vector.as_pointer()), align=1)

    fits = isinstance(count, types.IntegerLiteral) and row.layout == "C"
    return (_Lanes(row.dtype, count.literal_value)(row, types.int64, count), emit) if fits else None


def _whole(typing_context: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, signature, args: _calling("trunc")(builder, *args)


#: `load_lanes(row, start, count)` reads a constant number of floats from a contiguous array. No bound is checked.
load_lanes = cast(Callable[[Any, int, int], Lanes], intrinsic(prefer_literal=True)(_load))
#: `whole_part(lanes)` rounds each toward 0.
whole_part = cast(Callable[[Lanes], Lanes], intrinsic(_whole))
