"""Calling a kernel from JAX: through XLA's foreign function interface on the CPU, and through a callback elsewhere.

XLA calls a handler with a pointer to a C struct, the call frame. Our handlers are kernels that read this frame
themselves, so no C compiler is needed.
"""

import ctypes
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.linking import Kernel

# A kernel gets so many rows at a time, so that each of its passes finds them in the processor's nearest cache.
_CHUNK = 16
_MAJOR_VERSION, _ASKS_FOR_METADATA = 0, 1
#: By name, the leading fields of the structs that we read in XLA's header, c_api.h.
_STRUCTS: dict[str, np.dtype[np.void]] = {}


def _struct(name: str, **fields: Any) -> np.dtype[np.void]:
    _STRUCTS[name] = np.dtype(list(fields.items()), align=True)
    return _STRUCTS[name]


_WORD, _INT = np.int64, np.int32  # a pointer or a size, and an enum or an int
_HEAD = {"struct_size": _WORD, "extension_start": _WORD}
_VERSION = _struct("Api_Version", **_HEAD, major_version=_INT, minor_version=_INT)
_METADATA = _struct("Metadata", struct_size=_WORD, api_version=_VERSION, traits=_INT)
_BASE = _struct("Extension_Base", struct_size=_WORD, type=_INT, next=_WORD)
_EXTENSION = _struct("Metadata_Extension", extension_base=_BASE, metadata=_WORD)
_BUFFER = _struct("Buffer", **_HEAD, dtype=_INT, data=_WORD, rank=_WORD, dims=_WORD)
_ARRAY = _struct("Array", dtype=_INT, size=_WORD, data=_WORD)
_FRAME = _struct(
    "CallFrame",
    **_HEAD,
    api=_WORD,
    ctx=_WORD,
    stage=_INT,
    args=_struct("Args", **_HEAD, size=_WORD, types=_WORD, args=_WORD),
    rets=_struct("Rets", **_HEAD, size=_WORD, types=_WORD, rets=_WORD),
    attrs=_struct("Attrs", **_HEAD, size=_WORD, types=_WORD, names=_WORD, attrs=_WORD),
)
_WORDS = np.dtype(_WORD)
_WORD_SIZE, _VERSION_SIZE = _WORDS.itemsize, _VERSION.itemsize
_DATA_OFFSET = _BUFFER.fields["data"][1]  # type: ignore[index]
#: XLA keeps only their addresses.
_handlers: list[Kernel] = []


@functools.cache
def checked_version() -> int:
    """The minor version of the FFI, once the header that this JAX ships has proved to hold the structs that we read.

    Raises:
        ImportError: It does not.
    """
    header = re.sub("//.*", "", Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8"))
    version = dict(re.findall(r"#define XLA_FFI_API_(MAJOR|MINOR) (\d+)", header))
    bodies = dict(re.findall(r"struct XLA_FFI_(\w+) \{(.*?)\}", header, re.DOTALL))
    differing = [] if version.get("MAJOR") == str(_MAJOR_VERSION) else ["its major version"]
    for name, struct in _STRUCTS.items():
        ours, theirs = list(struct.names or ()), re.findall(r"(\w+);", bodies.get(name, ""))
        if theirs[: len(ours)] != ours:
            differing.append(f"XLA_FFI_{name}")
    if differing:
        raise ImportError(
            f"Peaktower cannot use the FFI of JAX {jax.__version__}, which differs in {', '.join(differing)}. "
            "Install a version that its extra `jax` allows, or make the environment with callback=True"
        )
    return int(version["MINOR"])


class Column(NamedTuple):
    """One result of a `Call`: the dtype of a row in the kernel, and that of the numbers which JAX sees in it."""

    row: np.dtype[Any]
    numbers: type[np.generic]

    def struct(self, *rows: int) -> Any:
        width = [self.row.itemsize // np.dtype(self.numbers).itemsize] if self.row.names else []
        return jax.ShapeDtypeStruct((*rows, *width), self.numbers)


class Call:
    """`work(*inputs, *outputs)` on arrays of rows, as a JAX function of one row that `vmap` turns into a single call.

    Args:
        work: It must write all of each output. Unless it is a kernel, it is always reached through the callback.
        inputs: The dtype of each input's rows. A record is given as a row of numbers.
        outputs: The first must be a record.
        settings: An array of one record, which `work` gets before the inputs.
        in_place: The first output begins as one more input, which is given last.
        callback: Use the callback on the CPU too.
    """

    def __init__(
        self,
        work: Callable[..., None],
        inputs: tuple[np.dtype[Any], ...],
        outputs: tuple[Column, ...],
        settings: NDArray[Any],
        *,
        in_place: bool = False,
        callback: bool = False,
    ) -> None:
        self._work, self._inputs, self._outputs, self._settings = work, inputs, outputs, settings
        self._in_place, self._structs = in_place, [column.struct() for column in outputs]
        by_platform = functools.partial(jax.lax.platform_dependent, cpu=self._by_ffi, default=self._by_callback)
        self.traced = jax.jit(by_platform if isinstance(work, Kernel) and not callback else self._by_callback)

    def on_host(self, *given: Any) -> list[NDArray[Any]]:
        """The same on NumPy's arrays, which may have any leading axes."""
        given = tuple(np.array(each, order="C") for each in given)
        rows = given[0].shape[: -1 if self._inputs[0].names else None]
        results = [np.empty(struct.shape, struct.dtype) for struct in (each.struct(*rows) for each in self._outputs)]
        if self._in_place:
            results[0] = given[-1]
        arrays = zip([*given[: len(self._inputs)], *results], self._dtypes, strict=True)
        self._work(self._settings, *(array.reshape(-1).view(dtype) for array, dtype in arrays))
        return results

    @property
    def _dtypes(self) -> tuple[np.dtype[Any], ...]:
        return (*self._inputs, *(column.row for column in self._outputs))

    def _by_callback(self, *given: Any) -> list[Any]:
        return list(jax.pure_callback(self.on_host, self._structs, *given, vmap_method="broadcast_all"))

    def _by_ffi(self, *given: Any) -> list[Any]:
        target = _registered(self._work, self._settings.dtype, self._inputs, self._dtypes[len(self._inputs) :])
        aliases = {len(self._inputs): 0} if self._in_place else {}
        call = jax.ffi.ffi_call(target, self._structs, vmap_method="broadcast_all", input_output_aliases=aliases)
        return list(call(*given, settings=self._settings.view(np.int64)))


@functools.cache
def _registered(work: Kernel, settings: np.dtype[Any], inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> str:
    """The name under which XLA knows the kernel's handler."""
    minor_version = checked_version()

    @kernel(no_cfunc_wrapper=False)
    def handle(address: int) -> int:
        frame = _at(address, _FRAME)[0]
        if _answers_query(frame, minor_version):
            return 0
        attribute = _at(_at(frame.attrs.attrs, _WORDS)[0], _ARRAY)[0]
        count, fixed = _count_rows(frame), _at(attribute.data, settings)
        for first in range(0, count, _CHUNK):
            size = min(_CHUNK, count - first)
            arrays = _rows(frame.args.args, inputs, first, size) + _rows(frame.rets.rets, outputs, first, size)
            work(fixed, *arrays)
        return 0  # a null pointer, for no error

    handler: Any = handle
    compiled = handler.get_compile_result(types.int64(types.int64))
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name)
    # The name is the same in each process, so that JAX's own cache of compiled programs works.
    name = f"peaktower_{getattr(handler, 'identity', address)}"
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.c_void_p(address)))
    _handlers.append(handler)
    return name


@kernel
def _answers_query(frame: Any, minor_version: int) -> bool:
    """XLA's first call only asks which version of the FFI the handler speaks."""
    if not frame.extension_start:
        return False
    extension = _at(frame.extension_start, _EXTENSION)[0]
    if extension.extension_base.type != _ASKS_FOR_METADATA:
        return False
    metadata = _at(extension.metadata, _METADATA)[0]
    version, metadata.traits = metadata.api_version, 0
    version.struct_size, version.extension_start = _VERSION_SIZE, 0
    version.major_version, version.minor_version = _MAJOR_VERSION, minor_version
    return True


@kernel
def _count_rows(frame: Any) -> int:
    """Each `vmap` has added a leading axis to the first result."""
    buffer, count = _at(_at(frame.rets.rets, _WORDS)[0], _BUFFER)[0], 1
    for axis in range(buffer.rank - 1):
        count *= _at(buffer.dims + axis * _WORD_SIZE, _WORDS)[0]
    return count


def _array(context: Any, builder: Any, kind: Any, address: Any, first: Any, size: Any) -> Any:
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    data, stride = builder.inttoptr(address, item.as_pointer()), cgutils.intp_t(context.get_abi_sizeof(item))
    populate_array(array, builder.gep(data, [first]), [size], [stride], stride, None)
    return array._getvalue()


@intrinsic  # type: ignore[untyped-decorator]
def _at(typing_context: Any, address: Any, dtype: Any) -> Any:
    """`_at(address, dtype)` is the array of one item that lies there."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _array(context, builder, kind, args[0], cgutils.intp_t(0), cgutils.intp_t(1))

    return kind(types.int64, dtype), emit


@intrinsic  # type: ignore[untyped-decorator]
def _rows(typing_context: Any, buffers: Any, dtypes: Any, first: Any, size: Any) -> Any:
    """`_rows(buffers, dtypes, first, size)` is a tuple of arrays: some rows of each in a list of XLA's buffers."""
    kinds = types.Tuple([types.Array(dtype.dtype, 1, "C") for dtype in dtypes])

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def word_at(address: Any, offset: int) -> Any:
            return builder.load(builder.inttoptr(builder.add(address, address.type(offset)), address.type.as_pointer()))

        starts = [word_at(word_at(args[0], index * _WORD_SIZE), _DATA_OFFSET) for index in range(len(kinds))]
        arrays = [_array(context, builder, *each, *args[2:]) for each in zip(kinds, starts, strict=True)]
        return context.make_tuple(builder, kinds, arrays)

    return kinds(types.int64, dtypes, types.int64, types.int64), emit
