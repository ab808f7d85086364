"""Sharing a range of games among threads.

numba's own parallel loops either kill a forked child or abort when two threads call them. Kernels release the
GIL, so plain threads do the same work with neither fault.
"""

import functools
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

#: Fewer games than this are stepped sooner than another thread can be handed them.
_MIN_SHARE = 2048
_SHARES_PER_THREAD = 4
#: Threads that gain nothing cost a tenth of a step. After so many such steps in a row, the caller takes the next alone.
_SLOW_CALLS, _CALLS_ALONE = 2, 22


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "peaktower")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


class Sharing:
    """Spreads one batch's steps over threads, for as long as that is faster than the caller alone."""

    def __init__(self) -> None:
        self._slow_calls = self._calls_alone = 0

    def spread(self, work: Callable[[slice], Result], count: int, threads: int, cost: int = 1) -> list[Result]:
        """The results of `work` on slices that cover `range(count)`, from at most that many threads with this one.

        `cost` is a game's work as a multiple of a plain step's.
        """
        shares = min(count * cost // _MIN_SHARE, _SHARES_PER_THREAD * threads)
        if threads < 2 or shares < 2 or self._calls_alone:
            self._calls_alone = max(self._calls_alone - 1, 0)
            return [work(slice(0, count))]

        def timed_share(share: int) -> tuple[Result, float]:
            began = time.perf_counter()
            return work(slice(count * share // shares, count * (share + 1) // shares)), time.perf_counter() - began

        began = time.perf_counter()
        results, seconds = zip(*_on_threads(timed_share, shares, min(threads, shares) - 1), strict=True)
        # The system may have put the threads on one core, as it does when the others are busy or have long slept.
        was_slow = time.perf_counter() - began > shares * min(seconds)
        self._slow_calls = self._slow_calls + 1 if was_slow else 0
        if self._slow_calls == _SLOW_CALLS:
            self._slow_calls, self._calls_alone = 0, _CALLS_ALONE
        return list(results)


def side_by_side(jobs: Sequence[Callable[[], Any]], threads: int) -> list[Any]:
    """The results of jobs that change nothing that another reads, so that their order makes no difference."""
    return _on_threads(lambda job: jobs[job](), len(jobs), min(threads, len(jobs)) - 1)


def _on_threads(work: Callable[[int], Result], shares: int, helpers: int) -> list[Result]:
    """The results of `work` on each number below `shares`. The caller does the first.

    Each thread takes the next share that nobody has begun, so the caller never waits for a sleeping one.
    """
    waiting, results = deque(range(1, shares)), dict[int, Result]()

    def take_shares() -> None:
        while waiting:
            try:
                share = waiting.popleft()
            except IndexError:  # another thread was quicker
                return
            results[share] = work(share)

    helping = [_pool().submit(take_shares) for _ in range(helpers)]
    try:
        results[0] = work(0)
        take_shares()
    finally:
        # Nothing may go on writing after this call has ended, even with an error.
        waiting.clear()
        errors = [helper.exception() for helper in helping if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [results[share] for share in range(shares)]
