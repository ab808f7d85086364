"""The manual's commands that need a model's server, on a stand-in."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from peaktower.app.cli import build_app

pytestmark = pytest.mark.manual

DOCS = Path(__file__).parents[2] / "docs"


def run(*arguments):
    result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def test_each_command_calls_the_model_and_says_how_often(stand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = json.loads(run("puzzles", "tripeaks", "--count", "4", "--out", "test.jsonl", "--json"))
    assert made["puzzles"] == sum(made["by_difficulty"].values()) == 4
    pages = "".join((DOCS / page).read_text("utf-8") for page in ("language-models.md", "puzzles.md"))
    script = "".join(re.findall(r"<!-- needs: a server -->\n```sh\n(.*?)```", pages, re.DOTALL))
    lines = re.findall(
        "^peaktower (?!play)(.*)", script.replace("http://127.0.0.1:8000/v1", stand_in.url), re.MULTILINE
    )
    assert len(lines) == 5
    for line in lines:
        before, printed = len(stand_in.answered), run(*shlex.split(re.sub(r"--deals \d+", "--deals 2", line)))
        assert f" {len(stand_in.answered) - before:,} call" in " ".join(printed.split()), line
