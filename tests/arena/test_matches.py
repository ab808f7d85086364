import json
import sqlite3
import time
from contextlib import closing
from functools import partial

import numba
import numpy as np
import pytest

from peaktower.agents import load
from peaktower.arena import Deals, ForfeitWarning, match, measure
from peaktower.arena.contests import matches
from peaktower.envs import Bot, TriPeaks
from peaktower.envs.records import Record


def poker(*bots, **options):
    return match("tower-poker", *bots, **{"workers": 0, "block_size": None if "clock" in options else 64} | options)


def figures(result):
    return {name: value for name, value in result.as_json().items() if name != "seconds_per_move"}


def test_the_sets_of_deals_never_change():
    assert {name: Deals("tripeaks", 1000, name)[999].deck[:8] for name in ("seeded", "validation", "test")} == {
        "seeded": [0, 12, 21, 45, 31, 36, 8, 42],
        "validation": [0, 16, 28, 3, 51, 7, 2, 15],
        "test": [23, 7, 20, 29, 39, 2, 43, 46],
    }


def test_only_the_seeded_set_follows_the_seed_and_no_set_meets_training():
    def decks(name, seed):
        return {tuple(game.deck) for game in Deals("tripeaks", 50, name, seed)}

    assert decks("test", 0) == decks("test", 1)
    training = {tuple(TriPeaks(seed).deck) for seed in range(50)}
    sets = [decks("test", 0), decks("validation", 0), decks("seeded", 0), decks("seeded", 1), training]
    assert len(set().union(*sets)) == 250


def test_the_figures_are_those_of_the_recorded_games(tmp_path):
    result = poker("random", Sloppy(), deals=12, mode="random", records=tmp_path, names=["a", "b"])
    records = [Record.load(path) for path in sorted(tmp_path.iterdir())]
    pairs = list(zip(records[::2], records[1::2], strict=True))
    for first, second in pairs:
        assert (first.deck, first.jokers, first.players) == (second.deck, second.jokers, second.players[::-1])
    scores = [
        [(one.result.winner == seat) + (one.result.winner is None) / 2 for seat, one in enumerate(pair)]
        for pair in pairs
    ]
    assert result.per_deal.tolist() == scores
    assert 0 < result.score == pytest.approx(np.mean(scores))
    assert [score.value for score in result.by_seat] == pytest.approx(np.mean(scores, axis=0))
    assert [result.lost, result.drawn, result.won] == [np.sum(np.equal(scores, score)) for score in (0, 0.5, 1)]
    for bot, name in enumerate("ab"):
        points = [record.result.points[record.players.index(name)] for record in records]
        assert result.tower_points[bot].value == pytest.approx(np.mean(points))


class Sloppy(Bot):
    def act(self, view):
        return self.rng.choice(view.legal_actions())


def test_a_bot_ties_with_itself_on_every_deal():
    result = poker("greedy", "greedy", deals=100, mode="split")
    assert result.pair_counts == [0, 0, 100, 0, 0]
    assert result.interval[0] < result.score == 0.5 < result.interval[1]
    assert result.names == ["greedy", "greedy (2)"]


def test_results_do_not_depend_on_the_blocks():
    results = [poker(Sloppy(), "random", deals=10, block_size=size) for size in (1, 3, 64)]
    assert figures(results[0]) == figures(results[1]) == figures(results[2])
    assert measure("tower-poker", Sloppy(), "random", deals=10, deal_set="seeded") == results[0].mean
    assert figures(poker(Sloppy(), "random", deals=10, seed=1))["tower_points"] != figures(results[0])["tower_points"]


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_bots_are_given_views_and_never_the_same_key(game):
    seen, given = set(), []

    class Spy(Bot):
        def act_batch(self, views, keys):
            seen.update(view.states.tobytes() for view in views)
            given.extend(keys.tolist())
            return load(game, "random").act_batch(views, keys)

    match(game, Spy(), *["random"] * (game == "tower-poker"), deals=3, workers=0)
    assert {deal.view().states.tobytes() for deal in Deals(game, 3)} <= seen
    assert len(set(given)) == len(given)


def test_tripeaks_compares_bots_deal_by_deal():
    result = match("tripeaks", "greedy", "random", deals=40, highest=True, workers=0, block_size=16)
    greedy, random = result.per_deal.T
    assert result.mean == measure("tripeaks", "greedy", deals=40, deal_set="seeded")
    assert result.bots[1].difference.value == pytest.approx(np.mean(random - greedy))
    assert result.bots[0].share.value == pytest.approx(greedy.mean() / result.highest.value)
    assert 0 == result.bots[1].cleared.value < result.bots[0].cleared.value < result.bots[0].share.high < 1
    assert "solver (sees hidden cards)" in repr(result)
    assert json.loads(json.dumps(result.as_json(), allow_nan=False))["score"] == result.score


def test_a_long_match_keeps_no_result_per_deal(monkeypatch):
    monkeypatch.setattr(matches, "KEPT_DEALS", 10)
    assert poker("greedy", "random", deals=11).per_deal is None
    assert match("tripeaks", "greedy", deals=11, workers=0).per_deal is None


def test_the_sequential_test_stops_early():
    stronger, equal = poker("greedy", "random", sprt=100), poker("greedy", "greedy", sprt=(0, 100))
    assert (stronger.verdict, equal.verdict) == ("accepted", "rejected")
    assert max(stronger.deals, equal.deals) < 20
    assert poker("greedy", "random", sprt=100, deals=stronger.deals - 1).verdict == "undecided"


@pytest.mark.parametrize(
    ("misdeed", "cause", "reason"),
    [
        (lambda: 1 / 0, "error", "ZeroDivisionError"),
        (lambda: __import__("sys").exit(3), "error", "SystemExit"),
        (lambda: None, "error", "must return one action's number"),
        (lambda: 0.0, "error", "must return one action's number"),
        (lambda: 266, "illegal move", "a turn begins with a draw"),
        (lambda: -1, "illegal move", "from 0 to 266"),
    ],
)
def test_only_the_guilty_game_is_forfeited(misdeed, cause, reason, tmp_path):
    trigger = Deals("tower-poker", 6)[4].view()

    class Guilty(Sloppy):
        def act(self, view):
            return misdeed() if view == trigger else super().act(view)

    result, clean = poker(Guilty(), "random", deals=6, records=tmp_path), poker(Sloppy(), "random", deals=6)
    clean.per_deal[4, 0] = 0
    assert result.per_deal.tolist() == clean.per_deal.tolist()
    [forfeit] = result.forfeits
    assert (forfeit.bot, forfeit.deal, forfeit.seat, forfeit.cause) == ("Guilty", 4, 0, cause)
    assert reason in forfeit.reason
    for report in (repr(result), result.markdown(), result.latex(), result._repr_html_()):
        assert "Guilty in deal 4, seat 0" in report
    assert ("Traceback" in repr(result)) == (reason in ("ZeroDivisionError", "SystemExit"))
    assert Record.load(tmp_path / "deal-4-bots-0-1.json").result.ending == "forfeit"


def test_a_bot_that_fails_once_its_game_is_over_has_a_record_of_its_forfeit(tmp_path):
    class Untidy(Bot):
        def act(self, view):
            return view.legal_actions()[0]

        def end_games(self, game_ids):
            raise KeyError

    with pytest.warns(ForfeitWarning):
        poker(Untidy(), "random", deals=1, clock="blitz", records=tmp_path)
    assert [Record.load(file).result.ending for file in tmp_path.iterdir()] == ["forfeit"] * 2


def test_a_forfeit_never_pays():
    def quits_late(view):
        return view.legal_actions()[0] if len(view.history) < 20 else 1000

    assert match("tripeaks", quits_late, deals=5, workers=0).score == 0
    result = poker("random", quits_late, deals=5)
    assert (result.score, [points.value for points in result.tower_points]) == (1, [5, 0])
    assert result.incidents.counts == {"quits_late": 10}
    with pytest.raises(ValueError, match="quits_late in deal 0, move 21"):
        measure("tripeaks", quits_late)


def test_a_block_that_fails_only_as_a_batch_is_reported():
    class Single(Bot):
        def act_batch(self, views, keys):
            [view] = views
            return [view.legal_actions()[0]]

    result = match("tripeaks", Single(), deals=4, block_size=2, workers=0)
    assert (result.forfeits, result.incidents.replays) == ([], 2)
    assert "too many values to unpack" in result.warning()


def test_a_clock_charges_thinking_and_adds_the_increment(monkeypatch, tmp_path):
    now, told = [0.0], []
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def slow(view):
        told.append((view.time_left, view.increment))
        now[0] += 2
        return view.legal_actions()[0]

    result = poker(slow, "random", deals=1, clock="7+1", records=tmp_path)
    # The first move of all is free; the increment comes after a placement only.
    assert told[:7] == [(7, 1), (7, 1), (6, 1), (4, 1), (3, 1), (1, 1), (7, 1)]
    assert [(forfeit.cause, forfeit.seat) for forfeit in result.forfeits] == [("time", 0), ("time", 1)]
    record = Record.load(tmp_path / "deal-0-bots-0-1.json")
    assert (record.result.ending, record.result.winner, record.times[-1]) == ("time", 1, 8)


def test_compiling_is_not_charged_to_a_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(numba.core.event, "timer", lambda: now[0])

    def compiles_for_an_hour(view):
        with numba.core.compiler_lock.global_compiler_lock:
            now[0] += 3600
        return view.legal_actions()[0]

    assert poker(compiles_for_an_hour, "random", deals=1, clock="bullet").forfeits == []


class Interrupted(Sloppy):
    """It counts the blocks in a file, where no resumed run can take that for a change in the bot."""

    def __init__(self, folder, strength=1):
        self.counter, self.strength = folder.parent / f"{folder.name}.count", strength

    def begin(self, game_ids):
        with self.counter.open("a") as file:
            file.write(".")
        if self.counter.read_text() == "....":
            raise KeyboardInterrupt


def test_a_resumed_run_plays_each_game_once(tmp_path):
    options = {"deals": 10, "block_size": 2, "out": tmp_path, "records": tmp_path / "games"}
    with pytest.raises(KeyboardInterrupt):
        poker(Interrupted(tmp_path), "random", **options)
    with pytest.raises(ValueError, match="already holds files"):
        poker(Interrupted(tmp_path), "random", **options)
    with pytest.raises(ValueError, match="it had seed 0, not 1"):
        poker(Interrupted(tmp_path), "random", **options, resume=True, seed=1)
    with pytest.raises(ValueError, match="the code and the attributes of the bots"):
        poker(Interrupted(tmp_path, strength=2), "random", **options, resume=True)
    resumed = poker(bot := Interrupted(tmp_path), "random", **options, resume=True)
    assert len(bot.counter.read_text()) == 4 + 1 + 7, "one saved block is played again, to check the bot"
    assert figures(resumed) == figures(poker(Sloppy(), "random", deals=10, names=resumed.names))
    assert len(list((tmp_path / "games").iterdir())) == 20
    assert json.loads((tmp_path / "results.json").read_text()) == resumed.as_json()


@pytest.mark.parametrize("statement", ["PRAGMA locking_mode", "PRAGMA user_version", "CREATE TABLE", "INSERT INTO run"])
def test_a_run_stopped_while_it_makes_its_journal_resumes(tmp_path, monkeypatch, statement):
    class Stopping(sqlite3.Connection):
        def execute(self, text, *values):
            return self.stop_after(super().execute(text, *values), text)

        def executescript(self, text):
            return self.stop_after(super().executescript(text), text)

        def stop_after(self, cursor, text):
            if statement in text:
                raise KeyboardInterrupt
            return cursor

    play = partial(match, "tripeaks", "greedy", deals=9, workers=0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Stopping))
        play(out=tmp_path)
    for _ in range(2):
        assert play(out=tmp_path, resume=True).per_deal.tolist() == play().per_deal.tolist()


def test_a_run_is_not_resumed_with_an_edited_bot_or_from_a_bad_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def play():
        return match("tripeaks", "mine:play", deals=2, workers=0, out="run", resume=True)

    (tmp_path / "mine.py").write_text("def play(observation, mask): return mask.argmax()")
    assert play().as_json() == play().as_json()
    (tmp_path / "mine.py").write_text("def play(observation, mask): return mask.nonzero()[0][-1]")
    with pytest.raises(ValueError, match="has changed since"):
        play()
    with closing(sqlite3.connect("run/progress.sqlite")) as sql:
        sql.execute("PRAGMA user_version = 4")
        with pytest.raises(ValueError, match="another run is using it"):
            play()
    with pytest.raises(ValueError, match="version 4, newer"):
        play()
    (tmp_path / "run/progress.sqlite").write_text("damaged " * 100)
    with pytest.raises(ValueError, match="not a database"):
        play()


@pytest.mark.parametrize(
    ("game", "bots", "options", "message"),
    [
        ("chess", ["greedy"], {}, "unknown game"),
        ("tripeaks", [], {}, "number of bots"),
        ("tripeaks", ["greedy", "gredy"], {}, "unknown bot 'gredy'"),
        ("tripeaks", ["greedy"], {"deals": 0}, "number of deals"),
        ("tripeaks", ["greedy"], {"deal_set": "train"}, "validation, test"),
        ("tripeaks", ["greedy"], {"mode": "wild"}, "unknown tripeaks setting 'mode'"),
        ("tripeaks", ["greedy"], {"clock": "blitz"}, "only tower poker"),
        ("tripeaks", ["greedy"], {"sprt": 5}, "for tower poker"),
        ("tripeaks", ["greedy"], {"names": ["a", "b"]}, "2 names"),
        ("tripeaks", ["greedy"], {"names": ["two\nlines"]}, "one line"),
        ("tripeaks", ["greedy"], {"resume": True}, "name the folder"),
        ("tripeaks", ["greedy"], {"time_limit": 0}, "time limit"),
        ("tripeaks", ["greedy"], {"workers": -1}, "number of workers"),
        ("tower-poker", ["greedy"], {}, "two bots"),
        ("tower-poker", ["greedy"] * 2, {"mode": "jokers"}, "unknown mode"),
        ("tower-poker", ["greedy"] * 2, {"highest": True}, "only TriPeaks"),
    ],
)
def test_mistakes_are_named_and_leave_no_files(game, bots, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        match(game, *bots, **{"workers": 0, "records": tmp_path} | options)
    assert not list(tmp_path.iterdir())
