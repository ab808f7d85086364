"""Self-play for the `value` method: compiled games between a value network and itself, and their TD(λ) targets."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Floats, Struct, Structs
from peaktower.agents.sparse import INPUTS, best_row
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, fold, uniform

# Each move keeps two estimates: that of the move that was played, and that of the one rated highest.
_CHOSEN, _GREEDY = 0, 1


class Experience(NamedTuple):
    """One row for each move that was played."""

    views: States
    actions: Integers
    #: (N, outputs): what the network should have said of the afterstate.
    targets: Floats


class SelfPlay:
    def __init__(self, game: str) -> None:
        rules, model = game_spec(game).game.engine.rules, bots_of(game).value

        @kernel
        def play(
            network: Struct, work: Struct, game: State, key: int, noise: float, views: States, estimates: Floats
        ) -> None:
            """Finish a game, and keep each move's view and estimates."""
            while not game.over:
                move = game.moves
                copy_record(views[move], game)
                rules.hide(views[move], game.to_move)
                count = model.rate_moves(network, work, views[move])
                greedy = best_row(work.merit, count)
                # Gumbel noise makes a softmax choice: close alternatives are tried, blunders hardly ever.
                for row in range(count):
                    work.merit[row] -= noise * np.log(-np.log(uniform(fold(fold(key, move), row))))
                chosen = best_row(work.merit, count)
                for output in range(model.OUTPUTS):
                    estimates[move, _CHOSEN, output] = work.estimate[chosen, output]
                    estimates[move, _GREEDY, output] = work.estimate[greedy, output]
                rules.play(game, work.action[chosen])

        @kernel(allocates=True)
        def td_targets(game: State, td_lambda: float, views: States, estimates: Floats, targets: Floats) -> None:
            """Fill in each move's λ-return, from the last move back. A seat learns from its own estimates only."""
            target = np.empty(model.OUTPUTS, np.float32)
            for seat in range(rules.SEATS):
                model.outcome(game, seat, target)
                for move in range(game.moves - 1, -1, -1):
                    if views[move].to_move == seat:
                        for output in range(model.OUTPUTS):
                            targets[move, output] = target[output]
                            td_error = target[output] - estimates[move, _CHOSEN, output]
                            # It bootstraps from the greedy move, so that exploring does not lower the values.
                            target[output] = estimates[move, _GREEDY, output] + td_lambda * td_error

        @kernel
        def describe(
            work: Struct, views: States, actions: Integers, rows: Integers, parts: Structs, won: Floats
        ) -> None:
            for index, row in enumerate(rows):
                won[index] = model.describe(parts[index], work, views[row], actions[row])

        self._rules, self._model = rules, model
        self._play, self._td_targets, self._describe = play, td_targets, describe

    def play(
        self, networks: Sequence[Structs], games: States, keys: Keys, *, noise: float, td_lambda: float
    ) -> Experience:
        """Play freshly dealt games to their ends. The networks take the games in turn."""
        most_moves, outputs = self._rules.MAX_MOVES, self._model.OUTPUTS
        views = np.zeros(len(games) * most_moves, games.dtype)
        targets = np.zeros((len(views), outputs), np.float32)
        estimates = np.zeros((most_moves, 2, outputs), np.float32)
        work = np.zeros(1, self._model.WORKSPACE)[0]
        actions: list[int] = []
        for game, key, network in zip(games, keys, itertools.cycle(networks), strict=False):
            first = len(actions)
            self._play(network[0], work, game, key, noise, views[first:], estimates)
            self._td_targets(game, td_lambda, views[first:], estimates, targets[first:])
            actions += game["history"][: game["moves"]].tolist()
        return Experience(views[: len(actions)], np.array(actions, np.int64), targets[: len(actions)])

    def examples(self, moves: Experience, rows: Integers) -> tuple[Structs, Floats]:
        """The (N, parts) inputs of these moves' afterstates, and targets less what was already won."""
        parts, won = np.empty((len(rows), self._model.PARTS), INPUTS), np.empty(len(rows), np.float32)
        self._describe(np.zeros(1, self._model.WORKSPACE)[0], moves.views, moves.actions, rows, parts, won)
        return parts, moves.targets[rows] - won[:, None]
