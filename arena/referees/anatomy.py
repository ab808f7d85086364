"""All that a user's bot holds, however deep: its attributes, closures, classes, and the globals that its code names."""

import dis
import functools
import gc
import hashlib
import random
import sys
import types
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from peaktower.agents.user_code import is_users
from peaktower.envs.bots import Bot

_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, PurePath)
_GENERATORS = (random.Random, np.random.BitGenerator, np.random.RandomState, np.random.SeedSequence)


def is_generator(part: object) -> bool:
    """Whether it is a random generator of Python, NumPy or torch. A NumPy `Generator` holds one."""
    torch_generator = getattr(sys.modules.get("torch"), "Generator", ())
    return isinstance(part, (*_GENERATORS, torch_generator)) and not isinstance(part, random.SystemRandom)


def parts_of(bot: Bot) -> Iterator[tuple[Any, bool]]:
    """Each part once, in an order that is the same for a copy, and whether it lies inside a library's object.

    Libraries' modules, classes and globals are not entered. The bot's own package counts as the user's, even where
    it is installed as a library is.
    """
    home = (getattr(bot.player, "__module__", None) or "").partition(".")[0]
    waiting: list[tuple[Any, bool]] = [(bot, False)]
    # The parts are kept, since the id of one that has been freed can return.
    seen: dict[int, object] = {}
    while waiting:
        part, in_library = waiting.pop()
        if isinstance(part, _PLAIN):
            yield part, in_library
        elif id(part) not in seen:
            seen[id(part)] = part
            yield part, in_library
            owner = str(type(part).__module__).partition(".")[0]
            if owner != "builtins":
                in_library = owner not in ("peaktower", "types", "functools") and not _is_own(type(part), home)
            waiting += [(child, in_library) for child in _children(part, home)][::-1]


def digest_of(bot: Bot) -> str:
    """It changes with the bot's code, arrays and plain attributes. The states of generators play no part."""
    summary = hashlib.sha256()
    for part, in_library in parts_of(bot):
        if isinstance(part, types.CodeType):
            summary.update(part.co_code + repr(part.co_names).encode())
        elif isinstance(part, _PLAIN) and not in_library:
            summary.update(repr(part).encode())
        elif _is_tensor(part):
            summary.update(part.detach().cpu().double().numpy().tobytes())
        elif hasattr(type(part), "__array__") and not is_jax_key(part) and not isinstance(part, _PLAIN):
            array = np.asarray(part)
            summary.update(b"" if array.dtype.hasobject else array.tobytes())
    return summary.hexdigest()[:16]


def is_jax_key(part: Any) -> bool:
    is_array = isinstance(part, getattr(sys.modules.get("jax"), "Array", ()))
    return is_array and (str(part.dtype).startswith("key<") or (part.dtype == np.uint32 and part.shape == (2,)))


def _is_tensor(part: object) -> bool:
    return isinstance(part, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_own(part: Any, home: str) -> bool:
    """Whether a module, class or function is the user's code. That of a notebook has no file."""
    name = str(part.__name__ if isinstance(part, types.ModuleType) else part.__module__)
    package = name.partition(".")[0]
    if package == "peaktower" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return package in ("__main__", home) or name not in sys.modules or is_users(file)


def _children(part: Any, home: str) -> Iterable[Any]:
    if is_generator(part) or _is_tensor(part) or isinstance(part, types.FrameType | np.dtype):
        return ()
    if isinstance(part, types.ModuleType | type):
        if not _is_own(part, home):
            return ()
        members = {name: member for name, member in vars(part).items() if name[:2] != "__" or callable(member)}
        return [*(members[name] for name in sorted(members)), *getattr(part, "__bases__", ())]
    if isinstance(part, types.FunctionType):
        held = [*(part.__closure__ or ()), part.__defaults__, part.__kwdefaults__]
        if not _is_own(part, home):
            return held
        return [part.__code__, *held, *(part.__globals__.get(name) for name in _global_names(part.__code__))]
    if isinstance(part, types.CodeType):
        return part.co_consts
    if isinstance(part, np.ndarray):
        return part.flat if part.dtype == object else ()
    if isinstance(part, dict):
        return [each for entry in part.items() for each in entry]
    if isinstance(part, list | tuple):
        return part
    if isinstance(part, set | frozenset):
        return sorted(part, key=repr)
    if str(type(part).__module__).startswith("numba."):
        return [getattr(part, "py_func", None)]
    if isinstance(part, Bot):
        own_luck = ("_key", "_moves_made", "_rng")
        return [type(part), part.rng, *(value for name, value in vars(part).items() if name not in own_luck)]
    # Python has two ways to store attributes, which the collector would list differently.
    attributes = getattr(part, "__dict__", None)
    held = [child for child in gc.get_referents(part) if child is not attributes and child is not type(part)]
    return [type(part), *held, attributes]


@functools.cache
def _global_names(code: types.CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return names + [
        name for inner in code.co_consts if isinstance(inner, types.CodeType) for name in _global_names(inner)
    ]
