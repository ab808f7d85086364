"""Time that leaves out numba's compiling, so that no bot is charged for it."""

import time

from numba.core import event

#: numba holds this lock while it compiles a kernel or reads one from its cache.
COMPILING = "numba:compiler_lock"

_compiling = event.TimingListener()
event.register(COMPILING, _compiling)


def thinking_time() -> float:
    """Wall-clock seconds from any origin, less those that this process has spent compiling."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)
