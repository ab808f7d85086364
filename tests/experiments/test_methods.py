"""A training method and its bot from a folder outside the package, by the manual's recipe."""

import json
import re
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from peaktower.agents import load
from peaktower.app.cli import build_app
from peaktower.arena import match
from peaktower.experiments import sweep
from peaktower.experiments.runs.training import Training

BRIEF = {"game": "tripeaks", "steps": 1, "validation_deals": 4}


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    [code] = re.findall(r"`climbing.py`:\s*```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("climbing.py").write_text(code)
    return Path("climbing.py")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_it_trains_resumes_from_another_place_and_plays_a_match(source):
    line = "train tripeaks --method climbing:METHOD --steps 200000 --set checkpoints=1 --deals 20"
    printed = CliRunner().invoke(build_app(), line.split(), catch_exceptions=False).stdout
    run = Path("runs/tripeaks-climbing-1")
    assert f"its name is {run}@network=climbing:Preferences" in printed
    Path("lab").mkdir()
    source.rename("lab/climbing.py")
    assert len(Training.resumed(run, {"steps": 400_000}, "lab/climbing.py:METHOD").run().curve) == 2
    result = match("tripeaks", f"{run}@network=lab/climbing.py:Preferences", "random", deals=300, workers=0)
    assert result.bots[0].score.value > 650 and not result.forfeits  # random play scores 231


def test_its_folder_runs_no_code_by_itself(source):
    Training.new("run", BRIEF, "climbing:METHOD").run()
    source.write_text("open('trace', 'w').close()")
    with pytest.raises(ValueError, match="name it again with --method climbing:METHOD"):
        Training.resumed("run", {})
    with pytest.raises(ValueError, match="has the method climbing:METHOD, not ppo"):
        Training.resumed("run", {}, "ppo")
    with pytest.raises(ValueError, match="network=climbing:Preferences"):
        load("tripeaks", "run")
    assert not Path("trace").exists()


def test_a_run_of_a_method_that_lay_inside_the_package_resumes():
    Training.new("run", BRIEF, "climbing:METHOD").run()
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(record | {"format": 1, "method": "climbing"}))
    assert Training.resumed("run", {"steps": 40_000}, "climbing.py:METHOD").run().steps == 40_000


def test_an_edit_during_a_run_does_not_reach_it(source):
    record = Training.new("run", BRIEF, "climbing:METHOD").run(watch=lambda run: source.write_text("half written ("))
    assert len(record.curve) == 1


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.manual)])
def test_its_own_settings_can_be_swept(workers):
    options = {"method": "climbing:METHOD", "settings": BRIEF, "workers": workers}
    trials = sweep("tripeaks", {"step_size": [0.0, 1.0]}, "sweep", **options)
    trained = {trial.number: load("tripeaks", trial.runs[0], network="climbing:Preferences") for trial in trials}
    assert not trained[0].preferences.any() and len(trained) == 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("METHOD = Method", "method = Method", "climbing:METHOD is no method: in climbing, write METHOD ="),
        ("bot=Preferences", "bot=lambda arrays: Preferences(arrays)", "needs a name of its own"),
        (", bot=Preferences", "", "either a method has a bot"),
        ("if run.checkpoint_due", "if False", "returned with no checkpoint of its last step"),
        ('{"preferences": best}', '{"preferences": best * np.nan}', "diverged by step 20,000"),
    ],
)
def test_a_mistake_in_it_is_named(source, old, new, cause):
    edit(source, old, new)
    with pytest.raises(ValueError, match=cause):
        Training.new("run", BRIEF, "climbing:METHOD").run()
