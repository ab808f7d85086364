import multiprocessing
import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from peaktower.arena import history
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import Database
from peaktower.arena.history import list_series, ratings, save_series, series_games
from peaktower.arena.ratings import Rating
from peaktower.arena.series import Player, Series

AWKWARD = "'); DROP TABLE ratings; --"


def won_by_first(names=("a", "b"), preset="blitz", **settings):
    series = Series([Player(name, bot=True) for name in names], 3, control=PRESETS[preset], **settings)
    while not series.over:
        series.ready(0)
        series.ready(1)
        series.resign_game(1)
    return series


def test_a_series_is_stored_once_and_is_one_rating_result(data_folder):
    series = won_by_first((AWKWARD, "007"))
    number = save_series(Database(), series)
    database = Database(data_folder)
    assert save_series(database, series) == number
    (stored,) = list_series(database)
    assert (stored.players, stored.points, stored.played, stored.rated) == ((AWKWARD, "007"), (2, 0), 2, True)
    assert series_games(database, number) == list(series.records)
    expected = {AWKWARD: Rating().after([(Rating(), 1)]), "007": Rating().after([(Rating(), 0)])}
    assert ratings(database, "blitz") == expected
    assert ratings(database, "bullet") == {}


def test_an_unrated_series_is_only_history():
    database = Database()
    save_series(database, won_by_first(mode="wild"))
    assert not list_series(database)[0].rated and ratings(database, "blitz") == {}


def test_what_cannot_be_stored_or_found():
    with pytest.raises(ValueError, match="only a finished series"):
        save_series(Database(), Series([Player("a"), Player("b")]))
    with pytest.raises(ValueError, match="no series 7"):
        series_games(Database(), 7)


def test_no_result_is_lost_when_many_are_saved_at_once(tmp_path):
    all_series, in_turn = [won_by_first() for _ in range(12)], Database(tmp_path)
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda series: save_series(Database(), series), all_series))
    for series in all_series:
        save_series(in_turn, series)
    assert ratings(Database(), "blitz") == ratings(in_turn, "blitz")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_killed_in_mid_write_leaves_the_ratings_whole():
    database = Database()
    save_series(database, won_by_first())
    before, rate = ratings(database, "blitz"), history._rate

    def die_before_the_commit():
        def rate_and_die(sql, *details):
            rate(sql, *details)
            # Overflow the page cache, so that the unfinished change reaches the file.
            sql.execute("CREATE TABLE filler AS SELECT zeroblob(4000000)")
            os.kill(os.getpid(), signal.SIGKILL)

        history._rate = rate_and_die
        save_series(database, won_by_first())

    process = multiprocessing.get_context("fork").Process(target=die_before_the_commit)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert ratings(database, "blitz") == before and len(list_series(database)) == 1


def test_a_newer_or_damaged_database_is_refused_untouched():
    path = Database().path
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="schema 99, newer"):
        Database()
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(OSError, match="cannot use the database"):
        Database()
    assert path.read_bytes() == b"not a database" * 100


def test_the_same_deals_are_rated_once():
    database = Database()
    for series in won_by_first(seed=0), won_by_first(seed=0), won_by_first(("a", "c"), seed=0), won_by_first(seed=1):
        save_series(database, series)
    assert [series.rated for series in list_series(database)][::-1] == [True, False, True, True]
    assert ratings(database, "blitz")["c"].rating < 1500 < ratings(database, "blitz")["a"].rating


def test_only_its_owner_can_read_the_database(tmp_path):
    tmp_path.chmod(0o755)
    path = Database(tmp_path).path
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    assert Database(tmp_path).path.stat().st_mode & 0o777 == 0o600


def test_a_commit_waits_for_the_disk_and_for_the_removal_of_its_journal():
    extra = 3
    with Database().transaction() as sql:
        assert sql.execute("PRAGMA synchronous").fetchone()[0] == extra


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    with pytest.raises(OSError, match=r"needs SQLite 3\.32 or later, but this Python has 3\.31\.1"):
        Database()
