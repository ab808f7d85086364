"""Kernels that other kernels call are compiled only as far as linking needs.

numba optimises every function with all that it calls, and turns it into machine code, though its caller then does both
again. Six calls deep, that is most of the compiler's time. So each kernel has a twin for other kernels to call, which
stops at LLVM's intermediate code. Only the kernel that Python calls becomes machine code.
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


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Left to the caller."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        # numba stores a pointer in each function's "environment", which `print` needs. So those get an address.
        names = [each.name for each in self._final_module.global_variables if "NumbaEnv" in each.name]
        variables = "\n".join(f'@"{name}" = common global i64 0' for name in names)
        self._codegen._add_module(binding.parse_assembly(variables))
        self._finalized = True

    def serialize_using_object_code(self) -> Any:
        return self.serialize_using_bitcode()


@functools.cache
def _link_only_target() -> Any:
    codegen = copy.copy(cpu_target.target_context.codegen())
    codegen._library_class = _LinkOnlyLibrary
    context = cpu_target.target_context.subtarget(_internal_codegen=codegen)
    return SimpleNamespace(typing_context=cpu_target.typing_context, target_context=context, options=cpu_target.options)


class Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def __init__(self, function: Any, local_types: dict[str, Any], options: dict[str, Any]) -> None:
        self.targetdescr = _link_only_target()
        # A copy, since numba refuses to compile one function within itself, as a recursive kernel would need.
        twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
        super().__init__(functools.update_wrapper(twin, function), local_types, options | {"no_cpython_wrapper": True})

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(_widened(args), kws)

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        return super().fold_argument_types(_widened(args), kws)


def _widened(arguments: Any) -> list[Any]:
    """Constants and small fields are passed as 64-bit integers, so that one compilation serves them all."""
    return [types.int64 if isinstance(kind, types.Integer) and kind.signed else kind for kind in arguments]


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it."""

    def __init__(self, function: Any, local_types: dict[str, Any], options: dict[str, Any]) -> None:
        super().__init__(function, local_types, options)
        self.callee = Callee(function, local_types, options)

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
