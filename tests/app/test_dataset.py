import json
import shlex
import sys

import pytest
from typer.testing import CliRunner

from peaktower.app.cli import build_app

minari = pytest.importorskip("minari")


def run(line):
    return CliRunner().invoke(build_app(), shlex.split(f"dataset {line} --workers 0"), catch_exceptions=False)


def test_the_options_reach_the_dataset():
    options = "--opponent random --mode wild --history --reward points --seed 2 --no-action-values"
    printed = json.loads(run(f"tower-poker heuristic --games 3 --out poker/wild-v0 {options} --json").stdout)
    dataset = minari.load_dataset("poker/wild-v0")
    assert (printed["episodes"], printed["steps"], printed["action_values"]) == (3, dataset.total_steps, False)
    expected = {"opponent": "random", "mode": "wild", "history": True, "reward": "points"}
    assert dataset.env_spec.kwargs.items() >= expected.items()
    assert dataset.storage.metadata["peaktower"]["seed"] == 2


def test_without_a_seed_each_id_has_its_own():
    seeds = [json.loads(run(f"tripeaks random --games 1 --out {name}-v0 --json").stdout)["seed"] for name in "ab"]
    assert seeds[0] == minari.load_dataset("a-v0").storage.metadata["peaktower"]["seed"] != seeds[1]


def test_forfeits_are_told_and_set_the_exit_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "moody.py").write_text(
        "def play(view):\n    return view.legal_actions()[0] + 99 * (view.open_card % 2 and not view.history)"
    )
    result = run("tripeaks moody:play --games 12 --seed 0 --out moody-v0")
    kept = len(minari.load_dataset("moody-v0"))
    assert result.exit_code == 3
    assert f"moody-v0: {kept} episode" in result.stdout
    assert f"Games left out: {12 - kept} forfeited by moody:play" in result.stderr
