"""A training method that is added by the manual's recipe trains, resumes and plays."""

import re
import sys
from pathlib import Path

from peaktower import agents, experiments
from peaktower.arena import measure
from peaktower.experiments.runs.training import Training


def test_the_manuals_method_works(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    for package in agents, experiments:
        layer = package.__name__.rpartition(".")[2]
        [code] = re.findall(rf"`{layer}/climbing.py`[^`]*```python\n(.*?)```", manual, re.DOTALL)
        (tmp_path / layer).mkdir()
        (tmp_path / layer / "climbing.py").write_text(code)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / layer)])
        monkeypatch.setitem(sys.modules, f"{package.__name__}.climbing", None)
        del sys.modules[f"{package.__name__}.climbing"]
    Training.new(tmp_path / "run", {"game": "tripeaks", "steps": 200_000}, "climbing").run()
    assert Training.resumed(tmp_path / "run", {"steps": 400_000}).run().steps == 400_000
    assert measure("tripeaks", tmp_path / "run").value > 650  # random play scores 231
