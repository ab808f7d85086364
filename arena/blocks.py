"""A block of deals as a worker plays it, and what becomes of one that fails."""

import contextlib
import math
import pickle
import random
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from peaktower.agents.adapters import Adapter
from peaktower.agents.loading import load
from peaktower.arena.clocks import TimeControl
from peaktower.arena.deals import Deals
from peaktower.arena.play import OUTCOME, Cause, Contestant, Fault, Outcomes, Table
from peaktower.arena.processes import WorkerFailure, watch
from peaktower.envs.bots import Bot

_LOADING_SECONDS = 600


class Block(NamedTuple):
    numbers: range
    #: The number of the bot in each seat. With none, the TriPeaks solver finds the highest scores.
    lineup: tuple[int, ...]


@dataclass(frozen=True)
class Forfeit:
    """A game that a bot lost without finishing it."""

    bot: str
    deal: int
    seat: int
    opponent: str | None
    cause: Cause
    reason: str
    traceback: str = ""

    def __str__(self) -> str:
        where = f", seat {self.seat} against {self.opponent}" if self.opponent else ""
        return f"{self.bot} in deal {self.deal}{where}: {self.cause} ({self.reason})"


@dataclass
class Played:
    """What came of a block."""

    outcomes: Outcomes
    #: By seat, the seconds of thinking and the moves made in them.
    thinking: list[tuple[float, int]] = field(default_factory=list)
    forfeits: list[Forfeit] = field(default_factory=list)
    #: Why the block had to be played again, if no game was then found guilty.
    mishap: str = ""
    #: Each game's record as JSON, if they were asked for.
    records: list[str] = field(default_factory=list)


class _BotFailure(WorkerFailure):
    """A bot raised an exception while it played several games."""


@dataclass
class Referee:
    """Plays blocks. Each worker has a copy, which loads the bots for itself."""

    deals: Deals
    names: list[str]
    #: Names to load, bots, or pickled bots.
    bots: list[Any]
    control: TimeControl | None
    #: `None` when playing in the user's own process.
    time_limit: float | None
    keeps_records: bool
    _loaded: list[tuple[Contestant, bytes | None]] = field(default_factory=list)

    def __call__(self, block: Block) -> Played:
        # All at once, so that a mistake in the last of them shows at the start.
        self._loaded = self._loaded or [self._load(number) for number in range(len(self.bots))]
        self._watch(math.inf)
        if not block.lineup:
            return self._solve(block.numbers)
        table = Table(self.deals, block.numbers, [self._seated(bot) for bot in block.lineup], self.control)
        if self.time_limit:
            table.time_limit = self.time_limit
            _seed_global_generators(int(self.deals.bot_keys(block.numbers[:1])[0]))
        try:
            table.play()
        except (Exception, SystemExit) as error:
            if len(block.numbers) > 1:
                raise _BotFailure(_traceback(error)) from None
            reason = f"{type(error).__name__}: {error!s:.200}"
            table.faults[0] = Fault(table.mover, "error", reason, _traceback(error))
        return self._played(block, table)

    def rescue(self, block: Block, failure: WorkerFailure, run: Callable[[Block], Played]) -> Played:
        """Play a failed block again so that only its guilty games are lost."""
        # A process may have been killed from outside, so a first death is blamed on nobody.
        if not failure.hung and not isinstance(failure, _BotFailure):
            try:
                played = run(block)
            except WorkerFailure as again:
                failure = again
            else:
                played.mishap = str(failure)
                return played
        if isinstance(failure.note, str):
            raise ValueError(f"cannot load the bot {failure.note}: {failure}")
        if len(block.numbers) > 1:
            return self._game_by_game(block, failure, run)
        if not isinstance(failure.note, int):
            raise failure
        reason = f"no move within {self.time_limit:g} s" if failure.hung else str(failure)
        table = Table(self.deals, block.numbers, [])
        table.faults[0] = Fault(failure.note, "hang" if failure.hung else "crash", reason)
        return self._played(block, table)

    def _game_by_game(self, block: Block, failure: WorkerFailure, run: Callable[[Block], Played]) -> Played:
        games = []
        for number in block.numbers:
            game = Block(range(number, number + 1), block.lineup)
            try:
                games.append(run(game))
            except WorkerFailure as guilty:
                games.append(self.rescue(game, guilty, run))
        timed = np.sum([game.thinking for game in games if game.thinking] or np.zeros((1, 0, 2)), axis=0)
        forfeits = [forfeit for game in games for forfeit in game.forfeits]
        return Played(
            np.concatenate([game.outcomes for game in games]),
            [(seconds, int(moves)) for seconds, moves in timed.tolist()],
            forfeits,
            "" if forfeits else str(failure),
            [record for game in games for record in game.records],
        )

    def _watch(self, seconds: float, loading: str | None = None) -> None:
        if self.time_limit:
            watch(seconds, loading)

    def _seated(self, number: int) -> Contestant:
        contestant, snapshot = self._loaded[number]
        if snapshot:
            contestant.bot = pickle.loads(snapshot)
        contestant.seconds, contestant.moves = 0.0, 0
        return contestant

    def _load(self, number: int) -> tuple[Contestant, bytes | None]:
        bot, snapshot = self.bots[number], None
        self._watch(_LOADING_SECONDS, self.names[number])
        if self.time_limit:
            _seed_global_generators(self.deals.seed)
        try:
            bot = pickle.loads(bot) if isinstance(bot, bytes) else bot
        except Exception as error:
            raise ValueError(f"cannot load the bot {self.names[number]} in a worker: {error!r}") from error
        bot = load(self.deals.game, bot, self.deals.seed)
        # A user's bot may hold a generator or other state. A fresh copy for each block keeps its play from
        # depending on which blocks this worker was given. One that cannot be copied is used as it is.
        # Under a clock nothing repeats anyway, and a fresh copy might be charged for warming up.
        is_users = isinstance(bot, Adapter) or not type(bot).__module__.startswith("peaktower.")
        if is_users and self.time_limit and not self.control:
            with contextlib.suppress(Exception):
                pickle.loads(pickled := cloudpickle.dumps(bot))
                snapshot = pickled
        return Contestant(bot), snapshot

    def _solve(self, numbers: range) -> Played:
        from peaktower.agents.tripeaks.solver import highest_scores

        outcomes = np.zeros(len(numbers), OUTCOME)
        outcomes["score"] = highest_scores(self.deals.states(numbers))
        return Played(outcomes)

    def _played(self, block: Block, table: Table) -> Played:
        names = [self.names[bot] for bot in block.lineup]
        played = Played(table.outcomes(), [(seat.seconds, seat.moves) for seat in table.seats])
        for row, fault in sorted(table.faults.items()):
            opponent = names[1 - fault.seat] if len(names) > 1 else None
            facts = (fault.seat, opponent, fault.cause, fault.reason, fault.traceback)
            played.forfeits.append(Forfeit(names[fault.seat], block.numbers[row], *facts))
        if self.keeps_records:
            self._watch(math.inf)
            played.records = [self._record(table, row, names) for row in range(len(block.numbers))]
        return played

    def _record(self, table: Table, row: int, names: list[str]) -> str:
        from peaktower.envs.records import Record

        notes = {"deal_set": self.deals.deal_set, "seed": self.deals.seed, "deal": table.numbers[row]}
        facts: dict[str, Any] = {"notes": notes}
        if self.control:
            notes["clock"], facts["times"] = str(self.control), table.times
        if fault := table.faults.get(row):
            ending = "time" if fault.cause == "time" else "forfeit"
            facts |= {"ending": ending, "loser": fault.seat, "reason": fault.reason}
        return Record.of(table.game(row), names, **facts).to_json()


def _traceback(error: BaseException) -> str:
    """From the bot's first frame on."""
    ours, frames = (__name__, Table.__module__, Adapter.__module__, Bot.__module__), error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in ours:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _seed_global_generators(key: int) -> None:
    """For users' bots that draw on them. The process is ours, so nobody else's randomness is disturbed."""
    seed = key % (1 << 32)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
