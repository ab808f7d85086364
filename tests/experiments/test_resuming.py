"""Runs that go on after a death, a full disk or a journey, and what a stored run may not do."""

import dataclasses
import errno
import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from peaktower.agents.loading import named_code
from peaktower.agents.networks.weights import read_arrays
from peaktower.experiments import sweep
from peaktower.experiments.exploit import response_training
from peaktower.experiments.runs import seeds
from peaktower.experiments.runs.folder import read_record
from peaktower.experiments.runs.seeds import train_seeds
from peaktower.experiments.runs.training import Training

TINY = {"steps": 128, "envs": 8, "rollout_steps": 8, "checkpoints": 1, "validation_deals": 4}


def tiny(folder, game="tripeaks", **changes):
    return Training.new(folder, {"game": game} | TINY | changes)


@pytest.fixture
def workers_disk(tmp_path, monkeypatch):
    """Runs are trained as by a worker that keeps its own disk from one job to the next."""
    train, disk = seeds._train, tmp_path / "worker"

    def elsewhere(command, parcel):
        folder = disk / parcel[0].folder.relative_to(tmp_path.resolve())
        return train(command, (dataclasses.replace(parcel[0], folder=folder), parcel[1]))

    monkeypatch.setattr(seeds, "_train", elsewhere)
    return disk


def width_of(folder):
    return read_arrays(folder / "policy.npz")["move_bias"].size


def test_a_worker_never_hands_back_another_run_that_had_the_folder(tmp_path, workers_disk):
    folder = tmp_path / "runs"
    train_seeds(tiny(folder, width=4), 2, workers=0)
    shutil.rmtree(folder)
    train_seeds(tiny(folder, width=6, steps=64), 2, workers=0)
    for run, record in train_seeds(Training.resumed(folder, {}), 2, workers=0).items():
        assert (width_of(run), record.settings["width"], record.steps) == (6, 6, 64)
    assert width_of(workers_disk / "runs/seed-0") == 4, "what the worker had is left alone"


def test_a_sweep_takes_up_a_workers_copy_of_its_own_run_and_of_no_other(tmp_path, workers_disk):
    folder, options = tmp_path / "sweep", {"settings": TINY, "workers": 0}
    sweep("tripeaks", {"width": [4]}, folder, **options)
    shutil.rmtree(folder)
    [run] = sweep("tripeaks", {"width": [6]}, folder, command="first", **options)[0].runs
    shutil.rmtree(run)  # as if it had never come back
    sweep("tripeaks", {"width": [6]}, folder, resume=True, command="second", **options)
    assert (width_of(run), read_record(run).commands) == (6, ["first", "second"])


def test_a_seeds_folder_with_other_settings_is_refused(tmp_path):
    train_seeds(tiny(tmp_path, width=4, steps=64), 2, workers=0)
    tiny(tmp_path / "seed-2", width=6, steps=64, seed=2).run()
    with pytest.raises(ValueError, match="seed-2 has width 6, which cannot become 4"):
        train_seeds(Training.resumed(tmp_path, {}), 3, workers=0)


@pytest.mark.manual
@pytest.mark.parametrize("victim", ["the Dask worker", "its process"])
def test_every_seed_finishes_though_a_worker_is_killed(tmp_path, victim):
    distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **local) as cluster,
        cluster.get_client() as client,
        ThreadPoolExecutor(1) as thread,
    ):
        [pid] = client.run(os.getpid).values()
        running = thread.submit(train_seeds, tiny(tmp_path, steps=1280, checkpoints=10), 2, cluster=client)
        while not list(tmp_path.glob("seed-*/checkpoint.npz")) and not running.done():
            time.sleep(0.01)
        os.kill(pid if victim == "the Dask worker" else psutil.Process(pid).children()[-1].pid, signal.SIGKILL)
        records = running.result().values()
    assert sorted(len(record.commands) for record in records) == [1, 2]
    assert [[point.steps for point in record.curve] for record in records] == [list(range(128, 1281, 128))] * 2


def test_a_diverged_seed_stops_no_other_and_gives_no_mean(tmp_path, monkeypatch):
    train = seeds._train

    def the_first_diverges(command, parcel):
        rate = {"learning_rate": 1e30} if parcel[0].settings.seed == 0 else {}
        return train(command, (dataclasses.replace(parcel[0], settings=parcel[0].settings.model_copy(update=rate)), {}))

    monkeypatch.setattr(seeds, "_train", the_first_diverges)
    with pytest.raises(ValueError, match=r"^seed-0 in .* diverged"):
        train_seeds(tiny(tmp_path), 2, workers=0)
    assert read_record(tmp_path / "seed-1").steps == 128 and not (tmp_path / "curve.png").exists()


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        ("ppo", TINY | {"game": "tower-poker", "variant": "tiny", "steps": 1024}),
        ("value", {"game": "tripeaks", "steps": 1024, "games_per_round": 2}),
    ],
)
@pytest.mark.parametrize("rate", [1e12, 1e300])
def test_a_run_stops_as_soon_as_it_diverges(tmp_path, method, changes, rate):
    with pytest.raises(ValueError, match="diverged by step"):
        Training.new(tmp_path, changes | {"learning_rate": rate}, method).run()
    assert read_record(tmp_path).diverged_at < 100


@pytest.mark.parametrize("full", ["tensorboard", "checkpoint"])
def test_a_full_disk_is_named_and_the_run_goes_on_afterwards(tmp_path, monkeypatch, full):
    def no_room(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"{tmp_path.name}: No space left.*--resume"):
        writer = "tensorboard.summary.writer.record_writer.RecordWriter.write" if full == "tensorboard" else "os.fsync"
        tiny(tmp_path, checkpoints=2).run(watch=lambda run: run.record.curve and patch.setattr(writer, no_room))
    assert [point.steps for point in Training.resumed(tmp_path, {}).run().curve] == [64, 128]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    tiny(folder := tmp_path_factory.mktemp("run"), "tower-poker", mode="classic", width=4, steps=64).run()
    return folder


@pytest.fixture
def downloaded(finished, tmp_path, monkeypatch):
    """Makes the folder `run` with changed settings, beside a file that leaves a trace if it is run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(
        "from peaktower.agents import load\nopen('trace', 'w').close()\nmake = lambda game: load(game, 'greedy')"
    )

    def download(**changes):
        record = json.loads((shutil.copytree(finished, tmp_path / "run") / "run.json").read_text())
        Path("run/run.json").write_text(json.dumps(record | {"format": 1, "settings": record["settings"] | changes}))

    return download


@pytest.mark.parametrize(
    "stored",
    [
        {"validation_opponent": "mine.py:make"},
        {"opponents": ["greedy", "mine:make"]},
        {"opponents": ["tree-search@evaluate=mine.py:make"]},
        {"opponents": ["response-search@target='mine.py:make'"]},
        {"start_from": "mine.py:make"},
    ],
    ids=str,
)
def test_resuming_runs_no_code_that_only_the_folder_names(downloaded, stored):
    downloaded(**stored)
    for config in None, "quick":
        with pytest.raises(ValueError, match=f'name it again with --set "{next(iter(stored))}='):
            Training.resumed("run", {}, config=config)
    with pytest.raises(ValueError, match="would run the code"):
        response_training("greedy", "run", {}, resume=True)
    assert not Path("trace").exists()


def test_a_file_with_the_name_of_the_code_does_not_let_it_run(downloaded):
    downloaded(opponents=["tree-search@evaluate=mine.py:make"])
    Path("mine.py:make").touch()
    with pytest.raises(ValueError):
        Training.resumed("run", {"steps": 128}).run()
    with pytest.raises(ValueError, match="the name of a file"):
        named_code("mine.py:make")
    assert not Path("trace").exists()


def test_code_that_is_named_again_runs(downloaded):
    downloaded(opponents=["mine.py:make"], validation_opponent="mine.py:make")
    assert Training.resumed("run", {"validation_opponent": "mine.py:make", "steps": 128}).run().steps == 128
    Path("mine.toml").write_text('opponents = ["mine.py:make"]\nvalidation_opponent = "mine.py:make"\nwidth = 4')
    assert Training.resumed("run", TINY, config="mine.toml").settings.opponents == ["mine.py:make"]


def test_the_bots_in_an_old_runs_options_keep_their_version(downloaded):
    downloaded(opponents=["tree-search@evaluate=value,simulations=2", "value", "runs/value"])
    assert read_record(Path("run")).settings["opponents"] == [
        "tree-search@evaluate=value-v2,simulations=2",
        "value-v1",
        "runs/value",
    ]


def test_a_run_names_the_network_that_it_begins_from_and_outlives_it(tmp_path):
    settings = tiny(tmp_path, "tower-poker", start_from="ppo-v1").settings
    assert (settings.network, settings.width) == ("moves", 64)
    tiny(tmp_path / "first", network="flat", width=4, steps=64).run()
    start = {"start_from": str(tmp_path / "first")}
    stored = tiny(tmp_path / "second", steps=64, **start).run().settings
    assert (stored["network"], stored["width"]) == ("flat", 4)
    shutil.rmtree(tmp_path / "first")
    assert Training.resumed(tmp_path / "second", TINY | start, config="quick").run().steps == 128
