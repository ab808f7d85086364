"""Self-play for the `value` method: compiled games between a value network and itself, and their TD(λ) targets."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch

from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Floats, Struct, Structs
from peaktower.agents.networks.sparse import INPUTS, best_row
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, below, fold, uniform
from peaktower.experiments.value.models import ValueModel

#: Each move keeps two values: that of the move that was played, and that of the position before it.
CHOSEN, BEFORE = 0, 1

Moves = TypeVar("Moves", bound=tuple[Any, ...])


class Trainer(Protocol[Moves]):
    """Plays and learns with one kind of value network. `Moves` is a named tuple of arrays with a row for each move."""

    #: The network's name in `policy.json`.
    network: str

    def play(self, networks: Structs, games: States, keys: Keys, td_lambda: float) -> Moves:
        """Play freshly dealt games to their ends. Several threads may call it at once."""

    def losses(self, model: ValueModel, moves: Moves, rows: Integers) -> dict[str, torch.Tensor]:
        """Those of one minibatch, by name. Their sum is minimised."""


class Experience(NamedTuple):
    """One row for each move that was played."""

    views: States
    actions: Integers
    #: (N, outputs): what the network should have said of the afterstate.
    targets: Floats


def rows_of(array: Structs, rows: Any) -> Structs:
    """`array[rows]`. NumPy would copy records field by field, which is many times slower than as plain bytes."""
    return array.view(f"V{array.itemsize}")[rows].view(array.dtype)


def joined(parts: Sequence[Structs]) -> Structs:
    """`np.concatenate`, likewise."""
    return np.concatenate([part.view(f"V{part.itemsize}") for part in parts]).view(parts[0].dtype)


@kernel
def fill_returns(views: States, values: Floats, seat: int, td_lambda: float, last: Floats, returns: Floats) -> None:
    """Fill in the λ-return of each of a seat's moves in one game, from that seat's own values.

    `last` holds the game's outcome, and is used up.
    """
    for move in range(len(views) - 1, -1, -1):
        if views[move].to_move == seat:
            for output in range(returns.shape[1]):
                returns[move, output] = last[output]
                td_error = last[output] - values[move, CHOSEN, output]
                last[output] = values[move, BEFORE, output] + td_lambda * td_error


class ValueTrainer:
    """Each game is played by one of the networks, which draws its moves from a softmax at the `temperature`."""

    network = "value"

    def __init__(self, game: str, temperature: float) -> None:
        self.temperature = float(temperature)
        rules, model = game_spec(game).game.engine.rules, bots_of(game).value

        @kernel
        def play(
            network: Struct, work: Struct, game: State, key: int, temperature: float, views: States, values: Floats
        ) -> None:
            """Finish a game, and keep each move's view and values."""
            while not game.over:
                move = game.moves
                copy_record(views[move], game)
                rules.hide(views[move], game.to_move)
                count = model.rate_moves(network, work, views[move])
                greedy = best_row(work.q_value, count)
                # Gumbel noise makes a softmax choice: close alternatives are tried, blunders hardly ever.
                for row in range(count):
                    work.q_value[row] -= temperature * np.log(-np.log(uniform(fold(fold(key, move), row))))
                chosen = best_row(work.q_value, count)
                for output in range(model.OUTPUTS):
                    values[move, CHOSEN, output] = work.estimate[chosen, output]
                    # It bootstraps from the greedy move, so that exploring does not lower the values.
                    values[move, BEFORE, output] = work.estimate[greedy, output]
                rules.play(game, work.action[chosen])

        @kernel(allocates=True)
        def play_all(
            networks: Structs,
            work: Struct,
            games: States,
            keys: Keys,
            temperature: float,
            td_lambda: float,
            out: Experience,
        ) -> int:
            values = np.empty((rules.MAX_MOVES, 2, model.OUTPUTS), np.float32)
            outcome, first = np.empty(model.OUTPUTS, np.float32), 0
            for row in range(len(games)):
                game, network = games[row], networks[below(keys[row], len(networks))]
                play(network, work, game, keys[row], temperature, out.views[first:], values)
                for seat in range(rules.SEATS):
                    model.outcome(game, seat, outcome)
                    played = out.views[first : first + game.moves]
                    fill_returns(played, values, seat, td_lambda, outcome, out.targets[first:])
                for move in range(game.moves):
                    out.actions[first + move] = game.history[move]
                first += game.moves
            return first

        @kernel
        def describe(
            work: Struct, views: States, actions: Integers, rows: Integers, parts: Structs, won: Floats
        ) -> None:
            for index, row in enumerate(rows):
                won[index] = model.describe(parts[index], work, views[row], actions[row])

        self._rules, self._model, self._play_all, self._describe = rules, model, play_all, describe

    def play(self, networks: Structs, games: States, keys: Keys, td_lambda: float) -> Experience:
        most = len(games) * self._rules.MAX_MOVES
        out = Experience(
            np.empty(most, games.dtype), np.empty(most, np.int64), np.empty((most, self._model.OUTPUTS), np.float32)
        )
        count = self._play_all(
            networks, self._workspace(networks), games, keys, self.temperature, float(td_lambda), out
        )
        return Experience(out.views[:count], out.actions[:count], out.targets[:count])

    def examples(self, model: ValueModel, moves: Experience, rows: Integers) -> tuple[Structs, Floats]:
        """The (N, parts) inputs of these moves' afterstates, and targets less what was already won."""
        parts, won = np.empty((len(rows), self._model.PARTS), INPUTS), np.empty(len(rows), np.float32)
        self._describe(self._workspace(model.network), moves.views, moves.actions, rows, parts, won)
        return parts, moves.targets[rows] - won[:, None]

    def losses(self, model: ValueModel, moves: Experience, rows: Integers) -> dict[str, torch.Tensor]:
        parts, targets = self.examples(model, moves, rows)
        return {"loss": model.loss(parts, torch.from_numpy(targets))}

    def _workspace(self, networks: Structs) -> Struct:
        return np.zeros(1, self._model.workspace(networks.dtype))[0]
