"""A few worker processes, of which all tables share the first until it is stuck."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from peaktower.arena.workers.processes import Process, WorkerFailure

MAX_PROCESSES = 8
#: A process that has been at one task for so long is passed over.
PATIENCE_SECONDS = 1.5


class SharedProcesses:
    def __init__(self) -> None:
        self._processes: list[Process] = []
        self._busy_since: dict[Process, float] = {}
        self._freed, self.closed = threading.Condition(), False
        #: They wait for the processes, so that the event loop need not.
        self.threads = ThreadPoolExecutor(4 * MAX_PROCESSES)

    @contextmanager
    def take(self, wanted: Process | None = None) -> Iterator[Process]:
        """Wait for a process, which is the wanted one unless that is stuck or dead. Any thread may call."""
        with self._freed:
            while (process := self._choose(wanted)) in self._busy_since:
                self._freed.wait(PATIENCE_SECONDS / 4)
            self._busy_since[process] = time.monotonic()
        try:
            yield process
        finally:
            with self._freed:
                del self._busy_since[process]
                self._freed.notify_all()

    def close(self) -> None:
        with self._freed:
            self.closed = True
            for process in self._processes:
                process.kill()
        self.threads.shutdown(cancel_futures=True)

    def _choose(self, wanted: Process | None) -> Process:
        if self.closed:
            raise WorkerFailure("the table is closing")
        self._processes, now = [process for process in self._processes if process.alive], time.monotonic()
        if usable := [each for each in self._processes if now - self._busy_since.get(each, now) <= PATIENCE_SECONDS]:
            return wanted if wanted and wanted in usable else usable[0]
        if len(self._processes) < MAX_PROCESSES:
            self._processes.append(Process())
        return self._processes[-1]
