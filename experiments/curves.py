"""Learning curves: a bot's score on validation deals at each checkpoint, and their pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from pydantic import BaseModel

from peaktower.arena.intervals import Estimate, critical_value
from peaktower.arena.measuring import measure
from peaktower.envs.bots import Bot
from peaktower.envs.files import replacing
from peaktower.evaluators.keys import seed_key
from peaktower.experiments.settings import RunSettings


class Point(BaseModel):
    steps: int
    score: float
    #: 95%.
    interval: tuple[float, float]


def validate(bot: Bot, settings: RunSettings, steps: int) -> Point:
    game, opponent, deals = settings.game, settings.validation_opponent, settings.validation_deals
    if len(settings.variants) == 1:
        result = measure(game, bot, opponent, deals=deals, deal_set="validation", **settings.variants[0])
        return Point(steps=steps, score=result.value, interval=result.interval)
    # Each mode has deals of its own, so that their errors are independent.
    share, scores = -(-deals // len(settings.modes)), []
    for mode in settings.modes:
        seed = abs(seed_key(0, f"validation in {mode} mode"))
        scores.append(measure(game, bot, opponent, deals=share, deal_set="seeded", seed=seed, mode=mode))
    mean = float(np.mean([score.value for score in scores]))
    below, above = np.linalg.norm([np.subtract(score.interval, score.value) for score in scores], axis=0) / len(scores)
    return Point(steps=steps, score=mean, interval=(mean - below, mean + above))


def mean_over_seeds(scores: Sequence[float]) -> Estimate:
    """With Student's interval, each seed being one sample."""
    mean, half = np.mean(scores), critical_value(len(scores)) * np.std(scores, ddof=1) / len(scores) ** 0.5
    return Estimate(float(mean), float(mean - half), float(mean + half))


def mean_curve(curves: Sequence[Sequence[Point]]) -> list[Point]:
    """At the first seed's checkpoints. Those of the others can lie a little apart, and are interpolated."""
    steps, _ = _axes(curves[0])
    scores = [np.interp(steps, own_steps, own_scores) for own_steps, own_scores in map(_axes, curves)]
    means = zip(steps, map(mean_over_seeds, np.transpose(scores)), strict=True)
    return [Point(steps=step, score=mean.value, interval=mean.interval) for step, mean in means]


def draw_curve(
    path: Path, curve: Sequence[Point], settings: RunSettings, seeds: Sequence[Sequence[Point]] = ()
) -> None:
    """One curve with its interval. Given `seeds`, it is their mean, and they are drawn faintly behind it."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for single in seeds:
        axes.plot(*_axes(single), color="0.6", linewidth=0.7)
    (steps, scores), (low, high) = _axes(curve), np.transpose([point.interval for point in curve])
    axes.plot(steps, scores, marker="o", markersize=4)
    axes.fill_between(steps, low, high, alpha=0.2)
    over = f"{len(seeds)} seeds" if seeds else f"{settings.validation_deals:,} validation deals"
    axes.set(title=f"{settings.game}: mean and 95% interval over {over}", xlabel="training steps", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    if settings.game == "tripeaks":
        axes.set_ylabel("score")
    else:
        axes.set_ylabel(f"score against {settings.validation_opponent} (mode: {settings.mode})", parse_math=False)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=130)


def _axes(curve: Sequence[Point]) -> tuple[list[int], list[float]]:
    return [point.steps for point in curve], [point.score for point in curve]
