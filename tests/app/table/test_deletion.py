"""A deleted account leaves no name behind, in any row or any byte of the data folder."""

import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from peaktower.app.table import server as web
from peaktower.app.table import sweeper
from peaktower.arena.database import Database
from peaktower.arena.history import series_games

RELEASED = Path(__file__).parents[2] / "released"
PASSWORD = "correct horse"


@pytest.fixture(autouse=True)
def sqlites_own_default(monkeypatch):
    """Some systems build SQLite to overwrite what is deleted, which would hide most of what these tests look for."""

    def connect(*arguments, real=sqlite3.connect, **options):
        (sql := real(*arguments, **options)).execute("PRAGMA secure_delete = OFF")
        return sql

    monkeypatch.setattr(sqlite3, "connect", connect)


@pytest.fixture
def old_server(stopped_server, tmp_path):
    """It serves the database of 0.1.0, in which Zenobia has the series, the Daily attempt and the practice game."""
    folder = shutil.copytree(RELEASED / "v1/database", tmp_path / "old")
    with closing(sqlite3.connect(folder / "peaktower.sqlite3")) as sql, sql:
        sql.execute("UPDATE series SET name_0 = 'Zenobia', bot_0 = FALSE")
        sql.execute(
            "UPDATE series_games SET record = json_remove(replace(record, 'heuristic', 'Zenobia'), '$.checksum')"
        )
        sql.execute("UPDATE daily_attempts SET player = 'Zenobia', player_key = 'zenobia', is_bot = FALSE")
        sql.execute("UPDATE practice_games SET player_key = 'zenobia'")
    stopped_server.database = Database(folder)
    stopped_server.start()
    return stopped_server


def files_with(server, *texts):
    files = sorted(server.database.folder.iterdir())
    return [file.name for file in files if any(text.lower().encode() in file.read_bytes().lower() for text in texts)]


def record_of(visitor):
    number = visitor.me()["id"]
    return len(visitor.get(f"series?person={number}")), visitor.get(f"people/{number}")["tripeaks"]["played"]


def returning(server, name):
    (visitor := server.guest(former_name="Zenobia")).post("account", name=name, password=PASSWORD)
    return visitor


def test_nothing_is_left_of_a_name_from_before_there_were_accounts(old_server):
    other_browser, account = old_server.guest(former_name="zenobia"), returning(old_server, "Zenobia")
    account.post("name", name="Queen of Palmyra")
    account.sit("tripeaks").act("messages", text="my telephone number")
    assert record_of(account) == record_of(other_browser) == (1, 1)
    assert "peaktower-version-1.sqlite3" in files_with(old_server, "Zenobia")
    account.post("account/delete", password=PASSWORD)
    assert files_with(old_server, "Zenobia", "Palmyra", "telephone", "$argon2") == []
    heirs = [other_browser, *(old_server.guest(former_name=name) for name in ("Zenobia", "Deleted player"))]
    assert [record_of(heir) for heir in heirs] == [(0, 0)] * 3
    shutil.copy(old_server.database.folder / "peaktower-version-1.sqlite3", Database().path)
    for database in old_server.database, Database():
        assert [game.summary() for game in series_games(database, 1)] == ["Deleted player beat greedy 3-0"] * 2


def test_a_former_name_that_two_accounts_share_goes_with_the_second(old_server):
    first, second = returning(old_server, "First"), returning(old_server, "Second")
    first.post("account/delete", password=PASSWORD)
    assert record_of(second) == (1, 1)
    second.post("account/delete", password=PASSWORD)
    assert files_with(old_server, "Zenobia") == []


def test_the_backup_of_the_last_release_loses_the_account_and_nothing_else(stopped_server, tmp_path):
    server, stored = stopped_server, RELEASED / "v2/database/peaktower.sqlite3.xz"
    (tmp_path / "peaktower.sqlite3").write_bytes(lzma.decompress(stored.read_bytes()))
    server.database = Database(tmp_path)
    server.start()
    (ann := server.guest()).post("account/sign-in", name="Ann", password=PASSWORD)
    traces = "Annann", '"Ann"', "good luck", server.sql("SELECT password_hash FROM people WHERE id = 1")[0][0]
    assert all("peaktower-version-2.sqlite3" in files_with(server, trace) for trace in traces)
    ann.post("account/delete", password=PASSWORD)
    assert files_with(server, *traces) == []
    with closing(sqlite3.connect(tmp_path / "peaktower-version-2.sqlite3")) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (2,)
        assert sql.execute("SELECT name_0, name_1 FROM series WHERE id = 2").fetchone() == ("Deleted player", "Bob")
        assert sql.execute("SELECT text FROM messages").fetchall() == [("boo",)]


def test_traces_that_a_reader_holds_are_cleared_once_it_has_gone(stopped_server, monkeypatch):
    monkeypatch.setattr(web, "LOCK_SECONDS", 0.05)
    monkeypatch.setattr(sweeper, "_SWEEPS_BETWEEN_TIDYINGS", 2)
    (server := stopped_server).start()
    account = server.account("Zenobia")
    with server.database.transaction(write=False) as sql:
        sql.execute("SELECT * FROM people").fetchall()
        account.post("account/delete", password=PASSWORD)
        assert files_with(server, "Zenobia")
    server.wait(0)
    server.wait(0)
    assert files_with(server, "Zenobia") == []
