"""A pool of killable worker processes, on this machine's cores or on a Dask cluster."""

import contextlib
import functools
import importlib.metadata
import pickle
import platform
import threading
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, Self, TypeVar

import numba

from peaktower.arena.workers.processes import Job, Process, WorkerFailure, pack, unwrap
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import GAMES
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.extras import install_advice

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 1024
# Items under way per worker. Results are yielded in order, so this limits how far workers run ahead of a slow item.
_AHEAD = 8

# By pool, the processes that this one has started: it is the user's own, or a Dask worker.
_started: defaultdict[str, set[Process]] = defaultdict(set)
_idle: defaultdict[str, list[Process]] = defaultdict(list)
_lock = threading.Lock()


class _Sent(functools.partial[Any]):
    """A function that the workers have."""


class Workers:
    """A pool of worker processes, which start on demand. Use it in a `with` statement, for one `map` at a time.

    Args:
        count: The number of processes, by default one for each core. With 0, everything runs in this process.
        cluster: A Dask scheduler's address, or a client. Each of the cluster's threads then drives one process.
            A worker with another version of Peaktower, or with other rules, makes `map` raise a `ValueError`.

    Raises:
        ValueError: Both are given, or the count is not from 0 to 1,024.
    """

    def __init__(self, count: int | None = None, cluster: Any = None) -> None:
        if count is not None and cluster is not None:
            raise ValueError("give a number of workers or a cluster, not both")
        cores = numba.config.NUMBA_DEFAULT_NUM_THREADS
        self._count = cores if count is None else whole_number(count, 0, MAX_WORKERS, "the number of workers")
        self._id, self._exits = uuid.uuid4().hex, contextlib.ExitStack()
        self._tasks: set[Any] = set()
        self._version = "" if cluster is None else importlib.metadata.version("peaktower")
        self._client = self._exits.enter_context(_connect(cluster)) if isinstance(cluster, str) else cluster

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._exits:
            self._kill()

    @property
    def count(self) -> int:
        """How many items can run at once now. A cluster that is still starting counts as one."""
        return max(sum(self._client.nthreads().values()), 1) if self._client else self._count

    def run(self, function: Callable[[Item], Result], item: Item) -> Result:
        """The result of `function(item)`, computed in a worker."""
        [result] = self.map(function, [item])
        return result

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        rescue: Callable[[Item, WorkerFailure, Callable[[Item], Result]], Result] | None = None,
        before_killing: Callable[[], object] = lambda: None,
    ) -> Generator[Result, None, None]:
        """Apply a function to items in the workers. Closing the generator kills whatever is still running.

        Args:
            function: It is sent to each worker once, so it keeps its state from item to item.
            items: Its arguments, which must be picklable.
            rescue: Called as `rescue(item, failure, run)` if an item's process dies or hangs. It returns the result to
                use, and may call `run` to try any item again.
            before_killing: Called once if the run is cut short while items are running.

        Yields:
            The results, in the order of the items.

        Raises:
            WorkerFailure: A process died or hung, and there is no `rescue`.
        """
        stopped = threading.Event()
        call = function if isinstance(function, _Sent) else self.send(function)

        def run(item: Item) -> Result:
            if stopped.is_set():
                raise InterruptedError("the run was stopped")
            return call(item)

        def attempt(item: Item) -> Result:
            try:
                return run(item)
            except WorkerFailure as failure:
                if rescue is None:
                    raise
                failed = failure
            # Outside the handler, or this failure would join the traceback of any other.
            return rescue(item, failed, run)

        if not self.count:
            yield from map(attempt, items)
            return
        waiting, under_way = iter(items), deque[Future[Result]]()
        # The threads only wait for processes. Dask does its own queueing.
        threads = ThreadPoolExecutor(_AHEAD * MAX_WORKERS if self._client else self.count)
        try:
            while True:
                room = max(_AHEAD * self.count - len(under_way), 0)
                under_way.extend(threads.submit(attempt, item) for item in islice(waiting, room))
                if not under_way:
                    return
                # Waking now and then takes in workers that have joined the cluster since.
                if wait([under_way[0]], timeout=1).done:
                    yield under_way.popleft().result()
        finally:
            stopped.set()
            threads.shutdown(wait=False, cancel_futures=True)
            try:
                if not all(future.done() for future in under_way):
                    before_killing()
            finally:
                while running := [future for future in under_way if not future.done()]:
                    self._kill()
                    wait(running, timeout=0.1)

    def send(self, function: Callable[[Item], Result]) -> Callable[[Item], Result]:
        """The function for several calls of `map`, between which it keeps its state in each worker."""
        if not self.count:
            return function
        job: Any = Job.of(_UnderSameRules(function) if self._client else function)
        if self._client:
            # Sent once. Unlike scattered data, a task's result outlives the worker that holds it.
            job = self._client.submit(bytes, pickle.dumps(job), pure=False)

        return _Sent(self._call, job)

    def _call(self, job: Any, item: Any) -> Any:
        arguments = (self._id, job, pack(item))
        return unwrap(self._on_cluster(*arguments) if self._client else _call(*arguments))

    def _on_cluster(self, *arguments: Any) -> bytes:
        future = self._client.submit(_task_for(self._version), *arguments, pure=False)
        self._tasks.add(future)
        try:
            return future.result()
        finally:
            self._tasks.discard(future)

    def _kill(self) -> None:
        if self._client:
            self._client.cancel(list(self._tasks))
            self._client.run(_kill, self._id, on_error="ignore")
        else:
            _kill(self._id)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(f"a cluster needs Dask: {install_advice('cluster')}") from None
    return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]


def _task_for(version: str) -> Callable[[str, bytes, bytes], bytes]:
    """A local function travels as its code, so it can refuse a worker whose Peaktower lacks this module's names."""

    def task(pool: str, job: bytes, item: bytes) -> bytes:
        installed = next((each.version for each in importlib.metadata.distributions(name="peaktower")), None)
        if installed != version:
            theirs = f"Peaktower {installed}" if installed else "no Peaktower"
            refusal = f"the worker on {platform.node()} has {theirs}: install {version} on every machine"
            return pickle.dumps((False, ValueError(refusal)))
        from peaktower.arena.workers.pool import _call

        return _call(pool, pickle.loads(job), item)

    return task


class _UnderSameRules:
    """It is unpickled as the function itself, but only by a process whose games have the sender's rules."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._arguments = {game: rules_fingerprint(game) for game in GAMES}, pack(function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack_under, self._arguments


def _unpack_under(rules: dict[str, str], function: bytes) -> Any:
    for game, fingerprint in rules.items():
        if rules_fingerprint(game) != fingerprint:
            raise ValueError(f"the worker on {platform.node()} has other rules of {game}: give every machine the same")
    return pickle.loads(function)


def _call(pool: str, job: Job, item: bytes) -> bytes:
    with _lock:
        if not (_idle[pool] and (process := _idle[pool].pop()).alive):
            _started[pool].add(process := Process())
    try:
        reply = process.call(job, item)
    except WorkerFailure as failure:
        with _lock:
            _started[pool].discard(process)
        # Returned and not raised, so that Dask does not log a bot's fault as its own.
        return pickle.dumps((False, failure))
    with _lock:
        if process in _started[pool]:
            _idle[pool].append(process)
    return reply


def _kill(pool: str) -> None:
    with _lock:
        processes = _started.pop(pool, set())
        _idle.pop(pool, None)
    for process in processes:
        process.kill()
