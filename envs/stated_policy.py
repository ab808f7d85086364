"""Whether a bot's `policy` is how it really plays. An exact figure for any other policy would be wrong in silence."""

import numpy as np

from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, checked_policy
from peaktower.evaluators.keys import fold_many

_TRIALS = 2048
# Networks round differently from call to call on some machines.
_ROUNDING = 1e-4
# A sound bot strays this many standard errors less than once in a billion checks.
_MOST_ERRORS = 6.5

UNSTATED = (
    "this bot plays at random but does not state its chances, so no exact figure can be given. A bot of your own can "
    "override `policy` in a PolicyBot, or be a function that returns the chances, loaded with policy=True"
)


class UnknownPolicyError(ValueError):
    """A bot whose chances do not follow from its view, or that does not state them."""


def check_memoryless(bot: Bot) -> None:
    begin = getattr(bot.player, "begin", None)
    if begin is not None and getattr(begin, "__func__", None) is not Bot.begin:
        raise UnknownPolicyError(
            "this bot keeps memory between moves, so a view does not settle its chances. "
            "Let it read the past from view.information_state(), or from the observation with recall=True"
        )


def check_stated_policy(bot: Bot, views: Views) -> None:
    """Try the bot on these views of its turn, with some of them repeated or left out to make the number of trials."""
    rows = np.arange(_TRIALS) * len(views) // _TRIALS
    keys = fold_many(fold_many(0, np.arange(_TRIALS)), views.digests[rows])
    masks = views[rows].action_mask
    policy, again = (checked_policy(bot.policy(views[rows], fold_many(keys, call)), masks) for call in (0, 1))
    if np.abs(policy - again).max() > _ROUNDING:
        raise UnknownPolicyError(f"{UNSTATED}. If it is a network, turn off its dropout")
    chances = policy / policy.sum(axis=1, keepdims=True, dtype=float)
    played = np.arange(_TRIALS), bot.act_batch(views[rows], keys)
    # Two tests of the moves played: whether they favour likelier actions than they should, or earlier ones.
    for measure in (chances, chances.cumsum(axis=1)):
        expected = (chances * measure).sum(axis=1)
        variance = (chances * (measure - expected[:, None]) ** 2).sum()
        # The allowance is for ties, and for the rare moves that a variance near 0 does not foresee.
        if abs((measure[played] - expected).sum()) > _MOST_ERRORS * np.sqrt(variance) + 4:
            raise UnknownPolicyError(
                "this bot does not play its moves with the chances that its `policy` states, so no exact figure can "
                "be given. Make the two agree, as a PolicyBot that overrides only `policy` does"
            )
