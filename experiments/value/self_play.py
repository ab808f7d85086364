"""Self-play for `value.py`: compiled games between a value network and itself, and their TD(λ) targets."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.sparse import INPUTS, Floats, best_row
from peaktower.agents.value import model_of
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, fold, uniform


@dataclass(frozen=True)
class Moves:
    """One row for each move that was played."""

    views: States
    actions: Integers
    #: (N, outputs): what the network should have said of the afterstate.
    targets: Floats


class SelfPlay:
    def __init__(self, game: str) -> None:
        rules, model = game_type(game).engine.rules, model_of(game)

        @kernel
        def play(
            network: Any,
            work: Any,
            game: Any,
            key: int,
            noise: float,
            views: States,
            actions: Integers,
            chosen: Floats,
            best: Floats,
        ) -> None:
            """Finish a game. Each move gets its view, its estimate and that of the best move."""
            while not game.over:
                move = game.moves
                copy_record(views[move], game)
                rules.hide(views[move], game.to_move)
                count = model.rate_moves(network, work, views[move])
                greedy = best_row(work.merit, count)
                # Gumbel noise makes a softmax choice: close alternatives are tried, blunders hardly ever.
                for row in range(count):
                    work.merit[row] -= noise * np.log(-np.log(uniform(fold(fold(key, move), row))))
                row = best_row(work.merit, count)
                for output in range(model.OUTPUTS):
                    chosen[move, output], best[move, output] = work.estimate[row, output], work.estimate[greedy, output]
                actions[move] = work.action[row]
                rules.play(game, actions[move])

        @kernel
        def look_back(game: Any, trace: float, views: States, chosen: Floats, best: Floats, ahead: Floats) -> None:
            """Replace each estimate in `chosen` by its target. A seat learns from its own later estimates only."""
            for seat in range(rules.SEATS):
                model.outcome(game, seat, ahead)
                for move in range(game.moves - 1, -1, -1):
                    for output in range(model.OUTPUTS if views[move].to_move == seat else 0):
                        surprise = ahead[output] - chosen[move, output]
                        chosen[move, output] = ahead[output]
                        # Built on the best move's estimate, so that exploring does not lower the values.
                        ahead[output] = best[move, output] + trace * surprise

        @kernel
        def describe(work: Any, views: States, actions: Integers, rows: Integers, parts: Any, won: Floats) -> None:
            for index, row in enumerate(rows):
                won[index] = model.describe(parts[index], work, views[row], actions[row])

        self._rules, self._model = rules, model
        self._play, self._look_back, self._describe = play, look_back, describe

    def play(self, networks: Sequence[NDArray[Any]], games: States, keys: Keys, *, noise: float, trace: float) -> Moves:
        """Play freshly dealt games to their ends. The networks take the games in turn."""
        room, outputs = len(games) * self._rules.MAX_MOVES, self._model.OUTPUTS
        views, actions = np.zeros(room, games.dtype), np.zeros(room, np.int64)
        targets, best = np.zeros((room, outputs), np.float32), np.zeros((self._rules.MAX_MOVES, outputs), np.float32)
        work, ahead, used = np.zeros(1, self._model.WORKSPACE)[0], np.zeros(outputs, np.float32), 0
        for game, key, network in zip(games, keys, itertools.cycle(networks), strict=False):
            self._play(network[0], work, game, key, noise, views[used:], actions[used:], targets[used:], best)
            self._look_back(game, trace, views[used:], targets[used:], best, ahead)
            used += int(game["moves"])
        return Moves(views[:used], actions[:used], targets[:used])

    def examples(self, moves: Moves, rows: Integers) -> tuple[NDArray[Any], Floats]:
        """The (N, parts) inputs of these moves' afterstates, and targets less what was already won."""
        parts, won = np.empty((len(rows), self._model.PARTS), INPUTS), np.empty(len(rows), np.float32)
        self._describe(np.zeros(1, self._model.WORKSPACE)[0], moves.views, moves.actions, rows, parts, won)
        return parts, moves.targets[rows] - won[:, None]
