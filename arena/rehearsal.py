"""A game that does not count, played so that compiling is over before a clock starts."""

from typing import Any

import numpy as np

from peaktower.envs.bots import Bot
from peaktower.envs.game import View
from peaktower.envs.games import game_type


def rehearse(game: str, bot: Bot) -> list[View[Any]]:
    """Let the bot play every seat of one whole game, and return the views that it was given."""
    make: Any = game_type(game)
    played, views = make(seed=0), []
    bot.begin(np.arange(played.engine.rules.SEATS))
    while not played.over:
        views.append(view := played.view())
        view.game_id = played.to_move
        played.play(bot.act(view))
    return views
