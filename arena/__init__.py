"""Matches, tournaments and their statistics; clocks, series and ratings."""

from peaktower.arena.bot_series import play_series
from peaktower.arena.clocks import Clock, TimeControl
from peaktower.arena.database import Database
from peaktower.arena.deals import Deals
from peaktower.arena.elo import Sprt
from peaktower.arena.intervals import Estimate
from peaktower.arena.matches import TowerPokerMatch, TriPeaksMatch, match
from peaktower.arena.measuring import measure
from peaktower.arena.ratings import Rating
from peaktower.arena.reports import ForfeitWarning
from peaktower.arena.series import Player, Series
from peaktower.arena.tournaments import Tournament, tournament
from peaktower.arena.workers import Workers

__all__ = [
    "Clock",
    "Database",
    "Deals",
    "Estimate",
    "ForfeitWarning",
    "Player",
    "Rating",
    "Series",
    "Sprt",
    "TimeControl",
    "Tournament",
    "TowerPokerMatch",
    "TriPeaksMatch",
    "Workers",
    "match",
    "measure",
    "play_series",
    "tournament",
]
