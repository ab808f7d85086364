import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from peaktower.agents import load
from peaktower.arena.daily import DailyChallenge, RefusalError
from peaktower.arena.database import Database
from peaktower.envs import Bot

DAY = date(2030, 5, 17)
MIDNIGHT = datetime(2030, 5, 18, tzinfo=UTC).timestamp()


@pytest.fixture
def wall():
    return SimpleNamespace(seconds=MIDNIGHT - 3600)


@pytest.fixture
def daily(wall):
    database = Database()
    with database.transaction() as sql:
        sql.execute("INSERT INTO daily_secret VALUES (1, ?)", [bytes(32)])
    return DailyChallenge(database, lambda: wall.seconds)


def result_of(attempt, seconds=0.0, choice=0):
    """The arguments of `hand_in` for a game of first moves, or with `choice=-1` of draws."""
    game, moves = attempt.timed.game.clone(), []
    while not game.over:
        moves.append(game.legal_actions()[choice])
        game.play(moves[-1])
    times = [seconds * (number / len(moves)) for number in range(1, len(moves) + 1)]
    return {"token": attempt.token, "day": attempt.day, "moves": moves, "times": times, "score": game.score}


def test_the_deal_follows_from_the_day_and_the_hosts_secret(daily, wall, tmp_path):
    deck = daily.start("Ann").timed.game.deck
    wall.seconds = MIDNIGHT - 0.001
    assert DailyChallenge(Database(), lambda: wall.seconds).start("Bob").timed.game.deck == deck
    others = [DailyChallenge(Database(tmp_path / host), lambda: wall.seconds) for host in "ab"]
    assert len({tuple(other.start("Ann").timed.game.deck) for other in others} | {tuple(deck)}) == 3
    with pytest.raises(RefusalError, match="not given out before"):
        daily.deck(DAY)
    wall.seconds = MIDNIGHT
    assert daily.deck(DAY) == deck != daily.start("Ann").timed.game.deck


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda good: {"score": good["score"] + 5}, "the moves score"),
        (lambda good: {"moves": [0, *good["moves"][1:]]}, "move 1: .* covered"),
        (lambda good: {"moves": good["moves"][:-1], "times": good["times"][1:]}, "not finished"),
        (lambda good: {"moves": ["draw", "undo"] * 10**6}, "at most 10,000 moves"),
        (lambda good: {"times": good["times"][1:]}, "moves but"),
        (lambda good: {"times": [-1, *good["times"][1:]]}, "run forward"),
        (lambda good: {"times": [59, *good["times"][1:]]}, "run forward"),
        (lambda good: {"times": [float("nan"), *good["times"][1:]]}, "run forward"),
        (lambda good: {"times": [seconds / 2 for seconds in good["times"]]}, "taken 30.0 s, but it began 60.0 s ago"),
        (lambda good: {"times": [seconds * 2 for seconds in good["times"]]}, "taken 120.0 s, but it began 60.0 s ago"),
        (lambda good: {"day": date(2030, 5, 16)}, "not that of 2030-05-16"),
        (lambda good: {"token": "guessed"}, "no such attempt"),
    ],
)
def test_a_false_result_is_refused_with_its_cause_and_nothing_is_stored(daily, wall, change, cause):
    good = result_of(daily.start("Ann"), 60)
    wall.seconds += 60
    with pytest.raises(RefusalError, match=cause):
        daily.hand_in(**good | change(good))
    assert daily.leaderboard() == []
    assert daily.hand_in(**good).score == good["score"]


def test_yesterdays_game_is_refused_as_late_and_as_todays(daily, wall):
    wall.seconds = MIDNIGHT - 1
    late = result_of(daily.start("Ann"), 0.5)
    wall.seconds = MIDNIGHT
    with pytest.raises(RefusalError, match="midnight"):
        daily.hand_in(**late)
    today = daily.start("Ann")
    with pytest.raises(RefusalError, match=r"move \d+"):
        daily.hand_in(**late | {"token": today.token, "day": today.day})
    assert daily.leaderboard(DAY) == daily.leaderboard() == []


def test_only_the_first_started_attempt_counts(daily):
    good = result_of(daily.start("Ann Lee"))
    with pytest.raises(RefusalError, match="only the first attempt"):
        daily.start("ann_lee")
    daily.hand_in(**good)
    with pytest.raises(RefusalError, match="already been handed in"):
        daily.hand_in(**good)
    assert len(daily.leaderboard()) == 1


def test_of_simultaneous_starts_under_one_name_one_succeeds(daily):
    together = threading.Barrier(8)

    def start():
        together.wait(60)
        return daily.start("Ann")

    with ThreadPoolExecutor(8) as threads:
        futures = [threads.submit(start) for _ in range(8)]
    assert [isinstance(future.exception(), RefusalError) for future in futures].count(False) == 1


def test_the_board_ranks_by_score_then_time_then_who_handed_in_first(daily, wall):
    games = {"later": (9, 0), "low": (6, -1), "slow": (10, 0), "earlier": (9, 0), "quick'); --": (8, 0)}
    results = {name: result_of(daily.start(name), *game) for name, game in games.items()}
    assert results["low"]["score"] < results["slow"]["score"]
    wall.seconds += 10
    for result in reversed(results.values()):
        daily.hand_in(**result)
    assert [entry.player for entry in daily.leaderboard()] == ["quick'); --", "earlier", "later", "slow", "low"]


def test_bots_are_marked_get_no_undo_and_take_no_persons_attempt(daily):
    entry = daily.play_bot("greedy", load("tripeaks", "greedy"))
    assert (entry.bot, entry.undos, entry.hints) == (True, 0, 0)
    for bot in (False, True):
        good = result_of(daily.start("mine" if bot else "greedy", bot=bot))
        undone = good | {"moves": ["draw", "undo", *good["moves"]], "times": [0, 0, *good["times"]]}
        if bot:
            with pytest.raises(RefusalError, match="no undo"):
                daily.hand_in(**undone)
        else:
            entry = daily.hand_in(**undone, hints=2)
            assert (entry.bot, entry.undos, entry.hints) == (False, 1, 2)


def test_a_broken_bot_keeps_its_attempt(daily):
    class Broken(Bot):
        def act(self, view):
            return 0

    with pytest.raises(ValueError, match="illegal"):
        daily.play_bot("mine", Broken())
    assert daily.play_bot("mine", load("tripeaks", "random")).rank == 1
