import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.networks.migration import FIRST_RULES
from peaktower.agents.networks.weights import SHIPPED, SavedWeights, read_arrays
from peaktower.envs import fingerprints
from peaktower.envs.games import GAMES
from peaktower.evaluators.files import replacing, write_whole


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "tripeaks" / "ppo-v1", tmp_path / "bot")


def describe(folder, **changes):
    file = folder / "policy.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("shipped", sorted(SHIPPED.glob("*/*-v*")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_shipped_weights_are_small_and_say_what_made_them(shipped):
    made = SavedWeights.load(shipped.parent.name, shipped).description
    assert made.command.startswith(f"peaktower train {made.game}")
    assert made.steps > 0 and made.cpu_seconds > 0
    assert sum(file.stat().st_size for file in shipped.iterdir()) < 3_000_000


def test_weights_survive_saving(folder, tmp_path):
    weights = SavedWeights.load("tripeaks", folder)
    weights.save(tmp_path)
    again = SavedWeights.load("tripeaks", tmp_path)
    assert again.description == weights.description
    np.testing.assert_equal(again.arrays, weights.arrays)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 3, "network": "new"}, "format 3.*upgrade"),
        ({"layout": "0123"}, "another observation layout"),
        ({"rules": "0123"}, "trained under other rules"),
        ({"observation": {}}, "another observation layout"),
        ({"observation": {"peek": True}}, "unknown observation option 'peek'"),
        ({"game": "tower-poker"}, "plays tower-poker, not tripeaks"),
        ({"network": "loading"}, "unknown network 'loading'; the known ones are afterstates, flat, moves"),
        ({"network": "os:abort"}, "no stored file may run code.*@network=os:abort"),
        ({"format": 1, "kind": "climbing"}, "@network=peaktower.agents.climbing:from_weights"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(folder, changes, cause):
    describe(folder, **changes)
    with pytest.raises(ValueError, match=cause):
        load("tripeaks", folder)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"move.bias": np.array([print], object)}, "as plain arrays"),
        ({"move.bias": np.full(64, np.nan)}, "not finite"),
        ({"move.weight": np.zeros((64, 3))}, "layer 'move' does not fit"),
    ],
)
def test_bad_arrays_are_refused(folder, changes, cause):
    np.savez(folder / "policy.npz", **read_arrays(folder / "policy.npz") | changes)
    with pytest.raises(ValueError, match=cause):
        load("tripeaks", folder)


@pytest.mark.parametrize("name", ["policy.npz", "policy.json"])
def test_a_file_that_was_cut_short_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        load("tripeaks", folder)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half of the n")
        raise KeyboardInterrupt
    assert path.read_text() == "old"


def test_a_later_write_clears_away_what_a_kill_left_long_ago(tmp_path):
    old, recent = (tmp_path / f".{digit * 16}.partial" for digit in "01")
    old.touch(), recent.touch()
    os.utime(old, (0, 0))
    write_whole(tmp_path / "file", "text")
    assert {path.name for path in tmp_path.iterdir()} == {"file", recent.name}


@pytest.mark.parametrize("game", GAMES)
def test_the_rules_are_those_that_the_shipped_weights_were_trained_under(game):
    assert fingerprints.rules_fingerprint(game) == FIRST_RULES[game]


def test_weights_are_refused_once_a_rule_is_edited(tmp_path):
    root, ignored = Path(fingerprints.__file__).parents[1], shutil.ignore_patterns("__pycache__")
    for layer in "evaluators", "envs", "agents":
        shutil.copytree(root / layer, tmp_path / "peaktower" / layer, ignore=ignored)
    rules = tmp_path / "peaktower/envs/tripeaks/rules.py"
    rules.write_text(rules.read_text().replace("= 250, 25", "= 250, 26"))
    program = "from peaktower.agents import load; load('tripeaks', 'value')"
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "was trained under other rules of tripeaks" in ended.stderr
