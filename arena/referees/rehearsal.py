"""A game that does not count, played so that compiling is over before a clock starts."""

from typing import Any

import numpy as np

from peaktower.envs.bots import Bot
from peaktower.envs.game import Game
from peaktower.envs.games import game_spec


def rehearse(game: str, bot: Bot) -> Game[Any]:
    """Let the bot play every seat of one whole game, as the endgame may have kernels of its own."""
    spec = game_spec(game)
    # A chosen deck takes another kernel than a seed does.
    played = spec.new(deck=spec.new().deck)
    bot.begin(np.arange(played.engine.rules.SEATS))
    while not played.over:
        view = played.view()
        view.game_id = played.to_move
        played.play(bot.act(view))
    return played
