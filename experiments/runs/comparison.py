"""Several methods' learning curves in one figure, from what their run folders hold or from plain arrays."""

import itertools
import os
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from peaktower.arena.contests.contest import Folder
from peaktower.arena.contests.entries import named
from peaktower.arena.contests.plots import Picture
from peaktower.arena.contests.seed_tables import checked_scores
from peaktower.arena.statistics.intervals import mean_over_seeds
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import known_name, user_path
from peaktower.experiments.runs.curves import Point, add_curve, exploitability_curve, label_axes, mean_curve
from peaktower.experiments.runs.folder import RECORD_FILE, SEEDS_FILE, RunRecord, read_scores
from peaktower.experiments.runs.settings import RunSettings

Runs = Folder | Sequence[Folder]
#: Steps and scores.
Curves = tuple[ArrayLike, ArrayLike]

# Checkpoints fall at the ends of rollouts, whose lengths vary. Those this close, as a share of the steps, are one.
_SAME_CHECKPOINT = 0.1
# Beside the colours, for print in grey.
_MARKERS = "osD^vP*"


class _StoredRun(NamedTuple):
    folder: Path
    settings: RunSettings
    curve: list[Point]


def plot_curves(
    methods: Mapping[str, Runs | Curves] | Sequence[Runs] | Folder, *, title: str | None = None, measure: str = "score"
) -> Figure:
    """Draw each method's validation score against its training steps, in a band that is its 95% interval.

    A method of several runs is drawn as their mean, and its band covers the runs as well as the deals. It has
    the checkpoints that all its runs have, to within a tenth of the steps. Nothing is played, and torch is not loaded.

    Args:
        methods: A mapping of names to methods, a list of methods, or one folder. A method is a run folder, a folder
            that `train --seeds` wrote, or a list of either. In a mapping it may also be a pair of arrays: the
            (points,) steps, and scores of the shape (points,), (seeds, points) or (seeds, points, deals).
        title: Replaces the default one; "" leaves it out.
        measure: "score", or "exploitability" for runs on a small variant of tower poker.

    Returns:
        A Matplotlib figure with one axes. `savefig("curves.pdf")` embeds its fonts as TrueType.

    Raises:
        ValueError: A folder holds no run or no checkpoint; the runs differ in their game, variant, mode or
            validation opponent; a run lacks the measure; or the runs of one method repeat a folder, differ in their
            validation deals or share no checkpoint.

    Warns:
        UserWarning: A method's curve ends early, since one of its runs is shorter than the others.
    """
    known_name(measure, ("score", "exploitability"), "measure")
    given = named([methods] if isinstance(methods, str | os.PathLike) else methods)
    if not given:
        raise ValueError("there is no curve to draw: give at least one run folder")
    groups = {name: _runs_of(name, method) for name, method in given.items() if not _is_arrays(method)}
    everyone = [run for runs in groups.values() for run in runs]
    _check_alike(everyone, "game", "title", "mode", *["validation_opponent"] * (measure == "score"))
    for run in everyone:
        if measure == "exploitability" and run.curve[-1].exploitability is None:
            raise ValueError(f"the run in {run.folder} has no exploitability, which only small variants give")
    figure = Picture(figsize=(7, 4), layout="constrained")
    axes, lines, labels = figure.subplots(), [], []
    for name, marker in zip(given, itertools.cycle(_MARKERS)):
        runs = groups.get(name)
        curve, count = (_curve_of(name, runs, measure), len(runs)) if runs else _curve_of_arrays(name, *given[name])
        lines.append(add_curve(axes, curve, marker=marker))
        labels.append(textwrap.fill(f"{name} ({count} run{'s' * (count > 1)})", 48))
    settings, default = everyone[0].settings if everyone else None, "Means over seeds, with 95% intervals"
    label_axes(axes, settings, measure)
    if settings:
        game = settings.title.replace(settings.game, game_spec(settings.game).title, 1)
        default = f"{game}: means {'on validation deals' if measure == 'score' else 'over seeds'}, with 95% intervals"
    axes.set_title(default if title is None else title, parse_math=False)
    # Set afterwards, since older Matplotlibs drop a label that begins with an underscore.
    for text, label in zip(axes.legend(lines, ["-"] * len(lines)).get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return figure


def _is_arrays(method: Runs | Curves) -> bool:
    return not isinstance(method, str | os.PathLike) and not all(isinstance(each, str | os.PathLike) for each in method)


def _curve_of_arrays(name: str, *arrays: ArrayLike) -> tuple[list[Point], int]:
    """The mean at each point, and the number of seeds."""
    if len(arrays) != 2:
        raise ValueError(f"{name} must be run folders, or a pair of the steps and the scores")
    steps = checked_scores(f"the steps of {name}", arrays[0], "(points,)", (1,))
    scores = checked_scores(f"the scores of {name}", arrays[1], "(points,) or (seeds, points[, deals])", (1, 2, 3))
    if (scores := np.atleast_2d(scores)).shape[1] != len(steps):
        raise ValueError(f"{name} has {len(steps)} steps, but its scores have {scores.shape[1]} points")
    means = [mean_over_seeds(scores[:, point]) for point in range(len(steps))]
    pairs = zip(steps.round(), means, strict=True)
    return [Point(steps=at, score=mean.value, interval=mean.interval) for at, mean in pairs], len(scores)


def _runs_of(name: str, method: Runs) -> list[_StoredRun]:
    folders = []
    for folder in map(user_path, [method] if isinstance(method, str | os.PathLike) else method):
        folders += sorted(folder.glob("seed-*/")) if (folder / SEEDS_FILE).is_file() else [folder]
    if not folders:
        raise ValueError(f"the method {name} has no runs")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise ValueError(f"the method {name} has the same run twice, which would make its interval too narrow")
    return [_read(folder) for folder in folders]


def _read(folder: Path) -> _StoredRun:
    if not (folder / RECORD_FILE).is_file():
        raise ValueError(f"{folder} is no run folder: it has no {RECORD_FILE}")
    record = RunRecord.read(folder / RECORD_FILE)
    if not record.curve:
        raise ValueError(f"the run in {folder} has no checkpoint yet")
    # A method's own settings are left unread, since checking them would run its code.
    common = {name: value for name, value in record.settings.items() if name in RunSettings.model_fields}
    return _StoredRun(folder, RunSettings.of(common), record.curve)


def _check_alike(runs: list[_StoredRun], *settings: str) -> None:
    for setting, first, run in itertools.product(settings, runs[:1], runs):
        if (own := getattr(run.settings, setting)) != (expected := getattr(first.settings, setting)):
            raise ValueError(
                f"the curves cannot be compared: {setting.replace('title', 'the variant')} is {expected} "
                f"in {first.folder}, but {own} in {run.folder}"
            )


def _curve_of(name: str, runs: list[_StoredRun], measure: str) -> list[Point]:
    """The mean at those checkpoints that every run has."""
    if len(runs) == 1:
        return runs[0].curve if measure == "score" else exploitability_curve([runs[0].curve])
    _check_alike(runs, "validation_deals")

    def due(point: Point, run: _StoredRun) -> int:
        """A run's last rollout goes past its steps, by a number that differs from seed to seed."""
        past_the_end = [each for each in run.curve if each.steps >= run.settings.steps]
        return run.settings.steps if past_the_end == [point] else point.steps

    def everyone_has(steps: int) -> bool:
        return all(any(abs(due(point, run) - steps) <= _SAME_CHECKPOINT * steps for point in run.curve) for run in runs)

    # The sparsest run leads, so that none of its points is counted twice.
    leader, *others = sorted(runs, key=lambda run: len(run.curve))
    if not (shared := [point for point in leader.curve if everyone_has(due(point, leader))]):
        raise ValueError(f"the runs of {name} have no checkpoint at the same steps: draw them as separate methods")
    if not everyone_has(longest := max(due(run.curve[-1], run) for run in runs)):
        ending = f"the curve of {name} ends at {shared[-1].steps:,} steps, since not all its runs reach {longest:,}"
        warnings.warn(ending, stacklevel=3)
    curves = [shared, *(run.curve for run in others)]
    if measure == "exploitability":
        return exploitability_curve(curves)
    return mean_curve(leader.settings.game, curves, [read_scores(run.folder) for run in (leader, *others)])
