"""Gymnasium specs that were read from a file, such as a dataset's. The opponent that one names may not run code."""

import pkgutil
import traceback
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium

_NAMES_CODE = "peaktower.agents.loading:names_code"


class RegisteredName(str):
    """A game's name in the specs that the package registers. A copy keeps this type, but JSON gives plain text."""


def check_stored_opponent(game: str, options: Mapping[str, Any]) -> None:
    """For an environment that Gymnasium makes with these keywords."""
    if isinstance(game, RegisteredName) or game != "tower-poker" or _caller_names_opponent():
        return
    if "opponent" not in options:
        warnings.warn(
            "the stored environment names no opponent, so `random` takes the other seat. Choose one with opponent=; "
            "for a built-in bot's games against itself, recover_environment(eval_env=True) gives that bot",
            stacklevel=2,
        )
    elif isinstance(name := options["opponent"], str) and pkgutil.resolve_name(_NAMES_CODE)(name):
        raise ValueError(
            f"the stored environment's opponent, {name!r}, would run code. If you trust that code, name it yourself, "
            f"as in recover_environment(opponent={name!r})"
        )


def _caller_names_opponent() -> bool:
    """`gymnasium.make` merges its caller's keywords into the spec's, so only its own frame still tells them apart."""
    frames = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code is gymnasium.make.__code__)
    given: Mapping[str, Any] = next((frame.f_locals.get("kwargs", {}) for frame in frames), {})
    return "opponent" in given and "game" not in given  # `make_vec` passes on all of a spec's keywords
