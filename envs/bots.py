"""What a bot is, and the batch of views that it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.engine import copy_states
from peaktower.envs.game import View
from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers, States
from peaktower.evaluators.keys import Keys, fold, seed_key


@dataclass(slots=True)
class Views:
    """The movers' views of N unfinished games with the same settings."""

    view_type: type[View[Any]]
    #: (N,) states with the hidden cards blanked out, for compiled bots.
    states: States
    #: (N,) tells apart the games in progress, for bots that keep memory.
    game_ids: Integers
    #: (N,) seconds in each mover's bank, or `None` without a clock.
    time_left: NDArray[np.float64] | None = None
    increment: float = 0

    @classmethod
    def of(cls, views: Sequence[View[Any]]) -> "Views":
        """Gather single views."""
        if len({type(view) for view in views}) != 1 or not isinstance(views[0], View):
            raise ValueError("give one or more views, such as game.view(), all of the same game")
        for view in views:
            if not view.legal_actions():
                raise ValueError("the game is over" if view.over else "it is not the viewer's turn")
        first = views[0]
        states = first.states if len(views) == 1 else np.array([view.state for view in views], first.states.dtype)
        time_left = None if first.time_left is None else np.array([view.time_left for view in views], float)
        return cls(type(first), states, np.array([view.game_id for view in views]), time_left, first.increment)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, row: int) -> View[Any]:
        time_left = None if self.time_left is None else float(self.time_left[row])
        return self.view_type(copy_states(self.states[row, None]), int(self.game_ids[row]), time_left, self.increment)

    def __iter__(self) -> Iterator[View[Any]]:
        return map(self.__getitem__, range(len(self)))

    def observe(self, **options: bool) -> Observations:
        """(N, size), as an environment with these observation options gives them."""
        return self.view_type(self.states[:1]).layout(**options).observe(self.states)

    @property
    def observation(self) -> Observations:
        return self.observe()

    @property
    def action_mask(self) -> NDArray[np.int8]:
        return self.view_type.engine.action_masks(self.states)


class Bot:
    """A player. Override `act` for a simple bot, or `act_batch` for a fast one; each gives the other.

    In `act`, take randomness from `self.rng`. In a match or an environment it is seeded anew for each
    move, so that results do not depend on how games are grouped.
    """

    #: The game that the bot plays; `None` for either.
    game: str | None = None
    #: `act_batch` keeps and changes nothing, so a large batch may call it from several threads, on reused arrays.
    stateless = False

    # Defaults, so that a subclass works without calling `__init__`.
    _key = seed_key(0, "bot")
    _moves_made = 0
    _rng: np.random.Generator | None = None

    def __init__(self, seed: int | None = 0) -> None:
        self._key = seed_key(seed, "bot")

    @property
    def rng(self) -> np.random.Generator:
        if self._rng is None:
            self._rng = np.random.default_rng(self._key % (1 << 64))
        return self._rng

    @rng.setter
    def rng(self, generator: np.random.Generator) -> None:
        self._rng = generator

    @property
    def player(self) -> object:
        """The object that keeps the memory: this bot, or the user's object that it wraps."""
        return self

    def begin(self, game_ids: Integers) -> None:
        """Called when these games start, before their first move. An id may be used again for a later game."""

    def act(self, view: View[Any]) -> int:
        """Choose an action, with randomness from the bot's own seed."""
        if type(self).act_batch is Bot.act_batch:
            raise NotImplementedError(f"{type(self).__name__} must define act or act_batch")
        if not isinstance(view, View):
            raise TypeError(f"a bot takes a view, such as game.view(), not a {type(view).__name__}")
        self.check_game(view.name)
        views = Views.of([view])
        self._moves_made += 1
        return int(self.act_batch(views, np.array([fold(self._key, self._moves_made)]))[0])

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        """Choose an action for each view. All of a choice's randomness must follow from its key."""
        actions = []
        for view, key in zip(views, self.check_batch(views, keys).tolist(), strict=True):
            self._key, self._rng = key, None
            actions.append(self.act(view))
        return np.array(actions)

    def check_batch(self, views: Views, keys: ArrayLike) -> Keys:
        """Return the keys as kernels take them. Kernels check no bounds, so `act_batch` calls this first."""
        self.check_game(views.view_type.name)
        given = np.asarray(keys)
        if given.shape != (len(views),) or given.dtype.kind not in "iu":
            raise ValueError(
                f"{len(views):,} views need as many whole numbers as keys, not {given.dtype} of shape {given.shape}"
            )
        return np.ascontiguousarray(given, np.int64)

    def check_game(self, game: str) -> None:
        if self.game not in (None, game):
            raise ValueError(f"this bot plays {self.game}, not {game}")
