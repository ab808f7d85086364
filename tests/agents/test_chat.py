"""The bot `chat` by itself, against a stand-in server."""

import json
import pickle
import threading
import time
import traceback

import numpy as np
import pytest

from peaktower.agents import ChatBot, UnavailableError, hint, load
from peaktower.agents.calls import NO_MOVE, Ledger, RandomMoveWarning, Usage
from peaktower.agents.chat.server import Answer
from peaktower.agents.loading import label, names_code
from peaktower.envs import Games, TowerPoker, TriPeaks
from peaktower.envs.text import prompt

KEY = "sk-test-0123456789abcdef"
VIEW = TowerPoker(seed=0).view()


def many(count):
    return Games.deal("tower-poker", count, seed=0).views(), np.arange(count)


def test_it_sends_the_prompt_and_its_options_and_plays_the_reply(stand_in):
    stand_in.behave = lambda number, moves: "<think>draw?</think>I take it."
    name = stand_in.bot(model="org/m@2:8b", temperature=0.5, max_tokens=9, system="Be brief")
    assert load("tower-poker", name).act(VIEW) == 1
    messages = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": prompt(VIEW)}]
    assert stand_in.requests == [{"model": "org/m@2:8b", "messages": messages, "temperature": 0.5, "max_tokens": 9}]
    assert label(name) == "chat@model=org/m@2:8b,temperature=0.5,max_tokens=9,system=Be brief"


def test_a_forced_move_takes_no_call(stand_in):
    game, bot, choices = TriPeaks(0), load("tripeaks", stand_in.bot()), 0
    while not game.over:
        choices += len(game.legal_actions()) > 1
        game.play(bot.act(game.view()))
    assert len(stand_in.requests) == choices < len(game.history)


def test_a_bad_reply_is_asked_for_again_with_its_cause(stand_in):
    stand_in.behave = lambda number, moves: [None, "x" * 5000 + " As>1", "take"][number]
    with Ledger().opened() as ledger:
        assert load("tower-poker", stand_in.bot()).act(VIEW) == 1
    assert ledger.usage == Usage(calls=3, input_tokens=300, output_tokens=21, moves=1, bad_replies=2)
    _, silence, first, rambling, second = (message["content"] for message in stand_in.requests[-1]["messages"])
    assert silence and len(rambling) == 1000 and "names no move" in first and "begins with a draw" in second


def test_a_reply_that_the_server_cut_off_or_would_not_give_is_a_bad_one(stand_in, tmp_path):
    cut = {"choices": [{"message": {"content": "Let me see.\n### draw\nThat"}, "finish_reason": "length"}]}
    too_long = {"error": {"message": "This model's maximum context length is 1024 tokens"}}
    filtered = {"error": {"message": "No.", "code": "content_filter"}}
    stand_in.behave = lambda number, moves: [(200, cut), (400, too_long), (400, filtered), "take"][number]
    for _ in range(2):
        with Ledger(tmp_path).opened() as ledger:
            assert load("tower-poker", stand_in.bot(retries=3)).act(VIEW) == 1
        assert "Bad replies: 3 (75.0%), of which the server cut off 3." in str(ledger.usage)
    stand_in.behave = lambda number, moves: (400, too_long)
    with pytest.raises(UnavailableError, match="maximum context length"):
        load("tower-poker", stand_in.bot()).act(VIEW)


def test_after_the_last_retry_it_moves_at_random_or_gives_up():
    views, keys = many(20)
    at_random = load("tower-poker", "random").act_batch(views, keys).tolist()
    with Ledger().opened() as ledger:
        assert ChatBot(lambda messages: "Hm.", retries=1).act_batch(views, keys).tolist() == at_random
        assert ledger.usage == Usage(calls=40, moves=20, bad_replies=40, random_moves=20)
        assert ChatBot(lambda messages: "Hm.", fallback="forfeit").act(VIEW) == NO_MOVE
    # Where nobody keeps count, neither passes in silence.
    with pytest.warns(RandomMoveWarning, match="no legal move in 3 tries"):
        ChatBot(lambda messages: "Hm.").act(VIEW)
    with pytest.raises(ValueError, match="no legal move in 1 try"):
        ChatBot(lambda messages: "Hm.", retries=0, fallback="forfeit").act(VIEW)


def test_it_makes_as_many_calls_at_once_as_it_is_told_and_no_more(stand_in):
    together = threading.Barrier(5, timeout=60)
    stand_in.behave = lambda number, moves: (together.wait(), moves[1])[1]
    assert load("tower-poker", stand_in.bot(at_once=5)).act_batch(*many(20)).tolist() == [1] * 20
    assert stand_in.most_at_once == 5


def test_a_failing_server_is_waited_for(stand_in, caplog):
    failures = [(429, {"error": {"message": "slow down"}}), (503, "<h1>Down</h1>"), (200, {"error": "overloaded"})]
    times = []
    stand_in.behave = lambda number, moves: (times.append(time.monotonic()), [*failures, "take"][number])[1]
    with Ledger().opened() as ledger:
        assert load("tower-poker", stand_in.bot(model="waited")).act(VIEW) == 1
    assert ledger.usage.calls == 1 and not ledger.usage.bad_replies
    assert times[1] - times[0] >= 0.3, "the server asked for so long"
    assert caplog.messages == ["Waiting up to 90 s for waited: status 429, slow down"]


def test_a_killed_server_is_waited_for_until_it_is_back_or_patience_runs_out(stand_in):
    load("tower-poker", stand_in.bot()).act(VIEW)
    stand_in.kill()
    with pytest.raises(UnavailableError, match=r"m has not answered for 0.1 s: no answer from http://127.0.0.1"):
        load("tower-poker", stand_in.bot(patience=0.1)).act_batch(*many(3))
    threading.Timer(0.1, stand_in.start).start()
    assert load("tower-poker", stand_in.bot()).act(VIEW) == 0


@pytest.mark.parametrize(
    ("response", "cause"),
    [((404, {"error": {"message": "no such model"}}), "status 404, no such model"), ((200, "<p>"), "does not speak")],
)
def test_a_refusal_is_not_tried_again(stand_in, response, cause):
    stand_in.behave = lambda number, moves: response
    with pytest.raises(UnavailableError, match=cause):
        load("tower-poker", stand_in.bot(at_once=1)).act_batch(*many(3))
    assert len(stand_in.requests) == 1


def test_a_reply_that_takes_too_long_stops_the_bot_and_is_not_paid_for_twice():
    release, calls = threading.Event(), []
    with pytest.raises(UnavailableError, match=r"no reply within the timeout of 0.05 s"):
        ChatBot(lambda messages: calls.append(release.wait()), timeout=0.05, at_once=2).act_batch(*many(5))
    release.set()
    time.sleep(0.1)
    assert len(calls) == 2


def test_a_functions_errors_are_never_bad_moves():
    outcomes = iter([ConnectionResetError(), Answer("take", 5, 2), KeyError("quota"), 7])

    def model(messages):
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    with Ledger().opened() as ledger:
        assert ChatBot(model).act(VIEW) == 1
    assert ledger.usage == Usage(1, 5, 2, moves=1)
    for cause in "model failed: KeyError: 'quota'", "must return the reply's text, not a int":
        with pytest.raises(UnavailableError, match=cause):
            ChatBot(model).act(VIEW)


def test_the_key_goes_to_the_server_and_nowhere_else(stand_in, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("OTHER_KEY", f"{KEY}\n")
    bot = load("tower-poker", stand_in.bot(model="keyed", key_variable="OTHER_KEY"))
    stand_in.behave = lambda number, _: [(500, f"no {KEY}"), f"{KEY}: take", (401, {"error": f"bad {KEY}"})][number]
    with Ledger(tmp_path).opened():
        bot.act(VIEW)
    with pytest.raises(UnavailableError, match=r"status 401, bad \[the key\]") as refusal:
        bot.act(VIEW)
    assert stand_in.keys == {f"Bearer {KEY}"}
    told = [caplog.text, (tmp_path / "calls.jsonl").read_text(), *traceback.format_exception(refusal.value)]
    assert "[the key]" in told[0] and "[the key]" in told[1] and KEY not in "".join(told)
    assert KEY.encode() not in pickle.dumps(bot)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "name the model"),
        ("@model=m", "give the server"),
        ("@model=3.10,url=http://127.0.0.1:1/v1", "needs quotes"),
        ("@model=m,url=127.0.0.1:1/v1", "url must be like"),
        (f"@model=m,url=http://me:{KEY}@127.0.0.1:1/v1", "no password"),
        (f"@model=m,url=http://127.0.0.1:1/v1,api_key={KEY}", "unknown option of chat 'api_key'"),
        (f"@model=m,url=http://127.0.0.1:1/v1,key_variable={KEY}", "not the key itself"),
        ("@model=m,url=http://127.0.0.1:1/v1,at_once=0", "at_once must be"),
        ("@model=m,url=http://127.0.0.1:1/v1,fallback=pass", "unknown fallback"),
    ],
)
def test_a_wrong_option_is_named_without_its_secret(stand_in, options, cause):
    with pytest.raises(ValueError, match=cause) as mistake:
        load("tripeaks", f"chat{options}")
    assert KEY not in str(mistake.value)


def test_no_stored_file_can_make_calls():
    assert names_code("chat@model=m") and not names_code("search@samples=5")


def test_a_transcript_gives_back_each_answer_once_and_survives_a_torn_line(stand_in, tmp_path):
    stand_in.behave = lambda number, moves: ["Hm.", "take", "draw", "take"][number]
    bot, file = load("tower-poker", stand_in.bot()), tmp_path / "calls.jsonl"

    def moves(count):
        with Ledger(tmp_path).opened():
            return [bot.act(VIEW) for _ in range(count)]

    assert moves(2) == moves(2) == [1, 0] and len(stand_in.requests) == 3
    bad, good, _ = map(json.loads, file.read_text().splitlines())
    assert (bad["version"], bad["reply"], bad["action"], bad["messages"][0]["content"]) == (
        1,
        "Hm.",
        None,
        prompt(VIEW),
    )
    assert (good["attempt"], good["action"], good["error"], good["input_tokens"]) == (1, "take", None, 100)
    file.write_bytes(file.read_bytes()[:-50])
    stand_in.behave = lambda number, moves: "take" if number > 3 else "Hm."
    assert moves(2) == moves(2) == [1, 1] and len(stand_in.requests) == 5
    file.write_text(file.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(UnavailableError, match="upgrade"):
        moves(1)


def test_it_advises(stand_in):
    stand_in.behave = lambda number, moves: moves[number]
    assert [hint(VIEW, stand_in.bot())[0].name for _ in range(2)] == ["draw", "take"]
