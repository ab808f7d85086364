"""What matches and tournaments share: cutting the work into blocks, running them, and saving as they finish."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, Unpack

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from peaktower.agents.loading import NAMES, fingerprint, is_name, label, load
from peaktower.agents.versions import NEWEST, pinned
from peaktower.arena.clocks import TimeControl
from peaktower.arena.contests.blocks import BlockPlayer, DealBlock, Forfeit, Played
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.journal import FILE, Journal
from peaktower.arena.contests.lockstep import MAX_BLOCK, Outcomes
from peaktower.arena.referees.anatomy import digest_of
from peaktower.arena.referees.entrants import bot_seed
from peaktower.arena.statistics.intervals import Ratio
from peaktower.arena.workers.pool import Workers, pack
from peaktower.envs.bots import Bot
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import game_spec
from peaktower.envs.tower_poker.variants import VariantOptions
from peaktower.evaluators.checks import flags, positive_number, user_path, whole_number
from peaktower.evaluators.files import is_partial

MAX_BOTS, MAX_NAME_LENGTH, MAX_TIME_LIMIT = 64, 200, 24 * 60 * 60
DEFAULT_DEALS, DEFAULT_TIME_LIMIT = 1000, 30.0
#: Forfeits past this many are only counted.
LISTED_FORFEITS = 1000
# Enough blocks to keep many cores busy with slow bots, and few enough that fast ones play in large batches.
_BLOCKS, _LEAST_ROUNDS = 128, 8
# A sequential test looks again each time the deals have grown by this share.
_GROWTH = 1 / 16
_QUICK_SECONDS, _LOG_SECONDS = 5, 30

_OBJECTS = "digests of the code and the attributes of the bots that are objects"

Folder = str | os.PathLike[str]


class Options(VariantOptions, total=False):
    """The keywords that `match` and `tournament` share."""

    #: It picks the `seeded` set's deals, and the bots' luck.
    seed: int
    #: "seeded", "validation" or "test".
    deal_set: str
    #: This and the next two are the game's settings, beside those of a variant.
    mode: str
    full_board: bool
    all_open: bool
    #: "bullet", "blitz", "rapid" or seconds, as in "90+2".
    clock: str | TimeControl | None
    #: Seconds for one move, beyond any time bank, after which a bot is taken to hang.
    time_limit: float
    #: A number of processes (0 plays in this one), or a pool to use. By default, one per core.
    workers: int | Workers | None
    #: A Dask scheduler's address, or a client.
    cluster: Any
    #: Deals per block. By default it follows from the number of games.
    block_size: int | None
    #: A folder for the progress and the results, and whether to go on from what it holds.
    out: Folder | None
    resume: bool
    #: A folder for each game's record.
    records: Folder | None
    #: Whether to show a progress bar.
    progress: bool


@dataclass
class Incidents:
    """All that went wrong in a run."""

    forfeits: list[Forfeit] = field(default_factory=list)
    #: The number of forfeits by bot, which counts those past the list's end too.
    counts: Counter[str] = field(default_factory=Counter)
    first_traceback: str = ""
    #: The number of blocks that failed but gave no forfeit when played again, and why the first one failed.
    replays: int = 0
    first_mishap: str = ""

    def add(self, played: Played) -> None:
        self.forfeits += played.forfeits[: LISTED_FORFEITS - len(self.forfeits)]
        self.counts.update(forfeit.bot for forfeit in played.forfeits)
        self.first_traceback = self.first_traceback or next(
            filter(None, (one.traceback for one in played.forfeits)), ""
        )
        self.replays += bool(played.mishap)
        self.first_mishap = self.first_mishap or played.mishap


class Contest:
    """Some bots and the deals that they play."""

    def __init__(
        self, game: str, bots: Sequence[Any], names: Sequence[str] | None, deals: int, **options: Unpack[Options]
    ) -> None:
        # An unknown keyword is refused as an unknown setting.
        shared = set(Options.__annotations__) - {"mode", "full_board", "all_open", *VariantOptions.__annotations__}
        settings = {name: value for name, value in options.items() if name not in shared}
        self.deals = Deals(game, deals, options.get("deal_set", "seeded"), options.get("seed", 0), settings)
        whole_number(len(bots), 1, MAX_BOTS, "the number of bots")
        self.bots, self.names = bots, distinct([label(bot) for bot in bots] if names is None else names)
        if len(self.names) != len(bots):
            raise ValueError(f"there are {len(bots)} bots but {len(self.names)} names")
        clock = options.get("clock")
        self.control = clock if isinstance(clock, TimeControl | None) else TimeControl.parse(str(clock))
        if self.control and game_spec(game).seats == 1:
            raise ValueError("only tower poker is played under a clock")
        self.time_limit = positive_number(
            options.get("time_limit", DEFAULT_TIME_LIMIT), MAX_TIME_LIMIT, "the time limit"
        )
        if self.control and options.get("block_size") not in (None, 1):
            raise ValueError("under a clock the games are played singly, so the block size must be 1")
        flags({name: options.get(name, False) for name in ("resume", "progress")})
        self._options = options
        self.out, self.records = self._folders()
        self.incidents = Incidents()
        #: Each bot's seconds per move. A block is one sample, since its games are timed together.
        self.thinking = [Ratio() for _ in bots]

    def rounds(
        self, lineups: Sequence[tuple[int, ...]], sequential: str | None = None
    ) -> Generator[list[Outcomes], None, None]:
        """Play one range of deals after another, and yield each lineup's outcomes. Close the generator to stop early.

        A lineup holds the number of the bot in each seat.

        `sequential` describes a test that may stop the run, for which the ranges start short.
        """
        size = self._block_size(len(lineups))

        def blocks() -> Iterator[DealBlock]:
            return (
                DealBlock(numbers, lineup) for numbers in self._ranges(size, bool(sequential)) for lineup in lineups
            )

        with ExitStack() as stack:
            plan = (self._plan() if self.out else {}) | {
                "games per deal": len(lineups),
                "block size": size,
                "sequential test": sequential,
            }
            journal = stack.enter_context(closing(Journal(self.out, plan, self._assumed(plan)))) if self.out else None
            results = stack.enter_context(closing(self._results(blocks, journal)))
            meter = stack.enter_context(closing(Meter(self.deals.count, self._options.get("progress", True))))
            outcomes: list[Outcomes] = []
            for block, played in zip(blocks(), results, strict=True):
                self.incidents.add(played)
                for bot, (seconds, moves) in zip(block.lineup, played.thinking, strict=False):
                    self.thinking[bot].add([seconds], [moves])
                outcomes.append(played.outcomes)
                meter.show(block.numbers.start + len(block.numbers) * len(outcomes) // len(lineups), self.incidents)
                if len(outcomes) == len(lineups):
                    yield outcomes
                    outcomes = []

    def _results(
        self, blocks: Callable[[], Iterator[DealBlock]], journal: Journal | None
    ) -> Generator[Played, None, None]:
        """Each block in turn: as it was saved, or else as it is played."""
        if journal:
            journal.resume()
        saved, files = journal.saved if journal else set(), dict[str, str]()
        with ExitStack() as stack:
            workers = self._options.get("workers")
            if not isinstance(workers, Workers):
                workers = stack.enter_context(Workers(workers, self._options.get("cluster")))
            player = self._player(journal.bots_version if journal else NEWEST, isolated=workers.count > 0)
            repeated = self._blocks_to_repeat(islice(blocks(), _BLOCKS)) & saved
            missing = (block for number, block in enumerate(blocks()) if number not in saved or number in repeated)
            results = stack.enter_context(closing(workers.map(player, missing, player.rescue)))
            for number, block in enumerate(blocks()):
                played = journal.block(number) if journal and number in saved else next(results)
                if number in repeated and (next(results).outcomes != played.outcomes).any():
                    names = " or ".join(self.names[bot] for bot in block.lineup)
                    raise ValueError(f"cannot resume the run in {self.out}: {names} no longer plays as it did")
                for file, digest in played.files.items():
                    if files.setdefault(file, digest) != digest:
                        raise ValueError(f"{file} has changed during the run, so the games are not those of one bot")
                if number not in saved:
                    self._save(journal, number, block, played)
                yield played

    def _blocks_to_repeat(self, blocks: Iterable[DealBlock]) -> set[int]:
        """The saved blocks to play again on resuming, to check that the built-in bots still play as they did.

        Comparing their files would not do, since any upgrade changes those.
        """
        built_in = {bot for bot, name in enumerate(self.bots) if isinstance(name, str) and name in NAMES}
        numbers, checked = set(), set[int]()
        for number, block in enumerate(() if self.control else blocks):
            if built_in.issuperset(block.lineup) and not checked.issuperset(block.lineup):
                numbers.add(number)
                checked.update(block.lineup)
        return numbers

    def _player(self, version: int, *, isolated: bool) -> BlockPlayer:
        bots = [
            pinned(bot, version) if is_name(bot) or isinstance(bot, type) else self._loaded(bot) for bot in self.bots
        ]
        for number, bot in enumerate(bots):
            try:
                # One by one, so that a bot entered twice becomes two.
                bots[number] = pack(bot) if isolated and not is_name(bot) else bot
            except Exception as error:
                raise ValueError(
                    f"cannot send the bot {self.names[number]} to a worker ({error}): "
                    "name it as module:factory, or play in this process with workers=0"
                ) from error
        time_limit = self.time_limit if isolated else None
        return BlockPlayer(self.deals, self.names, bots, self.control, time_limit, self.records is not None)

    def _loaded(self, bot: Any) -> Bot:
        return load(self.deals.game, bot, bot_seed(self.deals.loading_key))

    def _block_size(self, lineups: int) -> int:
        """It never depends on the workers: a network's rounding may vary with the size of its batch."""
        if (size := self._options.get("block_size")) is not None:
            size = whole_number(size, 1, MAX_BLOCK, "the block size")
        shares = max(_BLOCKS / lineups, _LEAST_ROUNDS)
        return 1 if self.control else size or min(math.ceil(self.deals.count / shares), MAX_BLOCK)

    def _ranges(self, size: int, growing: bool) -> Iterator[range]:
        start = 0
        while start < self.deals.count:
            length = min(size, 1 + int(start * _GROWTH)) if growing else size
            yield range(start, min(start + length, self.deals.count))
            start += length

    def _plan(self) -> dict[str, Any]:
        """All that a resumed run must have in common with the saved one."""
        deals = self.deals
        return {
            "game": deals.game,
            **deals.settings,
            "deals": deals.count,
            "deal set": deals.deal_set,
            "seed": deals.seed,
            "names": self.names,
            "bots": [label(bot) for bot in self.bots],
            "digests of the bots' files": [fingerprint(bot) for bot in self.bots],
            _OBJECTS: [None if is_name(bot) else digest_of(self._loaded(bot)) for bot in self.bots],
            "rules": rules_fingerprint(deals.game),
            "clock": self.control and str(self.control),
            "records": self.records and str(self.records.resolve()),
        }

    def _assumed(self, plan: dict[str, Any]) -> dict[str, Any]:
        defaults = Deals(self.deals.game, 1).settings
        return defaults | {"rules": game_spec(self.deals.game).first_rules, _OBJECTS: plan[_OBJECTS]}

    def _folders(self) -> tuple[Path | None, Path | None]:
        given = (self._options.get("out"), self._options.get("records"))
        out, records = (None if folder is None else user_path(folder) for folder in given)
        if (resume := self._options.get("resume")) and not out:
            raise ValueError("to resume, name the folder of the stopped run as `out`")
        if not (resume and out and (out / FILE).exists()):
            for folder in filter(None, (out, records)):
                if folder.exists() and any(path.is_file() and not is_partial(path) for path in folder.rglob("*")):
                    hint = ", or resume the run in it" if (folder / FILE).exists() else ""
                    raise ValueError(f"{folder} already holds files: choose another folder{hint}")
        for folder in filter(None, (out, records)):
            folder.mkdir(parents=True, exist_ok=True)
        return out, records

    def _save(self, journal: Journal | None, number: int, block: DealBlock, played: Played) -> None:
        # In this order, a kill at any point leaves a run that resumes, and no saved block lacks its records.
        if journal:
            journal.open()
        width, lineup = len(str(self.deals.count - 1)), "-".join(map(str, block.lineup))
        for deal, record in zip(block.numbers, played.records, strict=False):
            assert self.records
            (self.records / f"deal-{deal:0{width}}-bots-{lineup}.json").write_text(record, encoding="utf-8")
        if journal:
            journal.add(number, played)


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after any that is repeated."""
    taken: list[str] = []
    for name in names:
        if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
            raise ValueError(f"a bot's name must be one line of 1 to {MAX_NAME_LENGTH} characters, not {name!r:.60}")
        numbered = (f"{name[: MAX_NAME_LENGTH - 5]} ({number})" for number in range(2, len(names) + 2))
        taken.append(next(option for option in chain([name], numbered) if option not in taken))
    return taken


class Meter:
    """A progress bar on a terminal or in a notebook, and a line now and then in a log."""

    def __init__(self, deals: int, wanted: bool) -> None:
        console = Console(stderr=True)
        live = console.is_terminal or console.is_jupyter
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self._bar = Progress(
            *columns, console=console, transient=True, redirect_stdout=False, disable=not (wanted and live)
        )
        self._task, self._deals = self._bar.add_task("deals", total=deals), deals
        self._next_line = time.monotonic() + _LOG_SECONDS if wanted and not live else math.inf
        # In a notebook a bar leaves empty outputs behind, so a quick run gets none.
        self._start_at = time.monotonic() + _QUICK_SECONDS
        if not console.is_jupyter:
            self._bar.start()

    def show(self, done: int, incidents: Incidents) -> None:
        description = f"deals, {lost:,} games forfeited" if (lost := incidents.counts.total()) else "deals"
        self._bar.update(self._task, completed=done, description=description)
        if time.monotonic() > self._start_at:
            self._bar.start()
        if time.monotonic() > self._next_line:
            self._bar.console.print(f"{done:,} of {self._deals:,} {description}", highlight=False)
            self._next_line = time.monotonic() + _LOG_SECONDS

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
