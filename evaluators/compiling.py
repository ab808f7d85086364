"""The decorator that compiles every kernel, and a disk cache that never serves old code.

numba's own cache watches one file, so a kernel outlives an edit to a rule that it calls in another.
Here a kernel is keyed on its module and on all of the package that the module imports, at any depth.
`sealing` sees to it that the running modules are still what those sources say.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import itertools
import os
import pickle
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from peaktower.evaluators.linking import Kernel
from peaktower.evaluators.sealing import check_seals

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = "peaktower."
_ROOT = Path(__file__).parent.parent

if numba.config.DISABLE_JIT:
    raise ImportError(
        "Peaktower cannot run with NUMBA_DISABLE_JIT set, since its kernels use machine instructions that Python "
        "lacks. Unset it; to debug a kernel, print from it or set NUMBA_BOUNDSCHECK=1"
    )

# Code that was compiled for debugging is kept apart from the fast code.
_BUILD = f"-checks{int(bool(numba.config.BOUNDSCHECK))}-opt{int(numba.config.OPT)}"


def _number_symbols_apart() -> None:
    # numba tells a function's specialisations for two kinds of record apart only by a counter. If every process
    # started it at 1, cached code from two processes could share a symbol, and one would run in the other's place.
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(56))


_number_symbols_apart()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_symbols_apart)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = False, apart: bool = False, **options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, apart: bool = False, **options: Any) -> Any:
    """Compile a function with numba on its first call. It releases the GIL and checks no array bounds.

    A kernel may close over modules and other kernels, and so be written once for both games' rules. Only the
    package's own kernels are cached on disk.

    Args:
        function: The function, when the decorator is written as plain `@kernel`.
        allocates: Allow code that creates or returns an array, as `a[:] = b` also does. Without it the compiler
            refuses such code and leaves out reference counting, which is slow when threads share an array.
        apart: Compile it once for all the kernels that call it, and not into each. That saves compiling time for a
            large kernel, and costs it a few nanoseconds a call.
        **options: Options of `numba.njit`, such as `fastmath`.
    """

    def compile_lazily(function: Function) -> Function:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        modules = [module.__name__ for module in enclosed if isinstance(module, ModuleType)]
        # Each specialisation needs its own symbol and cache file.
        function.__qualname__ += "".join(f".{module}" for module in modules)
        settings = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        compiled = Kernel(function, {}, settings | {"_nrt": allocates} | options, apart)
        reached = [source for each in enclosed if isinstance(each, Kernel) for source in each.sources]
        compiled.sources = tuple(dict.fromkeys([function.__module__, *modules, *reached]))
        # Only the package's own sources are watched. So nothing is cached that reaches a user's module, or that
        # runs under another name, as a stray `import envs` or a script does.
        if all(module.startswith(_PACKAGE) for module in compiled.sources):
            compiled.identity = _identity(function, enclosed)
            with contextlib.suppress(RuntimeError):  # raised where no cache folder can be written
                compiled._cache = _SourceKeyedCache(compiled, "kernel")
                compiled.callee._cache = _SourceKeyedCache(compiled, "callee")
        return cast(Function, compiled)

    return compile_lazily if function is None else compile_lazily(function)


def _identity(function: Callable[..., Any], enclosed: list[Any]) -> str:
    """numba would pickle an enclosed kernel, which gives other bytes in each process."""
    values = [each.identity if isinstance(each, Kernel) else dumps(each) for each in enclosed]
    return hashlib.sha256(repr((function.__module__, function.__qualname__, values)).encode()).hexdigest()


class _SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, compiled: Kernel, role: str) -> None:
        super().__init__(compiled.py_func)
        self._identity, stamp = compiled.identity, f"{numba.__version__} {_source_digest(compiled.sources)}"
        self._cache_file = _FilePerSignature(self.cache_path, self._impl.filename_base + role + _BUILD, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba calls this before every compilation.

        Its own version first imports all that the compiler knows, which takes a third of a process's start. Code that
        is already compiled needs only the runtime.
        """
        check_seals()
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def holds(self, sig: Any, codegen: Any) -> bool:
        return self._cache_file.load(self._index_key(sig, codegen)) is not None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return sig, codegen.magic_tuple(), self._identity


class _FilePerSignature(IndexDataCacheFile):  # type: ignore[misc]
    """Each entry is a file of its own. Workers that compile at once would overwrite numba's one shared index."""

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a compilation, not the run
            self._save_data(self._name_of(key), (self._source_stamp, self._dump(data)))

    def load(self, key: Any) -> Any:
        try:
            stamp, payload = self._load_data(self._name_of(key))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return pickle.loads(payload) if stamp == self._source_stamp else None

    def _name_of(self, key: Any) -> str:
        """A digest, since a kernel's full name would pass Windows' limit of 260 characters for a path."""
        return f"{hashlib.sha256(repr((self._index_name, key)).encode()).hexdigest()[:20]}.nbc"


@functools.cache
def _source_digest(modules: tuple[str, ...]) -> str:
    reached, waiting = set(modules), list(modules)
    while waiting:
        fresh = set(_imports(waiting.pop())) - reached
        reached |= fresh
        waiting += fresh
    return hashlib.sha256(repr([(name, _source(name)) for name in sorted(reached)]).encode()).hexdigest()


@functools.cache
def _imports(module: str) -> tuple[str, ...]:
    package = module if _ROOT.joinpath(*module.split(".")[1:]).is_dir() else module.rpartition(".")[0]
    named = _imported_names(ast.parse(_source(module) or b"").body, package)
    return tuple(name for name in named if name.startswith(_PACKAGE))


def _imported_names(statements: list[ast.stmt], package: str) -> Iterator[str]:
    """Imports inside functions are left out, since a kernel can call only what its module imports at the top level."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * statement.level + (statement.module or ""), package)
            for alias in statement.names:
                submodule = f"{origin}.{alias.name}"
                yield origin if _source(submodule) is None else submodule
        elif isinstance(statement, ast.If | ast.Try):
            yield from _imported_names([*statement.body, *statement.orelse], package)


@functools.cache
def _source(module: str) -> bytes | None:
    stem = _ROOT.joinpath(*module.split(".")[1:])
    files = (stem.with_suffix(".py"), stem / "__init__.py")
    return next((file.read_bytes() for file in files if file.is_file()), None)
