import contextlib
import multiprocessing
import sys
import threading
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from peaktower.agents.compiled import RandomBot
from peaktower.envs import TowerPokerBatch, TriPeaksBatch
from peaktower.envs.batches.threads import Sharing


def trace(make=TriPeaksBatch, threads=3, steps=3):
    """A digest of all that a batch large enough for three threads gives."""
    batch = make(6200, seed=0, threads=threads)
    batch.reset()
    outputs = (array for _ in range(steps) for array in batch.step(batch.ask(RandomBot())) if array is not None)
    return [zlib.crc32(array) for array in outputs]


@pytest.mark.parametrize(
    "make",
    [
        partial(TriPeaksBatch, history=True),
        partial(TowerPokerBatch, opponent="greedy"),
        partial(TowerPokerBatch, opponent="random", autoreset="next-step"),
    ],
)
def test_results_do_not_depend_on_the_number_of_threads(make):
    assert trace(make, 1, 50) == trace(make, 3, 50)


def test_only_large_ranges_are_shared_out():
    def shares(count):
        seen = []
        Sharing().spread(
            lambda share: seen.append((share.start, share.stop, threading.get_ident())) or time.sleep(0.02), count, 3
        )
        return sorted(seen)

    assert shares(1024) == [(0, 1024, threading.get_ident())]
    starts, stops, threads = zip(*shares(100_001), strict=True)
    assert (*starts, 100_001) == (0, *stops) and len(starts) >= 3 and len(set(threads)) > 1


@pytest.mark.parametrize("caller_fails", [True, False])
def test_an_error_is_raised_once_every_thread_has_stopped(caller_fails):
    finished, caller, both_have_begun = [], threading.get_ident(), threading.Barrier(2)

    def work(share):
        both_have_begun.wait(10)
        if (threading.get_ident() == caller) == caller_fails:
            raise KeyError
        time.sleep(0.02)
        finished.append(share)

    with pytest.raises(KeyError):
        Sharing().spread(work, 4096, 2)
    assert len(finished) == 1


def test_the_caller_takes_the_shares_of_a_thread_that_never_wakes(monkeypatch):
    monkeypatch.setattr("peaktower.envs.batches.threads._pool", lambda: SimpleNamespace(submit=lambda work: Future()))
    assert sum(Sharing().spread(lambda share: share.stop - share.start, 100_001, 2)) == 100_001


def test_threads_that_gain_nothing_are_tried_only_now_and_then(monkeypatch):
    monkeypatch.setattr("peaktower.envs.batches.threads._pool", lambda: SimpleNamespace(submit=lambda work: Future()))
    sharing = Sharing()
    slices = [len(sharing.spread(lambda share: share, 100_001, 2)) for _ in range(48)]
    assert slices == [8, 8, *[1] * 22] * 2


def test_several_threads_may_step_their_own_batches_at_once():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(trace, [TriPeaksBatch] * 3)) == [trace(threads=1)] * 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_threads_of_its_own():
    expected = trace()
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(trace() != expected), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_worker_processes_find_the_environment(method):
    make = partial(gymnasium.make, "peaktower.envs:peaktower/TowerPoker-v0", opponent="greedy")
    with contextlib.closing(gymnasium.vector.AsyncVectorEnv([make], context=method)) as remote:
        local = gymnasium.make_vec("peaktower/TowerPoker-v0", 1, opponent="greedy")
        np.testing.assert_equal(remote.reset(seed=3), local.reset(seed=[3]))
        np.testing.assert_equal(remote.step([1]), local.step([1]))
