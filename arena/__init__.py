"""Matches, tournaments and their statistics; clocks, series and ratings."""

from peaktower.arena.deals import Deals
from peaktower.arena.elo import Sprt
from peaktower.arena.intervals import Estimate
from peaktower.arena.matches import TowerPokerMatch, TriPeaksMatch, match
from peaktower.arena.measuring import measure
from peaktower.arena.workers import Workers

__all__ = ["Deals", "Estimate", "Sprt", "TowerPokerMatch", "TriPeaksMatch", "Workers", "match", "measure"]
