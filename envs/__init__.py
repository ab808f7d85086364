"""The games, their views and batches, and the environments over them."""

from peaktower.envs.bots import Bot, Views
from peaktower.envs.game import Game, IllegalActionError, View
from peaktower.envs.tower_poker.game import TowerPoker, TowerPokerView
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView

__all__ = [
    "Bot",
    "Game",
    "IllegalActionError",
    "TowerPoker",
    "TowerPokerView",
    "TriPeaks",
    "TriPeaksView",
    "View",
    "Views",
]
