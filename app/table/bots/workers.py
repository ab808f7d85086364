"""A few worker processes, of which all tables share the first until it is stuck."""

import pickle
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peaktower.arena.workers.pool import pack
from peaktower.arena.workers.processes import Job, Process, WorkerFailure

MAX_WORKERS = 8
#: A worker that has been at one request for so long is passed over.
PATIENCE_SECONDS = 1.5


class Worker:
    def __init__(self) -> None:
        self.process, self.lock = Process(), threading.Lock()
        self.busy_since: float | None = None

    @property
    def is_stuck(self) -> bool:
        return (since := self.busy_since) is not None and time.monotonic() - since > PATIENCE_SECONDS


class Workers:
    """Each process has its own copy of `function`, which answers requests. Any thread may call."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._job = Job("table", pack(function), str(Path.cwd()), sys.path.copy())
        self._workers: list[Worker] = []
        self._lock, self._closed = threading.Lock(), False

    def take(self, wanted: Worker | None = None) -> Worker:
        """Wait for a worker, which is the wanted one unless that is stuck or dead. Then pass it to `call`."""
        while True:
            worker = self._choose(wanted)
            if worker.lock.acquire(timeout=PATIENCE_SECONDS / 4):
                if worker.process.alive:
                    return worker
                worker.lock.release()

    def call(self, worker: Worker, request: Any) -> Any:
        """Raises what the function raises, or `WorkerFailure` if its process died or had to be killed."""
        worker.busy_since = time.monotonic()
        try:
            returned, value = pickle.loads(worker.process.call(self._job, pickle.dumps(request)))
        finally:
            worker.busy_since = None
            worker.lock.release()
        if not returned:
            raise value
        return value

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.process.kill()

    def _choose(self, wanted: Worker | None) -> Worker:
        with self._lock:
            if self._closed:
                raise WorkerFailure("the table is closing")
            self._workers = [worker for worker in self._workers if worker.process.alive]
            if usable := [worker for worker in self._workers if not worker.is_stuck]:
                return wanted if wanted and wanted in usable else usable[0]
            if len(self._workers) < MAX_WORKERS:
                self._workers.append(Worker())
            return self._workers[-1]
