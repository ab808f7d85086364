"""The benchmark's workings. How fast anything is, is for `peaktower speed` to say."""

import itertools
import json

import pytest
from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.experiments import speed
from peaktower.experiments.speed.workloads import playouts

NEED_JAX = ("pgx", "optax", "mctx")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.manual] * (each.needs in NEED_JAX))
        for name, each in speed.WORKLOADS.items()
    ],
)
def test_each_workload_does_the_same_work_again(name):
    pytest.importorskip(speed.WORKLOADS[name].needs or "peaktower")
    trial = speed.WORKLOADS[name].prepare(1)
    (units, seconds), (again, _) = trial(), trial()
    assert units == again >= 500 and seconds > 0


def test_work_on_several_threads_is_all_counted():
    assert playouts(2, "tripeaks")()[0] == 2 * 16 * playouts(1, "tripeaks")()[0]


def test_a_rate_is_the_median_without_the_compiling_trial():
    trials = itertools.chain([(1, 1e9)], itertools.cycle([(10, 2), (10, 2), (10, 2), (10, 100)]))
    assert speed.median_rates({"work": trials.__next__}, 1) == {"work": 5}


@pytest.mark.skipif(not speed.CAN_PIN, reason="this system cannot pin a process")
def test_a_one_core_process_has_one_core():
    assert speed.in_process(1, speed.usable_cores) == 1


@pytest.fixture
def run(monkeypatch):
    """The command on a two-core machine without Pgx and mctx, with made-up measurements."""

    def in_process(cores, function, first, *rest):
        if function is speed.throughput:
            return {name: cores * (2e5 if speed.WORKLOADS[name].peer is None else 4e7) for name in first}
        return {"1": 4e6, "2": 7e6} if function is speed.scaling else 1234.0

    monkeypatch.setattr(speed, "in_process", in_process)
    monkeypatch.setattr(speed, "start_up_seconds", lambda env_id: (9.0, 1.0))
    monkeypatch.setattr(speed, "usable_cores", lambda: 2)
    monkeypatch.setattr(speed, "find_spec", lambda name: name not in NEED_JAX)
    return lambda *flags: CliRunner().invoke(build_app(), ["speed", *flags], catch_exceptions=False).stdout


def test_ratios_are_taken_on_one_core_against_the_peers_that_are_installed(run):
    figures = json.loads(run("--json"))
    rates = {rate["name"]: (rate["one_core"], rate["all_cores"], rate["ratio"]) for rate in figures["rates"]}
    assert rates["evaluate_many"] == (4e7, 8e7, 200)
    assert rates["TriPeaks, one env"] == (4e7, None, 200)
    assert rates["TriPeaks playouts"] == (4e7, 8e7, None) and figures["missing"] == list(NEED_JAX)


def test_the_tables_give_the_figures_and_no_verdict(run):
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in run("--markdown").splitlines()]
    assert ["evaluate_many", "hands", "40.0 M", "80.0 M", "200x"] in rows
    assert ["evaluator on bitmasks", "hands", "40.0 M", "80.0 M", "200x"] in rows
    assert ["gain on two cores", "1.75x", "1.75x"] in rows
    assert ["100,000 envs, peak memory", "1,234 MB", "1,234 MB"] in rows
    assert "Not installed: pgx" in run()


def test_memory_is_left_out_where_python_cannot_tell_it_as_on_windows(run, monkeypatch):
    monkeypatch.setattr(speed, "find_spec", lambda name: name not in (*NEED_JAX, "resource"))
    assert [game["megabytes"] for game in json.loads(run("--json"))["footprints"]] == [None, None]
    assert "peak memory" in run()
