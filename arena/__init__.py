"""Matches, tournaments and their statistics; clocks, series and ratings."""

from peaktower.arena.deals import Deals
from peaktower.arena.intervals import Estimate
from peaktower.arena.measuring import measure

__all__ = ["Deals", "Estimate", "measure"]
