"""Pictures of tournaments and frames, and the figure that they are drawn on. Names are never read as mathematics."""

import io
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from peaktower.arena.statistics.intervals import Estimate

if TYPE_CHECKING:
    import pandas as pd

_BLUE, _GREY = "#1f5fa8", "#8a8a8a"
_KIND_COLOURS = {"draw": "#e8b04a", "take": "#6cb88f", "place": "#6f9fd8", "play": "#6f9fd8"}
_NAME_WIDTH, _MOST_LABELLED = 32, 12


class Picture(Figure):
    """A figure that shows in a notebook even where pyplot was never imported, and saves as a PDF that journals take."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        # Matplotlib's default is Type 3 fonts, which many publishers refuse. 42 embeds TrueType.
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=100)
        return file.getvalue()


def ratings_plot(
    ratings: Mapping[str, Estimate], runs: Mapping[str, Collection[Estimate]], anchor: str, title: str
) -> Figure:
    """Each rating with its interval, an arrow for an open end, and a tick for each run of a group."""
    figure = _figure(7.5, 1.4 + min(0.5 * len(ratings), 6 + 0.2 * len(ratings)), title)
    axes = figure.add_subplot()
    axes.axvline(0, color=_GREY, linewidth=0.8)
    points = np.array([(rating.value, *rating.interval) for rating in ratings.values()])
    least, most = points[np.isfinite(points)].min(), points[np.isfinite(points)].max()
    edges = (least - 0.08 * (most - least), most + 0.08 * (most - least))
    for row, (name, rating) in enumerate(ratings.items()):
        axes.plot(np.clip(rating.interval, *edges), [row, row], color=_BLUE, linewidth=2)
        for end, edge, arrow in zip(rating.interval, edges, "<>", strict=True):
            if np.isinf(end):
                axes.plot(edge, row, arrow, color=_BLUE)
        axes.plot([run.value for run in runs[name]], [row] * len(runs[name]), "|", color="black", markersize=9)
        axes.plot(rating.value, row, "o", color=_BLUE, markersize=5)
        axes.annotate(f"{rating.value:+z.0f}", (rating.value, row), (0, 7), textcoords="offset points", ha="center")
    axes.set_yticks(range(len(ratings)), map(_wrapped, ratings), parse_math=False)
    axes.set_ylim(len(ratings) - 0.5, -0.8)
    ticks = "; ticks are single runs" if any(runs.values()) else ""
    axes.set_xlabel(f"Elo above {_wrapped(anchor)}, with 95% intervals{ticks}", parse_math=False)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def head_to_head_plot(names: Sequence[str], scores: Mapping[tuple[str, str], Estimate], title: str) -> Figure:
    # Past this many bots nobody reads the cells, and the colours alone fit on a page.
    labelled = len(names) <= _MOST_LABELLED
    width, height = (0.85, 0.7) if labelled else (0.2, 0.2)
    figure = _figure(4 + width * len(names), 2.4 + height * len(names), title)
    axes = figure.add_subplot(facecolor=_GREY)
    values = np.full((len(names), len(names)), np.nan)
    for (name, other), score in scores.items():
        row, column = names.index(name), names.index(other)
        values[row, column], ink = score.value, "white" if abs(score.value - 0.5) > 0.3 else "black"
        if labelled:
            axes.text(column, row - 0.1, f"{score.value:.1%}", ha="center", va="center", color=ink)
            ends = f"{100 * score.low:.1f}–{100 * score.high:.1f}"
            axes.text(column, row + 0.2, ends, ha="center", va="center", color=ink, fontsize=7)
    image = axes.imshow(values, cmap="RdBu", vmin=0, vmax=1, aspect="auto")
    labels = [_wrapped(name, lines=2 if labelled else 1) for name in names]
    axes.set_xticks(
        range(len(names)), labels, parse_math=False, rotation=35 if labelled else 60, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(names)), labels, parse_math=False)
    figure.colorbar(image, format=PercentFormatter(1), label="the row's score" + ", with its 95% interval" * labelled)
    return figure


def costs_plot(costs: "pd.DataFrame", name: str, unit: str) -> Figure:
    """A bar for each stage and kind of move, in a colour for each kind."""
    figure = _figure(7.5, 1.8 + 0.32 * len(costs), f"Where {name} loses against the judge")
    axes, (stages, kinds) = figure.add_subplot(), (costs.index.get_level_values(level) for level in (0, 1))
    rows = np.arange(len(costs)) + 0.5 * stages.factorize()[0]
    axes.barh(rows, costs["cost"], color=[_KIND_COLOURS[kind] for kind in kinds], zorder=2)
    spans = [costs["cost"] - costs["low"], costs["high"] - costs["cost"]]
    axes.errorbar(
        costs["cost"], rows, xerr=np.nan_to_num(spans, posinf=0), fmt="none", ecolor="black", capsize=3, zorder=3
    )
    axes.set_yticks(rows, [f"{stage}: {kind}" for stage, kind in costs.index])
    axes.invert_yaxis()
    axes.set_xlabel(f"{unit} lost a game, with 95% intervals")
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("The judge charges for its own errors too, so small bars may mean nothing.", fontsize=8)
    return figure


def _figure(width: float, height: float, title: str) -> Figure:
    figure = Picture((width, height), dpi=150, layout="constrained")
    figure.suptitle(
        "\n".join(textwrap.fill(line, int(11 * width)) for line in title.splitlines()), fontsize=11, parse_math=False
    )
    return figure


def _wrapped(name: str, lines: int = 2) -> str:
    """A long path is told by its end."""
    room = lines * _NAME_WIDTH - 1
    return "\n".join(textwrap.wrap(name if len(name) <= room else f"…{name[-room:]}", _NAME_WIDTH))
