"""Users' bots and advisers at the table, each in a real worker process."""

import json
import threading
import time
from contextlib import closing

import pytest

from peaktower.agents.networks.weights import SHIPPED
from peaktower.app.table.bots import shared_processes
from peaktower.app.table.bots.roster import Roster
from peaktower.arena import clocks
from peaktower.arena.history import list_series, series_games

SOURCE = """
import os, time
from peaktower.envs import Bot

class Peaks(Bot):
    def act(self, view):
        return view.face_up_slots and view.legal_actions()[0]

class Moody(Bot):
    '''It passes its practice game. At the table, it counts its moves and then does as its file says.'''
    made = 0
    begun = []

    def begin(self, game_ids):
        self.begun += game_ids.tolist()

    def act(self, view):
        mood = open(__file__ + ".mood").read()
        self.made += 1
        if mood == "count":
            assert self.made == len(view.history) // 4 * 2 + len(view.history) % 2 + 1
        if mood == "ids":
            assert self.begun.count(view.game_id) == 1
            open(f"{__file__}.{view.game_id}.id", "w")
        if mood == "hang":
            open(__file__ + ".mood", "w").write("hanging")
            time.sleep(600)
        if mood == "crash":
            os._exit(3)
        if mood == "raise":
            raise RuntimeError(__file__)
        return 266 if mood == "illegal" else view.legal_actions()[0]
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    file = tmp_path_factory.mktemp("private-folder") / "mine.py"
    file.write_text(SOURCE)
    return file


@pytest.fixture(scope="module")
def mood(source):
    (file := source.with_suffix(".py.mood")).write_text("")
    return file


@pytest.fixture(scope="module")
def roster(source, mood):
    run = str(SHIPPED / "tripeaks" / "value-v1")
    with closing(Roster(["greedy", f"{source}:Peaks", f"{source}:Moody", "gready"], run)) as own:
        own.start()
        own.getting_ready.join()
        yield own


def take_a_turn(visitor):
    visitor.do("move", visitor.do("move", "draw")["scene"]["legal"][0])


def test_a_bot_is_offered_for_the_games_that_it_can_play_and_the_others_say_why(ann):
    with ann.page() as page:
        offers = page.parts["server"]["bots"]
    assert {game: [bot["why"] for bot in bots] for game, bots in offers.items()} == {
        "tripeaks": ["", "", "", "it cannot be loaded for this game"],
        "tower-poker": ["", "it failed in a practice game", "", "it cannot be loaded for this game"],
    }
    assert [(bot["name"], bool(bot["strength"])) for bot in offers["tripeaks"][:2]] == [
        ("greedy", True),
        ("mine.py:Peaks", False),
    ]
    assert "failed in a practice game" in ann.refused("/tables", kind="tower-poker", opponent="mine.py:Peaks")


def test_a_run_advises_in_its_own_game_and_the_default_in_the_other(ann, roster):
    assert [adviser.source[-4:] for adviser in roster._advisers.values()] == ["e-v1", "best"]
    assert all(ann.sit(kind).act("hint") for kind in ("tripeaks", "tower-poker"))


def test_a_bot_keeps_its_memory_while_another_table_uses_its_worker(ann, bob, mood):
    mood.write_text("count")
    for visitor in (ann, bob):
        visitor.sit("tower-poker", opponent="mine.py:Moody")
    for visitor in (ann, bob) * 3:
        take_a_turn(visitor)
        assert visitor.after_bots()["series"]["phase"] == "playing"


def test_each_seat_of_each_game_has_its_own_id_and_the_bot_is_told_of_it(ann, bob, mood):
    mood.write_text("ids")
    for visitor in (ann, bob):
        visitor.sit("tower-poker", player="mine.py:Moody", opponent="mine.py:Moody", games=2).after_bots()
    ann.do("ready")
    assert not any("forfeited" in result for result in ann.after_bots()["series"]["results"])
    for _ in range(2):
        bob.room = bob.sit("tripeaks").act("bot-table", bot="mine.py:Moody")["room"]
        assert not bob.after_bots()["failed"]
    assert len(list(mood.parent.glob("*.id"))) == 3 * 2 + 2


@pytest.mark.parametrize("fault", ["raise", "illegal", "crash"])
def test_a_faulty_bot_forfeits_and_no_page_or_record_shows_its_folder(server, ann, mood, fault, caplog):
    mood.write_text(fault)
    end = ann.sit("tower-poker", opponent="mine.py:Moody").play_out()
    assert end["series"]["results"] == ["Ann beat mine.py:Moody: mine.py:Moody forfeited"]
    assert "mine.py:Moody failed" in caplog.text
    if fault != "crash":
        ann.room = ann.sit("tripeaks").act("bot-table", bot="mine.py:Moody")["room"]
        assert ann.after_bots()["failed"]
    for path in ("series", "series/1/games/1", "ladders"):
        ann.get(path)
    assert "private-folder" not in json.dumps(ann.told) + series_games(server.database, 1)[0].result.reason


def test_a_bot_that_hangs_is_killed_and_costs_no_other_bot_or_table_anything(server, ann, bob, mood, monkeypatch):
    monkeypatch.setitem(clocks.PRESETS, "bullet", clocks.TimeControl(1, 1))
    monkeypatch.setattr(shared_processes, "PATIENCE_SECONDS", 0.1)
    mood.write_text("hang")
    ann.sit("tower-poker", player="mine.py:Moody", clock="bullet", games=2)
    while mood.read_text() != "hanging":
        time.sleep(0.01)
    [hung] = server.roster._processes._busy_since
    assert bob.sit("tower-poker").play_out()["scene"]["over"]
    assert ann.after_bots()["series"]["results"] == ["greedy beat mine.py:Moody: mine.py:Moody ran out of time"]
    assert not hung.alive
    ann.do("ready")
    assert ann.after_bots()["scene"]["over"]
    assert list_series(server.database)[0].rated


def test_a_game_waits_off_the_clock_for_its_bot_and_hints_are_refused_until_they_are_ready(stopped_server, monkeypatch):
    may_go_on, server = threading.Event(), stopped_server
    with closing(Roster(["greedy"], "greedy")) as server.roster:
        monkeypatch.setattr(server.roster, "_try_adviser", lambda game: None)
        try_bot = server.roster._try_bot
        monkeypatch.setattr(server.roster, "_try_bot", lambda offers: may_go_on.wait(120) and try_bot(offers))
        server.start()
        ann = server.guest().sit("tower-poker", clock="bullet")
        assert "still getting ready" in ann.refused("hint")
        take_a_turn(ann)
        server.wait(600)
        assert ann.look()["bot"]["state"] == "waiting"
        may_go_on.set()
        table = ann.after_bots()
        assert table["scene"]["moves"] == 4 and all(clock["seconds"] > 60 for clock in table["clocks"])
