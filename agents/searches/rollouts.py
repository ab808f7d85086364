"""The `search` bot of both games: the heuristic's best moves race each other over deals sampled from the view.

`racing` runs the race. Each game's `rollouts` module says which moves start, and what a sampled deal is worth.
"""

import functools
from collections.abc import Callable

import numpy as np

from peaktower.agents.budget import Budget
from peaktower.agents.games import bots_of
from peaktower.agents.searches.bot import SearchBot
from peaktower.agents.searches.racing import RACE, Race, judge, start_race
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, blank_values
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit
from peaktower.evaluators.keys import Keys, fold

# A move drops out when it is this many standard errors behind the leader.
_CONFIDENCE = 1.5


class RolloutBot(SearchBot):
    """`samples` is the most deals that a move samples, and `seconds` the most time that it takes."""

    needs_full_size = True

    def __init__(
        self, game: str, seed: int | None = 0, *, samples: int | None = None, seconds: float | None = None
    ) -> None:
        super().__init__(seed)
        self.game: str = game
        self.budget = Budget(bots_of(game).rollouts.DEFAULT_SAMPLES, samples, seconds)

    def find(self, views: Views, keys: Keys, *, thorough: bool) -> tuple[Integers, ByAction]:
        """A move's value is how far it trails the best one, in points or in results: 0 for that one, and else less."""
        chosen, values = np.empty(len(views), np.int64), blank_values(views)
        rollouts, run = bots_of(self.game).rollouts, _racing(self.game)
        actions, race = np.empty(views.view_type.engine.rules.MOST_LEGAL, np.int64), np.zeros(1, RACE)[0]
        games, credits = np.empty(2, views.states.dtype), race["total"]
        margin = _CONFIDENCE * rollouts.NOISE / np.sqrt(rollouts.PRIOR_SAMPLES)
        for row, key in enumerate(keys.tolist()):
            view = views.states[row]
            seconds = self.budget.allowance(views, row, rollouts.moves_left(view))
            rounds = self.budget.rounds(seconds)
            count, starters = rollouts.shortlist(
                view, actions, credits, np.inf if seconds is None else seconds, thorough
            )
            start_race(race, count, starters, float(rollouts.PRIOR_SAMPLES), margin)
            for samples in rounds:
                if run(race, view, key, samples.stop, actions, games) == 1:
                    break
            chosen[row], values[row, actions[:count]] = actions[race["leader"]], -np.maximum(race["gap"][:count], 0)
        return chosen, values


@functools.cache
def _racing(game: str) -> Callable[[Race, State, int, int, Integers, States], int]:
    rules = game_spec(game).game.engine.rules
    rollouts = bots_of(game).rollouts

    @kernel
    def run(race: Race, view: State, key: int, deals: int, actions: Integers, games: States) -> int:
        """Go on until so many deals are played or one move is left. Returns how many moves are left."""
        deal, game = games[0], games[1]
        judge(race, True)
        while race.deals < deals and count_bits(race.racing) > 1:
            copy_record(deal, view)
            rules.sample(deal, fold(key, race.deals))
            for move in each_bit(race.racing):
                copy_record(game, deal)
                rules.play(game, actions[move])
                race.total[move] += rollouts.play_out(game, view.to_move, fold(~key, race.deals))
            race.deals += 1
            judge(race, True)
        # Of equal totals, the heuristic's order decides.
        for move in each_bit(race.racing):
            if race.gap[move] == 0:
                race.leader = min(race.leader, move)
        return count_bits(race.racing)

    return run
