import os
import time

import pytest
from numba.core import compiler_lock

from peaktower.arena.bot_series import play_series
from peaktower.envs import Bot


class Faulty(Bot):
    """Misbehaves in another way in each game, and plays the fifth properly."""

    def act(self, view):
        if view.game_id == 1:
            raise RuntimeError("out of ideas")
        if view.game_id == 2:
            return 266
        if view.game_id == 3:
            os._exit(3)
        if view.game_id == 4:
            time.sleep(600)
        return view.legal_actions()[0]


def test_a_fault_loses_that_game_alone():
    series = play_series(Faulty(), "random", games=9, clock=None, time_limit=1, seed=0)
    results = [record.result for record in series.records]
    assert [(result.ending, result.loser) for result in results[:5]] == [
        *(("forfeit", seat) for seat in (0, 1, 0, 1)),
        ("played", None),
    ]
    causes = ["RuntimeError: out of ideas", "move 3: action 266 is illegal", "exit status 3", "time limit"]
    assert all(cause in result.reason for cause, result in zip(causes, results, strict=False))


class Dawdler(Bot):
    """Compiles for longer than its bank in the first game, and hangs in the second."""

    def begin(self, game_ids):
        self.begun = game_ids.tolist()

    def act(self, view):
        assert self.begun == [view.game_id]
        if view.game_id and not (0 < view.time_left <= 30 and view.increment == 0.25):
            raise RuntimeError("the bot was not told its time")
        if view.game_id == 1 and not view.history:
            with compiler_lock.global_compiler_lock:
                time.sleep(2.5)
        if view.game_id == 2:
            time.sleep(600)
        return view.legal_actions()[0]


def test_a_clock_charges_hanging_and_not_compiling():
    series = play_series(Dawdler(), "random", games=2, clock="1+0.25", seed=0)
    assert [(record.result.ending, record.result.loser) for record in series.records] == [("played", None), ("time", 1)]


def test_a_bot_that_cannot_be_loaded_is_an_error_and_no_forfeit():
    with pytest.raises(ValueError, match="unknown bot 'nobody'"):
        play_series("nobody", "random")


def test_a_series_of_a_variant_is_unrated_and_needs_bots_that_can_play_it():
    series = play_series("greedy", "random", games=1, seed=0, variant="tiny")
    assert (series.pool, series.records[0].final().variant.towers, series.records[0].result.ending) == (
        None,
        1,
        "played",
    )
    with pytest.raises(ValueError, match="needs the full board"):
        play_series("ppo", "random", variant="tiny")
