"""A language model at the table, as a player and as the adviser."""

import asyncio
import json
from contextlib import closing

import pytest

from peaktower.app.people import research
from peaktower.app.table.bots.roster import Roster
from peaktower.app.table.tables import dealer
from peaktower.envs import TowerPoker
from peaktower.envs.records import Record

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def roster(stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(dealer, "_FIRST_PAUSE", 0.01)
    with closing(Roster([stand_in.bot(retries=1)], stand_in.bot(), tmp_path / "answers")) as own:
        own.start()
        own.getting_ready.join()
        yield own


def test_it_outlasts_its_server_and_the_page_learns_only_what_it_cost(ann, server, stand_in):
    assert not stand_in.requests, "getting ready costs nothing"
    replies = ["<script>Hm.</script>", *[(503, {"error": KEY})] * 2, "Hm."]
    stand_in.behave = lambda number, moves: replies[number] if number < len(replies) else moves[-1]
    ann.sit("tower-poker", opponent="chat@model=m,retries=1", clock="bullet")
    with ann.page(watch=ann.room) as page:
        ann.do("move", ann.do("move", "draw")["scene"]["legal"][0])
        stalled = page.until("table", lambda table: table["bot"] and table["bot"]["state"] == "stalled")
    assert stalled["clocks"][1]["rate"] == 0
    table = ann.after_bots()
    assert table["series"]["phase"] == "playing" and table["scene"]["legal"] == ["draw", "take"]
    assert table["usage"] == [
        "chat@model=m,retries=1: 3 calls. Bad replies: 2 (66.7%). Moves played at random: 1 of 2 (50.0%)."
    ]
    assert len(stand_in.answered) == 3 and stand_in.keys == {f"Bearer {KEY}"}

    assert ann.act("hint")
    stand_in.behave = lambda number, moves: "Hm."
    ann.do("move", "draw")
    assert "the adviser failed" in ann.refused("hint"), "a random move is no advice"
    assert "tokens" not in json.dumps(ann.told), "they would tell of the bot's hand"
    server.services.log.drop_copies([ann.room])  # as a restart does
    assert "3 calls, 300 tokens in and 21 out." in ann.do("resign-series")["usage"][0]
    assert research.frames(server.database)["tower-poker"].games.random_moves.tolist() == [1]
    ann.sit("tower-poker", opponent="chat@model=m,retries=1")
    ann.do("move", ann.do("move", "draw")["scene"]["legal"][0])
    ann.after_bots()
    ann.do("resign-series")
    assert [score["random_moves"] for score in ann.get("ladders")["bots"]] == [2]
    told = json.dumps(ann.told)
    assert KEY not in told and "<script>" not in told and str(stand_in.port) + "/v1" not in told


def test_no_answer_is_paid_for_again_by_a_second_review_or_after_a_restart(roster, stand_in, tmp_path):
    game = TowerPoker(seed=0)
    stand_in.behave = lambda number, moves: (429, "wait") if number == 1 else moves[0]
    move = asyncio.run(roster.move("seat", stand_in.bot(retries=1), view := game.view()))
    for _ in range(2):
        game.play(game.legal_actions()[0])
    first, second = (asyncio.run(roster.review(Record.of(game), 0)) for _ in range(2))
    with closing(Roster([stand_in.bot(retries=1)], transcripts=tmp_path / "answers")) as restarted:
        assert asyncio.run(restarted.move("seat", stand_in.bot(retries=1), view)).argument == move.argument
    assert first == second and len(stand_in.answered) == 3


def test_a_game_goes_on_with_the_same_model_at_another_address():
    earlier, now, other = (f"chat@model={name},url=http://127.0.0.1:{port}/v1" for name, port in ("m1", "m2", "n1"))
    with closing(Roster([now])) as roster:
        assert roster.offer_of("tripeaks", earlier).source == now
        assert roster.offer_of("tripeaks", other).state == "unable"
    with closing(Roster([now, earlier])) as roster:
        assert roster.offer_of("tripeaks", earlier).source == earlier
