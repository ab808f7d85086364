"""Searches over settings."""

import csv
import json

import pytest
from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.arena import Deals, measure
from peaktower.experiments import Between, sweep
from peaktower.experiments.runs.spaces import trials_of

BRIEF = {"steps": 64, "envs": 8, "rollout_steps": 8, "checkpoints": 1, "validation_deals": 30}


def test_a_grid_has_each_combination_once():
    assert trials_of({"a": [1, 2, 1], "b": ["x", "y"]}, None, 0) == [{"a": a, "b": b} for a in (1, 2) for b in "xy"]


def test_a_random_search_stays_in_its_ranges_and_can_be_extended():
    space = {
        "rate": Between(1e-4, 1e-2, log=True),
        "width": Between(2, 4),
        "share": Between(0, 1.0),
        "kind": ["a", "b"],
    }
    trials = trials_of(space, 400, 0)
    assert trials[:5] == trials_of(space, 5, 0) != trials_of(space, 5, 1)
    assert {trial["width"] for trial in trials} == {2, 3, 4} and all(0 <= trial["share"] <= 1 for trial in trials)
    assert sum(1e-4 <= trial["rate"] < 1e-3 for trial in trials) == pytest.approx(200, abs=40)


def test_a_sweep_ranks_on_validation_deals_alone_and_resumes(tmp_path, monkeypatch):
    sets, check = set(), Deals.__post_init__
    monkeypatch.setattr(Deals, "__post_init__", lambda deals: sets.add(deals.deal_set) or check(deals))
    options = {"settings": BRIEF, "workers": 0}
    first = sweep("tripeaks", {"width": [4, 8]}, tmp_path, **options)
    weights = (first[0].runs[0] / "policy.npz").read_bytes()
    trials = sweep("tripeaks", {"width": [4, 8]}, tmp_path, seeds=2, resume=True, **options)
    assert sets == {"validation"} and (first[0].runs[0] / "policy.npz").read_bytes() == weights
    assert trials[0].score.value >= trials[1].score.value
    for trial, row in zip(trials, csv.DictReader((tmp_path / "results.csv").read_text().splitlines()), strict=True):
        assert trial.score == measure("tripeaks", trial.runs, deals=30)
        assert (int(row["width"]), float(row["score_low"])) == (trial.settings["width"], trial.score.low)
    assert (tmp_path / "curves.png").stat().st_size and (tmp_path / "curves.pdf").stat().st_size
    with pytest.raises(ValueError, match="has width 8, which cannot become 16"):
        sweep("tripeaks", {"width": [4, 16]}, tmp_path, resume=True, **options)
    with pytest.raises(ValueError, match="already holds files"):
        sweep("tripeaks", {"width": [4]}, tmp_path, **options)


def test_a_diverged_trial_is_marked_and_the_rest_are_ranked(tmp_path):
    options = {"settings": BRIEF | {"steps": 128}, "workers": 0}
    first = sweep("tripeaks", {"learning_rate": [1e30, 0.01]}, tmp_path, **options)
    assert [(trial.number, trial.diverged) for trial in first] == [(1, False), (0, True)]
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert [(row["score"], row["diverged"]) for row in rows] == [(str(first[0].score.value), "false"), ("", "true")]
    record = (first[1].runs[0] / "run.json").read_text()
    assert sweep("tripeaks", {"learning_rate": [1e30, 0.01]}, tmp_path, resume=True, **options) == first
    assert (first[1].runs[0] / "run.json").read_text() == record, "it gets no second chance"
    with pytest.raises(ValueError, match=r"every trial in .* diverged"):
        sweep("tripeaks", {"learning_rate": [1e30]}, tmp_path / "other", **options)


def run(folder, *words):
    sizes = [f"--set={name}={value}" for name, value in BRIEF.items()]
    line = ["sweep", "tower-poker", "--variant", "tiny", *sizes, "--out", str(folder), "--json", *words]
    return CliRunner().invoke(build_app(), line, catch_exceptions=False).stdout


@pytest.mark.manual
def test_the_command_ranks_a_small_variant_by_exploitability(tmp_path):
    printed = json.loads(
        run(tmp_path, "--vary", "learning_rate=log:1e-4..0.1", "--vary", "recall=true,false", "--trials", "2")
    )
    figures = [trial["exploitability"]["value"] for trial in printed["trials"]]
    assert figures == sorted(figures) and len(set(figures)) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--vary width", "write --vary NAME=VALUES"),
        ("--vary widht=4,8", "did you mean 'width'"),
        ("--vary width=4,0", "with width=0: bad settings"),
        ("--vary width=4..8", "give the number of trials"),
        ("--vary width=8..4 --trials 2", "a range must rise"),
        ("--vary entropy=0..inf --trials 2", "entropy=0..inf: the ends of a range must be numbers .* not inf"),
        ("--vary entropy=nan..1 --trials 2", "not nan"),
        ("--vary entropy=-1e308..1e308 --trials 2", "must be numbers from"),
        ("--vary entropy=0.. --trials 2", "the ends of a range"),
        ("--vary recall=false..true --trials 2", "not False"),
        ("--vary start_from=../a,../b", r"unknown bot '\.\./a'"),
        ("--vary width=4,8 --trials 3", "only 2 different trials"),
        ("--vary width=4 --vary width=8", "varied twice"),
        ("--vary mode=wild,classic", "mode is the same for all trials"),
        ("--vary width=4 --resume", "holds no sweep"),
    ],
)
def test_a_mistake_is_found_before_any_training(words, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        run(tmp_path / "sweep", *words.split())
    assert not list(tmp_path.iterdir())
