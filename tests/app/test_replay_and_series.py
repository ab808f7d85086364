import json

import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.records import Record


def run(*arguments, keys=None):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), input=keys, catch_exceptions=False).stdout


@pytest.fixture
def record(tmp_path):
    game, path = TowerPoker(deck=range(52)), tmp_path / "game.json"
    for move in ("draw", "2c>1", "take", "7c>5"):
        game.play(move)
    Record.of(game, ["[bold]Ann\x1b[2J", "Bob"], ending="resignation", loser=0).save(path)
    return path


def test_a_replay_shows_what_its_viewer_may_see(record):
    spectator, seat, revealed = (run("replay", record, *view) for view in ([], ["--seat", 0], ["--reveal"]))
    assert "hand ## ## ## ## ##" in spectator and "hand Qc ## ## ## ##" in spectator
    assert "hand 3c 4c 5c 6c Kc" in seat and "8c" not in seat
    assert "hand 8c 9c Tc Jc Qc" in revealed
    assert "Bob beat [bold]Ann?[2J" in spectator
    assert json.loads(run("replay", record, "--json"))["result"]["winner"] == 1


def test_stepping_goes_forward_back_and_to_a_move(record):
    lines = run("replay", record, "--step", keys="\n\nb\n4\n0\nq\n").splitlines()
    shown = [line[:6] for line in lines if line.startswith(("Move", "The deal"))]
    assert shown == ["The de", "Move 1", "Move 2", "Move 1", "Move 4", "The de"]


def test_a_gif_has_the_deal_each_move_and_the_result(record, tmp_path):
    run("replay", record, "--gif", tmp_path / "game.gif")
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 6
    saved = record.read_bytes()
    with pytest.raises(ValueError, match="exists already"):
        run("replay", record, "--gif", record)
    assert record.read_bytes() == saved


@pytest.mark.parametrize(("option", "cause"), [(["--seat", 2], "0, 1, spectator"), (["--move", 5], "from 0 to 4")])
def test_a_bad_replay_option(record, option, cause):
    with pytest.raises(ValueError, match=cause):
        run("replay", record, *option)


def test_a_series_is_played_rated_stored_and_replayed(tmp_path):
    played = json.loads(run("series", "greedy", "random", "--clock", "bullet", "--seed", 0, "--json"))
    assert (played["points"], played["winner"], len(played["games"])) == ([2, 0], 0, 2)
    assert json.loads(run("series", "--ratings", "--json"))["bullet"]["greedy"] == played["ratings"][0]
    assert "1662?" in run("series", "--ratings")
    assert "2-0" in run("series", "--history")
    run("series", "--show", played["id"], "--records", tmp_path)
    assert ["greedy beat random" in run("replay", path) for path in tmp_path.glob("*.json")] == [True, True]


@pytest.mark.parametrize("arguments", [[], ["greedy"], ["tripeaks", "greedy", "random"], ["a", "b", "--ratings"]])
def test_a_series_needs_two_bots_or_a_question(arguments):
    with pytest.raises(ValueError, match="name two tower poker bots"):
        run("series", *arguments)


def test_a_review_names_the_move_that_threw_a_chain_away(tmp_path):
    # Slots 27, 26, ... hold one long chain from the open card.
    game, path = TriPeaks(deck=[*range(28, 0, -1), 0, *range(51, 28, -1)]), tmp_path / "game.json"
    for move in ("3c", "4c", "5c", "draw"):
        game.play(move)
    Record.of(game).save(path)
    worst = json.loads(run("replay", path, "--review", "--adviser", "greedy", "--json"))["review"][0]
    assert (worst["move"], worst["played"], worst["best"]) == (4, "draw", "6c") and worst["cost"] > 50
    Record.of(game, moves=["draw", "undo", *game.history]).save(path)
    shown = run("replay", path, "--review", "--adviser", "greedy")
    assert "cost in points" in shown and "│ 4  " in shown and "(--move 6)" in shown
    assert "player 0: Your cards gave you" in shown


def test_a_match_and_its_records_give_the_same_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--deals", 2, "--workers", 0, "--adjust", "--json", "--judge", "value"]
    report = json.loads(run("match", "tripeaks", "greedy", *options, "--records", "games", "--frames", "played"))
    written = json.loads(run("replay", "games", "--frames", "read.csv", "--judge", "value", "--json"))
    played, read = pd.read_parquet("played/games.parquet"), pd.read_csv(written["files"][0])
    assert list(played["adjusted"]) == pytest.approx(list(read["adjusted"]))
    assert played["adjusted"].mean() == pytest.approx(report["adjusted"]["value"], abs=0.01)


@pytest.mark.manual
def test_a_series_that_the_database_cannot_take_is_kept_and_stored_later(tmp_path, monkeypatch):
    def locked(*arguments):
        raise OSError("the database is locked")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"locked.*--store"):
        patch.setattr("peaktower.arena.history.save_series", locked)
        run("series", "greedy", "random", "--clock", "bullet", "--seed", 0, "--records", tmp_path)
    assert [Record.load(path).summary()[:18] for path in tmp_path.glob("series-*")] == ["greedy beat random"] * 2
    assert "greedy 1662?" in run("series", "--store", *tmp_path.glob("unstored-*"))
    assert "rated on these deals already" in run("series", "greedy", "random", "--clock", "bullet", "--seed", 0)
