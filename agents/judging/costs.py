"""What each move costs against a bot's choice, on what the mover can see. The numbers are those of its hints."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from peaktower.agents.advice.hints import rate
from peaktower.agents.compiled import RandomBot, ScriptedBot
from peaktower.agents.kernel_types import Doubles, Struct
from peaktower.agents.networks.sparse import best_row
from peaktower.agents.networks.value import Ratings, ValueBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot
from peaktower.envs.state import Integers, States
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.compiling import kernel


class Costs(NamedTuple):
    """(N,) arrays. A value is the mover's expected final score in TriPeaks, and its result in tower poker."""

    #: That of the judge's own move.
    value: Doubles
    #: That value less the value of the move that was played.
    cost: Doubles
    #: The judge's own move.
    best: Integers


def costs_of(bot: Bot, views: Views, actions: Integers, rated: dict[int, Ratings] | None = None) -> Costs:
    """For legal actions. `rated` gets the ratings of the rows that are dear to rate again."""
    costs = Costs(np.empty(len(views)), np.empty(len(views)), np.empty(len(views), np.int64))
    # With the covered cards in sight, a hint does more than ask the network.
    if type(bot) is ValueBot and not (views.view_type is TriPeaksView and views.states["all_open"].any()):
        bot.check_batch(views, actions)
        _batched(bot.model)(bot.network[0], bot.new_workspace(), views.states, actions, *costs)
        return costs
    for row, (view, action) in enumerate(zip(views, actions.tolist(), strict=True)):
        ratings = rate(view, bot, view.game_id)
        (best, (value, *_)), played = ratings.moves[0], dict(ratings.moves)[action][0]
        if best != action and _is_as_likely(bot, views[[row]], action):
            best, value = action, played
        costs.value[row], costs.cost[row], costs.best[row] = value, value - played, best
        if rated is not None:
            rated[row] = ratings
    return costs


def _is_as_likely(bot: Bot, views: Views, action: int) -> bool:
    """Whether a script, which breaks its ties at random, might as well have made this move."""
    return isinstance(bot, ScriptedBot | RandomBot) and bool(bot.policy(views)[0, action])


@functools.cache
def _batched(model: Any) -> Callable[..., None]:
    @kernel
    def fill_costs(
        network: Struct, work: Struct, views: States, actions: Integers, values: Doubles, costs: Doubles, best: Integers
    ) -> None:
        for row in range(len(views)):
            count = model.rate_moves(network, work, views[row])
            model.fill_values(work, count)
            first = best_row(work.q_value, count)
            values[row], best[row] = work.estimate[first, 0], work.action[first]
            for move in range(count):
                if work.action[move] == actions[row]:
                    costs[row] = max(values[row] - work.estimate[move, 0], 0.0)

    return fill_costs
