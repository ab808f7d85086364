"""Whether a bot's `policy` is how it really plays. An exact figure for any other policy would be wrong in silence."""

from dataclasses import replace

import numpy as np

from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, checked_policy
from peaktower.envs.game_ids import new_lanes
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys, fold_many

_TRIALS = 2048
# Networks round differently from call to call on some machines.
_ROUNDING = 1e-4
# A sound bot strays this many standard errors less than once in a billion checks.
_MOST_ERRORS = 6.5

UNSTATED = (
    "this bot plays at random but does not state its chances, so no exact figure can be given. A bot of your own can "
    "override `policy` in a PolicyBot, or be a function that returns the chances, loaded with policy=True"
)
_REMEMBERS = (
    "this bot keeps memory between moves, so a view does not settle its chances. "
    "Let it read the past from view.information_state(), or from the observation with recall=True"
)


class UnknownPolicyError(ValueError):
    """A bot whose chances do not follow from its view, or that does not state them."""


class StatedPolicy:
    """Asks a bot for its chances, each view as a game of its own, and checks that nothing else affects them."""

    def __init__(self, bot: Bot) -> None:
        if bot.calls_a_server:
            raise ValueError("a language model states no chances, so no exact figure can be given: give it a quiz")
        if bot.keeps_memory:
            raise UnknownPolicyError(_REMEMBERS)
        # Every check shows other views under these ids, so a bot that remembers by id comes to answer otherwise.
        self.bot, self._used_ids = bot, new_lanes() + np.arange(_TRIALS)

    def ask(self, views: Views, keys: Keys, ids: Integers | None = None) -> ByAction:
        shown = replace(views, game_ids=new_lanes() + np.arange(len(views)) if ids is None else ids)
        masks = views.action_mask
        return checked_policy(self.bot.policy(shown, keys), masks)

    def check(self, views: Views) -> None:
        """Try the bot on these views of its turn, with some repeated or left out to make the number of trials."""
        rows = np.arange(_TRIALS) * len(views) // _TRIALS
        keys = fold_many(fold_many(0, np.arange(_TRIALS)), views.digests[rows])
        policy = self.ask(views[rows], keys)

        def differs(trials: Integers, keys: Keys, ids: Integers | None = None) -> bool:
            return bool(np.abs(self.ask(views[rows[trials]], keys[trials], ids) - policy[trials]).max() > _ROUNDING)

        every = np.arange(_TRIALS)
        if differs(every, fold_many(keys, 0)):
            raise UnknownPolicyError(f"{UNSTATED}. If it is a network, turn off its dropout")
        if differs(every[: _TRIALS // 4][::-1], keys) or differs(every[:: _TRIALS // 8], keys):
            raise UnknownPolicyError(
                "this bot's chances for a view depend on the other views in the call, so no exact figure can be "
                "given. If it is a network with batch normalisation, call its eval()"
            )
        if any(differs(every, keys, self._used_ids[fold_many(keys, call).argsort()]) for call in (0, 1)):
            raise UnknownPolicyError(_REMEMBERS)
        self._check_moves(replace(views[rows], game_ids=new_lanes() + every), keys, policy)

    def _check_moves(self, views: Views, keys: Keys, policy: ByAction) -> None:
        chances = policy / policy.sum(axis=1, keepdims=True, dtype=float)
        played = np.arange(_TRIALS), self.bot.act_batch(views, keys)
        # Two tests of the moves played: whether they favour likelier actions than they should, or earlier ones.
        for measure in (chances, chances.cumsum(axis=1)):
            expected = (chances * measure).sum(axis=1)
            variance = (chances * (measure - expected[:, None]) ** 2).sum()
            # The allowance is for ties, and for the rare moves that a variance near 0 does not foresee.
            if abs((measure[played] - expected).sum()) > _MOST_ERRORS * np.sqrt(variance) + 4:
                raise UnknownPolicyError(
                    "this bot does not play its moves with the chances that its `policy` states, so no exact figure "
                    "can be given. Make the two agree, as a PolicyBot that overrides only `policy` does"
                )
