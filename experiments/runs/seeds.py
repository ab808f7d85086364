"""One training with several seeds, side by side on local cores or a Dask cluster."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from peaktower.agents.weights import Stored
from peaktower.arena.workers.pool import Workers
from peaktower.envs.batches.threads import usable_cores
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.files import is_partial, remove_partials, write_whole
from peaktower.experiments.runs.curves import draw_curve, mean_curve
from peaktower.experiments.runs.folder import (
    CURVE_FILE,
    LOCK_FILE,
    RECORD_FILE,
    SEEDS_FILE,
    RunRecord,
    read_record,
    read_scores,
    refuse_used,
)
from peaktower.experiments.runs.training import Training

MAX_SEEDS = 1000


class SeedsRecord(Stored):
    """`seeds.json`. The `run.json` beside it holds the settings of the first seed."""

    count: int


def stored_seeds(folder: Path) -> int:
    """How many seeds a folder was begun with; 1 for a single run's."""
    return SeedsRecord.read(folder / SEEDS_FILE).count if (folder / SEEDS_FILE).is_file() else 1


def train_seeds(
    training: Training,
    count: int,
    *,
    command: str = "",
    workers: int | None = None,
    cluster: Any = None,
    watch: Callable[[Path, RunRecord], None] = lambda folder, record: None,
) -> dict[Path, RunRecord]:
    """Train `count` seeds from the training's own upward, each in `seed-N/`, and draw their mean curve.

    `watch` is told of each finished seed. Resuming continues the unfinished ones and begins the missing ones.
    """
    count, settings, parent = whole_number(count, 2, MAX_SEEDS, "seeds"), training.settings, training.folder
    if not training.resume:
        refuse_used(parent)
    elif stored_seeds(parent) == 1:
        raise ValueError(f"{parent} holds a single run, which cannot be resumed with several seeds")
    jobs = [
        replace(training, settings=settings.model_copy(update={"seed": seed}), folder=parent.resolve() / f"seed-{seed}")
        for seed in range(settings.seed, settings.seed + count)
    ]
    with Workers(workers, cluster) as pool:
        parent.mkdir(parents=True, exist_ok=True)
        remove_partials(parent)
        SeedsRecord(count=count).write(parent / SEEDS_FILE)
        RunRecord(method=training.method, settings=settings.model_dump()).write(parent / RECORD_FILE)
        records = train_all(pool, jobs, parent, command, watch)
    curves = [record.curve for record in records.values()]
    mean = mean_curve(settings.game, curves, list(map(read_scores, records)))
    draw_curve(parent / CURVE_FILE, mean, settings, curves)
    return records


def train_all(
    pool: Workers, jobs: Sequence[Training], parent: Path, command: str, watch: Callable[[Path, RunRecord], None]
) -> dict[Path, RunRecord]:
    """Run trainings side by side, whose folders are absolute paths below the parent."""
    # A cluster's workers need not share this machine's disk, so each run's folder travels with it.
    parcels, records = ((_sharing_cores(job, min(pool.count, len(jobs))), _contents(job.folder)) for job in jobs), {}
    for job, contents in zip(jobs, pool.map(partial(_train, command), parcels), strict=True):
        _unpack(contents, folder := parent / job.folder.relative_to(parent.resolve()))
        records[folder] = read_record(folder)
        watch(folder, records[folder])
    return records


def _sharing_cores(job: Training, at_once: int) -> Training:
    threads = job.settings.threads or max(usable_cores() // max(at_once, 1), 1)
    return replace(job, settings=job.settings.model_copy(update={"threads": threads}))


#: A run folder's files, by their paths within it.
Contents = dict[str, bytes]


def _train(command: str, parcel: tuple[Training, Contents]) -> Contents:
    job, sent = parcel
    # The worker's own copy may be the later one, if it was stopped before it could send it back.
    if _steps(sent) > _steps(_contents(job.folder)):
        _unpack(sent, job.folder)
    if job.resume and _contents(job.folder) and not (job.folder / RECORD_FILE).exists():
        # A kill fell while the folder was being brought back. Its checkpoint or policy is all that a run needs.
        RunRecord(method=job.method, settings=job.settings.model_dump()).write(job.folder / RECORD_FILE)
    replace(job, resume=job.resume and (job.folder / RECORD_FILE).is_file()).run(command)
    return _contents(job.folder)


def _contents(folder: Path) -> Contents:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LOCK_FILE and not is_partial(path))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _steps(contents: Contents) -> int:
    return RunRecord.model_validate_json(contents[RECORD_FILE]).steps if RECORD_FILE in contents else -1


def _unpack(contents: Contents, folder: Path) -> None:
    # The record comes last, so that it never claims more steps than the other files have.
    for name in sorted(contents, key=lambda name: name == RECORD_FILE):
        if not (file := folder / name).is_file() or file.read_bytes() != contents[name]:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, contents[name])
