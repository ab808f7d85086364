"""Each kind of table, through the page's API."""

import threading
from types import SimpleNamespace

import pytest

from peaktower.app.scenes import scene
from peaktower.app.table import pacing
from peaktower.app.table.house import House
from peaktower.arena.database import Database
from peaktower.arena.history import list_series
from peaktower.envs import Bot
from peaktower.envs.tower_poker.rules import MODES


class Scripted(Bot):
    def __init__(self, act):
        self.act = act


@pytest.fixture
def stopwatch(monkeypatch):
    """The clocks' time, which passes only in pauses and when a test says so."""
    fake = SimpleNamespace(seconds=0.0, monotonic=lambda: fake.seconds)
    fake.sleep = lambda seconds: setattr(fake, "seconds", fake.seconds + seconds)
    monkeypatch.setattr(pacing, "time", fake)
    return fake


def test_undo_restart_and_new_game(sit):
    ann = sit("tripeaks")
    deal = ann.look()["scene"]
    assert "cannot be done" in ann.refused("undo")
    assert ann.do("move", "draw")["scene"]["stock"] == 22
    assert ann.do("undo")["scene"] == deal
    ann.do("move", "draw")
    assert ann.do("restart")["scene"] == deal
    assert ann.do("new-game")["scene"]["board"] != deal["board"]


def test_own_record_counts_new_games_and_restarts_but_no_leaderboard_does(sit, house):
    ann = sit("tripeaks")
    ann.play_out()
    ann.do("undo")
    first = ann.play_out()["scene"]["score"]
    ann.do("restart")
    ann.do("move", "draw")
    ann.do("new-game")
    record = sit("tripeaks", "ann").look()["record"]
    assert (record["played"], record["best"], record["mean"]) == (2, first, first)
    assert sit("tripeaks", "Bob").look()["record"] == {"played": 0, "cleared": 0, "best": None, "mean": None}
    assert house.daily.leaderboard() == []


def test_a_watched_bot_plays_the_same_deal_and_leaves_the_game_alone(sit, house, monkeypatch):
    views = []
    monkeypatch.setattr(house, "bot", lambda *_: Scripted(lambda view: views.append(view) or view.legal_actions()[0]))
    ann = sit("tripeaks")
    deal = ann.look()["scene"]
    before = ann.do("move", "draw")
    watched = ann.watch("greedy").after_bots()
    assert scene(views[0]) == deal
    assert watched["scene"]["over"]
    assert watched["can"] == ["rotate-link", "close-link", "remove-spectator"]
    assert ann.look() == before


def test_a_daily_game_is_handed_in_with_its_time_undos_and_hints(sit, client, wall):
    ann = sit("daily")
    ann.do("move", "draw")
    ann.do("undo")
    assert ann.send("/hint", basic=True).json()[0]["move"] in ann.look()["scene"]["legal"]
    wall.seconds += 75
    end = ann.play_out()
    entry = {"rank": 1, "player": "Ann", "bot": False, "score": end["scene"]["score"], "seconds": 75}
    assert client.get("/api/daily").json()["entries"] == [entry | {"undos": 1, "hints": 1}]
    assert end["daily"]["rank"] == 1
    assert end["can"] == ["review"]


def test_a_daily_game_across_midnight_is_refused_and_says_why(sit, client, wall):
    ann = sit("daily")
    wall.seconds += 12 * 60 * 60
    assert "midnight" in ann.play_out()["daily"]["refusal"]
    assert [client.get(f"/api/daily?day=2030-05-{day}").json()["count"] for day in (17, 18)] == [0, 0]


@pytest.mark.parametrize("mode", MODES)
def test_a_game_in_each_mode_ends_in_the_history_with_its_replay(sit, client, mode):
    end = sit("tower-poker", mode=mode).play_out()
    assert end["scene"]["over"]
    (stored,) = client.get("/api/series").json()
    assert (stored["players"], stored["mode"], stored["points"]) == (["Ann", "greedy"], mode, end["series"]["points"])
    scenes = client.get(f"/api/series/{stored['id']}/games/1").json()["scenes"]
    assert len(scenes) == end["scene"]["moves"] + 1
    assert scenes[-1]["towers"] == end["scene"]["towers"]
    assert client.get(f"/api/series/{stored['id']}/games/2").status_code == 400


def test_ready_resignations_and_alternating_seats(sit, house):
    ann = sit("tower-poker", games=5)
    assert "cannot be done" in ann.refused("ready")
    between = ann.do("resign-game")
    assert (between["series"]["phase"], between["series"]["points"]) == ("waiting", [0, 1])
    assert between["scene"]["legal"] == []
    ann.do("ready")
    second = ann.after_bots()
    assert (second["names"], second["scene"]["seat"], second["scene"]["moves"]) == (["greedy", "Ann"], 1, 2)
    assert ann.do("resign-series")["series"]["winner"] == 1
    assert [(series.resigned, series.played) for series in list_series(house.database)] == [(0, 2)]


def test_the_clock_runs_while_nobody_looks(sit, stopwatch):
    ann = sit("tower-poker", clock="bullet")
    left = ann.look()["scene"]
    stopwatch.seconds += 25
    back = ann.look()
    assert (back["scene"], back["clocks"]) == (left, [{"seconds": 35, "rate": -1}, {"seconds": 60, "rate": 0}])
    stopwatch.seconds += 35
    ann.refused("move", "draw")
    assert "Ann ran out of time" in ann.look()["series"]["results"][0]


def test_two_bots_play_and_their_pauses_cost_them_no_time(sit, stopwatch):
    host = sit("tower-poker", player={"name": "random", "bot": True}, clock="bullet", pause=3, games=2)
    end = host.after_bots()
    assert end["scene"]["over"]
    assert stopwatch.seconds > 120
    assert all(clock["seconds"] > 60 for clock in end["clocks"])
    assert not {"move", "hint", "review", "resign-series"} & set(end["can"])
    host.do("ready")
    assert host.after_bots()["series"]["phase"] == "over"


def test_a_thinking_bot_blocks_no_table_and_its_late_move_is_dropped(sit, house, monkeypatch):
    thinking, release = threading.Event(), threading.Event()

    def ponder(view):
        thinking.set()
        release.wait(120)
        return view.legal_actions()[0]

    with monkeypatch.context() as patch:
        patch.setattr(house, "bot", lambda game, name: Scripted(ponder))
        ann = sit("tower-poker", games=5)
    ann.do("move", ann.do("move", "draw")["scene"]["legal"][0])
    assert thinking.wait(120)
    assert sit("tower-poker", "Bob").play_out()["scene"]["over"]
    assert ann.look()["bot_to_move"]
    ann.do("resign-game")
    ann.do("ready")
    release.set()
    assert ann.after_bots()["scene"]["moves"] == 2


@pytest.mark.parametrize("act", [lambda view: 1 / 0, lambda view: 266, lambda view: None])
def test_a_faulty_bot_forfeits(sit, house, monkeypatch, act):
    monkeypatch.setattr(house, "bot", lambda game, name: Scripted(act))
    end = sit("tower-poker").play_out()
    assert (end["series"]["winner"], end["series"]["results"]) == (0, ["Ann beat greedy: greedy forfeited"])
    assert sit("tripeaks").watch("greedy").after_bots()["failed"]


@pytest.mark.parametrize("kind", ["tripeaks", "tower-poker"])
def test_hints_rate_every_legal_move_and_a_review_waits_for_the_end(sit, kind):
    ann = sit(kind)
    legal = ann.do("move", "draw")["scene"]["legal"]
    advice = ann.send("/hint").json()
    assert sorted(each["move"] for each in advice) == sorted(legal)
    assert all(each["reason"] and (each["tower_chances"] is None) == (kind == "tripeaks") for each in advice)
    assert ann.send("/review").status_code == 400
    # Drawing whenever it is allowed is bad enough to leave something to review.
    while legal := ann.after_bots()["scene"]["legal"]:
        ann.do("move", legal[-1])
    mistakes = ann.send("/review").json()["mistakes"]
    assert mistakes
    assert all(each["best"]["value"] > each["played"]["value"] for each in mistakes)
    assert all(each["scene"]["moves"] == each["number"] - 1 for each in mistakes)


def test_a_users_bot_is_offered_for_its_own_game_and_warmed_up(tmp_path):
    source = tmp_path / "mine.py"
    source.write_text(
        "from peaktower.envs import Bot\n"
        "class Mine(Bot):\n"
        "    game, seen = 'tower-poker', []\n"
        "    def act(self, view):\n"
        "        self.seen.append(view)\n"
        "        return view.legal_actions()[0]\n"
    )
    name = f"{source}:Mine"
    house = House(Database(), ["random", name], "greedy")
    assert house.bots == {"tripeaks": ["random"], "tower-poker": ["random", name]}
    house.warm_up()
    # A whole game, since the endgame may have kernels of its own.
    assert len(house.bot("tower-poker", name).seen[-1].history) > 50
    with pytest.raises(ValueError, match="unknown bot 'gready'"):
        House(Database(), ["gready"], "greedy")


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_a_tutorial_offers_one_move_a_step_and_stores_nothing(client, house, game):
    before = house.database.path.read_bytes()
    *steps, last = client.get(f"/api/tutorials/{game}").json()
    assert [len(step["scene"]["legal"]) for step in [*steps, last]] == [1] * len(steps) + [0]
    assert house.database.path.read_bytes() == before
    if game == "tower-poker":
        assert [side["hand"] for side in last["scene"]["towers"][2]["sides"]] == ["four of a kind", "flush"]
    else:
        assert (last["scene"]["score"], steps[-1]["scene"]["waste"][-1]["card"]) == (10 + 15 + 20 + 25, "2c")
        assert not {"A", "3"} & {card["card"][0] for card in steps[-1]["scene"]["board"] if card["card"]}
