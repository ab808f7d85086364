"""All that a user's bot holds, however deep: its attributes, closures, classes, and the globals that its code names."""

import dis
import functools
import gc
import hashlib
import random
import re
import sys
import types
import weakref
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
from numba.extending import is_jitted

from peaktower.agents.user_code import is_users
from peaktower.envs.bots import Bot

_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, PurePath)
_CONTAINERS = frozenset({dict, list, tuple, set, frozenset, defaultdict, OrderedDict, Counter, deque})
# Their objects belong to whoever holds them.
_HOLDERS = ("builtins", "argparse", "collections")
# A container longer than this is first looked over as a whole, down to so many levels.
_TABLE_LENGTH, _TABLE_DEPTH = 64, 6
_GENERATORS = (random.Random, np.random.BitGenerator, np.random.RandomState, np.random.SeedSequence)


def is_generator(part: object) -> bool:
    """Whether it is a random generator of Python, NumPy or torch. A NumPy `Generator` holds one."""
    torch_generator = getattr(sys.modules.get("torch"), "Generator", ())
    return isinstance(part, (*_GENERATORS, torch_generator)) and not isinstance(part, random.SystemRandom)


def parts_of(bot: Bot, *, with_tables: bool = True) -> Iterator[tuple[Any, bool]]:
    """Each part once, in an order that is the same for a copy, and whether it lies inside a library's object.

    Libraries' modules, classes and globals are not entered. The bot's own package counts as the user's, even where
    it is installed as a library is. A table is a long container of nothing but numbers, strings and arrays.
    """
    home = (getattr(bot.player, "__module__", None) or "").partition(".")[0]
    waiting: list[tuple[Any, bool]] = [(bot, False)]
    # The parts are kept, since the id of one that has been freed can return.
    seen: dict[int, object] = {}
    while waiting:
        part, in_library = waiting.pop()
        if type(part) in weakref.ProxyTypes or (not with_tables and id(part) not in seen and _is_table(part)):
            continue
        if isinstance(part, _PLAIN):
            yield part, in_library
        elif id(part) not in seen:
            seen[id(part)] = part
            yield part, in_library
            owner = str(type(part).__module__).partition(".")[0]
            if owner not in _HOLDERS:
                in_library = owner not in ("peaktower", "types", "functools") and not _is_own(type(part), home)
            waiting += [(child, in_library) for child in _children(part, home)][::-1]


def digest_of(bot: Bot) -> str:
    """It changes with the bot's code, arrays and plain attributes. The states of generators play no part."""
    summary = hashlib.sha256()
    layer = getattr(sys.modules.get("torch.nn"), "Module", ())
    for part, in_library in parts_of(bot):
        if not in_library or isinstance(part, layer):
            named = part if isinstance(part, type | types.FunctionType | types.BuiltinFunctionType) else type(part)
            summary.update(named.__name__.encode())
        if isinstance(part, types.CodeType):
            summary.update(part.co_code + repr(part.co_names).encode())
        elif isinstance(part, _PLAIN) and not in_library:
            summary.update(repr(part).encode())
        elif _is_tensor(part):
            summary.update(_tensor_bytes(part))
        elif hasattr(type(part), "__array__") and not is_jax_key(part) and not isinstance(part, _PLAIN):
            array = np.asarray(part)
            summary.update(b"" if array.dtype.hasobject else array.tobytes())
    return summary.hexdigest()[:16]


def is_jax_key(part: Any) -> bool:
    is_array = isinstance(part, getattr(sys.modules.get("jax"), "Array", ()))
    return is_array and (str(part.dtype).startswith("key<") or (part.dtype == np.uint32 and part.shape == (2,)))


def _is_tensor(part: object) -> bool:
    return isinstance(part, getattr(sys.modules.get("torch"), "Tensor", ()))


def _tensor_bytes(tensor: Any) -> bytes:
    torch = sys.modules["torch"]
    if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
        return b""
    tensor = tensor.detach().cpu()
    if tensor.layout != torch.strided:
        listed = tensor.to_sparse_coo().coalesce()
        return _tensor_bytes(listed.indices()) + _tensor_bytes(listed.values())
    return (tensor.dequantize() if tensor.is_quantized else tensor.double()).numpy().tobytes()


def _is_table(part: Any) -> bool:
    """Goes level by level inside built-in functions, which is many times quicker than part by part."""
    if type(part) not in _CONTAINERS or len(part) <= _TABLE_LENGTH:
        return False
    level = [*part, *(part.values() if isinstance(part, dict) else ())]
    for _ in range(_TABLE_DEPTH):
        if not all(issubclass(kind, (*_PLAIN, np.ndarray)) for kind in set(map(type, level)) - _CONTAINERS):
            return False
        # The collector tracks only containers that may hold others.
        containers = list(filter(gc.is_tracked, level))
        if not (level := gc.get_referents(*dict(zip(map(id, containers), containers, strict=True)).values())):
            return True
    return False


def _without_addresses(part: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr((part, getattr(part, "__dict__", None))))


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
        return sorted(part, key=_without_addresses)
    if is_jitted(part) or str(type(part).__module__).startswith("numba."):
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
