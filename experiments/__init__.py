"""One script for each training method or benchmark, a search over their settings, and a picture of their runs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peaktower.experiments.runs.comparison import plot_curves
    from peaktower.experiments.runs.methods import Method
    from peaktower.experiments.runs.settings import RunSettings
    from peaktower.experiments.runs.spaces import Between
    from peaktower.experiments.runs.sweeps import sweep

__all__ = ["Between", "Method", "RunSettings", "plot_curves", "sweep"]

# Imported on first use, or every command would wait for Matplotlib and torch.
_MODULES = {
    "Between": "spaces",
    "Method": "methods",
    "RunSettings": "settings",
    "plot_curves": "comparison",
    "sweep": "sweeps",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.runs.{_MODULES[name]}"), name)
