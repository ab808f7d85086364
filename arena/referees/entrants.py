"""Giving a user's bot luck of its own in each block of games, whatever it takes its randomness from."""

import contextlib
import functools
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import numba
import numpy as np

from peaktower.agents.adapters import UsersBot
from peaktower.agents.compiled import ScriptedBot
from peaktower.agents.loading import load, seeded_factory
from peaktower.agents.user_code import Files, recording
from peaktower.arena.referees.anatomy import is_generator, is_jax_key, parts_of
from peaktower.arena.referees.referee import Referee
from peaktower.envs.bots import Bot
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import fold, seed_key


def bot_seed(key: int) -> int:
    """A seed that any library takes. It is a one-way digest, so it leads back to no key and to no deal."""
    return seed_key(key % (1 << 64), "seed for a bot") % (1 << 31)


class Entrant(Referee):
    """The referee of a bot that is entered in a contest as a name, a class or a ready-made bot.

    If it `renews`, each block gets a fresh one, so that its play cannot depend on which blocks a worker was given.
    """

    def __init__(self, game: str, source: Any, key: int, *, renews: bool = False) -> None:
        self._key = key
        #: The user's files that the bot was made from.
        self.files: Files
        with recording() as self.files:
            had_torch = "torch" in sys.modules
            super().__init__(_load(game, source, key))
            if "torch" in sys.modules and not had_torch:  # its generator could not be seeded the first time
                self.bot = _load(game, source, key)
            self.is_users = isinstance(self.bot, UsersBot) or not type(self.bot).__module__.startswith("peaktower.")
            if isinstance(self.bot, ScriptedBot):
                self.bot.import_script()
            self._factory = seeded_factory(game, source) if self.is_users else None
        self._renews, self._has_played = renews and self.is_users, False
        self._snapshot = self._pickled()
        #: Set when the first block has shown generators that the bot makes only once it plays.
        self.must_play_again = False

    @contextlib.contextmanager
    def playing(self, key: int, *, afresh: bool = True) -> Iterator[Bot]:
        """The bot, with all its generators seeded from the key. They get their own states back afterwards."""
        if not self.is_users:
            yield self.bot
            return
        if self._factory and afresh:
            with _global_generators_seeded(self._key), recording() as files:
                self.bot = self._factory(bot_seed(key))
            self.files |= files
        elif self._snapshot and afresh:
            self.bot = pickle.loads(self._snapshot)
        seeders = _seeders(self.bot)
        # A bot may read its weights only at its first move.
        with _global_generators_seeded(key), contextlib.ExitStack() as restore, recording() as files:
            for number, seed in enumerate(seeders):
                restore.callback(seed(bot_seed(fold(key, number))))
            yield self.bot
        self.files |= files
        is_first_copy = afresh and not (self._has_played or self._factory)
        self.must_play_again = is_first_copy and len(_seeders(self.bot)) > len(seeders)
        if self.must_play_again:
            self._snapshot = self._pickled()
        self._has_played = True

    def _pickled(self) -> bytes | None:
        """A bot that cannot be copied is used as it is."""
        if self._renews and not self._factory:
            with contextlib.suppress(Exception):
                pickle.loads(pickled := cloudpickle.dumps(self.bot))
                return pickled
        return None


def _load(game: str, source: Any, key: int) -> Bot:
    with _global_generators_seeded(key):
        return load(game, source, bot_seed(key))


Undo = Callable[[], object]


def _seeders(bot: Bot) -> list[Callable[[int], Undo]]:
    seeders: list[Callable[[int], Undo]] = []
    for part, _ in parts_of(bot, with_tables=False):
        if numba.extending.is_jitted(part) and "random" in part.py_func.__code__.co_names:
            seeders.append(_reseed_numba)
        if is_generator(part) or isinstance(part, Bot):
            seeders.append(functools.partial(_reseed, part))
        if "jax" in sys.modules and isinstance(holder := vars(part) if isinstance(part, Bot) else part, dict):
            keys = [name for name, value in holder.items() if is_jax_key(value)]
            seeders += [functools.partial(_refold, holder, name) for name in keys]
    return seeders


def _reseed(part: Any, seed: int) -> Undo:
    if isinstance(part, Bot):
        before = {"_key": part._key, "_moves_made": part._moves_made, "_rng": part._rng}
        vars(part).update(_key=seed_key(seed, "bot"), _moves_made=0)
        return functools.partial(vars(part).update, before)
    if isinstance(part, np.random.SeedSequence):
        undo = functools.partial(type(part).__init__, part, **part.state)
        type(part).__init__(part, seed)
    elif isinstance(part, np.random.BitGenerator):
        # Unlike `state`, this also covers the sequence that `spawn` draws on.
        set_state = part.__setstate__  # type: ignore[attr-defined]
        undo = functools.partial(set_state, part.__getstate__())
        set_state(type(part)(seed).__getstate__())
    elif isinstance(part, np.random.RandomState):
        undo = functools.partial(part.set_state, part.get_state(legacy=False))
        part.set_state(dict(type(part._bit_generator)(seed).state))
    elif isinstance(part, random.Random):
        undo = functools.partial(part.setstate, part.getstate())
        part.seed(seed)
    else:
        undo = functools.partial(part.set_state, part.get_state())
        part.manual_seed(seed)
    return undo


@kernel
def _swap_numba_seed(seed: int) -> int:
    following = np.random.randint(1 << 31)  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed + 1)
    return following


def _reseed_numba(seed: int) -> Undo:
    """Compiled code has global generators of its own. Their state cannot be read, so they go on from a last draw."""
    return functools.partial(_swap_numba_seed, _swap_numba_seed(seed))


def _refold(holder: dict[Any, Any], name: Any, seed: int) -> Undo:
    """A JAX key is a value, so it is replaced where it is held."""
    before = holder[name]
    holder[name] = sys.modules["jax"].random.fold_in(before, seed)
    return functools.partial(holder.__setitem__, name, before)


@contextlib.contextmanager
def _global_generators_seeded(key: int) -> Iterator[None]:
    generators = [random.random.__self__, np.random.random.__self__]  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        generators += [torch.default_generator, *torch.cuda.default_generators]
    with contextlib.ExitStack() as restore:
        for number, generator in enumerate(generators):
            restore.callback(_reseed(generator, bot_seed(fold(~key, number))))
        yield
