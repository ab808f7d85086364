"""The luck of the cards: a position's value after chance has shown a card, less the mean over all that it could show.

That has a mean of zero whatever the values are, so long as they do not depend on which card really came. Better values
only make it explain more of the result. All values here are seat 0's.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from peaktower.agents.adapters.modules import ModuleBot, is_module
from peaktower.agents.games import bots_of
from peaktower.agents.judging.outcomes import outcomes_of
from peaktower.agents.kernel_types import Doubles
from peaktower.agents.loading import load
from peaktower.agents.networks.evaluating import EvaluatorBot
from peaktower.agents.networks.value import ValueBot
from peaktower.agents.searches.evaluators import Call, built_in_evaluator
from peaktower.envs.arrays import Games
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys, fold_many

# A deal has too many outcomes to list. The mean of so many others, dealt anew for each game, has no bias either.
_OTHER_DEALS = 48


@dataclass(frozen=True)
class Luck:
    #: The expected final score or result of each position. It may change the games.
    values: Callable[[Games], Doubles]
    #: Whether a card is compared with all that the mover has not seen, so that no hidden card plays a part.
    as_seen: bool = False

    def of_moves(self, before: Games, actions: Integers) -> Doubles:
        luck, chance = np.zeros(len(before)), bots_of(before.game_type.name).chance
        for after, moves, weights in outcomes_of(chance, before, actions, as_seen=self.as_seen):
            np.add.at(luck, moves, weights * self.values(after))
        return luck

    def of_deals(self, deals: Games, keys: Keys) -> Doubles:
        others = np.empty((len(deals), _OTHER_DEALS), deals.states.dtype)
        for own, deal, key in zip(others, deals.states, keys.tolist(), strict=True):
            deals.game_type.engine.deal_all(own, deal, fold_many(key, np.arange(_OTHER_DEALS)))
        mean = self.values(Games(deals.game_type, others.reshape(-1))).reshape(others.shape).mean(axis=1)
        return self.values(deals.copy()) - mean


@functools.cache
def shipped_luck(game: str, name: str, *, as_seen: bool = False) -> Luck:
    return Luck(values_from(game, name), as_seen)


def values_from(game: str, evaluate: Any) -> Callable[[Games], Doubles]:
    """From an evaluator as `tree_search` takes one, or from a bot as `TreeSearchBot` does."""
    if is_module(evaluate):
        evaluate = ModuleBot(game, evaluate)
    elif not callable(evaluate):
        if isinstance(bot := load(game, evaluate), ValueBot):
            return functools.partial(network_values, bot)
        evaluate = built_in_evaluator(game, bot)
    call = Call(evaluate, evaluate.observation if isinstance(evaluate, EvaluatorBot) else {})

    def values(games: Games) -> Doubles:
        returns = games.returns[np.arange(len(games)), games.to_move].astype(float)
        if len(going := games[~games.over]):
            keys = going.views().digests if "keys" in call.named else None
            returns[~games.over] += call(going, going.action_mask, keys)[1]
        if not np.isfinite(returns).all():
            raise ValueError("the values that measure the luck are not all finite")
        return returns if games.game_type.engine.rules.SEATS == 1 else _for_seat_0(games, (returns + 1) / 2)

    return values


def network_values(bot: ValueBot, games: Games) -> Doubles:
    """The value of the network's own move. Only in TriPeaks can a card that shows end the game."""
    values = bot.assess(games.views())[1][:, 0].astype(float)
    return _for_seat_0(games, np.where(games.over, games.returns[:, 0], values))


def _for_seat_0(games: Games, for_mover: Doubles) -> Doubles:
    return np.where(games.to_move == 0, for_mover, 1 - for_mover)
