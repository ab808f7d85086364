"""Both games by name."""

from typing import Any

from peaktower.envs.game import Game
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.names import known_name

GAMES: dict[str, type[Game[Any]]] = {game.name: game for game in (TriPeaks, TowerPoker)}


def game_type(name: str) -> type[Game[Any]]:
    return GAMES[known_name(name, GAMES, "game")]
