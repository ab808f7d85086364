"""Each kind of table with one person at it, through the page's API."""

import asyncio
import sqlite3

import pytest

from peaktower.app.table.questions import Questions
from peaktower.app.table.routes import records
from peaktower.app.table.tables import log, openings, uptime
from peaktower.arena.history import list_series
from peaktower.envs.tower_poker.rules import MODES

HALF_A_DAY = 12 * 60 * 60


def deal_again(visitor, same_deal):
    visitor.act("deal", table=visitor.look()["id"], same_deal=same_deal)
    return visitor.look()


def test_undo_restart_and_new_game(ann):
    deal = ann.sit("tripeaks").look()["scene"]
    assert "cannot be done" in ann.cannot("undo")
    assert ann.do("move", "draw")["scene"]["stock"] == 22
    assert ann.do("undo")["scene"] == deal
    ann.do("move", "draw")
    assert deal_again(ann, same_deal=True)["scene"] == deal
    assert deal_again(ann, same_deal=False)["scene"]["board"] != deal["board"]
    assert ann.me()["games"] == []


def test_own_record_counts_new_games_and_restarts_under_any_name_but_no_leaderboard_does(server, ann):
    first = ann.sit("tripeaks").play_out()["scene"]["score"]
    deal_again(ann, same_deal=True)
    ann.post("name", name="Annie")
    ann.do("move", "draw")
    table = deal_again(ann, same_deal=False)
    assert (table["names"], table["record"]) == (
        ["Annie"],
        table["record"] | {"played": 2, "best": first, "mean": first},
    )
    namesake = server.guest("Ann").sit("tripeaks")
    assert namesake.look()["record"] == {"played": 0, "cleared": 0, "best": None, "mean": None}
    assert server.services.daily.leaderboard() == []


def test_a_worse_finish_after_an_undo_leaves_the_best_score(ann, monkeypatch):
    monkeypatch.setattr(openings, "shuffled_deck", lambda: [*range(28, 0, -1), 0, *range(51, 28, -1)])
    best = ann.sit("tripeaks").play_out(choose=lambda legal, moves: legal[0])["scene"]["score"]
    while "undo" in ann.look()["can"]:
        assert ann.do("undo")["record"]["best"] == best
    end = ann.play_out(choose=lambda legal, moves: legal[-1])
    assert end["scene"]["score"] < best
    assert (end["record"]["played"], end["record"]["best"]) == (1, best)


def test_every_unfinished_game_is_listed_and_outlasts_a_restart(server, ann):
    tables = {}
    for kind in ("tripeaks", "tripeaks", "daily", "tower-poker", "tower-poker"):
        table = ann.sit(kind).do("move", "draw")
        tables[ann.room] = table
    server.restart(down=600)
    assert [game["room"] for game in ann.me()["games"]] == list(tables)[::-1]
    for ann.room, table in tables.items():
        assert ann.look() | {"record": None} == table | {"record": None}
    oldest = ann.me()["games"][-1]
    assert (oldest["score"], oldest["began"]) == ("0 points", server.services.now() - 600)
    assert [game["kind"] for game in ann.me()["games"] if game["awaits"]] == ["daily"]
    ann.post(f"rooms/{oldest['room']}/commands", table=oldest["table"], name="abandon")
    assert len(ann.me()["games"]) == 4
    server.wait(30 * 2 * HALF_A_DAY)
    assert ann.me()["games"] == []


def test_a_repeated_command_is_dropped_and_a_slip_is_refused_in_plain_words(ann):
    draw = ann.sit("tower-poker").command("move", "draw")
    ann.act("commands", **draw)
    assert ann.send(f"rooms/{ann.room}/commands", draw).status_code == 409
    assert ann.cannot("move", "draw") == "that move is not open to you now"
    draw = ann.sit("tripeaks").command("move", "draw")
    assert [ann.send(f"rooms/{ann.room}/commands", draw).status_code for _ in range(3)] == [200, 409, 409]
    assert ann.look()["scene"]["stock"] == 22


def test_a_watched_bot_plays_the_same_deal_and_leaves_the_game_alone(server, ann):
    before, own = ann.sit("tripeaks").do("move", "draw"), ann.room
    ann.room = ann.act("bot-table", bot="greedy")["room"]
    watched = ann.after_bots()
    assert (watched["scene"]["over"], watched["can"], watched["back"]) == (True, [], own)
    assert server.sql("SELECT count(*), count(DISTINCT deals) FROM tables") == [(2, 1)]
    ann.room = own
    assert ann.look() == before


def test_a_daily_game_is_handed_in_with_its_time_undos_and_hints(server, ann):
    ann.sit("daily").do("move", "draw")
    ann.do("undo")
    assert ann.act("hint", basic=True)[0]["move"] in ann.look()["scene"]["legal"]
    server.wait(75)
    server.restart(down=500)
    assert ann.look()["hinted"] and ann.act("hint")  # asked for again, as after a reload
    end = ann.play_out()
    entry = {"rank": 1, "player": "Ann", "bot": False, "score": end["scene"]["score"], "seconds": 75}
    assert ann.get("daily")["entries"] == [entry | {"undos": 1, "hints": 1, "person": ann.me()["id"]}]
    assert (end["daily"]["rank"], end["can"], ann.coins()) == (1, ["review"], (60, 0))
    assert end["rewards"] == [{"amount": 10, "reason": "daily", "milestone": None}]


def test_a_daily_rank_falls_when_it_is_beaten_and_stays_listed_for_its_player(server, ann, bob, monkeypatch):
    server.wait(1)
    ann.sit("daily")
    server.wait(5)
    assert ann.play_out()["daily"]["rank"] == 1
    with ann.page(ann.room) as page:
        bob.sit("daily").play_out()
        assert page.until("table", lambda table: table["daily"]["rank"] == 2)
    monkeypatch.setattr(records, "LISTED_ENTRIES", 1)
    assert [len(ann.get(f"daily?person={each.me()['id']}")["entries"]) for each in (ann, bob)] == [2, 1]


def test_a_browser_has_one_daily_attempt_whatever_it_calls_itself(server, ann):
    guest = server.guest("Cy")
    room = guest.sit("daily").room
    server.restart()
    guest.post("name", name="Di")
    assert guest.sit("daily").room == guest.me()["daily"] == room
    guest.post("account/sign-in", name="Ann", password="correct horse")
    assert "in this browser" in guest.refused("/tables", kind="daily")
    assert ann.sit("daily").room == guest.sit("daily").room != room
    ann.post("account/sign-out")
    assert "in this browser" in ann.refused("/tables", kind="daily")


def test_a_failure_of_the_database_at_the_last_move_spends_nothing(server, ann, monkeypatch):
    note_standing, failures = log._note_standing, []

    def fail_once_at_the_end(sql, table):
        if not table.unfinished and not failures:
            failures.append(table.number)
            raise sqlite3.OperationalError("disk I/O error")
        note_standing(sql, table)

    monkeypatch.setattr(log, "_note_standing", fail_once_at_the_end)
    ann.sit("daily")
    while not failures:
        before = ann.look()
        answer = ann.send(f"rooms/{ann.room}/commands", ann.command("move", before["scene"]["legal"][0]))
    assert answer.status_code == 503 and str(server.database.folder) not in answer.text
    assert (ann.look(), ann.get("daily")["count"], ann.coins()) == (before, 0, (50, 0))
    assert (ann.play_out()["daily"]["rank"], ann.coins()) == (1, (60, 0))


@pytest.mark.parametrize("is_down", [False, True])
def test_midnight_closes_an_unfinished_attempt_and_offers_the_next(server, ann, is_down):
    yesterday = ann.sit("daily").room
    server.restart(HALF_A_DAY) if is_down else server.wait(HALF_A_DAY)
    server.wait(0)
    assert (ann.me()["games"], ann.me()["daily"]) == ([], None)
    assert (ann.look()["daily"]["late"], ann.look()["can"], ann.look()["scene"]["legal"]) == (True, [], [])
    assert [ann.get(f"daily?day=2030-05-{day}")["count"] for day in (17, 18)] == [0, 0]
    assert ann.sit("daily").room != yesterday


@pytest.mark.parametrize("mode", MODES)
def test_a_game_in_each_mode_ends_in_the_history_with_its_replay(ann, mode):
    end = ann.sit("tower-poker", mode=mode).play_out()
    assert end["scene"]["over"] and ann.coins() == (50, 0)
    (stored,) = ann.get("series")
    assert (stored["players"], stored["mode"], stored["points"]) == (["Ann", "greedy"], mode, end["series"]["points"])
    assert not stored["rated"] and "play against a bot is practice" in end["series"]["unrated"]
    scenes = ann.get(f"series/{stored['id']}/games/1")["scenes"]
    assert (len(scenes), scenes[-1]) == (end["scene"]["moves"] + 1, end["scene"])
    assert ann.send(f"series/{stored['id']}/games/2").status_code == 400


def test_ready_resignations_and_alternating_seats(server, ann):
    assert "cannot be done" in ann.sit("tower-poker", games=5).cannot("ready")
    between = ann.do("resign-game")
    assert (between["series"]["phase"], between["series"]["points"]) == ("waiting", [0, 1])
    assert (between["scene"]["legal"], between["result"]) == ([], {"headline": "greedy wins", "detail": "You resigned"})
    ann.do("ready")
    second = ann.after_bots()
    assert (second["names"], second["scene"]["seat"], second["scene"]["moves"]) == (["greedy", "Ann"], 1, 2)
    assert ann.do("resign-series")["series"]["winner"] == 1
    assert [(series.resigned, series.played) for series in list_series(server.database)] == [(0, 2)]


def test_a_series_lost_on_time_is_stored_while_nobody_looks(server, ann):
    left = ann.sit("tower-poker", clock="bullet").look()["scene"]
    server.wait(25)
    server.restart(down=3600)
    back = ann.look()
    assert (back["scene"], back["clocks"]) == (left, [{"seconds": 35, "rate": -1}, {"seconds": 60, "rate": 0}])
    server.restart()
    server.wait(34.9)
    assert list_series(server.database) == []
    server.wait(0.2)
    assert [series.winner for series in list_series(server.database)] == [1]
    assert ann.get("series/1/games/1")["result"] == {"headline": "greedy wins", "detail": "You ran out of time"}
    ann.cannot("move", "draw")


def test_the_clocks_stand_while_the_server_is_stuck(server, ann, monkeypatch):
    monkeypatch.setattr(uptime, "MAX_UNSAVED_SECONDS", 2)
    ann.sit("tower-poker", clock="bullet")
    server.wait(600)
    assert ann.look()["clocks"][0]["seconds"] == 58


def test_a_bot_against_itself_is_told_apart_and_is_charged_only_its_thinking(server, ann):
    ann.sit("tower-poker", player="greedy", clock="bullet", games=2)
    server.wait(120)
    end = ann.after_bots()
    assert end["scene"]["over"] and all(clock["seconds"] > 60 for clock in end["clocks"])
    assert (end["names"], end["can"]) == (["greedy (1)", "greedy (2)"], ["ready", "abandon"])
    ann.do("ready")
    assert ann.after_bots()["series"]["phase"] == "over"
    assert [(each["players"], each["rated"]) for each in ann.get("series")] == [(["greedy (1)", "greedy (2)"], False)]


def test_a_bots_clock_runs_while_it_thinks_and_not_in_its_pause(server, ann, monkeypatch):
    monkeypatch.setattr(server.roster, "move", lambda *_: asyncio.sleep(600))
    ann.sit("tower-poker", clock="bullet", pause=3).act("pace", pause=0.05)
    server.restart()
    with ann.page(ann.room) as page:
        assert ann.do("move", "draw")["pause"] == 0.05
        ann.do("move", ann.look()["scene"]["legal"][0])
        page.until("table", lambda table: table["clocks"][1]["rate"] == -1)
    server.wait(7)
    assert ann.look()["clocks"] == [{"seconds": 61, "rate": 0}, {"seconds": 53, "rate": -1}]
    assert ann.do("resign-series")["clocks"][1]["rate"] == 0
    ann.sit("tower-poker", player="greedy", clock="bullet", pause=3)
    assert [clock["rate"] for clock in ann.look()["clocks"]] == [0, 0]


def test_a_question_asked_again_shares_its_answer_and_another_waits_its_turn(server):
    steps = []

    async def advise(topic):
        steps.append(f"begin {topic}")
        await asyncio.sleep(0.01)
        steps.append(f"end {topic}")
        return topic

    async def ask_all(questions):
        return await asyncio.gather(*(questions.ask(1, advise, topic) for topic in ("review", "hint", "review")))

    assert server.client.portal.call(ask_all, Questions()) == ["review", "hint", "review"]
    assert steps == ["begin review", "end review", "begin hint", "end hint"]


@pytest.mark.parametrize("kind", ["tripeaks", "tower-poker"])
def test_hints_rate_the_legal_moves_and_a_review_waits_for_the_end(ann, kind):
    legal = ann.sit(kind).do("move", "draw")["scene"]["legal"]
    advice = ann.act("hint")
    assert sorted(each["move"] for each in advice) == sorted(legal)
    assert all(each["reason"] and (each["tower_chances"] is None) == (kind == "tripeaks") for each in advice)
    ann.refused("review")
    # Drawing whenever it is allowed is bad enough to leave something to review.
    ann.play_out(choose=lambda legal, moves: legal[-1])
    mistakes = ann.act("review")["mistakes"]
    assert mistakes
    assert all(each["best"]["value"] > each["played"]["value"] for each in mistakes)
    assert all(each["scene"]["moves"] == each["number"] - 1 for each in mistakes)


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_a_tutorial_offers_one_move_a_step_and_stores_nothing(server, ann, game):
    before = server.contents()
    *steps, last = ann.get(f"tutorials/{game}")
    assert [len(step["scene"]["legal"]) for step in [*steps, last]] == [1] * len(steps) + [0]
    assert server.contents() == before
    if game == "tower-poker":
        assert [side["hand"] for side in last["scene"]["towers"][2]["sides"]] == ["four of a kind", "flush"]
    else:
        assert (last["scene"]["score"], steps[-1]["scene"]["waste"][-1]["card"]) == (10 + 15 + 20 + 25, "2c")
        assert not {"A", "3"} & {card["card"][0] for card in steps[-1]["scene"]["board"] if card["card"]}
