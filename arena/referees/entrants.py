"""Giving a user's bot luck of its own in each block of games, whatever it takes its randomness from."""

import contextlib
import copy
import functools
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.adapters.user_code import recording, running_again
from peaktower.agents.calls import CallingBot, digest
from peaktower.agents.compiled import ScriptedBot
from peaktower.agents.loading import is_name, load, seeded_factory
from peaktower.arena.referees.contents import digest_of, generators_of, is_own
from peaktower.arena.referees.referee import Referee
from peaktower.arena.referees.seeding import bot_seed, seeded, states_of
from peaktower.arena.workers.processes import pack
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys


class Entrant(Referee):
    """The referee of a bot that is entered in a contest as a name, a class or a ready-made bot.

    If it `renews`, each block gets a fresh one, so that its play cannot depend on which blocks a worker was given.
    """

    def __init__(self, game: str, source: Any, key: int, *, renews: bool = False) -> None:
        self._game, self.source, self._key = game, source, key
        #: The user's files that the bot was made from.
        with recording() as self.files:
            had_torch = "torch" in sys.modules
            super().__init__(self._load())
            if "torch" in sys.modules and not had_torch:  # its generator could not be seeded the first time
                self.bot = self._load()
            if isinstance(self.bot, ScriptedBot):
                self.bot.import_script()
        self.is_users = isinstance(self.bot, UsersBot) or not type(self.bot).__module__.startswith("peaktower.")
        self.factory = seeded_factory(game, source) if self.is_users else None
        self._renews, self._has_played = renews and self.is_users, False
        self._snapshot = self._pickled()
        #: Set when the first block has shown generators that the bot makes only once it plays.
        self.must_play_again = False
        #: If it is told to note that, whether the first block changed anything in the bot but its generators.
        self.notes_changes = self.has_changed = False
        #: For a trial: whether the bot gets a call for each game.
        self.asks_singly = False
        #: A twin notes the states of its generators as each block begins and ends.
        self.states: list[object] | None = None

    @functools.cached_property
    def makes_calls(self) -> bool:
        """Whether the bot calls a server, or holds one that does."""
        return any(isinstance(part, CallingBot) for part in (generators_of(self.bot) if self.is_users else [self.bot]))

    def keep_ledger(self, folder: Path | None = None, title: Callable[[int], str] = str, **options: Any) -> None:
        super().keep_ledger(folder, title, identity=digest(sorted(self.files.values())), **options)

    def ask(self, views: Views, keys: Keys) -> Integers:
        if not self.asks_singly:
            return super().ask(views, keys)
        return np.concatenate([Referee.ask(self, views[[row]], keys[[row]]) for row in range(len(views))])

    def renew(self, key: int) -> None:
        """Take up the bot that plays the block of this key."""
        if self.factory:
            with seeded(self._key):
                self.bot = self.factory(bot_seed(key))
        elif self._snapshot:
            self.bot = pickle.loads(self._snapshot)

    @contextlib.contextmanager
    def playing(self, key: int, *, afresh: bool = True) -> Iterator[Bot]:
        """The bot, with all its generators seeded from the key. They get their own states back afterwards."""
        if not self.is_users:
            yield self.bot
            return
        if afresh:
            self.renew(key)
        before = digest_of(self.bot) if self.notes_changes and afresh and not self._has_played else None
        with seeded(key, generators := generators_of(self.bot)):
            self._note_states(generators)
            yield self.bot
            self._note_states(generators)
        self.has_changed |= before is not None and digest_of(self.bot) != before
        is_first_block = afresh and not self._has_played
        self.must_play_again = is_first_block and len(generators_of(self.bot)) > len(generators)
        if self.must_play_again:
            self._snapshot = self._pickled()
        self._has_played = True

    def twin(self) -> "Entrant | None":
        """A copy as a block would begin, which shares not even its modules' variables. `None` if none can be made."""
        twin = copy.copy(self)
        try:
            bot = pickle.loads(self._snapshot) if self._snapshot and self._has_played else self.bot
            packed = pack((bot, self.factory), functools.partial(is_own, bot=self.bot))
            twin.bot, twin.factory = pickle.loads(packed)
        except Exception:
            if not (is_name(self.source) or isinstance(self.source, type)):
                return None
            twin.bot = self._load()
        twin._snapshot, twin.states = None, []
        return None if twin.bot.player is self.bot.player else twin

    def made_again(self, *, other_luck: bool) -> "Entrant | None":
        """The bot as its code makes it anew. `None` if it came ready-made, or its code is given a seed."""
        if self.factory or not (is_name(self.source) or isinstance(self.source, type)):
            return None
        with running_again(self.files):
            return Entrant(self._game, self.source, ~self._key if other_luck else self._key)

    def _note_states(self, generators: list[Any]) -> None:
        if self.states is not None:
            self.states.append(states_of(generators))

    def _load(self) -> Bot:
        with seeded(self._key):
            return load(self._game, self.source, bot_seed(self._key))

    def _pickled(self) -> bytes | None:
        """A bot that cannot be copied is used as it is."""
        if self._renews and not self.factory:
            with contextlib.suppress(Exception):
                pickle.loads(pickled := cloudpickle.dumps(self.bot))
                return pickled
        return None
