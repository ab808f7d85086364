"""Tower poker's luck, from values that know both hands. They never know the order of the hidden cards.

A player's own values explain little of a result, since so much hangs on the other hand. Here a network that was trained
with both hands face up values the early cards, and solved endings the late ones. An ending is played perfectly, so for
the last cards two bots also play on through every order of the deck, and make the mistakes that real players make.
"""

import functools
from dataclasses import dataclass

import numpy as np

from peaktower.agents.judging.luck import Luck, network_values
from peaktower.agents.judging.outcomes import outcomes_of
from peaktower.agents.kernel_types import Doubles
from peaktower.agents.loading import load
from peaktower.agents.networks.value import ValueBot
from peaktower.agents.networks.weights import SHIPPED, SavedWeights
from peaktower.agents.tower_poker import chance, last_draws
from peaktower.envs.arrays import Games
from peaktower.envs.bots import Bot
from peaktower.envs.state import Integers
from peaktower.envs.tower_poker.rules import SEATS
from peaktower.evaluators.cards import DECK_SIZE

_GAME = "tower-poker"
_PLAYERS = ("value-v2", "heuristic")
# For up to so many hidden cards: the shares in a card's luck of the network, of the endings and of each player. They
# were fitted once, on games that no match plays, and add up to less than 1 since nobody makes the most of a card.
_MOST_HIDDEN, _SHARES = (4, 6, 11, DECK_SIZE), np.array([(0, 0.45, 0.26), (0.12, 0.83, 0), (0.3, 0.67, 0), (0.9, 0, 0)])


@dataclass(frozen=True)
class OpenHandsLuck(Luck):
    players: tuple[Luck, ...] = ()

    def of_moves(self, before: Games, actions: Integers) -> Doubles:
        states, luck = before.states, np.zeros(len(before))
        stages = np.where(last_draws.has_endings(states), np.searchsorted(_MOST_HIDDEN, states["hidden_left"]), -1)
        network, endings, player = _SHARES[stages].T * (~states["placing"] & (states["hidden_left"] > 1))
        parts = [(super().of_moves, network), (_in_endings, endings), *((one.of_moves, player) for one in self.players)]
        for measure, shares in parts:
            rows = np.flatnonzero(shares)
            luck[rows] += shares[rows] * measure(before[rows], actions[rows])
        return luck


@functools.cache
def open_hands_luck() -> Luck:
    network = ValueBot.from_weights(SavedWeights.load(_GAME, SHIPPED / _GAME / "judge-v1"))

    def values(games: Games) -> Doubles:
        games.states["open_hands"], games.states["known"] = (1 << SEATS) - 1, games.states["hand"]
        return network_values(network, games)

    players = (Luck(functools.partial(_over_all_orders, load(_GAME, name))) for name in _PLAYERS)
    return OpenHandsLuck(values, players=tuple(players))


def _in_endings(before: Games, actions: Integers) -> Doubles:
    luck = np.zeros(len(before))
    for row, (game, action) in enumerate(zip(before.states, actions, strict=True)):
        hidden = game["deck"][DECK_SIZE - game["hidden_left"] :]
        values = last_draws.values_by_card(game, cards := np.sort(hidden))[action].astype(float)
        luck[row] = values[cards.searchsorted(hidden[0])] - values.mean()
    return np.where(before.to_move == 0, luck, -luck)


def _over_all_orders(bot: Bot, games: Games) -> Doubles:
    """Seat 0's mean result, if the bot plays both seats on from just after a draw."""
    keys, is_last = np.zeros(len(games), np.int64), games.states["hidden_left"] <= 1
    last = games[is_last]
    last.play_out(bot, keys=keys[is_last])
    games[is_last] = last
    games.play(bot.act_batch(games.views(), keys))
    values, rows = np.where(games.over, (games.returns[:, 0] + 1.0) / 2, 0.0).astype(float), np.flatnonzero(~games.over)
    going = games[rows]
    for after, moves, _ in outcomes_of(chance, going, bot.act_batch(going.views(), keys[rows]), as_seen=False):
        np.add.at(values, rows[moves], _over_all_orders(bot, after) / going.states["hidden_left"][moves])
    return values
