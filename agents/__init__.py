"""Bots, solvers and hints."""

from peaktower.agents.loading import load

__all__ = ["load"]
