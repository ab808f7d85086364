"""The numbered deals that bots are measured on, and the random keys that go with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from peaktower.envs.game import Game
from peaktower.envs.games import game_spec
from peaktower.envs.state import States
from peaktower.evaluators.checks import known_name, whole_number
from peaktower.evaluators.keys import Keys, fold_many, seed_key

#: Each is a stream of its own, which no environment or trainer draws from. Their deals must never change.
DEAL_SETS = ("seeded", "validation", "test")
MAX_DEALS = 10**9


@dataclass
class Deals:
    """The numbered deals of a match. `deals[n]` is a new game at the start of deal `n`, counted from 0.

    Args:
        game: "tripeaks" or "tower-poker".
        count: How many deals to take from the start of the set, up to a billion.
        deal_set: "seeded", or the fixed sets "validation" and "test".
        seed: Chooses the cards of the "seeded" set, and the bots' random choices in every set.
        settings: The game's keywords, such as `mode`.

    Raises:
        ValueError: A name is unknown, or a number is out of range.
    """

    game: str
    count: int
    deal_set: str = "seeded"
    seed: int = 0
    #: The game's keywords, such as `mode`. Those left out are filled in.
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.count = whole_number(self.count, 1, MAX_DEALS, "the number of deals")
        known_name(self.deal_set, DEAL_SETS, "set of deals")
        self.seed = whole_number(self.seed, 0, 1 << 256, "the seed")
        self.settings = game_spec(self.game).settings(**self.settings)

    def __getitem__(self, number: int) -> Game[Any]:
        """The game at its start. Deals are numbered from 0."""
        if not 0 <= number < self.count:
            raise IndexError(f"the deals are numbered 0 to {self.count - 1}, not {number}")
        return game_spec(self.game).game.from_states(self.states(range(number, number + 1)))

    def states(self, numbers: range) -> States:
        """The (len(numbers),) state records of those deals, at their start."""
        blank = game_spec(self.game).new(**self.settings)
        states = np.zeros(len(numbers), blank.states.dtype)
        key = seed_key(self.seed if self.deal_set == "seeded" else 0, f"{self.deal_set} deals")
        blank.engine.deal_all(states, blank.state, fold_many(key, np.arange(numbers.start, numbers.stop)))
        return states

    def bot_keys(self, numbers: range) -> Keys:
        """A key for each of those deals, from which the bots' random choices follow. It is independent of the cards."""
        return fold_many(seed_key(self.seed, f"{self.deal_set} moves"), np.arange(numbers.start, numbers.stop))

    def title(self, number: int, lineup: Sequence[int]) -> str:
        """The name of the files of the game in which the bots of these numbers play that deal."""
        return f"deal-{number:0{len(str(self.count - 1))}}-bots-{'-'.join(map(str, lineup))}"

    @property
    def loading_key(self) -> int:
        """The key from which the bots' seeds are derived. The seed itself would let a bot work out the cards."""
        return seed_key(self.seed, "loading bots")
