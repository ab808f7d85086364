"""The exact best response to any bot, which is asked for its policy at every information state that it can reach."""

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from peaktower.agents.exact.table import TableBot
from peaktower.agents.exact.tree import GameTree
from peaktower.agents.kernel_types import Doubles, Structs
from peaktower.agents.loading import load
from peaktower.envs.batches.threads import usable_cores
from peaktower.envs.bots import Bot
from peaktower.envs.games import TOWER_POKER
from peaktower.envs.state import Integers
from peaktower.envs.stated_policy import UNSTATED, StatedPolicy, UnknownPolicyError
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import SEATS
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import fold_many

_VIEWS_AT_A_TIME = 2048


@dataclass(frozen=True)
class BestResponse:
    """What `best_response` found. Returns count +1 for a win and -1 for a loss."""

    #: The response's return in seat 0, and in seat 1.
    returns: tuple[float, float]
    #: The bot's return in seat 0 against itself.
    self_play: float
    #: The game's information states with a choice, for both seats together.
    information_states: int
    _tree: GameTree = field(repr=False)
    _policy: Doubles = field(repr=False)

    @property
    def exploitability(self) -> float:
        """The mean of the two returns. It is 0 for an equilibrium."""
        return sum(self.returns) / SEATS

    @functools.cached_property
    def bot(self) -> TableBot:
        """The response itself, for either seat."""
        return TableBot.of(self._tree, self._policy)


def best_response(bot: Any, **settings: Any) -> BestResponse:
    """The best that can be done against a bot in a small variant of tower poker, computed exactly.

    Args:
        bot: Anything that `load` takes. One that plays at random must state its chances in `policy`.
        **settings: The game's keywords, such as `variant`, `towers` and `mode`.

    Raises:
        TooLargeError: The game has over 60,000,000 endings.
        UnknownPolicyError: The bot's chances depend on more than its view, or it does not play by them.
        ValueError: A setting is wrong, the bot cannot play the variant, or its chances are not a distribution.
    """
    player, blank = load(TowerPoker.name, bot), TOWER_POKER.new(**TOWER_POKER.settings(**settings))
    player.check_variant(blank.states)
    return response_on(GameTree(symmetric=False, **settings), player)


def response_on(tree: GameTree, bot: Bot) -> BestResponse:
    """As `best_response`, on a tree without symmetries that can serve many bots."""
    plan = _plan_of(tree, StatedPolicy(bot))
    returns, policy = tree.best_responses(plan)
    return BestResponse(tuple(returns.tolist()), tree.value(plan), len(tree.infostates), tree, policy)


def _plan_of(tree: GameTree, stated: StatedPolicy) -> Doubles:
    """One depth after another, so that the bot is not asked about what its own earlier moves rule out."""
    plan, infostates = np.zeros(len(tree.codes)), tree.infostates
    plan[:SEATS] = 1

    def ask(numbers: Integers) -> None:
        views, keys = tree.views(numbers), infostates["key"][numbers]
        policy = stated.ask(views, keys)
        # A bot that states no chances answers with the one move that it would play with these keys.
        is_pure = policy.max(axis=1).min() == 1
        if is_pure and not np.array_equal(policy, stated.ask(tree.views(numbers), fold_many(keys, 0))):
            raise UnknownPolicyError(UNSTATED)
        _extend(infostates, numbers, tree.codes, policy, plan)

    threads, depths = usable_cores() if stated.bot.stateless else 1, np.ascontiguousarray(infostates["moves"])
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1 if threads > 1 else None):
        for depth in np.flatnonzero(np.bincount(depths)):
            numbers = np.flatnonzero(depths == depth)
            numbers = numbers[plan[infostates["parent"][numbers]] > 0]
            if len(numbers):
                stated.check(tree.views(numbers[:: 1 + len(numbers) // _VIEWS_AT_A_TIME]))
            chunks = (numbers[start : start + _VIEWS_AT_A_TIME] for start in range(0, len(numbers), _VIEWS_AT_A_TIME))
            list((pool.map if threads > 1 else map)(ask, chunks))
    return plan


@kernel
def _extend(
    infostates: Structs, numbers: Integers, actions: NDArray[np.int32], policy: NDArray[np.floating], plan: Doubles
) -> None:
    for row, number in enumerate(numbers):
        infostate, total = infostates[number], 0.0
        sequences = range(infostate.first, infostate.first + infostate.count)
        for sequence in sequences:
            total += policy[row, actions[sequence]]
        for sequence in sequences:
            plan[sequence] = plan[infostate.parent] * policy[row, actions[sequence]] / total
