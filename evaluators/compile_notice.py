"""Telling the user, once, that a long wait is for the kernels to compile."""

import logging
import time

from numba.core import event

#: Raise its level to silence the notice.
logger = logging.getLogger("peaktower.compiling")
_PATIENCE_SECONDS = 4.0


class CompileNotice(event.Listener):  # type: ignore[misc]
    """Adds up the time in which the package's kernels compile. Reading one from the cache is no such event."""

    def __init__(self, patience: float = _PATIENCE_SECONDS) -> None:
        self._seconds_left, self._depth, self._since, self._has_told = patience, 0, 0.0, False

    def on_start(self, started: event.Event) -> None:
        self._count(started, 1)

    def on_end(self, ended: event.Event) -> None:
        self._count(ended, -1)

    def _count(self, compiling: event.Event, step: int) -> None:
        if self._has_told or not str(compiling.data["dispatcher"].py_func.__module__).startswith("peaktower."):
            return
        now = time.perf_counter()
        self._seconds_left -= (now - self._since) * bool(self._depth)
        self._depth, self._since = self._depth + step, now
        if self._seconds_left < 0:
            self._has_told = True
            logger.warning("Peaktower is compiling its kernels. They are cached, so later runs will start sooner.")


event.register("numba:compile", CompileNotice())
