"""What a contest will cost a bot that calls a server."""

import numpy as np

from peaktower.agents.loading import load
from peaktower.arena.contests.deals import Deals
from peaktower.envs.arrays import Games
from peaktower.envs.games import game_spec
from peaktower.evaluators.keys import fold_many

_GAMES = 64


def calls_in_a_game(deals: Deals) -> float:
    """The mean number of one seat's moves that are not forced, if it plays as `greedy` does."""
    games = Games.deal(deals.game, _GAMES, seed=0, **deals.settings)
    greedy, keys, choices = load(deals.game, "greedy"), np.arange(_GAMES), 0
    while not games.over.all():
        choices += int((games.action_mask.sum(axis=1) > 1).sum())
        games.play(greedy.act_batch(games.views(), keys := fold_many(keys, 0)))
    return choices / _GAMES / game_spec(deals.game).seats
