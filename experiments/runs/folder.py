"""A run folder: what a training method reports to, and all that it needs in order to resume."""

import errno
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import filelock
import numpy as np
from pydantic import Field

from peaktower.agents import load
from peaktower.agents.adapters import user_code
from peaktower.agents.exact.responses import response_on
from peaktower.agents.exact.tree import GameTree
from peaktower.agents.loading import from_weights
from peaktower.agents.networks.calibration import TowerCorrection
from peaktower.agents.networks.weights import (
    DESCRIPTION_FILE,
    Arrays,
    Description,
    SavedWeights,
    layout_of,
    read_arrays,
    write_arrays,
)
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.evaluators.files import is_partial, remove_partials
from peaktower.evaluators.keys import seed_key
from peaktower.evaluators.stored import Stored
from peaktower.experiments.runs import migration
from peaktower.experiments.runs.curves import Point, draw_curve, exact_tree, validate
from peaktower.experiments.runs.log import Log
from peaktower.experiments.runs.methods import Method
from peaktower.experiments.runs.settings import RunSettings, refuse_changes

RECORD_FILE, CHECKPOINT_FILE, CURVE_FILE, LOCK_FILE = "run.json", "checkpoint.npz", "curve.png", ".lock"
SCORES_FILE, SEEDS_FILE = "validation.npz", "seeds.json"
_LIBRARIES = ("peaktower", "numpy", "numba", "torch", "gymnasium", "stable-baselines3", "sb3-contrib")
#: Larger weights overflow in the next few layers.
MAX_WEIGHT = 1e9
# A killed process takes a moment to let go of its folder.
_LOCK_SECONDS = 1


class DivergedError(ValueError):
    """A run's weights have grown out of bounds."""


class TrainingFile(Stored):
    """What the files of a run and of a sweep begin with."""

    format: int = 2
    #: It tells a copy of this run or sweep from another that had the same folder.
    id: UUID = Field(default_factory=uuid4)
    #: A built-in name, or a user's `module:attribute`.
    method: str

    @classmethod
    def migrated(cls, fields: dict[str, Any], path: Path) -> dict[str, Any]:
        return migration.migrated(fields)


class RunRecord(TrainingFile):
    """`run.json`, which also has a `format` (2), an `id` and a `method`. The figures are the latest checkpoint's."""

    settings: dict[str, Any]
    #: The command that began the run, then each that resumed it, with the versions that it ran on.
    commands: list[str] = Field(default_factory=list)
    versions: list[dict[str, str]] = Field(default_factory=list)
    steps: int = 0
    #: It adds up across resumes, and counts compiling and validation.
    cpu_seconds: float = 0
    #: For each checkpoint its `steps`, `score` and 95% `interval`, and in a small variant its `exploitability`.
    curve: list[Point] = Field(default_factory=list)
    #: The digest of each of the user's files that the run's bots were made from.
    bot_files: dict[str, str] = Field(default_factory=dict)
    #: The step by which the weights had diverged, if they have.
    diverged_at: int | None = None


class Run:
    """A method's loop is `while not run.finished`: learn, `advance`, and `checkpoint` when one is due."""

    def __init__(
        self, folder: Path, record: RunRecord, method: Method, settings: RunSettings, watch: Callable[["Run"], None]
    ) -> None:
        self.folder, self.record, self.settings = folder, record, settings
        self._method, self._watch = method, watch
        #: The `state` of the latest checkpoint; empty at the start of a run. In a folder that has lost its
        #: checkpoint, it is the policy's arrays, each under `network/`.
        self.saved: Arrays = {}
        # Loading the policy also refuses a run that was begun under other rules.
        policy = SavedWeights.load(settings.game, folder) if (folder / DESCRIPTION_FILE).exists() else None
        if (folder / CHECKPOINT_FILE).exists():
            self.saved = read_arrays(folder / CHECKPOINT_FILE)
            # The checkpoint has its own copy of the figures, since a kill can fall between two files.
            then = RunRecord.model_validate_json(self.saved.pop("record").tobytes())
            record.steps, record.cpu_seconds, record.curve = then.steps, then.cpu_seconds, then.curve
        elif policy:
            self.saved = {f"network/{name}": array for name, array in policy.arrays.items()}
        elif record.steps:
            raise ValueError(f"{folder} holds neither {CHECKPOINT_FILE} nor {DESCRIPTION_FILE} to go on from")
        if self.saved:
            settings.check_saved(self.saved)
        self._scores = read_scores(folder)
        self.steps = record.steps
        #: For the training deals: unrelated between seeds and to evaluation, and new after a resume.
        self.seed = seed_key(settings.seed, f"training {len(record.commands)}") % (1 << 63)
        self._cpu_origin = time.process_time() - record.cpu_seconds
        record.write(folder / RECORD_FILE)
        self._log = Log(folder / "tensorboard", self.steps)

    @cached_property
    def _tree(self) -> GameTree | None:
        return exact_tree(self.settings)

    @property
    def progress(self) -> float:
        """From 0 to 1 over the whole run, for schedules."""
        return min(self.steps / self.settings.steps, 1)

    @property
    def finished(self) -> bool:
        return self.steps >= self.settings.steps

    @property
    def checkpoint_due(self) -> bool:
        """True after the last step, too."""
        parts, total = self.settings.checkpoints, self.settings.steps
        return self.steps * parts // total > self.record.steps * parts // total

    def advance(self, steps: int, scalars: Mapping[str, float] | None = None) -> None:
        """Count moves that were learned from, and log any figures to TensorBoard."""
        self.steps += steps
        self._log.add(self.steps, scalars or {})
        self._watch(self)

    def check_weights(self, weights: Iterable[Any], limit: float = MAX_WEIGHT) -> None:
        """End the run as diverged unless all of these arrays or tensors are below the limit in size."""
        if not all((abs(each) < limit).all() for each in weights):
            self.record.diverged_at = self.steps
            self.record.write(self.folder / RECORD_FILE)
            raise DivergedError(f"training diverged by step {self.steps:,}; try a lower learning rate")

    def checkpoint(
        self,
        policy: Arrays,
        state: Arrays,
        network: str = "",
        *,
        graph: bytes = b"",
        correction: TowerCorrection | None = None,
        **observation: bool,
    ) -> None:
        """Store the bot and the state that resuming needs, and add a point to the learning curve.

        Args:
            policy: The bot's arrays.
            state: The arrays that a resumed run finds in `saved`.
            network: The built-in network that plays the policy, if the method has no `bot` of its own.
            graph: The policy in ONNX, for the network "onnx".
            correction: That of a value network's tower outputs.
            **observation: The options of the observation that the policy reads.
        """
        if bool(network) == bool(self._method.bot):
            raise ValueError("either a method has a bot, or its checkpoints name a built-in network, but not both")
        self.check_weights(policy.values(), np.inf)
        record, settings = self.record, self.settings
        record.steps, record.cpu_seconds = self.steps, round(time.process_time() - self._cpu_origin, 1)
        description = Description(
            game=settings.game,
            network=network or self._method.network,
            observation=observation,
            layout=layout_of(settings.game, observation).fingerprint,
            rules=rules_fingerprint(settings.game),
            command="; ".join(record.commands),
            seed=settings.seed,
            steps=record.steps,
            cpu_seconds=record.cpu_seconds,
            tower_correction=correction,
        )
        weights = SavedWeights(description, policy, graph)
        weights.save(self.folder)
        bot = from_weights(weights, network=network or self._method.bot)
        point, self._scores[str(self.steps)] = validate(bot, settings, self.steps)
        if self._tree:
            point.exploitability = response_on(self._tree, bot).exploitability
            self._log.add(self.steps, {"validation/exploitability": point.exploitability})
        record.curve.append(point)
        write_arrays(self.folder / SCORES_FILE, self._scores)
        draw_curve(self.folder / CURVE_FILE, record.curve, settings)
        figures = np.frombuffer(record.model_dump_json().encode(), np.uint8)
        write_arrays(self.folder / CHECKPOINT_FILE, state | {"record": figures})
        record.write(self.folder / RECORD_FILE)
        self.advance(0, {"validation/score": record.curve[-1].score})


@contextmanager
def open_run(
    folder: Path,
    identity: UUID,
    method: Method,
    settings: RunSettings,
    *,
    command: str,
    resume: bool = False,
    watch: Callable[[Run], None] = lambda run: None,
) -> Iterator[Run]:
    """Begin a run in a new or empty folder, or resume the one in it. `watch` is told of all progress."""
    if not resume:
        refuse_used(folder)  # before a lock file is left among someone's files
    with writing(folder), filelock.FileLock(folder / LOCK_FILE, _LOCK_SECONDS):
        if not resume:
            refuse_used(folder)  # another run may have ended while this one waited for the lock
            (folder / SEEDS_FILE).unlink(missing_ok=True)
        record = read_record(folder) if resume else RunRecord(method=method.name, settings={})
        refuse_changes(record.settings, settings.model_dump(), f"the run in {folder}")
        _take_up_bots(record, settings, folder)
        record.id, record.method, record.settings, record.diverged_at = (
            identity,
            method.name,
            settings.model_dump(),
            None,
        )
        record.commands.append(command)
        record.versions.append({"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES})
        remove_partials(folder)
        watch(run := Run(folder, record, method, settings, watch))
        yield run


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Make the folder, and name the cause if it cannot be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except filelock.Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"cannot write to {folder}: {error.strerror}. Every finished checkpoint is kept, "
            "so make room and run the same command again, with --resume if the folder holds a run"
        ) from None


def _take_up_bots(record: RunRecord, settings: RunSettings, folder: Path) -> None:
    """A curve that was measured against two versions of an opponent would mean nothing."""
    with user_code.recording() as files:
        for name in settings.bots:
            load(settings.game, name)
    for file, digest in user_code.portable(files).items():
        if record.bot_files.setdefault(file, digest) != digest:
            raise ValueError(f"cannot resume the run in {folder}: {file}, a file of its opponent, has changed since")


def refuse_used(folder: Path) -> None:
    """What a kill leaves before a run's record is written does not count."""
    if folder.exists() and any(
        path.name not in (LOCK_FILE, SEEDS_FILE) and not is_partial(path) for path in folder.iterdir()
    ):
        raise ValueError(f"{folder} already holds files: choose another folder, or continue its run with --resume")


def read_scores(folder: Path) -> Arrays:
    """The score on each validation deal, by the steps of each checkpoint."""
    return read_arrays(folder / SCORES_FILE) if (folder / SCORES_FILE).exists() else {}


def read_record(folder: Path) -> RunRecord:
    if not (folder / RECORD_FILE).is_file():
        raise ValueError(f"{folder} holds no run to resume: it has no {RECORD_FILE}. Begin one without --resume")
    return RunRecord.read(folder / RECORD_FILE)
