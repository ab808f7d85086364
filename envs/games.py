"""Both games by name."""

import importlib
from typing import Any

from peaktower.envs.game import Game
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.checks import known_name

GAMES: dict[str, type[Game[Any]]] = {game.name: game for game in (TriPeaks, TowerPoker)}


def game_type(name: str) -> type[Game[Any]]:
    return GAMES[known_name(name, GAMES, "game")]


def game_module(package: str, game: str, name: str) -> Any:
    """A module that each game has under the same name, such as `peaktower.agents.tower_poker.greedy`."""
    return importlib.import_module(f"peaktower.{package}.{game_type(game).name.replace('-', '_')}.{name}")
