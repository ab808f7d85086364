import os
import random
import signal
import subprocess
import sys
import threading
import time

import numba
import numpy as np
import psutil
import pytest

from peaktower.agents import load
from peaktower.arena import Deals, Workers, match
from peaktower.arena.workers.processes import watch
from peaktower.envs import Bot


@pytest.fixture(scope="module")
def workers():
    with Workers(1) as pool:
        yield pool


def unruly():
    """Draws on global generators and on its own, none of which follows the keys."""
    own = np.random.default_rng(0)

    def play(observation, mask):
        legal = mask.nonzero()[0]
        return legal[(own.integers(99) + np.random.randint(99) + random.randrange(99)) % len(legal)]  # noqa: NPY002

    return play


def test_results_come_in_order_and_exceptions_as_they_were(workers):
    assert list(workers.map(lambda number: print(number) or number**2, range(20))) == [n**2 for n in range(20)]
    with pytest.raises(KeyError, match="missing"):
        workers.run({}.__getitem__, "missing")
    assert workers.run(lambda name: os.environ[name], "OPENBLAS_NUM_THREADS") == "1"


def test_compiling_does_not_count_against_a_time_limit(workers):
    def compiles(seconds):
        watch(seconds / 2)
        with numba.core.compiler_lock.global_compiler_lock:
            time.sleep(seconds)
        return "finished"

    assert workers.run(compiles, 2) == "finished"


def worker_processes():
    return {child.pid for child in psutil.Process().children() if "serve" in " ".join(child.cmdline())}


def test_a_cluster_of_two_workers_agrees_with_one_process(workers):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    options = {"deals": 24, "block_size": 2, "mode": "split"}
    alone = match("tower-poker", unruly(), "random", workers=workers, **options)
    before = worker_processes()
    with distributed.LocalCluster(2, threads_per_worker=1, processes=False, protocol="tcp", **local) as cluster:
        spread = match("tower-poker", unruly(), "random", cluster=cluster.scheduler_address, **options)
        assert all(worker.state.executed_count > 1 for worker in cluster.workers.values())
    assert spread.per_deal.tolist() == alone.per_deal.tolist()
    assert (spread.tower_points, spread.forfeits) == (alone.tower_points, [])
    assert before and worker_processes() <= before, "the cluster's processes end with it"


def test_a_cluster_with_another_version_or_other_rules_is_refused(monkeypatch):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **local) as cluster:
        # Only the caller's side looks these up, so it is the caller that differs from the worker.
        for name, cause in [
            ("importlib.metadata.version", "has Peaktower .*: install other on every machine"),
            ("peaktower.arena.workers.pool.rules_fingerprint", "has other rules of tripeaks"),
        ]:
            with monkeypatch.context() as patch, pytest.raises(ValueError, match=cause):
                patch.setattr(name, lambda _: "other")
                match("tripeaks", "greedy", deals=4, cluster=cluster.scheduler_address)


def test_a_bot_that_cannot_reach_a_worker_is_an_error(workers):
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot send the bot"):
        match("tripeaks", lambda observation, mask: lock.locked(), workers=workers)
    with pytest.raises(ValueError, match="No module named 'no_such_module'"):
        match("tripeaks", "greedy", "no_such_module:make", workers=workers)


class Guilty(Bot):
    """`greedy`, but for a misdeed in the second seat of deal 2."""

    def __init__(self, misdeed):
        self.misdeed, self.hand = misdeed, Deals("tower-poker", 3)[2].hands[1]

    def act_batch(self, views, keys):
        if any(view.hand == self.hand and len(view.history) == 2 for view in views):
            self.misdeed()
        return load("tower-poker", "greedy").act_batch(views, keys)


@pytest.mark.parametrize(
    ("misdeed", "cause", "block_size"), [(lambda: sum(range(1 << 62)), "hang", 4), (lambda: os._exit(7), "crash", 1)]
)
def test_a_hang_or_a_crash_costs_one_game(workers, misdeed, cause, block_size):
    result = match(
        "tower-poker", Guilty(misdeed), "random", deals=4, block_size=block_size, time_limit=1, workers=workers
    )
    assert [(one.bot, one.deal, one.seat, one.cause) for one in result.forfeits] == [("Guilty", 2, 1, cause)]
    assert result.per_deal.tolist() == [[1, 1], [1, 1], [1, 0], [1, 1]]


def test_a_worker_killed_from_outside_costs_no_game(workers, tmp_path):
    def killed_once():
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    result = match("tower-poker", Guilty(killed_once), "random", deals=4, block_size=2, workers=workers)
    assert (result.forfeits, result.incidents.replays, result.won) == ([], 1, 8)


SCRIPT = """
import os, signal, sys, time
from peaktower.arena import Deals, match

class First:
    def act(self, view):
        if view == trigger and not os.path.exists("resuming"):
            print(os.getpid())
            time.sleep(600)
        return view.legal_actions()[0]

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
trigger = Deals("tripeaks", 9)[5].view()
result = match("tripeaks", First(), deals=9, out="run", time_limit=600, workers=1)
print(result.per_deal.tolist())
"""


def test_ctrl_c_stops_a_plain_script_and_its_workers_and_the_run_resumes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as script:
        worker = int(script.stderr.readline())
        script.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in script.stderr.read()
    assert not psutil.pid_exists(worker)

    (tmp_path / "resuming").touch()
    (tmp_path / "script.py").write_text("# Edited." + SCRIPT.replace("workers=1", "workers=0, resume=True"))
    resumed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    whole = match("tripeaks", lambda view: view.legal_actions()[0], deals=9, workers=0)
    assert resumed.strip() == str(whole.per_deal.tolist())
