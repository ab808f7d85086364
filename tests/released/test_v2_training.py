"""The run folders, solved variants and sweeps of the release 0.2.0 open whole.

Commit 1d90321 made the files in `v2/training.tar.xz`, and the figures below are the ones that it gave. Never make them
again. Each `run.json` has its command. The pictures and TensorBoard's logs, which nothing reads, are left out.
"""

import csv
import json
import tarfile
from pathlib import Path

import pytest

from peaktower.agents import best_response
from peaktower.agents.networks.weights import read_arrays
from peaktower.arena import measure
from peaktower.experiments import plot_curves, sweep
from peaktower.experiments.runs.training import Training


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "v2/training.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("run", "score"), [("afterstates-run", 0.895), ("actor-run", 0.515)])
def test_a_tower_poker_run_plays(run, score):
    assert measure("tower-poker", run, "random", deals=100).value == pytest.approx(score, abs=0.011)


@pytest.mark.parametrize(("run", "score"), [("moves-run", 155.9), ("started-run", 183.1)])
def test_a_tripeaks_run_plays(run, score):
    assert measure("tripeaks", run, deals=50).value == pytest.approx(score)


@pytest.mark.parametrize(("folder", "exploitability"), [("flat-run", 0.719403), ("solved", 0.008230)])
def test_a_bot_of_a_small_variant_keeps_its_strategy(folder, exploitability):
    assert best_response(folder, variant="tiny").exploitability == pytest.approx(exploitability, abs=1e-6)


@pytest.mark.parametrize("run", ["afterstates-run", "flat-run", "moves-run", "started-run", "actor-run"])
def test_a_run_resumes_with_its_curve_its_optimiser_and_its_pool(run):
    before, state = json.loads(Path(run, "run.json").read_text()), read_arrays(Path(run, "checkpoint.npz"))
    record = Training.resumed(run, {"steps": before["steps"] + 1}).run()
    after, later = json.loads(Path(run, "run.json").read_text()), read_arrays(Path(run, "checkpoint.npz"))
    assert after["curve"][:-1] == before["curve"] and record.steps > before["steps"]
    assert after["commands"][:-1] == before["commands"] and after["versions"][:-1] == before["versions"]
    changed = {name for name, value in before["settings"].items() if after["settings"][name] != value}
    assert changed <= {"steps"} | ({"network", "width"} if run == "started-run" else set())
    assert later["optimizer/0/step"] > state["optimizer/0/step"] and later.keys() >= state.keys()
    for name in state:
        if name.startswith("network/"):
            assert later[name] == pytest.approx(state[name], abs=1e-3)


def test_a_sweep_keeps_its_trials_and_resumes_with_one_more():
    sizes = {"steps": 64, "envs": 8, "rollout_steps": 8, "validation_deals": 4, "checkpoints": 1}
    options = {"settings": sizes | {"start_from": "moves-run"}, "resume": True, "workers": 0}
    table, weights = Path("sweep/results.csv").read_text(), Path("sweep/trial-1/seed-0/policy.npz").read_bytes()
    assert len(plot_curves(["sweep/trial-0/seed-0", "sweep/trial-1/seed-0"]).axes[0].lines) == 2
    trials = sweep("tripeaks", {"entropy": [0.0, 0.1, 0.2]}, "sweep", **options)
    assert len(trials) == 3 and Path("sweep/trial-1/seed-0/policy.npz").read_bytes() == weights
    rows = {row["trial"]: row for row in csv.DictReader(Path("sweep/results.csv").read_text().splitlines())}
    for row in csv.DictReader(table.splitlines()):
        assert {name: float(rows[row["trial"]][name]) for name in row} == pytest.approx(
            {name: float(figure) for name, figure in row.items()}
        )


def test_a_run_that_began_from_another_comes_to_name_the_network_that_it_trained():
    settings = Training.resumed("started-run", {}).settings
    assert (settings.network, settings.width) == ("moves", 4)
