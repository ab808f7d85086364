"""A language model in matches, tournaments, series and datasets, with a stand-in server that fails in every way."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from peaktower.agents import ChatBot, UnavailableError, best_response, load
from peaktower.agents.calls import Usage
from peaktower.arena import Workers, match, play_series, tournament, write_dataset
from peaktower.envs import Bot

SMALL = {"towers": 2, "side_size": 2, "ranks": 8}


def first_legal(view):
    return view.legal_actions()[0]


def repeated(stand_in):
    return sum(count - 1 for count in Counter(stand_in.answered).values())


def transcripts(folder):
    return {file.name: list(map(json.loads, file.read_text().splitlines())) for file in folder.glob("transcripts/*")}


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as pool:
        yield pool


def test_a_server_that_is_slow_wrong_limited_and_killed_costs_no_game_and_no_call_twice(stand_in, tmp_path, caplog):
    def behave(number, moves):
        if number < 4:
            time.sleep(0.2)
        if number == 20:
            return 429, {"error": "slow down"}
        return (503, {}) if number >= 130 else "Hm." if number in (10, 11) else moves[0]

    stand_in.behave, options = behave, {"deals": 12, "out": tmp_path, "workers": 0}
    with pytest.raises(UnavailableError, match="status 503"):
        match("tripeaks", stand_in.bot(at_once=4, patience=1), **options)
    assert "If the run stops, its answers are kept in" in caplog.text
    [announced] = re.findall(r"chat@model=m will make about (\d+) calls", caplog.text)
    stand_in.kill()
    with pytest.raises(UnavailableError, match="no answer from"):
        match("tripeaks", stand_in.bot(patience=0), **options, resume=True)
    stand_in.behave, stand_in.port = stand_in.first_move, 0
    stand_in.start()
    result = match("tripeaks", stand_in.bot(), **options, resume=True)

    assert result.per_deal.tolist() == match("tripeaks", first_legal, deals=12, workers=0).per_deal.tolist()
    calls = len(stand_in.answered)
    assert result.usage == [Usage(calls, 100 * calls, 7 * calls, calls - 2, bad_replies=2)]
    assert not repeated(stand_in) and not result.forfeits and int(announced) == pytest.approx(calls, rel=0.2)
    assert sorted(transcripts(tmp_path)) == [f"deal-{deal:02}-bots-0.jsonl" for deal in range(12)]
    assert sum(map(len, transcripts(tmp_path).values())) == calls
    assert match("tripeaks", stand_in.bot(), **options, resume=True).usage == result.usage
    assert len(stand_in.answered) == calls


@pytest.mark.manual
def test_the_limit_holds_across_workers_and_waiting_is_no_hang(stand_in, workers):
    together = threading.Barrier(3, timeout=120)

    def behave(number, moves):
        if number < 3:  # Blocks of two games need both workers for that.
            together.wait()
            time.sleep(1.5)
        return moves[0]

    stand_in.behave, stand_in.seconds = behave, 0.01
    options = {"deals": 4, "block_size": 2, "time_limit": 1, "workers": workers, **SMALL}
    result = match("tower-poker", stand_in.bot(at_once=3), "random", **options)
    assert stand_in.most_at_once == 3 and not result.forfeits and not result.incidents.replays
    assert result.usage[0].calls == len(stand_in.answered) and not result.usage[1]
    assert result.seconds_per_move[0].value > 0.01


@pytest.mark.manual
def test_a_series_takes_no_answers_of_another_function(tmp_path):
    def first_move(reply):
        bot = ChatBot(lambda messages: reply, retries=0)
        return play_series(bot, "greedy", games=1, clock=None, seed=0, out=tmp_path, **SMALL).records[0].moves[0]

    assert [first_move("draw"), first_move("take")] == ["draw", "take"]


def test_work_that_would_take_thousands_of_calls_makes_none(stand_in, tmp_path):
    from peaktower.experiments.exploit import response_training

    with pytest.raises(ValueError, match="a language model states no chances"):
        best_response(stand_in.bot(noise=0.1), variant="tiny")
    with pytest.raises(ValueError, match="calls a server for each move"):
        response_training(stand_in.bot(), tmp_path, {"variant": "tiny"}, False, None)
    assert not stand_in.requests


def test_no_clock_runs_while_it_waits(stand_in, tmp_path):
    stand_in.behave = lambda number, moves: (time.sleep(1.2 * (number == 1)), moves[0])[1]
    assert not match("tower-poker", stand_in.bot(), "random", deals=1, clock="1+0", workers=0, **SMALL).forfeits


def test_a_rivals_failure_and_a_bots_trials_repeat_no_call(stand_in, tmp_path):
    class Fragile(Bot):
        def act(self, view):
            assert view.game_id % 2**30 != 2 or len(view.history) < 8
            return view.legal_actions()[0]

    class Counting(Bot):
        """It changes as it plays, which would earn it a trial of its luck."""

        def __init__(self):
            self.model, self.moves = load("tower-poker", stand_in.bot()), 0

        def act(self, view):
            self.moves += 1
            return self.model.act(view)

    result = match("tower-poker", Counting, Fragile, deals=6, block_size=3, workers=0, out=tmp_path, **SMALL)
    assert [(each.bot, each.deal) for each in result.forfeits] == [("Fragile", 2)] * 2
    assert result.usage[0].calls == len(stand_in.answered) and not repeated(stand_in)


def test_every_report_says_how_many_moves_were_random(tmp_path):
    def mute(messages):
        return "=<b>Hm.</b>"

    result = tournament("tower-poker", [ChatBot(mute, retries=0)], deals=2, workers=0, out=tmp_path, **SMALL)
    moves = result.usage[0].moves
    assert result.as_json()["usage"] == [vars(Usage(moves, 0, 0, moves, moves, moves)), None]
    for text in str(result), result.markdown(), result._repr_html_():
        assert f"mute: {moves} calls." in text and f"at random: {moves} of {moves} (100.0%)" in text
        assert "Hm." not in text
    assert r"{Moves played at random: 100.0\% by mute.}" in result.latex()
    assert (tmp_path / "ratings.csv").read_text().splitlines()[0].endswith("moves,bad_replies,random_moves,cut_replies")


def test_it_may_forfeit_instead_and_is_never_put_on_the_ladder():
    result = match("tower-poker", ChatBot(lambda messages: "", fallback="forfeit"), "greedy", deals=1, workers=0)
    assert result.score == 0 and result.forfeits[0].reason == "move 1: its model named no legal move"
    result = match("tower-poker", ChatBot(lambda messages: "", retries=0), "heuristic", deals=8, workers=0, ladder=True)
    assert result.score < 0.1 and not result.ladder


def test_a_run_without_a_folder_keeps_its_answers_if_it_stops(stand_in, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    match("tripeaks", stand_in.bot(), deals=1, seed=1, workers=0)
    assert not list(tmp_path.iterdir())
    last = len(stand_in.requests) + 5
    stand_in.behave = lambda number, moves: moves[0] if number < last else (401, {})
    with pytest.raises(UnavailableError) as stop:
        match("tripeaks", ChatBot("m", url=stand_in.url), deals=1, workers=0)
    [folder], stand_in.behave = re.findall("add out='(.*)', resume=True", stop.value.__notes__[0]), stand_in.first_move
    match("tripeaks", ChatBot("m", url=stand_in.url), deals=1, workers=0, out=folder, resume=True)
    match("tripeaks", ChatBot("m", url=stand_in.url, at_once=2), deals=1, workers=0, out=folder, resume=True)
    assert not repeated(stand_in)
    with pytest.raises(ValueError, match="cannot resume"):
        match("tripeaks", ChatBot("m", url=stand_in.url, temperature=0), deals=1, workers=0, out=folder, resume=True)


def test_a_dataset_takes_up_its_answers_again(stand_in):
    stand_in.behave = lambda number, moves: moves[0] if number < 9 else (401, {})
    with pytest.raises(UnavailableError):
        write_dataset("tripeaks", stand_in.bot(), "chat-v0", games=2, workers=0)
    stand_in.behave = stand_in.first_move
    summary = write_dataset("tripeaks", stand_in.bot(), "chat-v0", games=2, workers=0)
    assert f"chat@model=m: {len(stand_in.answered)} calls" in str(summary) and not repeated(stand_in)
    assert len(transcripts(summary.folder)) == 2 and not list(summary.folder.parent.glob(".chat*"))


@pytest.mark.manual
def test_a_series_stops_for_its_server_and_goes_on_from_its_answers(stand_in, tmp_path):
    stand_in.behave = lambda number, moves: (time.sleep(3.5 * (number == 1)), moves[0])[1] if number < 4 else (503, {})
    options = {"games": 2, "clock": "2+0", "seed": 0, "out": tmp_path, **SMALL}
    with pytest.raises(UnavailableError):
        play_series(stand_in.bot(patience=0), "greedy", **options)
    stand_in.behave = stand_in.first_move
    series = play_series(stand_in.bot(), "greedy", **options)
    assert {record.result.ending for record in series.records} == {"played"} and len(transcripts(tmp_path)) == 2
    assert series.usage[0].calls == len(stand_in.answered) and not repeated(stand_in)


@pytest.mark.manual
def test_a_killed_match_loses_only_the_calls_that_were_under_way(stand_in, tmp_path):
    killed = threading.Event()

    def behave(number, moves):
        if number >= 150 and not killed.is_set():
            killed.wait()
            return 503, {}
        return moves[0]

    stand_in.behave, key = behave, "sk-test-0123456789abcdef"
    command = [sys.executable, "-m", "peaktower.app", "match", "tower-poker", stand_in.bot(at_once=4), "greedy"]
    command += ["--deals", "8", "--workers", "2", "--out", tmp_path, "--records", tmp_path / "records", "--json"]
    with subprocess.Popen(command, env=(env := os.environ | {"OPENAI_API_KEY": key})) as first:
        deadline = time.monotonic() + 300
        while sum(file.read_text().count("\n") for file in tmp_path.glob("transcripts/*.jsonl")) < 150:
            time.sleep(0.1)
            if time.monotonic() > deadline or first.poll() is not None:
                break
        first.kill()
    killed.set()
    second = subprocess.run([*command, "--resume"], env=env, capture_output=True, text=True, check=True)
    report = json.loads(second.stdout)
    assert "will make up to about" in second.stderr and not report["forfeits"]
    assert report["usage"][0]["calls"] == len(stand_in.answered) and not repeated(stand_in)
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert stand_in.keys == {f"Bearer {key}"} and key.encode() not in stored and key not in second.stderr


@pytest.mark.manual
@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("match tower-poker --deals 8 --workers 0 --out", "run the same command with --resume"),
        ("match tower-poker --deals 8 --workers 2 --out", "run the same command with --resume"),
        ("series --games 1 --records", "--seed"),
    ],
)
def test_ctrl_c_waits_for_the_calls_under_way(stand_in, tmp_path, words, advice):
    arrived, released = threading.Event(), threading.Event()
    stand_in.behave = lambda number, moves: (arrived.set(), released.wait(300), moves[0])[-1]
    command = [sys.executable, "-m", "peaktower.app", *words.split(), tmp_path, stand_in.bot(at_once=4), "greedy"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert arrived.wait(300)
        run.send_signal(signal.SIGINT)
        assert any("calls under way" in line for line in run.stderr)
        released.set()
        assert advice in run.stderr.read()
    assert 0 < len(stand_in.requests) == sum(map(len, transcripts(tmp_path).values())) <= 4


@pytest.mark.manual
def test_at_a_fifth_of_a_second_a_call_64_deals_take_under_a_minute(stand_in):
    match("tripeaks", stand_in.bot(), deals=2, workers=0)  # compiles
    stand_in.seconds, began = 0.2, time.monotonic()
    result = match("tripeaks", stand_in.bot(), deals=64, workers=2)
    assert time.monotonic() - began < 60 and result.usage[0].calls > 1500 and stand_in.most_at_once <= 32
