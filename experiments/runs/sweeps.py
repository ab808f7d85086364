"""A search over training settings, which is judged on the validation deals alone."""

import csv
import io
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid5

from peaktower.arena.statistics.intervals import Estimate
from peaktower.arena.workers.pool import Workers
from peaktower.envs.tower_poker.variants import VariantOptions
from peaktower.evaluators.checks import user_path, whole_number
from peaktower.evaluators.files import remove_partials, write_whole
from peaktower.experiments.runs.comparison import plot_curves
from peaktower.experiments.runs.curves import exploitability_curve, mean_curve, save_figure
from peaktower.experiments.runs.folder import DivergedError, RunRecord, TrainingFile, read_scores, refuse_used, writing
from peaktower.experiments.runs.methods import short_name
from peaktower.experiments.runs.seeds import MAX_SEEDS, seed_runs, train_all
from peaktower.experiments.runs.settings import refuse_changes
from peaktower.experiments.runs.spaces import Space, trials_of
from peaktower.experiments.runs.training import Training

PLAN_FILE, TABLE_FILE, FIGURE_FILE = "sweep.json", "results.csv", "curves.png"
#: Trials that differed in one of these could not be compared.
_SHARED = {"game", "mode", "seed", "validation_deals", "validation_opponent", *VariantOptions.__annotations__}
# They change how a run is computed, and not what it is.
_FREE_ON_RESUME = {"device", "threads"}
_MOST_CURVES = 7


class SweepPlan(TrainingFile):
    """`sweep.json`."""

    #: Each trial's settings, for its first seed.
    trials: list[dict[str, Any]]


@dataclass(frozen=True)
class Trial:
    """One choice of settings. Its figures are the means of its seeds' last checkpoints, with 95% intervals."""

    number: int
    #: The settings that were varied.
    settings: dict[str, Any]
    #: The run folder of each seed.
    runs: list[Path]
    #: On the validation deals. A trial that diverged has none.
    score: Estimate | None
    #: In a small variant of tower poker.
    exploitability: Estimate | None

    @property
    def diverged(self) -> bool:
        """Whether any of its seeds did. The mean of the others would flatter it."""
        return self.score is None


def sweep(
    game: str,
    space: Space,
    out: str | Path,
    *,
    trials: int | None = None,
    seeds: int = 1,
    method: str = "ppo",
    config: str | Path = "quick",
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: Any = None,
    resume: bool = False,
    command: str = "",
    watch: Callable[[Path, RunRecord], None] = lambda folder, record: None,
) -> list[Trial]:
    """Train with many settings, and rank them. No test deal is played.

    Args:
        game: "tripeaks" or "tower-poker".
        space: For each setting to vary, a list of values or a `Between`.
        out: A new folder for the runs, `results.csv`, and the best trials' learning curves as `curves.png` and `.pdf`.
        trials: The number of trials of a random search. By default, every combination is tried.
        seeds: The number of runs of each trial. All trials have the same seeds.
        method: "ppo", "value" or your own `module:attribute`.
        config: "quick", "shipped" or a TOML file.
        settings: Changes to the config that all trials share. Their `seed` also seeds a random search.
        workers: The number of runs at a time; by default one per core.
        cluster: A Dask scheduler's address, or a client.
        resume: Go on with the sweep in `out`. It may be given more `trials` or `seeds` than before.
        command: What the run folders record as their command.
        watch: Told of each finished run.

    Returns:
        The trials from the best down: by exploitability where the runs have one, and else by score. Those that
        diverged come last.

    Raises:
        ValueError: A trial's settings are wrong, which is found before any training. Or `out` holds other files, or
            every trial diverged.
    """
    folder, shared = user_path(out), {**(settings or {}), "game": game}
    if clashes := sorted(space.keys() & (_SHARED | shared.keys())):
        raise ValueError(f"{clashes[0]} is the same for all trials, so it cannot be varied")
    seeds = whole_number(seeds, 1, MAX_SEEDS, "seeds")
    varied = trials_of(space, trials, whole_number(shared.get("seed", 0), 0, 1 << 63, "the seed"))
    firsts = [_training(folder, shared, changes, method, config) for changes in varied]
    plan = SweepPlan(method=method, trials=[first.settings.model_dump(exclude=_FREE_ON_RESUME) for first in firsts])
    if resume:
        plan.id = _begun(folder, plan).id
    else:
        refuse_used(folder)
    runs = [
        seed_runs(first, seeds, folder / f"trial-{number}", uuid5(plan.id, str(number)))
        for number, first in enumerate(firsts)
    ]
    with Workers(workers, cluster) as pool, writing(folder):
        remove_partials(folder)
        plan.write(folder / PLAN_FILE)
        records = train_all(pool, [job for jobs in runs for job in jobs], command, watch)
        scored = (
            _trial(game, number, changes, {job.folder: records[job.folder] for job in runs[number]})
            for number, changes in enumerate(varied)
        )
        ranked = sorted(scored, key=_rank)
        write_whole(folder / TABLE_FILE, _as_csv(ranked))
        if ranked[0].diverged:
            raise DivergedError(f"every trial in {folder} diverged; try lower learning rates")
        best = [trial for trial in ranked[:_MOST_CURVES] if not trial.diverged]
        curves = {f"{trial.number}: {_described(trial.settings)}": trial.runs for trial in best}
        figure = plot_curves(curves, measure="exploitability" if ranked[0].exploitability else "score")
        save_figure(figure, folder / FIGURE_FILE, (folder / FIGURE_FILE).with_suffix(".pdf"))
    return ranked


def _rank(trial: Trial) -> float:
    if trial.exploitability:
        return trial.exploitability.value
    return -trial.score.value if trial.score else math.inf


def _training(
    folder: Path, shared: dict[str, Any], changes: dict[str, Any], method: str, config: str | Path
) -> Training:
    try:
        return Training.new(folder, shared | changes, method, config)
    except ValueError as error:
        raise ValueError(f"with {_described(changes)}: {error}") from None


def _begun(folder: Path, plan: SweepPlan) -> SweepPlan:
    """The stored plan, which this one must continue."""
    if not (folder / PLAN_FILE).is_file():
        raise ValueError(f"{folder} holds no sweep to resume: it has no {PLAN_FILE}")
    begun = SweepPlan.read(folder / PLAN_FILE)
    if short_name(begun.method) != short_name(plan.method) or len(plan.trials) < len(begun.trials):
        raise ValueError(f"the sweep in {folder} has {len(begun.trials)} trials of {begun.method}: resume them all")
    for number, (before, now) in enumerate(zip(begun.trials, plan.trials, strict=False)):
        refuse_changes(before, now, f"trial {number} in {folder}", _FREE_ON_RESUME)
    return begun


def _trial(game: str, number: int, changes: dict[str, Any], records: dict[Path, RunRecord]) -> Trial:
    if any(record.diverged_at is not None for record in records.values()):
        return Trial(number, changes, list(records), None, None)
    ends = [record.curve[-1:] for record in records.values()]
    score, exact = mean_curve(game, ends, list(map(read_scores, records))), exploitability_curve(ends)
    return Trial(number, changes, list(records), score[0].estimate, exact[0].estimate if exact else None)


def _described(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def _as_csv(trials: list[Trial]) -> str:
    """Settings are written as JSON, so that a spreadsheet never takes a bot's name for a formula."""
    measures = ["score", "exploitability"] if trials[0].exploitability else ["score"]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    columns = [name + end for name in measures for end in ("", "_low", "_high")]
    writer.writerow(["trial", *trials[0].settings, *columns, "diverged"])
    for trial in trials:
        estimates: list[Estimate | None] = [getattr(trial, name) for name in measures]
        figures = [figure for each in estimates for figure in ((each.value, *each.interval) if each else [""] * 3)]
        writer.writerow([trial.number, *map(json.dumps, trial.settings.values()), *figures, json.dumps(trial.diverged)])
    return text.getvalue()
