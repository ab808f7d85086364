"""Training by any method, from its settings to its folder."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from uuid import UUID, uuid4

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from peaktower.agents.loading import load, names_code, pinned
from peaktower.arena.referees.seeding import bot_seed
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.checks import known_name, user_path
from peaktower.experiments.runs.folder import Run, RunRecord, open_run, read_record
from peaktower.experiments.runs.methods import METHODS, Method, method_for, method_named, short_name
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
            if bot.calls_a_server:
                raise ValueError(f"{name} calls a server for each move, and training would ask it for millions")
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
        game = known_name(changes.get("game"), GAMES, "game")
        given = read_config_file(config, game) | changes
        found = method_named(method := method_for(method, given))
        fields = built_in_config(found, game, config, given) | given
        settings = found.settings.of(_with_versions(found, fields, {}))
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
        if method is None and record.method not in METHODS:
            raise _unnamed_code(record.method, run, f"with --method {record.method}")
        if short_name(method := method_for(method or record.method, record.settings)) != short_name(record.method):
            raise ValueError(f"{run} has the method {record.method}, not {method}")
        found, stored = method_named(method), record.settings
        if config:
            game = known_name(stored.get("game"), GAMES, "game")
            changes = read_config_file(config, game) | changes
            changes = built_in_config(found, game, config, stored | changes) | changes
        changes = _with_versions(found, changes, stored)
        # First, since checking the settings can load what they begin from.
        for name in (*found.settings.CODE_SETTINGS, *found.settings.BOT_SETTINGS):
            _refuse_unnamed_code(stored.get(name), changes, run, f'with --set "{name}={stored.get(name)!r}"')
        settings = found.settings.of(stored)
        _refuse_unnamed_code(settings.bots, changes, run, "with --set")
        if changes.get("open_hands") is not None:
            changes = changes | {"open_hands": Variant.of(open_hands=changes["open_hands"]).open_hands}
        fields = settings.model_dump()
        refuse_changes(fields | Variant.of(**settings.sizes).settings, changes, run)
        # The others only repeat what is stored, or a size of its variant.
        fields |= {name: value for name, value in changes.items() if name in FREE_ON_RESUME or name not in fields}
        return cls(method, found.settings.of(fields), folder, True, record.id)

    def run(self, command: str = "", watch: Callable[[Run], None] = lambda run: None) -> RunRecord:
        method, settings = method_named(self.method), self.settings
        _check_device(settings.device)
        with open_run(self.folder, self.id, method, settings, command=command, resume=self.resume, watch=watch) as run:
            if not run.finished:
                with _global_state(bot_seed(run.seed), settings.torch_threads):
                    method.train(settings, run)
        if run.record.steps < settings.steps:
            raise ValueError(
                f"{self.method} returned with no checkpoint of its last step: it must train until run.finished, "
                "and call run.checkpoint whenever run.checkpoint_due"
            )
        return run.record


def _with_versions(method: Method, fields: dict[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    named = fields.keys() & method.settings.BOT_SETTINGS
    return fields | {name: _pinned(fields[name], stored.get(name)) for name in named}


def _pinned(bots: Any, begun: Any) -> Any:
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
            raise _unnamed_code(bot, run, remedy)


def _unnamed_code(code: str, run: str, remedy: str) -> ValueError:
    return ValueError(f"{run} would run the code {code!r}. If you trust it, name it again {remedy}")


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


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"torch cannot use the device {device!r}: {str(error).splitlines()[0]}") from None
