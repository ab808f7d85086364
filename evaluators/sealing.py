"""Refusing changes to what kernels are compiled from.

A kernel keeps the constants, tables and kernels that it read when it was compiled, perhaps by another process. So a
patch would either be ignored, or be cached and reach processes that never made it.

Each module is therefore sealed as its import ends. Python then assigns it to its package, which is sealed already and
so notices. No import hook is needed.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

# The layers whose constants the kernels of other modules copy.
_LOWER_LAYERS = ("peaktower.evaluators", "peaktower.envs", "peaktower.agents")
#: By module, the names that cannot change and their values.
_sealed: dict[ModuleType, dict[str, Any]] = {}


class SealedError(AttributeError):
    """An attempt to change something that kernels are compiled from."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} cannot be changed while Python runs, because compiled kernels would keep it as it was. "
            "Edit its source file and start Python again; what depends on it then compiles by itself"
        )


class _SealedModule(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        sealed = _sealed[self]
        if sealed.get(name, value) is not value:
            raise SealedError(f"{self.__name__}.{name}")
        if name == "__spec__" and sealed:  # the first thing that `importlib.reload` assigns
            raise SealedError(self.__name__)
        super().__setattr__(name, value)
        _seal_if_child(self, name, value)

    def __delattr__(self, name: str) -> None:
        if name in _sealed[self]:
            raise SealedError(f"{self.__name__}.{name}")
        super().__delattr__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a module by its name only if it has the plain type."""
        return importlib.import_module, (self.__name__,)


def _seal(module: ModuleType) -> None:
    members = dict(vars(module))
    has_kernels, is_lower = "kernel" in members, module.__name__.startswith(_LOWER_LAYERS)
    sealed = {
        name: value
        for name, value in members.items()
        if (has_kernels or (is_lower and not name.startswith("_")))
        and (name.isupper() or isinstance(value, Dispatcher | _Intrinsic))
    }
    if has_kernels:
        sealed |= {name: value for name, value in members.items() if isinstance(value, ModuleType | type)}
    for value in sealed.values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    if sealed or "__path__" in members:
        _sealed[module] = sealed
        module.__class__ = _SealedModule
        for name, value in members.items():
            _seal_if_child(module, name, value)


def _seal_if_child(package: ModuleType, name: str, value: Any) -> None:
    if type(value) is ModuleType and value.__name__ == f"{package.__name__}.{name}":
        _seal(value)
        if value.__name__.startswith(_LOWER_LAYERS):
            _sealed[package][name] = value


def check_seals() -> None:
    """Raise for a change that went round the seal, by writing to a module's dictionary."""
    for module, sealed in list(_sealed.items()):
        members = vars(module)
        for name, value in list(sealed.items()):
            if members.get(name) is not value:
                raise SealedError(f"{module.__name__}.{name}")


_seal(sys.modules["peaktower"])
