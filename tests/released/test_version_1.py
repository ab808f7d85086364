"""What users stored with a release opens whole in every later one.

Commit 8b25e18 made the files in `v1/`, and the figures below are the ones that it gave. Never make them again.
"""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from peaktower.agents.networks.weights import read_arrays
from peaktower.app.people.identities import recognise, welcome
from peaktower.app.people.own_records import own_record
from peaktower.arena import Database, match, measure
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.history import list_series, ratings, series_games
from peaktower.arena.schema import VERSIONS
from peaktower.envs.records import Record
from peaktower.experiments.runs.seeds import train_seeds
from peaktower.experiments.runs.training import Training


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1")


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("tripeaks", "Player scored 555"),
        ("tower-poker", "first beat second 3-1"),
        ("resigned", "player 1 beat player 0: player 0 resigned"),
    ],
)
def test_a_record_opens_and_keeps_every_field(stored, name, summary):
    file = stored / "records" / f"{name}.json"
    record = Record.load(file)
    assert record.summary() == summary
    before, after = json.loads(file.read_text()), json.loads(record.to_json())
    assert before.pop("settings").items() <= after["settings"].items()
    del before["checksum"], before["version"]
    assert before.items() <= after.items()


def test_a_ppo_run_plays_and_resumes(stored):
    folder = stored / "ppo-run"
    assert measure("tower-poker", folder, "random", deals=50).value == pytest.approx(0.97, abs=0.011)
    record = Training.resumed(folder, {"steps": 192}).run()
    assert [point.steps for point in record.curve] == [64, 128, 192]
    state = read_arrays(folder / "checkpoint.npz")
    assert state["optimizer/0/step"] == 3 and "pool2/move.weight" in state


def test_a_value_run_plays_and_resumes(stored):
    with tarfile.open(stored / "value-run.tar.xz") as archive:
        archive.extractall(stored, filter="data")
    folder = stored / "value-run"
    assert measure("tripeaks", folder, deals=50).value == pytest.approx(700.8)
    record = Training.resumed(folder, {"steps": 120}).run()
    assert len(record.curve) == 2 and read_arrays(folder / "checkpoint.npz")["optimizer/0/step"] == 2


def test_a_run_of_several_seeds_resumes_with_one_more(stored):
    records = train_seeds(Training.resumed(stored / "seeds-run", {}), 3, workers=0)
    assert [[point.steps for point in record.curve] for record in records.values()] == [[64, 128]] * 3
    assert (stored / "seeds-run" / "curve.png").exists()


@pytest.mark.parametrize("blocks", [6, 3])
def test_a_journal_gives_the_results_that_were_stored_with_it(stored, blocks):
    folder = stored / "match"
    before = json.loads((folder / "results.json").read_text())
    with closing(sqlite3.connect(folder / "progress.sqlite")) as sql, sql:
        sql.execute("DELETE FROM blocks WHERE number >= ?", [blocks])
    options = {"deals": 12, "mode": "split", "block_size": 4, "workers": 0}
    after = match("tower-poker", "heuristic", "greedy", out=folder, resume=True, **options).as_json()
    if blocks < 6:
        del before["seconds_per_move"]
    assert before.pop("settings").items() <= after["settings"].items()
    assert _rounded({name: after[name] for name in before}) == _rounded(before)


def test_a_match_that_was_begun_with_a_plain_name_goes_on_with_version_1(tmp_path):
    options = {"deals": 8, "block_size": 4, "workers": 0, "out": tmp_path}
    before = match("tripeaks", "ppo-v1", names=["ppo"], **options).per_deal
    # This is the journal as the first release would have left it after one block.
    with closing(sqlite3.connect(tmp_path / "progress.sqlite")) as sql, sql:
        plan = json.loads(sql.execute("SELECT plan FROM run").fetchone()[0]) | {"bots": ["ppo"]}
        del plan["versions"], plan["adjust"]
        for column in ("moves", "more", "histories"):
            sql.execute(f"ALTER TABLE blocks DROP COLUMN {column}")
        sql.executescript("ALTER TABLE blocks DROP COLUMN checksum; PRAGMA user_version = 1")
        sql.execute("UPDATE blocks SET details = json_remove(details, '$[3]')")
        sql.execute("UPDATE run SET plan = ?", [json.dumps(plan)])
        sql.execute("DELETE FROM blocks WHERE number > 0")
    assert (match("tripeaks", "ppo", resume=True, **options).per_deal == before).all()
    assert (match("tripeaks", "ppo", deals=8, workers=0).per_deal != before).any()


def _rounded(figures):
    return json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.9g}"))


def test_a_database_keeps_every_table(stored):
    database, day = Database(stored / "database"), date(2026, 9, 21)
    [series] = list_series(database)
    assert (series.players, series.points, series.rated) == (("heuristic", "greedy"), (2, 0), True)
    assert [game.summary() for game in series_games(database, series.id)] == ["heuristic beat greedy 3-0"] * 2
    assert {name: str(rating) for name, rating in ratings(database, "bullet").items()} == {
        "heuristic": "1662?",
        "greedy": "1338?",
    }
    daily = DailyChallenge(database)
    assert daily.deck(day)[:8] == [36, 33, 24, 14, 43, 4, 18, 34]
    assert [(entry.player, entry.bot, entry.score) for entry in daily.leaderboard(day)] == [("greedy", True, 595)]
    with database.transaction() as sql:
        assert own_record(sql, recognise(sql, welcome(sql, former_name="Player")).person).best == 555


def test_a_database_is_backed_up_before_it_is_migrated_and_a_failed_migration_changes_nothing(stored, monkeypatch):
    def contents(file):
        with closing(sqlite3.connect(file)) as sql:
            return [*sql.execute("PRAGMA user_version").fetchone(), *sql.iterdump()]

    folder = stored / "database"
    before, backup = contents(folder / "peaktower.sqlite3"), folder / "peaktower-version-1.sqlite3"
    with monkeypatch.context() as patch, pytest.raises(OSError, match="cannot use the database"):
        patch.setattr("peaktower.arena.database.VERSIONS", [VERSIONS[0], [*VERSIONS[1], "a statement that fails"]])
        Database(folder)
    assert contents(folder / "peaktower.sqlite3") == before
    assert contents(Database(folder).path)[0] == len(VERSIONS)
    assert contents(backup) == before and backup.stat().st_mode & 0o777 == 0o600
