"""The `search` bot of both games: the heuristic's best moves race each other over deals sampled from the view.

Every move that is still in the race is played out on the same deals, so luck cancels between them. A move
starts with credit for the heuristic's opinion of it, and drops out once it is clearly behind.
Each game's `rollouts` module says which moves start, and what a sampled deal is worth.
"""

import functools
from collections.abc import Callable

import numpy as np

from peaktower.agents.budget import Budget
from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Doubles
from peaktower.envs.bots import Bot, Views
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, fold

# A move drops out when it is this many standard errors behind the leader.
_CONFIDENCE = 1.5


class SearchBot(Bot):
    """`samples` is the most deals that a move samples, and `seconds` the most time that it takes."""

    def __init__(
        self, game: str, seed: int | None = 0, *, samples: int | None = None, seconds: float | None = None
    ) -> None:
        super().__init__(seed)
        self.game: str = game
        self.budget = Budget(bots_of(game).rollouts.DEFAULT_SAMPLES, samples, seconds)

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        keys = self.check_batch(views, keys)
        rollouts, race = bots_of(self.game).rollouts, _race(self.game)
        actions, totals = np.empty(rollouts.MOST_ACTIONS, np.int64), np.empty(rollouts.MOST_ACTIONS)
        games, chosen = np.empty(2, views.states.dtype), np.empty(len(views), np.int64)
        for row, key in enumerate(keys.tolist()):
            view = views.states[row]
            seconds = self.budget.allowance(views, row, rollouts.moves_left(view))
            rounds = self.budget.rounds(seconds)
            running = rollouts.shortlist(view, actions, totals, np.inf if seconds is None else seconds)
            for samples in rounds:
                running = race(view, key, samples.start, samples.stop, actions[:running], totals, games)
                if running == 1:
                    break
            chosen[row] = actions[totals[:running].argmax()]
        return chosen


@functools.cache
def _race(game: str) -> Callable[[State, int, int, int, Integers, Doubles, States], int]:
    rules = game_spec(game).game.engine.rules
    rollouts = bots_of(game).rollouts

    @kernel
    def race(view: State, key: int, first: int, stop: int, actions: Integers, totals: Doubles, games: States) -> int:
        """Add these samples to the totals. Returns how many moves are left, which are moved to the front."""
        deal, game = games[0], games[1]
        running = len(actions)
        for sample in range(first, stop):
            margin = _CONFIDENCE * rollouts.NOISE * np.sqrt(rollouts.PRIOR_SAMPLES + sample)
            lowest = totals[totals[:running].argmax()] - margin
            kept = 0
            for index in range(running):
                if totals[index] >= lowest:
                    actions[kept], totals[kept] = actions[index], totals[index]
                    kept += 1
            running = kept
            if running == 1:
                break
            copy_record(deal, view)
            rules.sample(deal, fold(key, sample))
            for index in range(running):
                copy_record(game, deal)
                rules.play(game, actions[index])
                totals[index] += rollouts.play_out(game, int64(view.to_move), fold(~key, sample))
        return running

    return race
