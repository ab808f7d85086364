"""What a user's bot holds, however deep. Pickling visits all of it, so a pickler takes notes on the way."""

import contextlib
import functools
import gc
import hashlib
import pickle
import random
import re
import sys
import types
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba.extending import is_jitted

from peaktower.agents.adapters.user_code import is_users
from peaktower.agents.calls import CallingBot
from peaktower.envs.arrays import to_numpy
from peaktower.envs.bots import Bot

_GENERATORS = (random.Random, np.random.BitGenerator, np.random.RandomState, np.random.SeedSequence)
_CACHED_FUNCTION = type(functools.cache(print))
_OWN_LUCK = ("_key", "_moves_made", "_rng")


def generators_of(bot: Bot) -> list[Any]:
    """In an order that is the same for a copy: generators, bots, numba's functions, and (holder, name) of JAX keys."""
    return (_Thorough if "jax" in sys.modules else _Visitor)(bot, opens_caches=True).generators


def digest_of(bot: Bot) -> str:
    """It changes with the bot's code, arrays and attributes. Its generators' states and its caches play no part."""
    return _Thorough(bot).summary.hexdigest()[:16]


def is_own(module: str, bot: Bot) -> bool:
    """Whether a module is the user's code. A notebook has no file, and the bot's own package may be installed."""
    package, home = module.partition(".")[0], str(type(bot.player).__module__)
    if package == "peaktower" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return package in ("__main__", home.partition(".")[0]) or module not in sys.modules or is_users(file)


class _Visitor(pickle.Pickler):
    """It enters the user's code, and goes on through what cannot be pickled. Nothing reads the bytes back."""

    def __init__(self, bot: Bot, *, opens_caches: bool = False) -> None:
        self._opens_caches = opens_caches
        self.bot, self.generators, self.summary = bot, list[Any](), hashlib.sha256()
        super().__init__(types.SimpleNamespace(write=self.summary.update), pickle.HIGHEST_PROTOCOL)
        with contextlib.suppress(RecursionError):  # a tree too deep to pickle is seen only so far
            self.dump(bot)

    def reducer_override(self, part: Any) -> Any:
        return NotImplemented if part is list else (list, (), None, iter(self.held_by(part)))

    def held_by(self, part: Any) -> Iterable[Any]:
        if type(part) in weakref.ProxyTypes or isinstance(part, types.FrameType | random.SystemRandom):
            return ()
        if isinstance(part, (*_GENERATORS, _loaded("torch", "Generator"))):
            self.generators.append(part)
            return ()
        if isinstance(part, Bot):
            self.generators.append(part)
            left_out = (*_OWN_LUCK, *(part.incidental if isinstance(part, CallingBot) else ()))
            return type(part), {name: value for name, value in vars(part).items() if name not in left_out}
        if isinstance(part, _loaded("torch.nn", "Module")):  # its hooks are numbered anew for each layer
            return type(part), {name: value for name, value in vars(part).items() if "_hook" not in name}
        if is_jitted(part):
            if "random" in part.py_func.__code__.co_names:
                self.generators.append(part)
            return [part.py_func]
        if isinstance(part, _CACHED_FUNCTION):  # pickling would give only its name
            is_opened = self._opens_caches and is_own(str(part.__module__), self.bot)
            return [part.__wrapped__, *(gc.get_referents(part) if is_opened else ())]
        if isinstance(part, types.ModuleType | type | types.FunctionType | types.CodeType):
            return self._held_by_code(part)
        if isinstance(part, (np.ndarray, _loaded("torch", "Tensor"), _loaded("jax", "Array"))):
            return part.flat if part.dtype == object else self.numbers_in(part)
        try:
            reduced = part.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:  # a lock, a file, a cell or a running generator
            return gc.get_referents(part)
        return [reduced] if isinstance(reduced, str) else [*reduced[:3], *map(list, filter(None, reduced[3:5]))]

    def numbers_in(self, array: Any) -> Iterable[Any]:
        return ()

    def _held_by_code(self, part: Any) -> Iterable[Any]:
        if isinstance(part, types.CodeType):
            return part.co_code, part.co_names, part.co_consts
        own = is_own(str(getattr(part, "__module__", part.__name__)), self.bot)
        if isinstance(part, types.FunctionType):
            named = {name: part.__globals__[name] for name in _names(part.__code__) if own and name in part.__globals__}
            self.note_keys(part.__globals__, named)
            return part.__name__, own and part.__code__, part.__closure__, part.__defaults__, part.__kwdefaults__, named
        members = [
            member for name, member in sorted(vars(part).items()) if own and (name[:2] != "__" or callable(member))
        ]
        return part.__name__, members, own and getattr(part, "__bases__", ())

    def note_keys(self, holder: dict[Any, Any], names: Iterable[Any]) -> None:
        """A JAX key is a value, so it must be replaced where it is held."""
        if "jax" in sys.modules:
            self.generators += [(holder, name) for name in names if _is_jax_key(holder[name])]


class _Thorough(_Visitor):
    """It also looks at each array and plain container, and writes the same bytes in any process."""

    def persistent_id(self, part: Any) -> Any:
        if type(part) is str:  # a copy, since pickle writes a string otherwise when it meets the same object again
            return part.encode(errors="replace")
        if type(part) in (set, frozenset):
            return sorted(part, key=lambda each: re.sub(r" at 0x\w+", "", repr((each, getattr(each, "__dict__", 0)))))
        if type(part) is dict or issubclass(type(part), Bot):
            self.note_keys(holder := getattr(part, "__dict__", part), holder)
        return None

    def numbers_in(self, array: Any) -> Iterable[Any]:
        with contextlib.suppress(Exception):  # a lazy layer has no numbers yet
            if getattr(array, "is_quantized", False):
                array = array.dequantize()
            if getattr(array, "is_sparse", False):
                return array._indices(), array._values()
            return () if _is_jax_key(array) else [to_numpy(array).tobytes()]
        return ()


def _loaded(library: str, name: str) -> Any:
    """A class for `isinstance`. Nothing is an instance of the empty tuple, which stands in until the library loads."""
    return getattr(sys.modules.get(library), name, ())


def _is_jax_key(part: Any) -> bool:
    is_array = type(part) not in weakref.ProxyTypes and isinstance(part, _loaded("jax", "Array"))
    return is_array and (str(part.dtype).startswith("key<") or (part.dtype == np.uint32 and part.shape == (2,)))


@functools.cache
def _names(code: types.CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, types.CodeType) for name in _names(constant))
    return [*code.co_names, *inner]
