"""What Windows does otherwise, imitated here. tests/agents/test_versions.py allows for other processors' rounding."""

import mimetypes
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from peaktower.app.commands.shared.console import quoted
from peaktower.app.table.bots.roster import Roster
from peaktower.app.table.server import create_app
from peaktower.app.table.services import Services
from peaktower.arena import Database, Workers, match
from peaktower.evaluators import files
from peaktower.experiments.runs.training import Training


def peaktower(*arguments, typed=""):
    command, variables = [sys.executable, "-m", "peaktower.app", *arguments], {"PYTHONIOENCODING": "cp1252"}
    ended = subprocess.run(command, env=os.environ | variables, input=typed.encode(), capture_output=True, check=True)
    return ended.stdout.decode()


def test_redirected_streams_are_utf_8_whatever_the_code_page():
    names = ["--name", "жадный", "--name", "♠"]
    assert "жадный" in peaktower("match", "tower-poker", "greedy", "random", "--deals", "5", "--workers", "0", *names)
    position = "board: " + "? " * 18 + "7♥ 8♦ K♠ 2♣ 5♠ J♦ Q♥ 9♣ 3♦ 3♠; open: 6♣; stock: 23"
    assert peaktower("hint", "tripeaks", "-", "--basic", typed=position).strip() == "7h"


def test_the_version_is_that_of_the_installed_package():
    assert peaktower("--version").strip() == f"peaktower {version('peaktower')}"


def test_a_script_can_print_a_report_in_any_code_page():
    sweep = match("tower-poker", "greedy", "random", deals=5, workers=0)
    assert "inf" in str(sweep.elo) and f"{sweep} {sweep.elo} {sweep.markdown()}".isascii()
    assert r"+$\infty$" in sweep.latex()


def test_scripts_are_served_as_scripts_whatever_the_registry_says():
    mimetypes.add_type("text/plain", ".js")
    client = TestClient(create_app(Services(Database(), Roster([]))), "http://localhost")
    assert client.get("/page/main.js").headers["content-type"].startswith("text/javascript")


def test_a_worker_outlives_the_ctrl_c_of_its_console():
    with Workers(1) as pool:
        worker = pool.run(lambda _: os.getpid(), None)
        os.kill(worker, signal.SIGINT)
        assert [pool.run(lambda _: os.getpid(), None) for _ in range(3)] == [worker] * 3


@pytest.fixture
def hold_open(monkeypatch):
    """Makes a file's name impossible to replace for so many tries."""
    held, replace = {}, Path.replace

    def refusing(partial, path):
        if held.get(path.name):
            held[path.name] -= 1
            raise PermissionError("the file is in use")
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files, "_PAUSES", [0] * len(files._PAUSES))
    return held.__setitem__


def test_a_file_that_another_program_holds_open_is_waited_for(tmp_path, hold_open):
    hold_open("file", 3)
    files.write_whole(tmp_path / "file", "first")
    hold_open("file", 1000)
    with pytest.raises(PermissionError, match="close any program that has it open"):
        files.write_whole(tmp_path / "file", "second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_a_curve_that_is_open_in_a_viewer_does_not_stop_training(tmp_path, hold_open):
    hold_open("curve.png", 1000)
    small = {"game": "tripeaks", "steps": 64, "envs": 8, "rollout_steps": 8, "width": 4, "validation_deals": 4}
    assert Training.new(tmp_path, small).run().steps == 64


def test_the_compilers_cache_leaves_room_for_a_long_folder_name(tmp_path):
    program = "from peaktower.envs import TriPeaks; TriPeaks(0).legal_actions()"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
    assert 0 < max(len(file.name) for file in tmp_path.rglob("*.nbc")) <= 30


def test_commands_to_copy_are_quoted_for_the_systems_shell(monkeypatch):
    assert quoted("--out", "my runs") == "--out 'my runs'"
    monkeypatch.setattr(sys, "platform", "win32")
    assert quoted("--out", r"C:\my runs") == r'--out "C:\my runs"'
