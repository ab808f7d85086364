"""The notebooks' intervals and plots. Every interval is a 95% one, with a deal as one sample."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from peaktower.arena.statistics.intervals import Estimate, Mean, Ratio, unseen_chance

plt.rcParams |= {
    "figure.figsize": (8, 3),
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
}


def mean(values: ArrayLike, *, least: int = 0, most: int = 1) -> Estimate:
    """The mean of one whole number from `least` to `most` for each deal."""
    return Mean(least, most).add(values).estimate()


def share(parts: ArrayLike, wholes: ArrayLike) -> Estimate:
    """One total over another, from each deal's two counts. Events within a deal need not be independent."""
    ratio = Ratio().add(parts, wholes).estimate(most=1)
    # A share of 0 or 1 shows no spread, so leave room for an outcome that every deal missed.
    unseen = unseen_chance(max(np.count_nonzero(np.broadcast_to(wholes, np.shape(parts))), 1))
    low, high = ratio.value * (1 - unseen), ratio.value + unseen * (1 - ratio.value)
    return Estimate(ratio.value, min(ratio.low, low), max(ratio.high, high))


def share_of(rows: pd.DataFrame, parts: ArrayLike) -> Estimate:
    """The mean of a number from 0 to 1 for each of some rows of a frame. Each game's rows are one sample."""
    by_game = pd.Series(parts, rows.index, float).groupby(rows["game"])
    return share(by_game.sum(), by_game.size())


def plot_estimates(
    estimates: Mapping[str, Estimate], title: str, spec: str = ".1%", line: float | None = None, on: Axes | None = None
) -> None:
    """A row for each estimate, with its figures in the format `spec`, and a reference line."""
    axes = on or plt.figure(figsize=(8, 0.8 + 0.3 * len(estimates))).add_subplot()
    rows = range(len(estimates))
    values, lows, highs = np.array([(each.value, *each.interval) for each in estimates.values()]).T
    axes.hlines(rows, lows, highs)
    axes.plot(values, rows, "o", markersize=4)
    if line is not None:
        axes.axvline(line, color="grey", linewidth=0.8)
    axes.set(title=title, ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(rows, estimates)
    axes.grid(alpha=0.2)
    axes.locator_params(axis="x", nbins=6)
    figures = axes.secondary_yaxis("right")
    figures.set_ticks(rows, [format(each, spec) for each in estimates.values()])
    figures.tick_params(length=0)
    if spec.endswith("%"):
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def plot_band(steps: ArrayLike, estimates: list[Estimate], label: str) -> None:
    """A curve through the estimates, with their intervals as a band."""
    values, lows, highs = np.array([(each.value, *each.interval) for each in estimates]).T
    plt.plot(steps, values, marker=".", label=label)
    plt.fill_between(steps, lows, highs, alpha=0.25)
