import os
import time

import pytest
from numba.core import compiler_lock

from peaktower.arena.bot_series import play_series
from peaktower.arena.referees.referee import Referee
from peaktower.arena.workers import remote_bots
from peaktower.arena.workers.processes import Process
from peaktower.envs import Bot, TowerPoker
from peaktower.envs.game_ids import ROWS


class Faulty(Bot):
    """Misbehaves in another way in each game, and plays the fifth properly."""

    def act(self, view):
        if view.game_id % ROWS == 1:
            raise RuntimeError("out of ideas")
        if view.game_id % ROWS == 2:
            return 266
        if view.game_id % ROWS == 3:
            os._exit(3)
        if view.game_id % ROWS == 4:
            time.sleep(600)
        return view.legal_actions()[0]


@pytest.mark.manual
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
        if view.game_id % ROWS == 1 and not view.history:
            with compiler_lock.global_compiler_lock:
                time.sleep(2.5)
        if view.game_id % ROWS == 2:
            time.sleep(600)
        return view.legal_actions()[0]


@pytest.mark.manual
def test_a_clock_charges_hanging_and_not_compiling():
    series = play_series(Dawdler(), "random", games=2, clock="1+0.25", seed=0)
    assert [(record.result.ending, record.result.loser) for record in series.records] == [("played", None), ("time", 1)]


def test_a_bot_that_cannot_be_loaded_is_an_error_and_no_forfeit():
    with pytest.raises(ValueError, match="unknown bot 'nobody'"):
        play_series("nobody", "random")


@pytest.mark.manual
def test_a_series_of_a_variant_is_unrated_and_needs_bots_that_can_play_it():
    series = play_series("greedy", "random", games=1, seed=0, variant="tiny")
    assert (series.pool, series.records[0].final().variant.towers, series.records[0].result.ending) == (
        None,
        1,
        "played",
    )
    with pytest.raises(ValueError, match="needs the full board"):
        play_series("ppo", "random", variant="tiny")


class Diarist(Bot):
    """Notes each id that it is told of and each that it moves under. Its practice turn ends its process."""

    def __init__(self, folder):
        self.folder = folder

    def begin(self, game_ids):
        (self.folder / f"{game_ids[0]}.begun").touch(exist_ok=not game_ids[0])

    def act(self, view):
        if view.game_id == 0 and not (self.folder / "crashed").exists():
            (self.folder / "crashed").touch()
            os._exit(3)
        (self.folder / f"{view.game_id}.moved").touch()
        return view.legal_actions()[0]


def test_each_seat_of_each_game_has_its_own_id_and_a_crash_in_practice_costs_nothing(tmp_path):
    series = play_series(Diarist(tmp_path), Diarist(tmp_path), games=2, seed=0)
    assert [record.result.ending for record in series.records] == ["played"] * 2
    begun, moved = ({file.stem for file in tmp_path.glob(f"*.{kind}")} for kind in ("begun", "moved"))
    assert begun == moved and "0" in moved and len(moved) == 1 + 2 * 2


def test_a_bot_whose_process_has_let_it_go_is_loaded_again():
    class Counter(Bot):
        """Draws at its first move, and takes from then on."""

        made = 0

        def act(self, view):
            self.made += 1
            return view.legal_actions()[self.made > 1]

    process, view = Process(), TowerPoker(seed=0).view()
    bots = [remote_bots.RemoteBot(seat, lambda: Referee(Counter())) for seat in range(3)]
    try:
        process.run(setattr, remote_bots, "KEPT_SEATS", 2)
        moves = [view.action_name(bots[seat].move(process, view, 0, 30)[0]) for seat in (0, 1, 0, 2, 0, 1)]
    finally:
        process.kill()
    assert moves == ["draw", "draw", "take", "draw", "take", "draw"]
