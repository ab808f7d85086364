"""Training by any method, from its settings to its folder.

A method is a module of `experiments/` with `Settings`, a subclass of `RunSettings`, and `train(settings, run)`.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from uuid import UUID, uuid4

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from peaktower.agents.loading import load, names_code, pinned
from peaktower.arena.referees.seeding import bot_seed
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.checks import known_module, known_name, user_path
from peaktower.experiments.runs.folder import Run, RunRecord, open_run, read_record
from peaktower.experiments.runs.settings import (
    FREE_ON_RESUME,
    RunSettings,
    built_in_config,
    read_config_file,
    refuse_changes,
)


@dataclass(frozen=True)
class Training:
    """A run that has been checked, and can be started here or on a worker."""

    method: str
    settings: RunSettings
    folder: Path
    resume: bool = False
    id: UUID = field(default_factory=uuid4)

    def __post_init__(self) -> None:
        # Found out now, a mistake leaves no folder behind.
        for name in self.settings.bots:
            bot = load(self.settings.game, name)
            try:
                for keywords in self.settings.games:
                    bot.check_variant(game_spec(self.settings.game).new(**keywords).states)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None

    @classmethod
    def new(
        cls, folder: str | Path, changes: dict[str, Any], method: str = "ppo", config: str | Path = "quick"
    ) -> Self:
        """`config` is "quick", "shipped" or a TOML file. `changes` override its settings, and name the game."""
        kind, game = _script(method).Settings, known_name(changes.get("game"), GAMES, "game")
        given = read_config_file(config, game) | changes
        fields = _defaults(method, game, config, given) | given
        settings = kind.of(fields | {name: _pinned(fields[name]) for name in kind.BOT_SETTINGS if name in fields})
        settings.refuse_idle(given)
        settings.check_start()
        return cls(method, settings, user_path(folder))

    @classmethod
    def resumed(
        cls, folder: str | Path, changes: dict[str, Any], method: str | None = None, config: str | Path | None = None
    ) -> Self:
        """Go on from a folder's latest checkpoint. What is given must agree with the run; more `steps` extend it.

        A folder may come from anyone, so any code that its settings name runs only if it is given here too.
        """
        record, run = read_record(folder := user_path(folder)), f"the run in {folder}"
        if method not in (None, record.method):
            raise ValueError(f"{run} has the method {record.method}, not {method}")
        kind, stored = _script(record.method).Settings, record.settings
        if config:
            game = known_name(stored.get("game"), GAMES, "game")
            changes = read_config_file(config, game) | changes
            changes = _defaults(record.method, game, config, stored | changes) | changes
        for name in kind.BOT_SETTINGS:
            if name in changes:
                changes = changes | {name: _pinned(changes[name], stored.get(name))}
        for name in kind.BOT_SETTINGS:  # first, since checking the settings can load what they begin from
            _refuse_unnamed_code(stored.get(name), changes, run, f'with --set "{name}={stored.get(name)!r}"')
        settings = kind.of(stored)
        _refuse_unnamed_code(settings.bots, changes, run, "with --set")
        if changes.get("open_hands") is not None:
            changes = changes | {"open_hands": Variant.of(open_hands=changes["open_hands"]).open_hands}
        refuse_changes(settings.model_dump() | Variant.of(**settings.sizes).settings, changes, run)
        # A size that only repeats the variant's own is not stored, or the run would seem to have changed.
        free = {
            name: value for name, value in changes.items() if name in FREE_ON_RESUME or name not in kind.model_fields
        }
        return cls(record.method, kind.of(settings.model_dump() | free), folder, True, record.id)

    def run(self, command: str = "", watch: Callable[[Run], None] = lambda run: None) -> RunRecord:
        settings = self.settings
        _check_device(settings.device)
        with open_run(
            self.folder, self.id, self.method, settings, command=command, resume=self.resume, watch=watch
        ) as run:
            if not run.finished:
                with _global_state(bot_seed(run.seed), settings.torch_threads):
                    _script(self.method).train(settings, run)
        return run.record


def _defaults(method: str, game: str, config: str | Path, given: Mapping[str, Any]) -> dict[str, Any]:
    fields = built_in_config(method, game, config, given)
    inherited = _script(method).Settings.INHERITED if {**fields, **given}.get("start_from") else ()
    return {name: value for name, value in fields.items() if name not in inherited}


def _pinned(bots: Any, begun: Any = None) -> Any:
    """A bot's name or a list of them, with their versions, so that a run goes on with the same bots after an upgrade.

    A plain name means the version that the run has `begun` with, and in a new run the newest.
    """
    if isinstance(bots, list):
        return [_pinned(bot, begun) for bot in bots]
    if (newest := pinned(bots)) == bots or newest in _names(begun):
        return newest
    return next((bot for bot in _names(begun) if re.sub(r"-v\d+\b", "", bot) == bots), newest)


def _names(bots: Any) -> list[str]:
    return [bot for bot in (bots if isinstance(bots, list) else [bots]) if isinstance(bot, str)]


def _refuse_unnamed_code(bots: Any, given: Mapping[str, Any], run: str, remedy: str) -> None:
    named = {bot for value in given.values() for bot in _names(value)}
    for bot in _names(bots):
        if bot not in named and names_code(bot):
            raise ValueError(f"{run} would run the code {bot!r}. If you trust it, name it again {remedy}")


@contextmanager
def _global_state(seed: int, threads: int) -> Iterator[None]:
    """torch and SB3 draw on global generators. The caller gets back its own, and its number of threads.

    An opponent can read torch's seed, so this must not be the one that the deals follow from.
    """
    numpy_state, torch_threads = np.random.get_state(), torch.get_num_threads()  # noqa: NPY002
    try:
        with threadpool_limits(threads), torch.random.fork_rng(devices=[]):
            np.random.seed(seed)  # noqa: NPY002
            torch.manual_seed(seed)
            torch.set_num_threads(threads)
            yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        torch.set_num_threads(torch_threads)


def _script(method: str) -> ModuleType:
    return known_module(method, "peaktower.experiments", "train(settings", "method")


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"torch cannot use the device {device!r}: {str(error).splitlines()[0]}") from None
