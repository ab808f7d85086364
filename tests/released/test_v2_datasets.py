"""Commit 1d90321 made these datasets and this record, and the figures are the ones that it gave."""

import json
import os
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from peaktower.arena import read_transitions, write_dataset
from peaktower.envs.games import game_spec
from peaktower.envs.records import Record

STORED = Path(__file__).parent / "v2"


@pytest.fixture
def minari(tmp_path, monkeypatch):
    with tarfile.open(STORED / "datasets.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("MINARI_DATASETS_PATH", os.fspath(tmp_path / "datasets"))
    return pytest.importorskip("minari")


def test_a_variants_record_opens_and_keeps_every_field():
    file = STORED / "records" / "variant.json"
    record = Record.load(file)
    assert record.summary() == "Ann and Bo drew 1.5-1.5"
    assert record.final().settings == json.loads(file.read_text())["settings"]
    assert json.loads(record.to_json()) == json.loads(file.read_text())


@pytest.mark.parametrize(
    ("name", "lengths", "returns"),
    [("tripeaks/heuristic-v0", [46, 49], [1190, 1105]), ("poker/self-play-v0", [46, 46, 45, 44], [1, -1, -1, 1])],
)
def test_a_dataset_opens_and_its_games_replay(minari, name, lengths, returns):
    dataset, steps = minari.load_dataset(name), read_transitions(name)
    assert np.bincount(steps.episodes).tolist() == lengths
    assert np.bincount(steps.episodes, steps.rewards).tolist() == returns
    assert (np.isnan(steps.action_values) == ~steps.action_masks).all()
    about, seen = dataset.storage.metadata["peaktower"], []
    for facts in dataset.storage.get_episode_metadata(dataset.episode_indices):
        game = game_spec(about["game"]).new(**about["settings"], **facts["options"])
        for move in facts["moves"]:
            seen += [game.view().observe(**about["observation"])] * int(game.to_move == facts["seat"])
            game.play(move)
    np.testing.assert_array_equal(seen, steps.observations)
    env = dataset.recover_environment()
    assert env.observation_space == dataset.observation_space
    assert env.spec.kwargs.get("opponent") == ("greedy" if "poker" in name else None)


def test_its_stored_seed_gives_the_same_games_again(minari):
    write_dataset("tripeaks", "heuristic", "again-v0", games=2, lookahead=True, seed=0, workers=0)
    np.testing.assert_array_equal(
        read_transitions("again-v0").actions, read_transitions("tripeaks/heuristic-v0").actions
    )
    both = minari.combine_datasets(
        [minari.load_dataset(name) for name in ("tripeaks/heuristic-v0", "again-v0")], "all-v0"
    )
    assert len(both) == 4


def test_the_code_that_a_dataset_names_runs_only_if_the_caller_names_it(minari, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text("open('ran', 'w').close()\ndef make():\n    return lambda view: view.legal_actions()[0]")
    dataset = minari.load_dataset("poker/code-v0")
    assert (len(dataset), len(read_transitions(dataset))) == (2, 8)
    with pytest.raises(ValueError, match="would run code"):
        dataset.recover_environment()
    dataset.recover_environment(opponent="greedy").reset()
    assert not Path("ran").exists()
    dataset.recover_environment(opponent=dataset.env_spec.kwargs["opponent"]).reset()
    assert Path("ran").exists()
