"""One script for each training method or benchmark, and a picture that compares their runs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peaktower.experiments.runs.comparison import plot_curves

__all__ = ["plot_curves"]


def __getattr__(name: str) -> Any:
    # On demand, or every command would wait for Matplotlib.
    if name != "plot_curves":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from peaktower.experiments.runs.comparison import plot_curves

    return plot_curves
