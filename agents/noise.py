"""Any bot, made weaker by playing a share of its moves at random."""

import numpy as np

from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.compiled import RandomBot
from peaktower.envs.arrays import Views, as_actions
from peaktower.envs.bots import Bot, ByAction, checked_batch, drawn_from, shared_evenly
from peaktower.envs.state import Integers, States
from peaktower.evaluators.keys import Keys, fold_many, seed_key

_NOISE = seed_key(0, "noise")


class NoisyBot(UsersBot):
    """The bot is still asked for every move, with its usual keys, so its memory and its other moves do not change."""

    def __init__(self, bot: Bot, noise: float, seed: int | None = 0) -> None:
        if isinstance(noise, bool) or not isinstance(noise, int | float) or not 0 <= noise <= 1:
            raise ValueError(f"noise is the share of random moves, from 0 to 1, not {noise!r}")
        super().__init__(seed)
        self.bot, self.noise, self.game, self.stateless = bot, noise, bot.game, bot.stateless
        self.games_at_once, self.calls_a_server = bot.games_at_once, bot.calls_a_server

    @property
    def player(self) -> object:
        return self.bot.player

    @property
    def is_batched(self) -> bool:
        return self.bot.is_batched

    @property
    def rates_moves(self) -> bool:
        return self.bot.rates_moves

    def begin(self, game_ids: Integers) -> None:
        self.bot.begin(game_ids)

    def end_games(self, game_ids: Integers) -> None:
        self.bot.end_games(game_ids)

    def check_variant(self, states: States) -> None:
        self.bot.check_variant(states)

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        own_keys = fold_many(keys, _NOISE)
        slips = drawn_from(np.tile([1 - self.noise, self.noise], (len(views), 1)), own_keys)
        at_random = RandomBot().act_batch(views, fold_many(own_keys, 1))
        return np.where(slips, at_random, as_actions(self.bot.act_batch(views, keys), len(views), "the bot's actions"))

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        return (1 - self.noise) * self.bot.policy(views, keys) + self.noise * shared_evenly(views.action_mask)

    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        return self.bot.action_values(views, keys)
