"""Time that leaves out numba's compiling and the waiting for a server, so that no bot is charged for them."""

import time
from contextlib import AbstractContextManager

from numba.core import event

#: numba holds this lock while it compiles a kernel or reads one from its cache.
COMPILING = "numba:compiler_lock"
#: A bot waits for its server, which has time limits of its own.
WAITING = "peaktower:waiting"

_uncounted = event.TimingListener()
event.register(COMPILING, _uncounted)
event.register(WAITING, _uncounted)


def waiting() -> AbstractContextManager[object]:
    return event.trigger_event(WAITING)


def thinking_time() -> float:
    """Wall-clock seconds from any origin, less those that this process has spent compiling or waiting."""
    return time.perf_counter() - (_uncounted.duration if _uncounted.done else 0.0)
