"""What each game gives the bots that serve both: a few modules, each with the same names in either game."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from peaktower.agents.advice import Advice, Comparison, Fact
from peaktower.agents.kernel_types import Doubles, Floats, Struct, Structs
from peaktower.agents.networks.sparse import FeatureTable
from peaktower.envs.layout import Block
from peaktower.envs.state import Integers, State, States


class Rollouts(Protocol):
    DEFAULT_SAMPLES: int
    PRIOR_SAMPLES: int
    NOISE: float

    def shortlist(
        self, view: State, actions: Integers, credits: Doubles, seconds: float, thorough: bool
    ) -> tuple[int, int]: ...
    def play_out(self, game: State, seat: int, key: int) -> float: ...
    def moves_left(self, view: State) -> int: ...


class AfterstateInputs(Protocol):
    BLOCK: Block

    def unpack(self, records: Structs) -> Any: ...


class Actor(Protocol):
    def layers(self, width: int) -> np.dtype[np.void]: ...
    def workspace(self, width: int) -> np.dtype[np.void]: ...
    def evaluate_moves(self, network: Struct, work: Struct, view: State) -> int: ...


class ValueRater(Protocol):
    """What plays a kind of value network."""

    @property
    def FIRST_LAYERS(self) -> Sequence[str]:
        """The layers whose sizes are the network's widths."""

    @property
    def TABLES(self) -> Sequence[FeatureTable]: ...
    def __hash__(self) -> int: ...
    def workspace(self, network: np.dtype[np.void]) -> np.dtype[np.void]: ...
    def rate_moves(self, network: Struct, work: Struct, view: State) -> int: ...
    def rate_favourites(self, network: Struct, work: Struct, view: State) -> int: ...
    def fill_values(self, work: Struct, count: int) -> None: ...


class ValueNetwork(ValueRater, Protocol):
    OUTPUTS: int
    PARTS: int

    def layers(self, width: int) -> np.dtype[np.void]: ...
    def describe(self, parts: Structs, work: Struct, view: State, action: int) -> float: ...
    def outcome(self, game: State, seat: int, outputs: Floats) -> None: ...


class Chance(Protocol):
    MOST_OUTCOMES: int

    def __hash__(self) -> int: ...
    def fill_outcomes(self, game: State, action: int, as_seen: bool, after: States, weights: Doubles) -> int: ...


class Explainer(Protocol):
    """Explains the moves of one view."""

    def facts(self, action: int) -> list[Fact]: ...
    def tower_chances(self, action: int, estimates: Sequence[float]) -> tuple[float, ...] | None: ...
    def contrast(self, move: Advice, rival: Advice, advised: bool) -> Comparison | None: ...
    def certain_result(self) -> float | None: ...
    def likeness(self, action: int) -> Hashable: ...


@dataclass(frozen=True)
class GameBots:
    rollouts: Rollouts
    afterstates: AfterstateInputs
    actor: Actor
    value: ValueNetwork
    chance: Chance
    #: It is made from the mover's view.
    reasons: Callable[[Any], Explainer]
    #: A smaller difference between two moves' values lies within an adviser's own error.
    smallest_cost: float


def _tripeaks() -> GameBots:
    from peaktower.agents.advice.tripeaks_reasons import Reasons
    from peaktower.agents.tripeaks import actor, afterstates, chance, rollouts, value

    return GameBots(rollouts, afterstates, actor, value, chance, Reasons, smallest_cost=2.0)


def _tower_poker() -> GameBots:
    from peaktower.agents.advice.tower_poker_reasons import Reasons
    from peaktower.agents.tower_poker import actor, afterstates, chance, rollouts, value

    return GameBots(rollouts, afterstates, actor, value, chance, Reasons, smallest_cost=0.005)


@functools.cache
def bots_of(game: str) -> GameBots:
    """A game's modules are imported when it is first asked for."""
    return {"tripeaks": _tripeaks, "tower-poker": _tower_poker}[game]()
