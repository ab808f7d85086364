"""One training with several seeds, side by side on local cores or a Dask cluster."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from peaktower.agents.weights import Stored, Weights
from peaktower.arena.workers import Workers
from peaktower.envs.game import whole_number
from peaktower.experiments.curves import draw_curve, mean_curve
from peaktower.experiments.runs import CURVE_FILE, RECORD_FILE, RunRecord, refuse_used
from peaktower.experiments.training import Training

SEEDS_FILE = "seeds.json"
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
    records = {}
    with Workers(workers, cluster) as pool:
        parent.mkdir(parents=True, exist_ok=True)
        SeedsRecord(count=count).write(parent / SEEDS_FILE)
        RunRecord(method=training.method, settings=settings.model_dump()).write(parent / RECORD_FILE)
        for job, (record, weights) in zip(jobs, pool.map(partial(_train, command), jobs), strict=True):
            # A cluster's workers need not share this machine's disk.
            folder = parent / job.folder.name
            folder.mkdir(exist_ok=True)
            weights.save(folder)
            record.write(folder / RECORD_FILE)
            records[folder] = record
            watch(folder, record)
    curves = [record.curve for record in records.values()]
    draw_curve(parent / CURVE_FILE, mean_curve(curves), settings, curves)
    return records


def _train(command: str, job: Training) -> tuple[RunRecord, Weights]:
    record = replace(job, resume=job.resume and (job.folder / RECORD_FILE).is_file()).run(command)
    return record, Weights.load(job.settings.game, job.folder)
