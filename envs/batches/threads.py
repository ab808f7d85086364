"""Sharing a range of games among threads.

numba's own parallel loops either kill a forked child or abort when two threads call them. Kernels release the
GIL, so plain threads do the same work with neither fault.
"""

import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

#: Fewer games than this are stepped sooner than another thread can be handed them.
_MIN_SHARE = 2048
_SHARES_PER_THREAD = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "peaktower")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def spread(work: Callable[[slice], Result], count: int, threads: int) -> list[Result]:
    """The results of `work` on slices that cover `range(count)`, from at most that many threads, this one included.

    Each thread takes the next slice that nobody has begun. So the caller never waits for a thread that is slow to wake.
    """
    shares = min(count // _MIN_SHARE, _SHARES_PER_THREAD * threads)
    if threads < 2 or shares < 2:
        return [work(slice(0, count))]
    waiting, results = deque(range(shares)), dict[int, Result]()

    def take_shares() -> None:
        while waiting:
            try:
                share = waiting.popleft()
            except IndexError:  # another thread was quicker
                return
            results[share] = work(slice(count * share // shares, count * (share + 1) // shares))

    helpers = [_pool().submit(take_shares) for _ in range(min(threads, shares) - 1)]
    try:
        take_shares()
    finally:
        # Nothing may go on writing after this call has ended, even with an error.
        waiting.clear()
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [results[share] for share in range(shares)]
