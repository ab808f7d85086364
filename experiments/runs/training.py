"""Training by any method, from its settings to its folder.

A method is a module of `experiments/` with `Settings`, a subclass of `RunSettings`, and `train(settings, run)`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from peaktower.agents.loading import load
from peaktower.agents.versions import FIRST, NEWEST, pinned
from peaktower.arena.referees.entrants import bot_seed
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.checks import known_module, known_name, user_path
from peaktower.experiments.runs.folder import Run, RunRecord, open_run, read_record
from peaktower.experiments.runs.settings import RunSettings, read_config, read_config_file

#: The settings that a resumed run may change.
_FREE_ON_RESUME = {"steps", "device", "threads", "torch_threads", "checkpoints"}
_BOT_SETTINGS = {"validation_opponent", "opponents", "opponent", "start_from", "actor_from"}


@dataclass(frozen=True)
class Training:
    """A run that has been checked, and can be started here or on a worker."""

    method: str
    settings: RunSettings
    folder: Path
    resume: bool = False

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
        script = _script(method)
        fields = read_config(method, known_name(changes.get("game"), GAMES, "game"), config, changes)
        settings = script.Settings.of(_pinned(fields | changes))
        settings.refuse_idle(changes.keys() | read_config_file(config).keys())
        settings.check_start()
        return cls(method, settings, user_path(folder))

    @classmethod
    def resumed(
        cls, folder: str | Path, changes: dict[str, Any], method: str | None = None, config: str | Path | None = None
    ) -> Self:
        """Go on from a folder's latest checkpoint. What is given must agree with the run; more `steps` extend it."""
        record = read_record(folder := user_path(folder))
        if method not in (None, record.method):
            raise ValueError(f"the run in {folder} has the method {record.method}, not {method}")
        if config:
            changes = read_config(record.method, record.settings["game"], config, record.settings) | changes
        # A run of an earlier release lacks the newer settings, and had their defaults. Only it has plain names of bots.
        version = NEWEST if _pinned(record.settings) == record.settings else FIRST
        record.settings, changes = _pinned(record.settings, version), _pinned(changes, version)
        settings = _script(record.method).Settings.of(record.settings)
        stored = settings.model_dump() | Variant.of(**settings.sizes).settings
        if changes.get("open_hands") is not None:
            changes = changes | {"open_hands": Variant.of(open_hands=changes["open_hands"]).open_hands}
        for name in sorted(changes.keys() & (stored.keys() - _FREE_ON_RESUME)):
            if changes[name] != (began := stored[name]):
                raise ValueError(f"the run in {folder} has {name} {began!r}, which cannot become {changes[name]!r}")
        return cls(record.method, _script(record.method).Settings.of(record.settings | changes), folder, True)

    def run(self, command: str = "", watch: Callable[[Run], None] = lambda run: None) -> RunRecord:
        settings = self.settings
        _check_device(settings.device)
        with open_run(self.folder, self.method, settings, command=command, resume=self.resume, watch=watch) as run:
            if not run.finished:
                with _global_state(bot_seed(run.seed), settings.torch_threads):
                    _script(self.method).train(settings, run)
        return run.record


def _pinned(fields: dict[str, Any], version: int = NEWEST) -> dict[str, Any]:
    """A run stores the numbered names of its bots, so that it goes on with the same ones after an upgrade."""
    return fields | {
        name: [pinned(bot, version) for bot in bots] if isinstance(bots, list) else pinned(bots, version)
        for name, bots in fields.items()
        if name in _BOT_SETTINGS
    }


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
