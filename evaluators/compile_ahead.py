"""Compiling on a second core.

numba compiles a kernel's callees one at a time, from the first to the last. Meanwhile a helper process compiles them
from the last to the first, and leaves them in the cache, where the two meet. Nothing waits for the helper, so it may be
slow, fail or be killed at any time.
"""

import atexit
import contextlib
import gc
import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import threading
from typing import Any

from numba import types
from numba.core import compiler, errors, event, typed_passes, typing
from numba.core.compiler_lock import global_compiler_lock

from peaktower.evaluators.linking import Callee

_IDLE_SECONDS, _NICENESS = 10, 10
_BOOT = f"from {__name__} import help_parent; help_parent()"
_RETURN_TYPES = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}


class CompileAhead(event.Listener):  # type: ignore[misc]
    """Tells the helper of each outermost kernel that this process begins to compile, if it can be found by name."""

    def __init__(self) -> None:
        self._told: Any = None
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._relay: threading.Thread | None = None

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        name = f"{dispatcher.py_func.__module__}:{dispatcher.py_func.__qualname__}"
        if self._told or "<locals>" in name or not hasattr(dispatcher._cache, "holds") or not has_spare_core():
            return
        self._told = started.data
        with contextlib.suppress(pickle.PicklingError, AttributeError, RuntimeError):
            self._requests.put(pickle.dumps((name, started.data["args"])))
            # A thread writes to the helper, so that a full pipe never holds up the compiler.
            if not (self._relay and self._relay.is_alive()):
                self._relay = threading.Thread(target=self._pass_on, name="peaktower.compiling", daemon=True)
                self._relay.start()

    def on_end(self, ended: event.Event) -> None:
        if ended.data is self._told:
            self._told = None

    def _pass_on(self) -> None:
        command, silent = [sys.executable, "-P", "-c", _BOOT], subprocess.DEVNULL
        variables = os.environ | {"OMP_NUM_THREADS": "1"}
        with (
            contextlib.suppress(OSError),
            subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=silent, stderr=silent, env=variables) as helper,
        ):
            assert helper.stdin
            atexit.register(helper.kill)
            try:
                while self._told or not self._requests.empty():
                    with contextlib.suppress(queue.Empty):
                        while True:
                            pickle.dump(self._requests.get(timeout=_IDLE_SECONDS), helper.stdin)
            finally:
                helper.kill()
                atexit.unregister(helper.kill)


def has_spare_core() -> bool:
    """A process gets no helper if it runs at a low priority, or is told to use one thread, as workers are."""
    is_modest = hasattr(os, "nice") and os.nice(0) > 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores > 1 and not is_modest and os.environ.get("OMP_NUM_THREADS") != "1"


def help_parent() -> None:
    """The helper's program. It works on the newest request, and ends when its parent does."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    gc.disable()
    requests: queue.LifoQueue[bytes] = queue.LifoQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    threading.Thread(target=listen).start()
    while True:
        with contextlib.suppress(Exception):  # the parent meets the same error, and reports it
            name, arguments = pickle.loads(requests.get())
            compile_callees(pkgutil.resolve_name(name).callee, arguments)


def compile_callees(caller: Callee, arguments: tuple[Any, ...]) -> None:
    """Put all that a kernel calls in the cache, from its last call to its first."""

    def is_missing(callee: Callee, given: tuple[Any, ...]) -> bool:
        return given not in callee.overloads and not callee._cache.holds(given, callee.targetctx.codegen())

    for callee, given in reversed(_calls(caller, arguments)):
        if callee is not caller and is_missing(callee, given):
            compile_callees(callee, given)
            if is_missing(callee, given):
                callee.compile(given)


def _calls(caller: Callee, arguments: tuple[Any, ...]) -> list[tuple[Callee, tuple[Any, ...]]]:
    """The kernels that one calls, with their arguments' types, found without compiling any of them.

    Their results' types are taken from their annotations. A wrong one only makes the helper compile in vain.
    """
    from unittest import mock  # slow to import

    calls: dict[tuple[Callee, tuple[Any, ...]], None] = {}

    def note(callee: Callee, args: Any, kws: Any) -> Any:
        python_signature, given = callee.fold_argument_types(args, kws)
        calls[callee, tuple(given)] = None
        annotation = callee.py_func.__annotations__.get("return")
        parts = [_RETURN_TYPES.get(part) for part in getattr(annotation, "__args__", [annotation])]
        if None in parts:
            raise errors.TypingError("the type of the result is unknown")
        result: Any = parts[0] if annotation in _RETURN_TYPES else types.Tuple(parts)
        return typing.make_concrete_template("Call", "call", [result(*given)]), python_signature, given, {}

    with global_compiler_lock, mock.patch.object(Callee, "get_call_template", note):
        caller.targetctx.refresh()
        code = compiler.run_frontend(caller.py_func)
        with contextlib.suppress(errors.NumbaError):
            typed_passes.type_inference_stage(caller.typingctx, caller.targetctx, code, arguments, None, {}, False)
    return list(calls)


event.register("numba:compile", CompileAhead())
