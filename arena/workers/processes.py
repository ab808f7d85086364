"""A worker process that can be killed, from both ends of its pipes.

It is a plain subprocess. `multiprocessing` would either run the user's script again or fork its threads.
"""

import contextlib
import functools
import io
import math
import operator
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
import types
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import cloudpickle
from numba.core import event

from peaktower.arena.workers.stopwatch import COMPILING, WAITING, thinking_time
from peaktower.evaluators import compile_notice

Result = TypeVar("Result")

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# The pipes are set aside before any import, so that whatever is printed goes to standard error. Ctrl-C is for the
# caller to handle, and on Windows it reaches a worker even in a session of its own.
_BOOT = (
    "import os, signal; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    "pipes = os.dup(0), os.dup(1); os.dup2(os.open(os.devnull, os.O_RDONLY), 0); os.dup2(2, 1);"
    f"from {__name__} import serve; serve(*pipes)"
)
_COMPILING_SECONDS = 1800
# A deadline is reported to the caller with this much slack, so that most calls of `watch` need send no new one.
_SLACK = 0.1
# cloudpickle has one registry of the modules that it copies.
_packing = threading.Lock()


class WorkerFailure(OSError):
    """A job gave no result: its process died, or was killed because it `hung`. `note` is what it last told `watch`."""

    def __init__(self, message: str, hung: bool = False, note: object = None) -> None:
        super().__init__(message)
        self.hung, self.note = hung, note


@dataclass(frozen=True)
class Job:
    """A pickled function, and where the caller's imports and relative paths lead."""

    id: str
    function: bytes
    folder: str
    path: list[str]

    @classmethod
    def of(cls, function: Any) -> Self:
        return cls(uuid.uuid4().hex, pack(function), str(Path.cwd()), sys.path.copy())


def unwrap(reply: bytes) -> Any:
    """Return what a job's function returned, or raise what it raised."""
    returned, value = pickle.loads(reply)
    if not returned:
        raise value
    return value


class Process:
    """The caller's handle on one worker process, which runs one item at a time."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_SETTINGS, "1"),
            start_new_session=True,
        )
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._job_id, self._any_function = "", Job.of(operator.call)
        threading.Thread(target=_listen, args=(self._child.stdout, self._inbox), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Raises what the function raises, or `WorkerFailure` if the process died or had to be killed."""
        return unwrap(self.call(self._any_function, pack(functools.partial(function, *arguments))))

    def call(self, job: Job, item: bytes) -> bytes:
        """The reply is left for `unwrap`, since a cluster's worker only passes it on."""
        assert self._child.stdin
        with contextlib.suppress(OSError, ValueError):  # a dead child is found out below
            _send(self._child.stdin, (None if job.id == self._job_id else job, item))
        self._job_id, deadline, note = job.id, math.inf, None
        while True:
            try:
                message = self._inbox.get(timeout=1 if deadline == math.inf else 0.1)
            except queue.Empty:
                if self.alive and time.monotonic() < deadline:
                    continue
                message = None
            if isinstance(message, bytes):
                return message
            if message is None:
                hung = time.monotonic() >= deadline
                self.kill()
                cause = "overran its time limit" if hung else f"died with exit status {self._child.returncode}"
                raise WorkerFailure(f"the worker process {cause}", hung, note)
            seconds, note = message
            deadline = time.monotonic() + seconds

    def kill(self) -> None:
        assert self._child.stdin
        self._child.kill()
        self._child.wait()
        with contextlib.suppress(OSError):
            self._child.stdin.close()


def pack(value: Any, copies: Callable[[str], bool] = lambda module: False) -> bytes:
    """Pickle a value with the code of the modules that `copies` picks, and of any that a worker could not import."""
    with _packing, io.BytesIO() as file, contextlib.ExitStack() as registered:
        _Pickler(file, registered, copies).dump(value)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, registered: contextlib.ExitStack, copies: Callable[[str], bool]) -> None:
        super().__init__(file)
        self._registered, self._copies = registered, copies

    def reducer_override(self, part: Any) -> Any:
        module = sys.modules.get(part.__module__) if isinstance(part, type | types.FunctionType) else part
        if (
            isinstance(module, types.ModuleType)
            and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
            and (self._copies(module.__name__) or (module is not part and _is_loose(module)))
        ):
            cloudpickle.register_pickle_by_value(module)
            self._registered.callback(cloudpickle.unregister_pickle_by_value, module)
        reduced = super().reducer_override(part)
        if isinstance(part, type) and self._copies(part.__module__) and reduced is not NotImplemented:
            # With its tracking id, a class that is unpickled in this process would be written over the original.
            make, (*arguments, _, extra), *rest = reduced
            return make, (*arguments, None, extra), *rest
        return reduced


def _is_loose(module: types.ModuleType) -> bool:
    """Whether it was run from a file that importing its name would not find."""
    name = module.__name__.partition(".")[0]
    if name in ("__main__", "peaktower") or name in sys.stdlib_module_names or not hasattr(module, "__file__"):
        return False
    found = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
    return found is None or found.origin != getattr(sys.modules.get(name), "__file__", None)


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _listen(pipe: IO[bytes], inbox: queue.SimpleQueue[Any]) -> None:
    """Pass on each message, and then `None` when the other end is gone."""
    with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(pipe))
    inbox.put(None)


class _Watch(event.Listener):  # type: ignore[misc]
    """Runs in the worker, and tells the caller how long to wait before it takes the job to hang."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._lock, self._pauses = pipe, threading.Lock(), 0
        self.reset()

    def reset(self) -> None:
        self._deadline = math.inf
        self._note: object = None

    def send(self, message: Any) -> None:
        with self._lock:
            _send(self._pipe, message)

    def renew(self, seconds: float, note: object) -> None:
        wanted = thinking_time() + seconds
        if note != self._note or not wanted <= self._deadline <= wanted + _SLACK * seconds:
            self._deadline, self._note = wanted + _SLACK * seconds, note
            self.send((seconds * (1 + _SLACK), note))

    def on_start(self, pause: event.Event) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self.send((_COMPILING_SECONDS if pause.kind == COMPILING else math.inf, self._note))

    def on_end(self, _: event.Event) -> None:
        self._pauses -= 1
        if not self._pauses:
            self.send((self._deadline - thinking_time(), self._note))


_watch: _Watch | None = None


def watch(seconds: float, note: object = None) -> None:
    """From a job: have it killed unless it finishes or calls again in so many seconds, pauses aside."""
    if _watch:
        _watch.renew(seconds, note)


def serve(requests: int, replies: int) -> None:
    """The worker's main loop. The worker exits when its caller does, even in the middle of a job."""
    compile_notice.logger.disabled = True  # every worker would say the same, across the progress bar
    global _watch
    _watch = _Watch(os.fdopen(replies, "wb"))
    event.register(COMPILING, _watch)
    event.register(WAITING, _watch)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        _listen(os.fdopen(requests, "rb"), inbox)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    for job, item in iter(inbox.get, None):
        _watch.reset()
        try:
            if job:
                pickled, function = job.function, None
                sys.path[:] = dict.fromkeys([*job.path, *sys.path])
                with contextlib.suppress(OSError):  # another machine may have no such folder
                    os.chdir(job.folder)
            function = function or pickle.loads(pickled)
            reply = cloudpickle.dumps((True, function(pickle.loads(item))))
        except Exception as error:
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
            reply = cloudpickle.dumps((False, error))
        _watch.send(reply)
