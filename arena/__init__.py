"""Matches, tournaments and their statistics; clocks, series and ratings."""

from typing import TYPE_CHECKING, Any

from peaktower.arena.bot_series import play_series
from peaktower.arena.clocks import Clock, TimeControl
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.ladder import Placing, place_on_ladder
from peaktower.arena.contests.matches import TowerPokerMatch, TriPeaksMatch, match
from peaktower.arena.contests.measuring import measure
from peaktower.arena.contests.seed_tables import SeedTable
from peaktower.arena.contests.tournaments import Tournament, tournament
from peaktower.arena.database import Database
from peaktower.arena.datasets.transitions import Transitions, read_transitions
from peaktower.arena.datasets.writing import DatasetSummary, LeftOutWarning, write_dataset
from peaktower.arena.exact import exploitability
from peaktower.arena.frames.sources import read_frames
from peaktower.arena.ratings import Rating
from peaktower.arena.referees.referee import ForfeitWarning
from peaktower.arena.series import Player, Series
from peaktower.arena.statistics.elo import Sprt
from peaktower.arena.statistics.intervals import Estimate
from peaktower.arena.workers.pool import Workers

if TYPE_CHECKING:
    from peaktower.arena.frames.frames import Frames

__all__ = [
    "Clock",
    "Database",
    "DatasetSummary",
    "Deals",
    "Estimate",
    "ForfeitWarning",
    "Frames",
    "LeftOutWarning",
    "Placing",
    "Player",
    "Rating",
    "SeedTable",
    "Series",
    "Sprt",
    "TimeControl",
    "Tournament",
    "TowerPokerMatch",
    "Transitions",
    "TriPeaksMatch",
    "Workers",
    "exploitability",
    "match",
    "measure",
    "place_on_ladder",
    "play_series",
    "read_frames",
    "read_transitions",
    "tournament",
    "write_dataset",
]


def __getattr__(name: str) -> Any:
    if name != "Frames":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from peaktower.arena.frames.frames import Frames  # on first use, since pandas is slow to import

    return Frames
