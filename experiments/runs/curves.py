"""Learning curves: a bot's score on validation deals at each checkpoint, and their pictures."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter
from pydantic import BaseModel

from peaktower.agents.exact.tree import GameTree, estimated_endings
from peaktower.agents.networks.weights import Arrays
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.measuring import DealScores, deal_scores, mean_score
from peaktower.arena.contests.plots import Picture
from peaktower.arena.statistics.intervals import Estimate, with_runs
from peaktower.envs.bots import Bot
from peaktower.envs.games import game_spec
from peaktower.evaluators.files import replacing
from peaktower.evaluators.keys import seed_key
from peaktower.experiments.runs.settings import RunSettings

MAX_CURVE_ENDINGS = 10_000_000


class Point(BaseModel):
    steps: int
    score: float
    #: 95%.
    interval: tuple[float, float]
    #: Exact, in the variants of tower poker that are small enough.
    exploitability: float | None = None

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.score, *self.interval)


def exact_tree(settings: RunSettings) -> GameTree | None:
    """The tree on which a run's exploitability is measured, if that takes only seconds."""
    if not settings.is_resized or len(settings.games) > 1 or estimated_endings(**settings.games[0]) > MAX_CURVE_ENDINGS:
        return None
    return GameTree(symmetric=False, **settings.games[0])


def validate(bot: Bot, settings: RunSettings, steps: int) -> tuple[Point, DealScores]:
    """A point of the curve, and the score on each deal that it is the mean of."""
    deals = [Deals(settings.game, settings.validation_deals, "validation", settings=settings.games[0])]
    if len(settings.games) > 1:
        # Each mode has deals of its own, so that their errors are independent.
        share = math.ceil(settings.validation_deals / len(settings.modes))
        seeds = {mode: abs(seed_key(0, f"validation in {mode} mode")) for mode in settings.modes}
        deals = [
            Deals(settings.game, share, "seeded", seed, {"mode": mode} | settings.sizes) for mode, seed in seeds.items()
        ]
    scores = np.hstack([block for some in deals for block in deal_scores(some, [bot], settings.validation_opponent)])
    mean = mean_score(settings.game, 1, [scores])
    return Point(steps=steps, score=mean.value, interval=mean.interval), scores[0]


def mean_curve(game: str, curves: Sequence[Sequence[Point]], scores: Sequence[Arrays]) -> list[Point]:
    """The mean of several seeds, with intervals that cover both the seeds and the deals.

    `scores` has each seed's scores on every deal, by the steps of the checkpoint. The points lie at the first seed's
    checkpoints. Those of the others can lie a little apart, and the nearest counts.
    """
    means, spec = [], game_spec(game)
    for steps in (point.steps for point in curves[0]):
        points = _nearest(curves, steps)
        rows = [own.get(str(point.steps)) for own, point in zip(scores, points, strict=True)]
        if all(row is not None for row in rows):
            mean = mean_score(game, len(rows), [np.array(rows)])
        else:
            # Without each deal's score only the intervals are known. The mean's is no wider than their mean.
            over_deals = Estimate(*np.mean([(point.score, *point.interval) for point in points], axis=0).tolist())
            mean = with_runs(over_deals, [[point.score for point in points]], 0, spec.most_score * spec.score_unit)
        means.append(Point(steps=steps, score=mean.value, interval=mean.interval))
    return means


def exploitability_curve(curves: Sequence[Sequence[Point]]) -> list[Point]:
    """Points whose score is the seeds' mean exploitability. It is exact, so the intervals cover only the seeds."""
    means = []
    for steps in (point.steps for point in curves[0]):
        figures = [point.exploitability for point in _nearest(curves, steps) if point.exploitability is not None]
        if len(figures) == len(curves):
            mean = with_runs(Estimate(*[float(np.mean(figures))] * 3), [figures], 0, 1)
            means.append(Point(steps=steps, score=mean.value, interval=mean.interval))
    return means


def _nearest(curves: Sequence[Sequence[Point]], steps: int) -> list[Point]:
    return [min(curve, key=lambda point: abs(point.steps - steps)) for curve in curves]


def draw_curve(
    path: Path, curve: Sequence[Point], settings: RunSettings, seeds: Sequence[Sequence[Point]] = ()
) -> None:
    """One curve with its interval. Given `seeds`, it is their mean, which is also saved as a PDF beside the path."""
    exact = exploitability_curve(seeds or [curve])
    figure = Picture(figsize=(7, 7 if exact else 4), layout="constrained")
    axes, *lower = figure.subplots(1 + bool(exact), squeeze=False)[:, 0]
    for panel in lower:
        add_curve(panel, exact, marker="o")
        label_axes(panel, settings, "exploitability")
    for single in seeds:
        axes.plot(*_axes(single), color="0.6", linewidth=0.7)
    add_curve(axes, curve, marker="o")
    over = f"{len(seeds)} seeds and " * bool(seeds) + f"{settings.validation_deals:,} validation deals"
    axes.set_title(f"{settings.title}: mean and 95% interval over {over}", wrap=True)
    label_axes(axes, settings)
    save_figure(figure, path, *[path.with_suffix(".pdf")] * bool(seeds))


def save_figure(figure: Figure, *paths: Path) -> None:
    for target in paths:
        # Windows cannot replace a picture that is open in a viewer, which is no reason to stop training.
        with contextlib.suppress(PermissionError), replacing(target) as file:
            figure.savefig(file, format=target.suffix.removeprefix("."), dpi=130)


def add_curve(axes: Axes, curve: Sequence[Point], **style: Any) -> Line2D:
    """A line in a band that is its interval."""
    (steps, scores), (low, high) = _axes(curve), np.transpose([point.interval for point in curve])
    [line] = axes.plot(steps, scores, markersize=4, **style)
    # The band of a single point has no width, so it gets a thick edge.
    axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0 if len(curve) > 1 else 4)
    return line


def label_axes(axes: Axes, settings: RunSettings | None, measure: str = "score") -> None:
    """Call it after drawing, since it fixes the range of the steps."""
    axes.set(xlabel="training steps", xlim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.xaxis.set_major_formatter(EngFormatter())
    if measure == "exploitability":
        axes.set(ylabel="exact exploitability", ylim=(0, None))
    elif not (settings and settings.has_opponent):
        axes.set_ylabel("score")
    else:
        axes.set_ylabel(f"score against {settings.validation_opponent} (mode: {settings.mode})", parse_math=False)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _axes(curve: Sequence[Point]) -> tuple[list[int], list[float]]:
    return [point.steps for point in curve], [point.score for point in curve]
