"""What matches and tournaments share: cutting the work into blocks, running them, and saving as they finish."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Unpack

from peaktower.agents.calls import Usage
from peaktower.agents.chat.lines import close_lines
from peaktower.agents.loading import is_name, label, load, pinned
from peaktower.agents.registry import BOTS, NEWEST
from peaktower.arena.clocks import TimeControl
from peaktower.arena.contests.adjusting import checked_adjust
from peaktower.arena.contests.blocks import LOADING, TRIAL, BlockPlayer, DealBlock, Played
from peaktower.arena.contests.calls import calls_in_a_game
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.incidents import Incidents
from peaktower.arena.contests.journal import FILE, Journal
from peaktower.arena.contests.lockstep import MAX_BLOCK, MAX_BOTS
from peaktower.arena.contests.meter import Meter
from peaktower.arena.contests.sizing import LEAST_SAMPLES
from peaktower.arena.frames.files import refuse_overwriting
from peaktower.arena.frames.sources import MAX_GAMES, checked_judge, refuse_long_contest
from peaktower.arena.referees import transcripts
from peaktower.arena.referees.contents import digest_of
from peaktower.arena.referees.seeding import bot_seed
from peaktower.arena.statistics.intervals import Ratio
from peaktower.arena.workers.pool import Workers
from peaktower.arena.workers.processes import pack
from peaktower.envs.arrays import Games
from peaktower.envs.bots import Bot
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import game_spec
from peaktower.envs.tower_poker.variants import VariantOptions
from peaktower.evaluators.checks import flags, positive_number, user_path, whole_number

MAX_NAME_LENGTH, MAX_TIME_LIMIT = 200, 24 * 60 * 60
DEFAULT_DEALS, DEFAULT_TIME_LIMIT = 1000, 30.0
# A sequential test looks again each time the deals have grown by this share.
_GROWTH = 1 / 16
# A bot's provisional blocks are checked on so many games.
_PROVISIONAL_GAMES = 32
# The attempt at a block that resuming makes. Those before it are the first and its rescue.
_RESUMING = 2
# At most so many workers start before the size of the blocks is known.
_EARLY_WORKERS = 4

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
    #: True also gives the results with the luck of the cards taken out. An evaluator measures that luck itself.
    adjust: Any
    #: Deals per block. By default it follows from the number of games and the kinds of bots.
    block_size: int | None
    #: A folder for the progress and the results, and whether to go on from what it holds.
    out: Folder | None
    resume: bool
    #: A folder for each game's record.
    records: Folder | None
    #: Where to save the frames, as `Frames.save` takes it, and a bot that judges their moves.
    frames: Folder | None
    judge: Any
    #: Whether to show a progress bar.
    progress: bool


class Contest:
    """Some bots and the deals that they play."""

    def __init__(
        self, game: str, bots: Sequence[Any], names: Sequence[str], deals: int, **options: Unpack[Options]
    ) -> None:
        # An unknown keyword is refused as an unknown setting.
        shared = set(Options.__annotations__) - {"mode", "full_board", "all_open", *VariantOptions.__annotations__}
        settings = {name: value for name, value in options.items() if name not in shared}
        self.deals = Deals(game, deals, options.get("deal_set", "seeded"), options.get("seed", 0), settings)
        whole_number(len(bots), 1, MAX_BOTS, "the number of bots")
        self.bots, self.names = bots, distinct(names)
        clock = options.get("clock")
        self.control = clock if isinstance(clock, TimeControl | None) else TimeControl.parse(str(clock))
        if self.control and game_spec(game).seats == 1:
            raise ValueError("only tower poker is played under a clock")
        self.time_limit = positive_number(
            options.get("time_limit", DEFAULT_TIME_LIMIT), MAX_TIME_LIMIT, "the time limit"
        )
        size = options.get("block_size")
        #: Deals per block. Unless it is given, it is 0 until the bots have been loaded.
        self.block_size = 0 if size is None else whole_number(size, 1, MAX_BLOCK, "the block size")
        if self.control and self.block_size > 1:
            raise ValueError("under a clock the games are played singly, so the block size must be 1")
        self.block_size = 1 if self.control else self.block_size
        flags({name: options.get(name, False) for name in ("resume", "progress")})
        self._options, self._adjust = options, checked_adjust(options.get("adjust", False))
        self.is_adjusted = self._adjust is not False
        #: Whether a bot's luck may touch all the games of a block, which then count as one sample.
        self.share_luck = False
        #: The first blocks, from which frames are made.
        self.kept: list[tuple[DealBlock, Played]] = []
        self.games_a_deal = self._kept_deals = 0
        self.frames, self.judge = options.get("frames"), options.get("judge")
        if self.judge is not None and not self.frames:
            raise ValueError("a judge adds its figures to the frames, so say where to save those")
        self.judge = checked_judge(self.judge, Games.of([self.deals[0]]))
        if self.frames and not options.get("resume"):
            refuse_overwriting(self.frames)
        self.out, self.records = self._folders()
        self.incidents = Incidents()
        #: What the plain names of bots stand for. A resumed run goes on with those that it began with.
        self.versions: Mapping[str, str] = NEWEST
        #: Each bot's seconds per move. A block is one sample, since its games are timed together.
        self.thinking = [Ratio() for _ in bots]
        #: Each bot's calls to a server, and the folder in which their transcripts get one.
        self.usage, self.transcripts_home = [Usage() for _ in bots], self.out
        #: By bot, the games that it plays in all, and whether a test may stop the run before that.
        self._games_of, self._may_stop = Counter[int](), False

    def rounds(
        self, lineups: Sequence[tuple[int, ...]], sequential: str | None = None
    ) -> Generator[list[Played], None, None]:
        """Play one range of deals after another, and yield each lineup's block. Close the generator to stop early.

        A lineup holds the number of the bot in each seat.

        `sequential` describes a test that may stop the run, for which the ranges start short.
        """

        def blocks() -> Iterator[DealBlock]:
            ranges = self._ranges(self.block_size, bool(sequential))
            return (DealBlock(numbers, lineup) for numbers in ranges for lineup in lineups)

        self.games_a_deal = len([lineup for lineup in lineups if lineup])
        self._kept_deals, self._may_stop = MAX_GAMES // self.games_a_deal, bool(sequential)
        self._games_of = Counter(
            {bot: self.deals.count * sum(bot in each for each in lineups) for bot in range(len(self.bots))}
        )
        if self.frames:
            refuse_long_contest(self.deals.count, self.games_a_deal)
        with ExitStack() as stack:
            plan = (self._plan() if self.out else {}) | {
                "games per deal": len(lineups),
                "block size": self.block_size or None,
                "sequential test": sequential,
            }
            journal = stack.enter_context(closing(Journal(self.out, plan))) if self.out else None
            results = stack.enter_context(closing(self._results(blocks, len(lineups), journal)))
            meter = stack.enter_context(closing(Meter(self.deals.count, self._options.get("progress", True))))
            round_: list[Played] = []
            for block, played in results:
                for bot, (seconds, moves) in zip(block.lineup, played.thinking, strict=False):
                    self.thinking[bot].add([seconds], [moves])
                if block.lineup and block.numbers.start < self._kept_deals:
                    self.kept.append((block, replace(played, records=[])))
                round_.append(played)
                done = block.numbers.start + len(block.numbers) * len(round_) // len(lineups)
                meter.show(done, self.incidents.counts.total())
                if len(round_) == len(lineups):
                    yield round_
                    round_ = []

    def _results(
        self, blocks: Callable[[], Iterator[DealBlock]], lineups: int, journal: Journal | None
    ) -> Generator[tuple[DealBlock, Played], None, None]:
        """Each block in turn: as it was saved, or else as it is played. All are counted in the `incidents`."""
        if journal:
            journal.resume()
            self.versions = journal.versions
        with ExitStack() as stack:
            folder = stack.enter_context(transcripts.kept(self.transcripts_home))
            workers = self._options.get("workers")
            if not isinstance(workers, Workers):
                workers = stack.enter_context(Workers(workers, self._options.get("cluster")))
            player = self._player(isolated=workers.count > 0)
            player.transcripts = folder
            player.restarts |= bool(journal and journal.saved)
            finish_calls = partial(close_lines, folder)
            play = partial(workers.map, workers.send(player), rescue=player.rescue, before_killing=finish_calls)
            # The other workers start meanwhile.
            others = [LOADING] * (min(workers.count, _EARLY_WORKERS) - 1)
            habits, *_ = play([LOADING if self.control else TRIAL, *others])
            if self.block_size:
                self.share_luck = habits.share_luck and self.deals.count >= LEAST_SAMPLES * self.block_size
            else:
                self.share_luck, stored = habits.share_luck, journal and journal.block_size
                habits = habits._replace(are_batched=False) if self.is_adjusted else habits  # the judge is slow
                self.block_size = stored or habits.block_size(self.deals.count, lineups)
            if journal:
                journal.block_size = self.block_size
            if journal and journal.saved:
                if not self.control:  # a timed game cannot be repeated
                    self._check_saved(journal, blocks, lambda some: list(play(some)))
                journal.confirm()
            saved, files, unsaved = journal.saved if journal else set(), dict[str, str](), []
            if habits.callers:
                stack.enter_context(self._calling(habits.callers, blocks, journal, folder))
            missing = (block for number, block in enumerate(blocks()) if number not in saved)
            results = stack.enter_context(closing(play(missing)))
            for (number, block), following in pairwise(chain(enumerate(blocks()), [None])):  # type: ignore[misc]
                played = journal.block(number) if journal and number in saved else next(results)
                for file, digest in played.files.items():
                    if files.setdefault(file, digest) != digest:
                        raise ValueError(f"{file} has changed during the run, so the games are not those of one bot")
                self.incidents.add(played, [self.names[bot] for bot in block.lineup])
                for bot, counts in zip(block.lineup, played.calls, strict=False):
                    self.usage[bot] += Usage(*counts)
                if following:
                    self.incidents.stop_if_hopeless()
                # A run that may yet prove hopeless leaves no files in the way of the next try.
                if number not in saved:
                    unsaved.append((number, block, played))
                while unsaved and not (following and self.incidents.failing):
                    self._save(journal, *unsaved.pop(0))
                yield block, played

    @contextmanager
    def _calling(
        self, callers: Sequence[int], blocks: Callable[[], Iterator[DealBlock]], journal: Journal | None, folder: Path
    ) -> Iterator[None]:
        """Say what the run will cost. If it stops before any block is saved, its plan still goes with its answers."""
        saved, games = journal.saved if journal else set(), self._games_of.copy()
        for number, block in enumerate(islice(blocks(), max(saved, default=-1) + 1)):
            games.subtract(dict.fromkeys(block.lineup, len(block.numbers) * (number in saved)))
        if self._options.get("progress", True):
            is_bound = self._may_stop or bool(self.transcripts_home and transcripts.are_in(self.transcripts_home))
            for bot in filter(games.get, callers):
                transcripts.announce(self.names[bot], games[bot] * calls_in_a_game(self.deals), at_most=is_bound)
            transcripts.announce_folder(folder)
        try:
            yield
        finally:
            if journal and self.out and transcripts.are_in(self.out):
                journal.open()

    def _check_saved(
        self,
        journal: Journal,
        blocks: Callable[[], Iterator[DealBlock]],
        play: Callable[[list[DealBlock]], list[Played]],
    ) -> None:
        """Play some saved games of each bot again, which shows a change that no file or digest does.

        Games that took calls to a server are left out, since a different move would be paid for.
        """
        saved = list(islice(blocks(), max(journal.saved) + 1))
        chosen, games = {}, Counter[int]()
        for number in sorted(journal.saved):
            lineup, wanted = saved[number].lineup, _PROVISIONAL_GAMES if journal.provisional else 1
            if any(games[bot] < wanted for bot in lineup) and not (
                (old := journal.block(number)).forfeits or old.calls
            ):
                chosen[number] = saved[number]._replace(attempt=_RESUMING)
                games.update(dict.fromkeys(lineup, len(saved[number].numbers)))
        users = {bot for bot, name in enumerate(self.bots) if not isinstance(name, str) or pinned(name) not in BOTS}
        for (number, block), played in zip(chosen.items(), play(list(chosen.values())), strict=True):
            if played.repeats(journal.block(number)):
                continue
            # A bot that watches the time never plays the same twice, and so tells nothing.
            if not played.repeats(*play([block._replace(attempt=_RESUMING + 1)])):
                continue
            if not (journal.provisional and users & set(block.lineup)):
                names = " or ".join(self.names[bot] for bot in block.lineup)
                raise ValueError(f"cannot resume the run in {self.out}: {names} no longer plays as it did")
            journal.drop({number for number in journal.saved if users & set(saved[number].lineup)})
            return

    def _player(self, *, isolated: bool) -> BlockPlayer:
        bots = [
            pinned(bot, self.versions) if is_name(bot) or isinstance(bot, type) else self._loaded(bot)
            for bot in self.bots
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
        player = BlockPlayer(self.deals, self.names, bots, self.control, time_limit, self.records is not None, isolated)
        return replace(player, adjust=self._adjust, kept_deals=self._kept_deals)

    def _loaded(self, bot: Any) -> Bot:
        return load(self.deals.game, bot, bot_seed(self.deals.loading_key))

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
            _OBJECTS: [None if is_name(bot) else digest_of(self._loaded(bot)) for bot in self.bots],
            "rules": rules_fingerprint(deals.game),
            "adjust": self.is_adjusted,
            "clock": self.control and str(self.control),
            "records": self.records and str(self.records.resolve()),
        }

    def _folders(self) -> tuple[Path | None, Path | None]:
        given = (self._options.get("out"), self._options.get("records"))
        out, records = (None if folder is None else user_path(folder) for folder in given)
        if (resume := self._options.get("resume")) and not out:
            raise ValueError("to resume, name the folder of the stopped run as `out`")
        if not (resume and out and can_resume(out)):
            for folder in filter(None, (out, records)):
                if transcripts.holds_files(folder):
                    hint = ", or resume the run in it" if can_resume(folder) else ""
                    raise ValueError(f"{folder} already holds files: choose another folder{hint}")
        for folder in filter(None, (out, records)):
            folder.mkdir(parents=True, exist_ok=True)
        return out, records

    def _save(self, journal: Journal | None, number: int, block: DealBlock, played: Played) -> None:
        # In this order, a kill at any point leaves a run that resumes, and no saved block lacks its records.
        if journal:
            journal.open()
        for deal, record in zip(block.numbers, played.records, strict=False):
            assert self.records
            (self.records / f"{self.deals.title(deal, block.lineup)}.json").write_text(record, encoding="utf-8")
        if journal:
            journal.add(number, played)


def can_resume(folder: Path) -> bool:
    """Whether the folder has a run's finished blocks, or answers that it has paid for."""
    return (folder / FILE).exists() or transcripts.are_in(folder, "deal")


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after any that is repeated."""
    taken: list[str] = []
    for name in names:
        if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
            raise ValueError(f"a bot's name must be one line of 1 to {MAX_NAME_LENGTH} characters, not {name!r:.60}")
        numbered = (f"{name[: MAX_NAME_LENGTH - 5]} ({number})" for number in range(2, len(names) + 2))
        taken.append(next(option for option in chain([name], numbered) if option not in taken))
    return taken
