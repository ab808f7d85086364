"""One training with several seeds, side by side on local cores or a Dask cluster."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid5

from peaktower.arena.workers.pool import Workers
from peaktower.envs.batches.threads import usable_cores
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.files import is_partial, remove_partials, write_whole
from peaktower.evaluators.stored import Stored
from peaktower.experiments.runs.curves import draw_curve, mean_curve
from peaktower.experiments.runs.folder import (
    CURVE_FILE,
    LOCK_FILE,
    RECORD_FILE,
    SEEDS_FILE,
    DivergedError,
    RunRecord,
    read_record,
    read_scores,
    refuse_used,
    writing,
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
    jobs = seed_runs(training, count, parent, training.id)
    with Workers(workers, cluster) as pool, writing(parent):
        remove_partials(parent)
        SeedsRecord(count=count).write(parent / SEEDS_FILE)
        _first_record(training).write(parent / RECORD_FILE)
        records = train_all(pool, jobs, command, watch)
        # The mean of the others would flatter the method.
        if diverged := [folder.name for folder, record in records.items() if record.diverged_at is not None]:
            raise DivergedError(
                f"{', '.join(diverged)} in {parent} diverged, so the seeds have no mean; try a lower learning rate"
            )
        curves = [record.curve for record in records.values()]
        mean = mean_curve(settings.game, curves, list(map(read_scores, records)))
        draw_curve(parent / CURVE_FILE, mean, settings, curves)
    return records


def seed_runs(first: Training, count: int, parent: Path, identity: UUID) -> list[Training]:
    """One for each seed from the first's upward. Their ids follow from the parent's, so resuming finds them again."""
    return [
        replace(
            first,
            settings=first.settings.model_copy(update={"seed": seed}),
            folder=parent / f"seed-{seed}",
            id=uuid5(identity, str(seed)),
        )
        for seed in range(first.settings.seed, first.settings.seed + count)
    ]


def train_all(
    pool: Workers, jobs: Sequence[Training], command: str, watch: Callable[[Path, RunRecord], None]
) -> dict[Path, RunRecord]:
    """Begin or resume trainings side by side. One that diverges stays so, and one whose process dies goes on once."""
    # A cluster's workers need not share this machine's disk, so each run's folder travels with it.
    parcels, records = ((_for_worker(job, min(pool.count, len(jobs))), _contents(job.folder)) for job in jobs), {}
    returned = pool.map(partial(_train, command), parcels, lambda parcel, failure, run: run(parcel))
    for job, contents in zip(jobs, returned, strict=True):
        _unpack(contents, job.folder)
        records[job.folder] = read_record(job.folder)
        watch(job.folder, records[job.folder])
    return records


def _first_record(job: Training) -> RunRecord:
    return RunRecord(id=job.id, method=job.method, settings=job.settings.model_dump())


def _for_worker(job: Training, at_once: int) -> Training:
    threads = job.settings.threads or max(usable_cores() // max(at_once, 1), 1)
    return replace(job, settings=job.settings.model_copy(update={"threads": threads}), folder=job.folder.resolve())


#: A run folder's files, by their paths within it.
Contents = dict[str, bytes]


def _train(command: str, parcel: tuple[Training, Contents]) -> Contents:
    job, sent = parcel
    folder, own = job.folder, _contents(job.folder)
    if own and own != sent and not (RECORD_FILE in own and read_record(folder).id == job.id):
        # On this machine the path holds something else, which is left alone.
        own = _contents(folder := folder.with_name(f".{folder.name}-{job.id}"))
    with writing(folder):
        # The worker's own copy may be the later one, if it was stopped before it could send it back.
        if _steps(sent) > _steps(own):
            _unpack(sent, folder)
        if not (folder / RECORD_FILE).exists() and _contents(folder):
            # A kill fell while the folder was being brought back. Its checkpoint or policy is all that a run needs.
            _first_record(job).write(folder / RECORD_FILE)
    has_begun = (folder / RECORD_FILE).exists()
    if not has_begun or read_record(folder).diverged_at is None:
        with contextlib.suppress(DivergedError):  # its record says so
            replace(job, folder=folder, resume=has_begun).run(command)
    return _contents(folder)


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
