"""A bot's games as episodes. They are played, refereed and rescued as a match's are."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.calls import digest
from peaktower.agents.loading import label
from peaktower.arena.contests.blocks import BlockPlayer, DealBlock, Played
from peaktower.arena.contests.contest import Contest
from peaktower.arena.contests.lockstep import Lockstep
from peaktower.arena.datasets.episodes import Episode, EpisodeForm, Replayer
from peaktower.arena.datasets.storage import pack_episodes
from peaktower.arena.referees.contents import digest_of
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.workers.processes import WorkerFailure
from peaktower.envs.arrays import Views, to_numpy
from peaktower.envs.bots import Bot
from peaktower.envs.engine import copy_states
from peaktower.envs.game_ids import ROWS
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys, seed_key

# A game's values take about 100 kB until its block is packed.
_MOST_GAMES_IN_A_BLOCK = 128


class _ValueRecorder(Entrant):
    """Also asks the bot for its action values, with the views and the keys that it then moves on."""

    wants_values = False
    #: By game id, a row for each move of the latest block.
    values: defaultdict[int, list[NDArray[np.float32]]]

    @contextlib.contextmanager
    def playing(self, key: int, *, afresh: bool = True) -> Iterator[Bot]:
        self.values = defaultdict(list)
        with super().playing(key, afresh=afresh) as bot:
            yield bot

    def ask(self, views: Views, keys: Keys) -> Integers:
        if self.wants_values and self.bot.rates_moves:
            # Copies, since a bot may change what it is given.
            own = replace(views, states=copy_states(views.states), game_ids=views.game_ids.copy())
            values, masks = to_numpy(self.bot.action_values(own, keys.copy())).astype(np.float32), views.action_mask
            if values.shape != masks.shape:
                raise ValueError(f"action_values must have the shape {masks.shape}, not {values.shape}")
            for game_id, row in zip(views.game_ids.tolist(), np.where(masks, values, np.nan), strict=True):
                self.values[game_id].append(row)
        return super().ask(views, keys)


@dataclass
class PackedBlock(Played):
    """What came of a block, with the episodes of the games that were not forfeited."""

    parts: list[bytes] = field(default_factory=list)
    has_values: bool = False


@dataclass(kw_only=True)
class _Packer(BlockPlayer):
    form: EpisodeForm
    #: The numbers of the bots whose seats become episodes.
    recorded_bots: tuple[int, ...]
    wants_values: bool

    entrant_type: ClassVar[type[Entrant]] = _ValueRecorder

    def _load(self, number: int) -> Entrant:
        entrant = super()._load(number)
        assert isinstance(entrant, _ValueRecorder)
        entrant.wants_values = self.wants_values and number in self.recorded_bots
        return entrant

    def _played(self, block: DealBlock, games: Lockstep) -> PackedBlock:
        self._watch(math.inf)
        episodes = list(self._episodes(block, games))
        has_values = any("infos/action_values" in episode.arrays for episode in episodes)
        return PackedBlock(
            **vars(super()._played(block, games)), parts=[pack_episodes(episodes)], has_values=has_values
        )

    def _episodes(self, block: DealBlock, games: Lockstep) -> Iterator[Episode]:
        replayer, count = Replayer(self.form), len(block.numbers)
        values = {
            (game_id % ROWS - block.numbers.start, seat): np.array(rows)
            for seat, entrant in enumerate(games.seats)
            if isinstance(entrant, _ValueRecorder)
            for game_id, rows in entrant.values.items()
        }
        for row in sorted(set(range(count)) - set(games.faults)):
            for seat, bot in enumerate(block.lineup):
                if bot in self.recorded_bots:
                    yield replayer.episode(games.game(row), seat, values.get((row, seat)), deal=block.numbers[row])

    def _game_by_game(self, block: DealBlock, failure: WorkerFailure, run: Callable[[DealBlock], Played]) -> Played:
        singles: list[PackedBlock] = []

        def run_and_keep(game: DealBlock) -> Played:
            played = run(game)
            assert isinstance(played, PackedBlock)
            singles.append(played)
            return played

        merged = super()._game_by_game(block, failure, run_and_keep)
        parts = [part for single in singles for part in single.parts]
        return PackedBlock(**vars(merged), parts=parts, has_values=any(single.has_values for single in singles))


class Collection(Contest):
    """A bot's games alone, against itself, or against an opponent. Each has a deal of its own."""

    def __init__(
        self, form: EpisodeForm, bot: Any, opponent: Any, games: int, seed: int, values: bool, **options: Any
    ) -> None:
        other = [bot if opponent is None else opponent] if game_spec(form.game).seats > 1 else []
        bots = [bot, *other]
        # A stream of its own, so that no match shares its deals, whatever its seed and set.
        own_seed = seed_key(seed, "dataset") % (1 << 64)
        super().__init__(form.game, bots, list(map(label, bots)), games, seed=own_seed, **form.settings, **options)
        self._form, self._values = form, values
        self._recorded_bots = tuple(range(len(bots))) if opponent is None else (0,)
        self._games_of = Counter(dict.fromkeys(range(len(bots)), games))

    def keep_transcripts_beside(self, dataset: Path) -> None:
        """In a hidden folder, where the same bots find their answers again if the run is repeated."""
        bots = [digest_of(bot) if isinstance(bot, Bot) else label(bot) for bot in self.bots]
        self.transcripts_home = dataset.with_name(f".{dataset.name}-{digest([bots, self.deals.seed])}")

    def packed_blocks(self) -> Generator[PackedBlock, None, None]:
        with contextlib.closing(self._results(self._blocks, 1, None)) as results:
            for _, played in results:
                assert isinstance(played, PackedBlock)
                yield played

    def _blocks(self) -> Iterator[DealBlock]:
        lineups = [(0, 1), (1, 0)] if len(self._recorded_bots) < len(self.bots) else [self._recorded_bots]
        size = self.block_size if self._options.get("block_size") else min(self.block_size, _MOST_GAMES_IN_A_BLOCK)
        # Against an opponent the bot changes seats from block to block, and the last two are cut to equal lengths.
        for numbers in self._ranges(size * len(lineups), growing=False):
            share = math.ceil(len(numbers) / len(lineups))
            for start, lineup in zip(range(0, len(numbers), share), lineups, strict=False):
                yield DealBlock(numbers[start : start + share], lineup)

    def _player(self, *, isolated: bool) -> BlockPlayer:
        plain = super()._player(isolated=isolated)
        return _Packer(**vars(plain), form=self._form, recorded_bots=self._recorded_bots, wants_values=self._values)
