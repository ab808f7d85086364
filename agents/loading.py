"""Bots by name."""

import pkgutil
from typing import Any

from peaktower.agents.compiled import RandomBot, ScriptedBot
from peaktower.envs.bots import Bot
from peaktower.envs.games import game_type
from peaktower.evaluators.names import known_name

# Each name's factory, `factory(game, seed=..., **options)`, is imported on first use.
_BUILT_IN = {
    "random": "peaktower.agents.loading:_random",
    "greedy": "peaktower.agents.loading:_greedy",
}


def load(game: str, bot: Any, seed: int | None = 0, **options: Any) -> Bot:
    """A bot for "tripeaks" or "tower-poker"."""
    game_type(game)
    if isinstance(bot, Bot):
        bot.check_game(game)
        return bot
    factory = pkgutil.resolve_name(_BUILT_IN[known_name(bot, _BUILT_IN, "bot")])
    return factory(game, seed=seed, **options)


def _random(game: str, seed: int | None) -> Bot:
    return RandomBot(seed)


def _greedy(game: str, seed: int | None) -> Bot:
    return ScriptedBot(game, f"peaktower.agents.{game.replace('-', '_')}.greedy", seed)
