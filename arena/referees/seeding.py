"""Seeding all the generators that a user's bot draws on, and giving them back their states afterwards."""

import contextlib
import functools
import pickle
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numba.extending import is_jitted

from peaktower.envs.bots import Bot
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import fold, seed_key

Undo = Callable[[], object]


def bot_seed(key: int) -> int:
    """A seed that any library takes. It is a one-way digest, so it leads back to no key and to no deal."""
    return seed_key(key % (1 << 64), "seed for a bot") % (1 << 31)


@contextlib.contextmanager
def seeded(key: int, own: Iterable[Any] = ()) -> Iterator[None]:
    """The global generators of Python, NumPy and torch, and those that `generators_of` found."""
    with contextlib.ExitStack() as restore:
        for stream, generators in (~key, _shared()), (key, own):
            for number, generator in enumerate(generators):
                restore.callback(_reseed(generator, bot_seed(fold(stream, number))))
        yield


def states_of(own: Iterable[Any]) -> list[object]:
    """They change with any draw on the generators that `seeded` seeds, but for numba's, which cannot be read."""
    return [_state(generator) for generator in (*_shared(), *own) if not is_jitted(generator)]


def _shared() -> list[Any]:
    shared = [random.random.__self__, np.random.random.__self__]  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        shared += [torch.default_generator, *torch.cuda.default_generators]
    return shared


def _state(part: Any) -> object:
    if isinstance(part, Bot):
        return pickle.dumps(part._rng)
    if isinstance(part, tuple):
        return repr(part[0].get(part[1]))
    return part.get_state().tolist() if hasattr(part, "manual_seed") else pickle.dumps(part)


def _reseed(part: Any, seed: int) -> Undo:
    if isinstance(part, Bot):
        before = {"_key": part._key, "_moves_made": part._moves_made, "_rng": part._rng}
        vars(part).update(_key=seed_key(seed, "bot"), _moves_made=0, _rng=None)
        return functools.partial(vars(part).update, before)
    if is_jitted(part):  # numba's global generators cannot be read, so they go on from a last draw
        return functools.partial(_swap_numba_seed, _swap_numba_seed(seed))
    if isinstance(part, tuple):
        holder, name = part
        undo: Undo = functools.partial(holder.__setitem__, name, holder[name])
        holder[name] = sys.modules["jax"].random.fold_in(holder[name], seed)
    elif isinstance(part, np.random.SeedSequence):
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
