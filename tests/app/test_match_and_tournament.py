import json
import pkgutil
import shlex
import sqlite3
import sys
import tempfile
from contextlib import closing

import pytest
from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.arena import match

BOTS = """
from pathlib import Path
print("loading")

def first(observation, mask):
    return mask.argmax()

def illegal(observation, mask):
    return mask.argmin()

class Interrupted:
    games = 0
    def begin(self, game_ids):
        self.games += 1
        if self.games == 3 and not Path("stopped").exists():
            Path("stopped").touch()
            raise KeyboardInterrupt
    def act(self, view):
        return view.legal_actions()[0]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "mine.py").write_text(BOTS)
    return lambda line: CliRunner().invoke(build_app(), shlex.split(f"{line} --workers 0"), catch_exceptions=False)


def test_json_stands_alone_and_agrees_with_python(run, tmp_path):
    printed = json.loads(run("match tower-poker mine:first random --deals 9 --seed 3 --mode wild --json").stdout)
    result = match("tower-poker", "mine:first", "random", deals=9, seed=3, mode="wild", workers=0)
    assert (printed["score"], printed["interval"], printed["deals"]) == (result.score, list(result.interval), 9)
    assert not list((tmp_path / "temporary").iterdir())


def test_forfeits_show_beside_any_output(run):
    assert "FORFEITED GAMES: 2 by [bold]" in run("match tripeaks mine:illegal --deals 2 --name [bold]").stdout
    assert "FORFEITED GAMES: 2" in run("match tripeaks mine:illegal --deals 2 --json").stderr
    statuses = [
        run(f"{command} tripeaks mine:{bot} --deals 2").exit_code
        for command in ("match", "tournament")
        for bot in ("illegal", "first")
    ]
    assert statuses == [3, 0, 3, 0]


@pytest.mark.parametrize(
    "failing", ["peaktower.arena.contests.journal.Journal.add", "peaktower.app.commands.shared.contests.print_json"]
)
def test_a_failure_to_write_or_print_keeps_the_finished_blocks(run, tmp_path, monkeypatch, failing):
    original = pkgutil.resolve_name(failing)

    def fail(*arguments):
        if len(arguments) == 3 and arguments[1] < 3:
            return original(*arguments)
        raise ValueError("no room")

    line = "match tripeaks mine:first --deals 5 --json"
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="no room"):
        patch.setattr(failing, fail)
        run(line)
    [folder] = (tmp_path / "temporary").iterdir()
    with closing(sqlite3.connect(folder / "progress.sqlite")) as sql:
        assert sql.execute("SELECT count(*) FROM blocks").fetchone()[0] >= 3
    assert json.loads(run(f"{line} --resume --out {folder}").stdout)["score"] == json.loads(run(line).stdout)["score"]


def test_the_sequential_test_takes_one_or_two_differences(run):
    assert "+200 Elo against +0: ACCEPTED" in run("match tower-poker greedy random --sprt 200").stdout
    assert "+100 Elo against -50: REJECTED" in run("match tower-poker random greedy --sprt -50,100").stdout


def test_an_interrupted_run_says_how_to_go_on(run):
    line = "match tripeaks mine:Interrupted --deals 5 --json"
    stopped = run(line)
    assert stopped.exit_code == 130
    resumed = run(f"{line} {stopped.stderr.split('same command with')[1]}")
    assert json.loads(resumed.stdout)["interval"] == json.loads(run(line).stdout)["interval"]


def test_a_tournament_takes_groups_and_keeps_its_files(run, tmp_path):
    printed = run("tournament tripeaks --group ours=mine:first --group ours=random --deals 8 --table markdown")
    [folder] = (tmp_path / "runs").iterdir()
    assert printed.stdout == (folder / "results.md").read_text(encoding="utf-8")
    assert "| (mine:first) |" in printed.stdout
    assert (folder / "ratings.png").exists()
    assert all(b"/FontFile2" in (folder / f"{name}.pdf").read_bytes() for name in ("ratings", "head_to_head"))


def test_a_match_takes_groups_and_its_latex_has_what_was_asked_for(run, tmp_path):
    line = "match tripeaks greedy --name base --group ours=mine:first --group ours=random --deals 8"
    bots = json.loads(run(f"{line} --json").stdout)["bots"]
    assert [(bot["name"], len(bot["runs"])) for bot in bots] == [("base", 0), ("ours", 2)]
    plain = run(f"{line} --table latex").stdout
    full = run(f"{line} --table latex --latex-runs --latex-timings --out full").stdout
    assert [text in latex for latex in (plain, full) for text in ("(random)", "time per")] == [False, False, True, True]
    assert full == (tmp_path / "full" / "results.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("match tower-poker greedy random --sprt much", "such as 20"),
        ("match tower-poker greedy random --error-rate 0.1", "needs --sprt"),
        ("match tower-poker greedy random --clock blitz --block-size 8", "block size must be 1"),
        ("match tower-poker greedy random --resume", "needs --out"),
        ("match tower-poker greedy random --out .", "already holds files"),
        ("match tower-poker greedy --group a=random --group a=greedy", "groups in a tournament"),
        ("tournament tower-poker --group random", "NAME=BOT"),
        ("tournament tower-poker --group a=runs/*", "no folder matches"),
        ("tournament tower-poker random --group random=greedy", "both a bot and a group"),
    ],
)
def test_mistakes_are_named(run, tmp_path, line, message):
    with pytest.raises(ValueError, match=message):
        run(line)
    assert (tmp_path / "mine.py").exists()
