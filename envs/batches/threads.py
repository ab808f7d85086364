"""Sharing a range of games among threads.

numba's own parallel loops either kill a forked child or abort when two threads call them. Kernels release the
GIL, so plain threads do the same work with neither fault.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")

#: Fewer games than this are stepped sooner than another thread can be handed them.
_MIN_SHARE = 2048
# The caller steps about this many games while a worker wakes.
_HEAD_START = 512


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "peaktower")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def spread(work: Callable[[slice], Result], count: int, threads: int) -> list[Result]:
    """The results of `work` on slices that cover `range(count)`, from at most that many threads, this one included."""
    shares = min(threads, count // _MIN_SHARE)
    if shares < 2:
        return [work(slice(0, count))]
    ends = [_HEAD_START + (count - _HEAD_START) * share // shares for share in range(1, shares + 1)]
    futures = [_pool().submit(work, slice(start, stop)) for start, stop in pairwise(ends)]
    try:
        return [work(slice(0, ends[0])), *(future.result() for future in futures)]
    except BaseException:
        wait(futures)  # nothing may go on writing after this call has ended
        raise
