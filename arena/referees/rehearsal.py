"""A game that does not count, played so that compiling is over before a clock starts."""

from typing import Any

from peaktower.agents.calls import Ledger
from peaktower.envs.bots import Bot, new_games
from peaktower.envs.game import Game
from peaktower.envs.games import game_spec


def rehearse(game: str, bot: Bot) -> Game[Any]:
    """Let the bot play every seat of one whole game, as the endgame may have kernels of its own. It calls no server."""
    spec = game_spec(game)
    # A chosen deck takes another kernel than a seed does.
    played = spec.new(deck=spec.new().deck)
    with Ledger(is_rehearsal=True).opened(), new_games(bot, played.engine.rules.SEATS) as game_ids:
        while not played.over:
            view = played.view()
            view.game_id = int(game_ids[played.to_move])
            played.play(bot.act(view))
    return played
