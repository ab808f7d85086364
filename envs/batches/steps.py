"""What a batch gives its caller."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.arrays import Games
from peaktower.envs.batches.episodes import Episodes
from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers


class Step(NamedTuple):
    """What a batch of N games shows after a reset or a step."""

    #: (N, size), from the side of the seat `to_move`.
    observation: Observations
    #: (N, actions); all zeros in a finished game.
    action_mask: NDArray[np.int8]
    #: (N,) the seat whose action the next step takes.
    to_move: Integers
    #: (N, seats); TriPeaks has one seat.
    rewards: NDArray[np.float32]
    #: (N,) the reward of the seat whose action this step took.
    mover_reward: NDArray[np.float32]
    #: (N,) the game has ended.
    done: NDArray[np.bool_]
    #: (N,) the game was forfeited by an illegal action.
    illegal: NDArray[np.bool_]
    #: (done.sum(), size) the finished games' last observations, where a same-step reset has replaced them. In self-play
    #: each is that of the seat that would have moved next.
    final_observation: Observations | None = None


class Snapshot(NamedTuple):
    """What `Batch.save` gives and `Batch.restore` takes."""

    games: Games
    episodes: Episodes
    settings: dict[str, Any]


class IllegalActionWarning(UserWarning):
    """An agent has forfeited a game by ignoring the action mask."""
