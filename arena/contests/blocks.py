"""A block of deals as a worker plays it, and what becomes of one that fails."""

import functools
import math
import pickle
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.adapters.user_code import portable
from peaktower.agents.calls import UnavailableError
from peaktower.arena.clocks import TimeControl
from peaktower.arena.contests import luck
from peaktower.arena.contests.adjusting import Adjuster
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.lockstep import OUTCOME, Lockstep, Outcomes, Waiting, contest_lanes
from peaktower.arena.contests.sizing import Habits
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import BOT_ERRORS, LOADING_SECONDS, Cause, Fault
from peaktower.arena.statistics.scales import FINE
from peaktower.arena.workers.processes import WorkerFailure, watch
from peaktower.envs.records import Record
from peaktower.envs.state import Integers

#: The lineup of a block in which the TriPeaks solver finds the highest scores.
SOLVER = ()


class DealBlock(NamedTuple):
    numbers: range
    #: The number of the bot in each seat.
    lineup: tuple[int, ...]
    #: Counts the times that the same games were played before, up to 3.
    attempt: int = 0


#: No games: the first has a worker load the bots, and the second also has it find out their habits.
LOADING, TRIAL = DealBlock(range(0), ()), DealBlock(range(0), (), attempt=1)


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
    #: Why the block had to be played again, if every game then succeeded.
    mishap: str = ""
    #: Each game's record as JSON, if they were asked for.
    records: list[str] = field(default_factory=list)
    #: The user's files that the bots were made from, each with its digest.
    files: dict[str, str] = field(default_factory=dict)
    #: A digest of all the moves, if the games were played side by side.
    moves: int | None = None
    #: Seat 0's luck in each game, in `FINE` parts of the score's unit, if the results are adjusted.
    luck: list[int] = field(default_factory=list)
    #: (N, most moves) each game's actions and then -1, unless the contest is too long to keep them.
    histories: NDArray[np.int16] | None = None
    #: By seat, the fields of a `Usage`, if either bot called a server.
    calls: list[list[int]] = field(default_factory=list)

    def scores(self, *, adjusted: bool = False) -> Integers:
        """Seat 0's in each game. The adjusted ones are in `FINE` parts."""
        scores = self.outcomes["score"].astype(np.int64)
        return FINE * scores - self.luck if adjusted else scores

    def repeats(self, other: "Played") -> bool:
        has_same_moves = None in (self.moves, other.moves) or self.moves == other.moves
        return has_same_moves and np.array_equal(self.outcomes, other.outcomes)


class _BotFailure(WorkerFailure):
    """A bot raised an exception while it played several games."""


@dataclass
class BlockPlayer:
    """Plays blocks. Each worker has a copy, which loads the bots for itself."""

    deals: Deals
    names: list[str]
    #: Names to load, bots, or pickled bots.
    bots: list[Any]
    control: TimeControl | None
    #: `None` when playing in the user's own process.
    time_limit: float | None
    keeps_records: bool
    #: Whether a bot begins again as it was made: in each block, or because the run was resumed.
    restarts: bool
    #: What measures the luck, if the results are adjusted.
    adjust: Any = False
    #: The moves are kept of the deals below this number.
    kept_deals: int = 0
    transcripts: Path | None = None
    lanes: int = field(default_factory=contest_lanes)
    _loaded: list[Entrant] = field(default_factory=list)

    entrant_type: ClassVar[type[Entrant]] = Entrant

    @functools.cached_property
    def _adjuster(self) -> Adjuster | None:
        return None if self.adjust is False else Adjuster(self.deals, self.adjust)

    def __call__(self, block: DealBlock) -> Any:
        """What was `Played`, or for a block of no games the bots' `Habits`."""
        # Every bot is loaded before the first block, so that one that cannot be loaded stops the run at its start.
        self._loaded = self._loaded or [self._load(number) for number in range(len(self.bots))]
        self._watch(math.inf)
        if not block.numbers:
            _ = self._adjuster  # a judge that fails does so before any game
            habits = Habits.of(self._loaded, self.deals, self.time_limit) if block.attempt else Habits()
            return habits._replace(callers=tuple(bot for bot, each in enumerate(self._loaded) if each.makes_calls))
        if block.lineup == SOLVER:
            return self._solve(block.numbers)
        seats = [self._loaded[bot] for bot in block.lineup]
        games = Lockstep(
            self.deals, block.numbers, seats, self.control, self.time_limit, block.lineup, self.lanes, block.attempt
        )
        games.transcripts = self.transcripts
        try:
            games.play()
        except UnavailableError:
            raise
        except BOT_ERRORS as error:
            if len(block.numbers) > 1:
                raise _BotFailure(Fault.of_error(error).traceback) from None
            games.faults[0] = games.mover, Fault.of_error(error)
        self._check_luck(block)
        return self._played(block, games)

    def _check_luck(self, block: DealBlock) -> None:
        """For each bot that changes as it plays, by the worker of the first deals alone, unless they are all.

        A bot that calls a server is not tried, since that would be paid for.
        """
        if self.control or block.numbers.start or len(block.numbers) == self.deals.count:
            return
        for number in block.lineup:
            if (entrant := self._loaded[number]).has_changed and not (entrant.makes_calls or entrant.usage):
                if luck.repeats_its_luck(entrant, self.deals, self.time_limit, restarts=self.restarts):
                    raise ValueError(f"{self.names[number]} {luck.REMEDY}")
                entrant.has_changed = False

    def rescue(self, block: DealBlock, failure: WorkerFailure, run: Callable[[DealBlock], Played]) -> Any:
        """Play a failed block again, so that a bot forfeits only the games in which it fails."""
        # A process may have been killed from outside, so a first death is blamed on nobody.
        if not failure.hung and not isinstance(failure, _BotFailure):
            try:
                played = run(block)
            except WorkerFailure as again:
                failure = again
            else:
                return replace(played, mishap=str(failure)) if block.numbers else played
        if isinstance(failure.note, str):
            raise ValueError(f"cannot load the bot {failure.note}: {failure}")
        if not block.numbers:
            return Habits(share_luck=True)  # the real games will show the fault
        if len(block.numbers) > 1:
            return self._game_by_game(block, failure, run)
        if not isinstance(waiting := failure.note, Waiting):
            raise failure
        games = Lockstep(self.deals, block.numbers, [], lineup=block.lineup)
        if waiting.numbers == block.numbers:  # and not those of a trial of the bot's luck
            games.times = waiting.times
            for action in waiting.moves:
                games.game(0).play(action)
        games.faults[0] = waiting.seat, Fault.of_process(failure, self.time_limit)
        return self._played(block, games)

    def _game_by_game(self, block: DealBlock, failure: WorkerFailure, run: Callable[[DealBlock], Played]) -> Played:
        games = []
        for number in block.numbers:
            game = DealBlock(range(number, number + 1), block.lineup, attempt=1)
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
            {file: digest for game in games for file, digest in game.files.items()},
            luck=[luck for game in games for luck in game.luck],
            histories=np.concatenate([game.histories for game in games]) if self._keeps_moves(block) else None,
            calls=np.sum([game.calls for game in games if game.calls] or np.zeros((1, 0)), axis=0).tolist(),
        )

    def _keeps_moves(self, block: DealBlock) -> bool:
        return block.numbers.start < self.kept_deals

    def _watch(self, seconds: float, loading: str | None = None) -> None:
        if self.time_limit:
            watch(seconds, loading)

    def _load(self, number: int) -> Entrant:
        bot = self.bots[number]
        self._watch(LOADING_SECONDS, self.names[number])
        try:
            bot = pickle.loads(bot) if isinstance(bot, bytes) else bot
        except Exception as error:
            raise ValueError(f"cannot load the bot {self.names[number]} in a worker: {error!r}") from error
        entrant = self.entrant_type(self.deals.game, bot, self.deals.loading_key, renews=bool(self.time_limit))
        entrant.notes_changes = True
        try:
            entrant.bot.check_variant(self.deals.states(range(1)))
        except ValueError as error:
            raise ValueError(f"{self.names[number]}: {error}") from None
        return entrant

    def _solve(self, numbers: range) -> Played:
        from peaktower.agents.tripeaks.solver import highest_scores

        outcomes = np.zeros(len(numbers), OUTCOME)
        outcomes["score"] = highest_scores(self.deals.states(numbers))
        return Played(outcomes)

    def _played(self, block: DealBlock, games: Lockstep) -> Played:
        names = [self.names[bot] for bot in block.lineup]
        played = Played(games.outcomes(), [(seat.seconds + seat.waited, seat.moves) for seat in games.seats])
        if any(seat.usage for seat in games.seats):
            played.calls = [list(astuple(seat.usage)) for seat in games.seats]
        files = {file: digest for loaded in self._loaded for file, digest in loaded.files.items()}
        played.files, played.moves = portable(files), int(games.moves_digests().sum())
        for row, (seat, fault) in sorted(games.faults.items()):
            opponent = names[1 - seat] if len(names) > 1 else None
            played.forfeits.append(Forfeit(names[seat], block.numbers[row], seat, opponent, **vars(fault)))
        self._watch(math.inf)
        played.histories = games.histories() if self._keeps_moves(block) else None
        if self._adjuster:
            played.luck = self._adjuster.luck(games.states).tolist()
        if self.keeps_records:
            played.records = [self._record(games, row, names) for row in range(len(block.numbers))]
        return played

    def _record(self, games: Lockstep, row: int, names: list[str]) -> str:
        notes: dict[str, Any] = {"deal_set": self.deals.deal_set, "seed": self.deals.seed, "deal": games.numbers[row]}
        notes["bots"] = [self.bots[bot] if isinstance(self.bots[bot], str) else None for bot in games.lineup]
        facts: dict[str, Any] = {"notes": notes}
        game = games.game(row).clone()
        if row in games.faults:
            seat, fault = games.faults[row]
            ending = "time" if fault.cause == "time" else "forfeit"
            facts |= {"ending": ending, "loser": seat, "reason": fault.reason}
            if game.over:  # the bot failed in `end_games`, and only an unfinished game can be forfeited
                game.undo()
        if self.control:
            notes["clock"], facts["times"] = str(self.control), games.times[: len(game.history)]
        return Record.of(game, names, **facts).to_json()
