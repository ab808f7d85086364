"""The `afterstates` observation of either game: reading it, and playing a network that was trained on it."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Floats, Struct
from peaktower.agents.sparse import network_from
from peaktower.agents.weights import Arrays
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, checked_batch, softmax_policy
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys, fold, uniform


def read_afterstates(game: str, observations: ArrayLike) -> Any:
    """The legal moves of many positions, each with its inputs, as a named tuple of arrays that suit a network.

    Args:
        game: "tripeaks" or "tower-poker".
        observations: (N, size), from an environment with `afterstates=True` and any other options.

    Returns:
        The `position` and `action` of each of the M moves, and the game's inputs, as the manual's page on training
        lists them.

    Raises:
        ValueError: The observations lack the afterstates, or were altered, as by normalising.
    """
    given, inputs = np.asarray(observations), bots_of(game).afterstates
    if given.ndim != 2 or given.shape[1] not in afterstate_sizes(game):
        raise ValueError(f"give (N, size) observations of {game} with afterstates=True, not the shape {given.shape}")
    plain = given.astype(np.int8, copy=False)
    if plain is not given and (plain != given).any():
        raise ValueError("these observations were altered. Give VecNormalize norm_obs=False, or leave it out")
    record = inputs.BLOCK.record
    return inputs.unpack(np.ascontiguousarray(plain)[:, -record.itemsize :].view(record)[:, 0])


@functools.cache
def afterstate_sizes(game: str) -> frozenset[int]:
    """The sizes of all the game's observations that end in the afterstates."""
    spec = game_spec(game)
    return frozenset(spec.layout(**options).size for options in spec.option_choices if options["afterstates"])


class AfterstateBot(Bot):
    """Plays the likeliest move, or samples from the policy at a `temperature` above 0 (1 is as trained)."""

    game: str
    observation: Mapping[str, bool] = {"afterstates": True}
    stateless = needs_full_size = True

    def __init__(self, game: str, arrays: Arrays, seed: int | None = 0, temperature: float = 0) -> None:
        super().__init__(seed)
        self.game, self.arrays, self.temperature = game, arrays, temperature
        self.width = max(np.size(arrays.get("move_bias", ())), 2)
        self.network = network_from(arrays, bots_of(game).actor.layers(self.width))

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        return self._score(views, keys, np.empty((0, 0), np.float32))

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        assert keys is not None
        logits = np.full((len(views), views.view_type.engine.rules.ACTIONS), -np.inf, np.float32)
        self._score(views, keys, logits)
        return softmax_policy(logits, self.temperature)

    def _score(self, views: Views, keys: Keys, logits: ByAction) -> Integers:
        work, actions = np.zeros(1, bots_of(self.game).actor.workspace(self.width)), np.empty(len(views), np.int64)
        _scoring(self.game)(self.network[0], work[0], views.states, keys, float(self.temperature), actions, logits)
        return actions


@kernel
def drawn_row(logits: Floats, count: int, temperature: float, key: int) -> int:
    """A sample of the softmax of `logits[:count]`, which is their largest after adding Gumbel noise."""
    best, highest = 0, -np.inf
    for row in range(count):
        score = logits[row] - (temperature * np.log(-np.log(uniform(fold(key, row)))) if temperature else 0.0)
        if score > highest:
            best, highest = row, score
    return best


@functools.cache
def _scoring(game: str) -> Callable[[Struct, Struct, States, Keys, float, Integers, ByAction], None]:
    actor = bots_of(game).actor

    @kernel
    def score_all(
        network: Struct,
        work: Struct,
        views: States,
        keys: Keys,
        temperature: float,
        actions: Integers,
        logits: ByAction,
    ) -> None:
        for row in range(len(views)):
            count = actor.score_moves(network, work, views[row])
            actions[row] = work.action[drawn_row(work.logit, count, temperature, keys[row])]
            for move in range(count if len(logits) else 0):
                logits[row, work.action[move]] = work.logit[move]

    return score_all
