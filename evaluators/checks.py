"""Checks of the arguments that users give. Each returns the value, or raises a `ValueError` that says what is wrong."""

import operator
import os
from collections.abc import Collection, Mapping
from numbers import Real
from pathlib import Path

import numpy as np


def known_name(name: object, known: Collection[str], what: str) -> str:
    """The error lists the known names."""
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")
    return name


def whole_number(value: object, low: int, high: int, what: str) -> int:
    """An integer within the bounds. A NumPy integer or a 0-d array serves too."""
    try:
        number = operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise ValueError(f"{what} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return number


def positive_number(value: object, high: float, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= high:
        raise ValueError(f"{what} must be a number above 0 and at most {high:,}, not {value!r}")
    return float(value)


def flag(value: object, what: str) -> bool:
    """True or false. Text is refused, since Python would read "false" as true."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def flags(values: Mapping[str, object], known: Collection[str] | None = None) -> dict[str, bool]:
    if known is not None:
        for name in values:
            known_name(name, known, "option")
    return {name: flag(value, name) for name, value in values.items()}


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path in which `~` stands for a home folder."""
    try:
        return Path(path).expanduser()
    except TypeError:
        raise ValueError(f"give the path of a file or a folder, not {path!r:.40}") from None
    except RuntimeError:
        raise ValueError(f"{path} begins with the home folder of no known user; write ~/ for your own") from None
