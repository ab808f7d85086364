"""Many games played side by side in this process, with one call of a bot for all that wait on it."""

import functools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.clocks import Clock, TimeControl
from peaktower.arena.contests.deals import Deals
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import LOADING_SECONDS, Fault
from peaktower.arena.workers.processes import watch
from peaktower.envs.arrays import Views
from peaktower.envs.game import Game
from peaktower.envs.game_ids import MATCH_LANES, ROWS, new_lanes
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, States
from peaktower.envs.tower_poker import rules as tower_rules
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, fold, fold_rows

#: How a game ended. `score` is TriPeaks' points, or seat 0's result in half points: 2, 1 or 0.
OUTCOME = np.dtype([("score", np.int16), ("cleared", np.bool_), ("half_points", np.int8, 2)])
Outcomes = NDArray[Any]
#: The most games that are played side by side. Their states then stay in the processor's cache.
MAX_BLOCK = 1024
# A call of a bot for many games is allowed the time limit once more for every so many games.
_GAMES_PER_LIMIT = 300
MAX_BOTS, _ATTEMPTS = 64, 8


def contest_lanes() -> int:
    return new_lanes(_ATTEMPTS * MATCH_LANES)


class Waiting(NamedTuple):
    """What a worker tells of a lone game before each call of a bot, so that the game outlives the process."""

    seat: int
    numbers: range
    moves: list[int]
    times: list[float]


@dataclass
class Lockstep:
    """Some deals, and the entrant in each seat. Under a clock there is one deal."""

    deals: Deals
    numbers: range
    seats: Sequence[Entrant]
    control: TimeControl | None = None
    #: In a worker process, the seconds that one move may take beyond any time bank.
    time_limit: float | None = None
    #: The number of the bot in each seat, the contest's own lanes of game ids, and how often these games were played.
    lineup: tuple[int, ...] = (0,)
    lanes: int = field(default_factory=contest_lanes)
    attempt: int = 0
    #: Where a language model's answers are kept, and found again. Without it, its calls are not counted.
    transcripts: Path | None = None
    #: So many of the first games are finished before the others' first move.
    leading: int = 0
    #: The seat that was called last.
    mover: int = 0
    #: By row, for each game that was lost unfinished: the seat that lost it, and why.
    faults: dict[int, tuple[int, Fault]] = field(default_factory=dict)
    #: Under a clock, the seconds from the start to each move.
    times: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.game_type = game_spec(self.deals.game).game
        self.states = self.deals.states(self.numbers)

    def play(self, key: int | None = None, *, afresh: bool = True) -> None:
        """Finish the games. Moving illegally or running out of time is a fault. A bot's exception passes through."""
        key = int(self.deals.bot_keys(self.numbers[:1])[0]) if key is None else key
        with ExitStack() as playing:
            for seat, entrant in enumerate(self.seats):
                self._wait_on(seat, LOADING_SECONDS)
                entrant.seconds, entrant.moves = 0.0, 0
                if self.transcripts:
                    entrant.keep_ledger(self.transcripts, functools.partial(self.deals.title, lineup=self.lineup))
                # A timed game cannot be repeated anyway, so the bot is kept. A fresh one might lose time warming up.
                playing.enter_context(entrant.playing(fold(~key, seat), afresh=afresh and not self.control))
            self._play()
        if any(entrant.must_play_again for entrant in self.seats):
            self.states, self.faults, self.times = self.deals.states(self.numbers), {}, []
            self.attempt += _ATTEMPTS // 2
            self.play()

    def game_ids(self, seat: int) -> Integers:
        """A bot that is told when games begin gets the same ids in every run, so it may draw its luck from them.

        Any other cannot know that its memory is stale, and gets ids that it has not seen in an earlier run either.
        """
        lane = seat + 2 * (self.lineup[0] + MAX_BOTS * self.lineup[-1])
        unseen = 0 if self.seats[seat].bot.keeps_memory else self.lanes + self.attempt * MATCH_LANES * ROWS
        return np.arange(self.numbers.start, self.numbers.stop) + lane * ROWS + unseen

    def histories(self) -> NDArray[np.int16]:
        """(N, most moves) each game's actions, and then -1."""
        is_played = np.arange(self.states["history"].shape[1]) < self.states["moves"][:, None]
        return np.where(is_played, self.states["history"], -1)

    def moves_digests(self) -> Keys:
        """(N,) a number that stands for each game's moves."""
        return fold_rows(self.histories().astype(np.int64))

    def _play(self) -> None:
        ids = [self.game_ids(seat) for seat in range(len(self.seats))]
        for seat, entrant in enumerate(self.seats):
            self._wait_on(seat)
            entrant.bot.begin(ids[seat].copy())
        leads = np.arange(len(self.states)) < self.leading
        for playing in filter(np.any, (leads, ~leads)):
            self._finish(playing, ids)
        for seat, entrant in enumerate(self.seats):
            self._wait_on(seat)
            entrant.bot.end_games(ids[seat])

    def _finish(self, playing: NDArray[np.bool_], ids: list[Integers]) -> None:
        gather, apply = _kernels(self.game_type.engine.rules)
        states, deal_keys = self.states, self.deals.bot_keys(self.numbers)
        began = self._charged()
        clock = Clock(self.control, self._charged) if self.control else None
        if clock:
            clock.start(0)
        while playing.any():
            for seat, entrant in enumerate(self.seats):
                # New arrays, since a bot may keep or change them. They are zeroed, since freed memory may hold decks.
                rows, keys = np.zeros((2, len(states)), np.int64)
                seen = np.zeros(len(states), states.dtype)
                if not (count := gather(states, playing, seat, deal_keys, rows, seen, keys)):
                    continue
                views = Views(self.game_type.view_type, seen[:count], ids[seat][rows[:count]])
                if clock:
                    views.time_left, views.increment = np.array([clock.left(seat)]), clock.control.increment
                self._wait_on(seat, clock.left(seat) if clock else 0)
                actions = entrant.ask(views, keys[:count])
                if clock and clock.flagged is not None:
                    self.faults[0] = seat, Fault("time", "the time bank ran out")
                    playing[0] = False
                    break
                for index in range(apply(states, playing, rows, actions)):
                    row, action = int(rows[index]), int(actions[index])
                    self.faults[row] = seat, Fault.of_action(self.game(row).view(), action)
                if clock and not self.faults:
                    self.times.append(self._charged() - began)
                    if states[0]["to_move"] != seat:
                        clock.end_turn()

    def game(self, row: int) -> Game[Any]:
        return self.game_type.from_states(self.states[row, None])

    def outcomes(self) -> Outcomes:
        """A fault gets the worst outcome, so that it never pays: no points, or all the towers lost."""
        outcomes = np.zeros(len(self.states), OUTCOME)
        if game_spec(self.deals.game).seats == 1:
            outcomes["score"], outcomes["cleared"] = self.states["score"], self.states["board"] == 0
            outcomes[list(self.faults)] = 0
        else:
            outcomes["half_points"] = self.states["half_points"]
            _fill_results(self.states, outcomes)
            for row, (seat, _) in self.faults.items():
                outcomes[row] = (2 * seat, False, np.roll([0, 2 * self.deals.settings["towers"]], seat))
        return outcomes

    def _wait_on(self, seat: int, bank: float = 0) -> None:
        self.mover, games = seat, len(self.states)
        if self.time_limit:
            # A hang can be blamed on a seat only if the block is one game.
            note = Waiting(seat, self.numbers, self.game(0).history, self.times.copy()) if games == 1 else None
            watch(bank + self.time_limit * (1 + (games - 1) / _GAMES_PER_LIMIT), note)

    def _charged(self) -> float:
        return sum(entrant.seconds for entrant in self.seats)


@kernel
def _fill_results(states: States, outcomes: Outcomes) -> None:
    for row in range(len(states)):
        outcomes[row].score = 2 * tower_rules.result(states[row], 0)


@functools.cache
def _kernels(rules: ModuleType) -> tuple[Any, Any]:
    @kernel
    def gather(
        states: States, playing: NDArray[np.bool_], seat: int, deal_keys: Keys, rows: Integers, seen: States, keys: Keys
    ) -> int:
        """Fill in the row, view and key of each game that waits on the seat, and count them."""
        count = 0
        for row in range(len(states)):
            if playing[row] and states[row].to_move == seat:
                copy_record(seen[count], states[row])
                rules.hide(seen[count], seat)
                rows[count], keys[count] = row, fold(fold(deal_keys[row], seat), states[row].moves)
                count += 1
        return count

    @kernel
    def apply(states: States, playing: NDArray[np.bool_], rows: Integers, actions: Integers) -> int:
        """Play the legal actions. Move the others and their rows to the front, and count them."""
        refused = 0
        for index in range(len(actions)):
            row, action = rows[index], actions[index]
            if rules.is_legal(states[row], action):
                rules.play(states[row], action)
                playing[row] = not states[row].over
            else:
                rows[refused], actions[refused], playing[row] = row, action, False
                refused += 1
        return refused

    return gather, apply
