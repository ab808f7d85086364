"""Kernels that other kernels call are compiled only as far as linking needs.

numba optimises every function with all that it calls, and turns it into machine code, though its caller then does both
again. Six calls deep, that is most of the compiler's time. So each kernel has a twin for other kernels to call, which
stops at LLVM's intermediate code. Only the kernel that Python calls is linked, and becomes machine code.

A large kernel would still be optimised once more in each of those. If it is compiled `apart`, its twin becomes machine
code too, which they all share.
"""

import copy
import functools
import gc
from types import FunctionType, SimpleNamespace
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher, cpu_target


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Machine code. Its entry in the cache holds all that it calls, so that it needs no other entry."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        # What it reaches, by symbol and each after its own callees: intermediate code that has yet to be linked in,
        # and the machine code of kernels that were compiled apart.
        self.unlinked: dict[str, bytes] = {}
        self.apart: dict[str, Any] = {}

    def add_linking_library(self, library: Any) -> None:
        library._ensure_finalized()
        if not (isinstance(library, _Library) and library.can_wait):
            super().add_linking_library(library)
            return
        self.unlinked |= library.unlinked
        self.apart |= library.apart
        if isinstance(library, _LinkOnlyLibrary):
            self.unlinked[library.symbol] = library.serialized[-1]
        else:
            self.apart[library.symbol] = library.serialized

    @functools.cached_property
    def can_wait(self) -> bool:
        """Not numba's own routines, nor code that prints or reads a large array, which numba must see in its caller."""
        prints = any(each.name == "numba_gil_ensure" for each in self._own_code.functions)
        return self._object_caching_enabled and not (prints or self.has_dynamic_globals)

    @functools.cached_property
    def symbol(self) -> str:
        """Its own function comes first, and no other library has that name."""
        return next(each.name for each in self._own_code.functions if not each.is_declaration)

    @functools.cached_property
    def serialized(self) -> Any:
        return self.name, "object", (self._get_compiled_object(), self._own_code.as_bitcode())

    @property
    def _own_code(self) -> Any:
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """With all that it reaches, as numba's own libraries expect."""
        return _linked(
            self._own_code.clone(), [*(code for *_, (_, code) in self.apart.values()), *self.unlinked.values()]
        )

    def _optimize_final_module(self) -> None:
        _linked(self._final_module, list(self.unlinked.values()))
        self.unlinked = {}
        super()._optimize_final_module()

    def serialize_using_object_code(self) -> Any:
        return self.serialized, self.unlinked, self.apart

    @classmethod
    def _unserialize(cls, codegen: Any, state: Any) -> Any:
        serialized, _, apart = state
        for symbol, code in apart.items():
            if not codegen._engine.is_symbol_defined(symbol):
                JITCodeLibrary._unserialize(cpu_target.target_context.codegen(), code)
        library = super()._unserialize(codegen, serialized)
        library.serialized, library.unlinked, library.apart = state
        library._object_caching_enabled = True
        return library


class _LinkOnlyLibrary(_Library):
    """Intermediate code."""

    @functools.cached_property
    def serialized(self) -> Any:
        return self.name, "bitcode", self._own_code.as_bitcode()

    def _optimize_final_module(self) -> None:
        """Left to the caller."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        # numba stores a pointer in each function's "environment", which `print` needs. So those get an address.
        names = [each.name for each in self._final_module.global_variables if "NumbaEnv" in each.name]
        variables = "\n".join(f'@"{name}" = common global i64 0' for name in names)
        self._codegen._add_module(binding.parse_assembly(variables))
        self._finalized = True


def _linked(module: Any, bitcodes: list[bytes]) -> Any:
    """Callers go first, since LLVM takes only the functions that the module already calls."""
    for bitcode in reversed(bitcodes):
        module.link_in(binding.parse_bitcode(bitcode))
    return module


@functools.cache
def _target(library: type[_Library]) -> Any:
    codegen = copy.copy(cpu_target.target_context.codegen())
    codegen._library_class = library
    context = cpu_target.target_context.subtarget(_internal_codegen=codegen)
    return SimpleNamespace(typing_context=cpu_target.typing_context, target_context=context, options=cpu_target.options)


class Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def __init__(self, function: Any, options: dict[str, Any], apart: bool) -> None:
        self.targetdescr = _target(_Library if apart else _LinkOnlyLibrary)
        # A copy, since numba refuses to compile one function within itself, as a recursive kernel would need.
        twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
        super().__init__(functools.update_wrapper(twin, function), {}, options | {"no_cpython_wrapper": True})

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(_widened(args), kws)

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        return super().fold_argument_types(_widened(args), kws)


def _widened(arguments: Any) -> list[Any]:
    """Constants and small fields are passed as 64-bit integers, so that one compilation serves them all."""
    return [types.int64 if isinstance(kind, types.Integer) and kind.signed else kind for kind in arguments]


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it."""

    #: The modules whose sources settle its code, and a digest of which kernel it is. `kernel` sets both. One that was
    #: unpickled has no known source, and so nothing that encloses it is cached.
    sources: tuple[str, ...] = ("",)
    identity: str

    def __init__(
        self, function: Any, local_types: dict[str, Any], options: dict[str, Any], apart: bool = False
    ) -> None:
        self.targetdescr = _target(_Library)
        super().__init__(function, local_types, options)
        self.callee = Callee(function, options, apart)

    def compile(self, sig: Any) -> Any:
        """The compiler makes millions of objects, and the garbage collector would search them again and again."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if was_enabled:
                gc.enable()

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.callee)
