"""The `afterstates` observation of either game: reading it, and playing a network that was trained on it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Struct
from peaktower.agents.networks.policy import NetworkBot
from peaktower.agents.networks.sparse import network_from
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction
from peaktower.envs.games import game_spec
from peaktower.envs.state import States
from peaktower.evaluators.compiling import kernel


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


class AfterstateBot(NetworkBot):
    network_name, first_bias, needs_full_size = "afterstates", "move_bias", True

    def read_layers(self) -> None:
        self.network = network_from(self.arrays, bots_of(self.game).actor.layers(self.width))

    def fill_logits(self, views: Views, logits: ByAction) -> None:
        work = np.zeros(1, bots_of(self.game).actor.workspace(self.width))
        _evaluating(self.game)(self.network[0], work[0], views.states, logits)


@functools.cache
def _evaluating(game: str) -> Callable[[Struct, Struct, States, ByAction], None]:
    actor = bots_of(game).actor

    @kernel
    def evaluate_all(network: Struct, work: Struct, views: States, logits: ByAction) -> None:
        for row in range(len(views)):
            for move in range(actor.evaluate_moves(network, work, views[row])):
                logits[row, work.action[move]] = work.logit[move]

    return evaluate_all
