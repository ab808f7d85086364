"""The database of release 0.2.0 opens whole, and its unfinished series plays on.

Commit 1d90321 made `v2/database/`, and the figures below are the ones that it gave. Never make it again.
`browsers.json` holds the cookies of its three visitors, and the room that each was in.
"""

import json
import lzma
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from peaktower.app.table.bots.roster import Roster
from peaktower.app.table.server import create_app
from peaktower.app.table.services import Services
from peaktower.arena import Database
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.history import list_series, ratings, series_games

STORED = Path(__file__).parent / "v2" / "database"
BROWSERS = json.loads((STORED / "browsers.json").read_text())
NEXT_DAY = datetime(2030, 5, 18, tzinfo=UTC).timestamp()


@pytest.fixture
def file(data_folder):
    (path := data_folder / "peaktower.sqlite3").write_bytes(lzma.decompress((STORED / f"{path.name}.xz").read_bytes()))
    return path


@pytest.fixture
def ask(file, monkeypatch):
    """Serves the database without bots. Gives a function that sends a request from one of the three browsers."""
    monkeypatch.setattr(Roster, "start", lambda self: None)
    app = create_app(Services(Database(), Roster([]), lambda: NEXT_DAY, lambda: 0))
    with TestClient(app, "http://127.0.0.1/api", client=("127.0.0.1", 50000)) as client:

        def send(name, path, /, **body):
            client.cookies = BROWSERS[name]["cookies"]
            path = path.replace("room", f"rooms/{BROWSERS[name]['room']}")
            return client.request("POST" if body else "GET", path, json=body or None).raise_for_status().json()

        yield send


def test_every_row_of_every_table_is_kept(file):
    with closing(sqlite3.connect(file)) as sql:
        tables = [name for (name,) in sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = {name: ", ".join(row[1] for row in sql.execute(f"PRAGMA table_info({name})")) for name in tables}
        queries = [f"SELECT {columns[name]} FROM {name}" for name in tables]
        before = [set(sql.execute(query)) for query in queries]
    assert len(before) == 22 and all(before)
    with Database().transaction(write=False) as sql:
        assert [set(map(tuple, sql.execute(query))) for query in queries] == before


def test_the_history_the_ratings_and_the_daily_challenge_are_as_they_were(file):
    database, day = Database(), date(2030, 5, 17)
    assert [(each.players, each.rated) for each in list_series(database)] == [
        (("Ann", "Bob"), True),
        (("greedy", "random"), True),
    ]
    assert [game.summary() for number in (1, 2) for game in series_games(database, number)] == [
        "greedy beat random 3-0",
        "Ann beat Bob 3-1",
    ]
    assert {name: str(each) for name, each in ratings(database, "bullet").items()} == {
        "greedy": "1662?",
        "random": "1338?",
    }
    daily = DailyChallenge(database, lambda: NEXT_DAY)
    assert daily.deck(day)[:8] == [14, 26, 0, 7, 27, 39, 16, 29]
    assert [(entry.player, entry.score) for entry in daily.leaderboard(day)] == [("Ann", 200), ("Bob", 200)]


def test_people_are_recognised_and_find_what_they_left(ask):
    ann, cy = ask("Cy", "people/1"), ask("Cy", "people/5")
    assert (ann["ratings"]["blitz"], ann["against_people"]["won"], cy["tripeaks"]["best"]) == ("1662?", 1, 280)
    assert [each["title"] for each in ann["milestones"] if each["at"]] == ["A first game won"]
    assert [ask(name, "ledger")[0]["balance"] for name in ("Ann", "Bob")] == [57, 12]
    chats = [[message["text"] for message in ask(name, "room")["chat"]] for name in ("Ann", "Bob")]
    assert chats == [["good luck", "boo"], ["good luck"]]
    room = ask("Ann", "room")["room"]
    assert [each["name"] for each in (*room["spectators"], *room["reports"])] == ["Cy", "Cy"]
    assert ask("Cy", "room")["table"]["scene"]["legal"][::5] == ["6c>1", "Th>1", "6s>1", "8s>1", "9s>1", "Js>1"]
    ask("Cy", "account/sign-in", name="Ann", password="correct horse")


def test_the_unfinished_series_plays_on_to_its_rating_and_its_stake(ask):
    table = ask("Ann", "room")["table"]
    assert (table["number"], table["series"]["game"], table["series"]["results"]) == (101, 2, ["Bob beat Ann 3-2"])
    assert [clock["seconds"] for clock in table["clocks"]] == [602, 599]
    assert table["scene"]["legal"][::5] == ["8c>1", "Kc>1", "Td>1", "Qh>1", "Kh>1", "Qs>1"]
    while table["series"]["phase"] != "over":
        for name in "Ann", "Bob":
            table = ask(name, "room")["table"]
            command = {"table": table["id"], "seen": table["number"]}
            if "move" in table["can"]:
                ask(name, "room/commands", **command, name="move", argument=table["scene"]["legal"][0])
            elif "ready" in table["can"]:
                ask(name, "room/commands", **command, name="ready")
    latest = list_series(Database())[0]
    assert (latest.clock, latest.rated, latest.ending) == ("rapid", True, "played") and latest.played >= 2
    assert series_games(Database(), latest.id)[0].summary() == "Bob beat Ann 3-2"
    winnings = [line["amount"] for line in ask(latest.players[latest.winner], "ledger") if line["reason"] == "winnings"]
    assert winnings[0] == 6
