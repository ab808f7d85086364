"""The games, their views and batches, and the environments over them. Importing it registers the environments."""

import gymnasium
import pettingzoo

from peaktower.envs.adapters.stored_specs import RegisteredName
from peaktower.envs.arrays import Games, Views
from peaktower.envs.batches.steps import IllegalActionWarning, Step
from peaktower.envs.bots import Bot, PolicyBot
from peaktower.envs.game import Game, IllegalActionError, View
from peaktower.envs.tower_poker.batch import TowerPokerBatch
from peaktower.envs.tower_poker.game import TowerPoker, TowerPokerView
from peaktower.envs.tripeaks.batch import TriPeaksBatch
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView

__all__ = [
    "Bot",
    "Game",
    "Games",
    "IllegalActionError",
    "IllegalActionWarning",
    "PolicyBot",
    "Step",
    "TowerPoker",
    "TowerPokerBatch",
    "TowerPokerView",
    "TriPeaks",
    "TriPeaksBatch",
    "TriPeaksView",
    "View",
    "Views",
]

for _game in TriPeaks, TowerPoker:
    gymnasium.register(
        f"peaktower/{_game.__name__}-v0",
        entry_point="peaktower.envs.adapters.single:SingleEnv",
        vector_entry_point="peaktower.envs.adapters.vector:BatchVectorEnv",
        kwargs={"game": RegisteredName(_game.name)},
    )
pettingzoo.register("aec", "peaktower/TowerPoker-v0", "peaktower.envs.adapters.aec:TowerPokerAECEnv")
