"""What a bot is: a player that answers for one view or for many at once."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.arrays import Views, to_numpy
from peaktower.envs.game import View
from peaktower.envs.game_ids import new_lanes
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker.variants import require_full_size
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys, fold, fold_many, seed_key

#: (N, actions)
ByAction = NDArray[np.float32]
Method = TypeVar("Method", bound=Callable[..., Any])
# How far from 1 a policy's chances may add up to, and those in 16 bits.
_ROUNDING, _HALF_ROUNDING = 1e-3, 0.03


class Script(Protocol):
    """A module with a kernel that chooses a move."""

    def choose(self, view: State, key: int) -> int: ...

    def __hash__(self) -> int: ...


def checked_batch(method: Method) -> Method:
    """Guard a bot's `act_batch`, `policy` or `action_values`, since kernels check nothing.

    The method is given one key for each view, and only the views that have a move to make. The answer for any other
    view is action 0, a policy of zeros, or values of NaN.
    """

    @functools.wraps(method)
    def answer(bot: "Bot", views: Views, keys: ArrayLike | None = None) -> Any:
        keys = bot.check_batch(views, keys)
        if (can_move := views.can_move).all() and len(views):
            return method(bot, views, keys)
        shape, blank = (len(views), views.view_type.engine.rules.ACTIONS), np.nan if "values" in method.__name__ else 0
        answers = (
            np.zeros(len(views), np.int64) if method.__name__ == "act_batch" else np.full(shape, blank, np.float32)
        )
        if can_move.any():
            answers[can_move] = method(bot, views[can_move], keys[can_move])
        return answers

    return cast(Method, answer)


class Bot:
    """A player. Override `act` for a simple bot, or `act_batch` for a fast one; each gives the other.

    In `act`, take randomness from `self.rng`. In a match or an environment it is seeded anew for each
    move, so that results do not depend on how games are grouped.
    """

    #: The game that the bot plays; `None` for either.
    game: str | None = None
    #: `act_batch` keeps and changes nothing, so a large batch may call it from several threads, on reused arrays.
    stateless = False
    #: It refuses the variants of tower poker that have a smaller board or deck.
    needs_full_size = False
    #: A match calls it with so many games at once, if it can. That suits a bot that waits for a server.
    games_at_once = 1
    #: Its moves cost calls to a server, so work that would ask for very many of them refuses it.
    calls_a_server = False

    # Defaults, so that a subclass works without calling `__init__`.
    _key = seed_key(0, "bot")
    _moves_made = 0
    _rng: np.random.Generator | None = None
    #: What the base class's `act` calls, if that is not `act_batch`.
    _batch_behind_act: Any = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        """A subclass that overrides only `act` is played through it, and not through its parent's `act_batch`."""
        super().__init_subclass__(**keywords)
        if "act" in vars(cls) and "act_batch" not in vars(cls) and cls.act_batch is not Bot.act_batch:
            cls._batch_behind_act, cls.stateless = cls.act_batch, False
            cls.act_batch = Bot.act_batch  # type: ignore[method-assign]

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

    @property
    def keeps_memory(self) -> bool:
        """Whether the player has a `begin` of its own."""
        return getattr(type(self.player), "begin", getattr(self.player, "begin", Bot.begin)) is not Bot.begin

    @property
    def is_batched(self) -> bool:
        """Whether a call for many games costs much less than a call for each. A match then plays large blocks."""
        return type(self).act_batch is not Bot.act_batch

    @property
    def rates_moves(self) -> bool:
        """Whether the bot has `action_values`."""
        return type(self).action_values is not Bot.action_values

    def script_for(self, game: str) -> Script | None:
        """A module whose kernel `choose` makes the same moves as `act_batch`, so that a batch can call it itself."""
        return None

    def begin(self, game_ids: Integers) -> None:
        """Called before the bot's first move in these games. Each seat of each game has an id of its own."""

    def end_games(self, game_ids: Integers) -> None:
        """Called when the bot has no more moves in games that it was told to `begin`, so that it can forget them."""

    def act(self, view: View[Any]) -> int:
        """Choose an action, with randomness from the bot's own seed.

        Raises:
            ValueError: The view is of another game, or has no move to make.
        """
        if type(self).act_batch is Bot.act_batch and not self._batch_behind_act:
            raise NotImplementedError(f"{type(self).__name__} must define act or act_batch")
        if not isinstance(view, View):
            raise TypeError(f"a bot takes a view, such as game.view(), not a {type(view).__name__}")
        self.check_game(view.name)
        views = Views.of([view])
        self._moves_made += 1
        act_batch = self._batch_behind_act or self.act_batch
        return int(act_batch(views, np.array([fold(self._key, self._moves_made)]))[0])

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        """Choose an action for each view.

        Args:
            views: N views.
            keys: (N,) 64-bit integers. All of a choice's randomness must follow from its key.

        Returns:
            (N,) actions.
        """
        actions = []
        for view, key in zip(views, keys.tolist(), strict=True):
            self._key, self._rng = key, None
            actions.append(self.act(view))
        return np.array(actions)

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        """The chance that the bot plays each action: (N, actions), with 0 where it is illegal.

        Unless a bot overrides this, it gives all the weight to the move that `act_batch` makes with these keys. That
        is exact for a bot that never plays at random. Without keys, each follows from its view.

        Raises:
            ValueError: The bot chose an illegal action.
        """
        assert keys is not None
        chosen = np.asarray(self.act_batch(views, keys))[:, None] == np.arange(views.view_type.engine.rules.ACTIONS)
        if not (legal := (chosen * views.action_mask).any(axis=1)).all():
            raise ValueError(f"the bot chose an illegal action for view {legal.argmin()}")
        return chosen.astype(np.float32)

    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        """How the bot rates each action, in its own units: (N, actions), higher for better, and NaN where illegal.

        Raises:
            ValueError: The bot does not rate moves, as `rates_moves` tells.
        """
        raise ValueError(f"this {type(self).__name__} does not rate moves; its policy says how it plays")

    def check_batch(self, views: Views, keys: ArrayLike | None) -> Keys:
        """The keys as kernels take them. Without any, each is a digest of its view."""
        if not isinstance(views, Views):
            raise ValueError(f"give many views at once, such as games.views(), not a {type(views).__name__}")
        self.check_game(views.view_type.name)
        self.check_variant(views.states)
        if keys is None:
            return views.digests
        given = np.asarray(keys)
        if given.shape != (len(views),) or given.dtype.kind not in "iu":
            raise ValueError(
                f"{len(views):,} views need as many whole numbers as keys, not {given.dtype} of shape {given.shape}"
            )
        return np.ascontiguousarray(given, np.int64)

    def check_game(self, game: str) -> None:
        if self.game not in (None, game):
            raise ValueError(f"this bot plays {self.game}, not {game}")

    def check_variant(self, states: States) -> None:
        """Raise a `ValueError` if the bot cannot play with the settings of these states."""
        if self.needs_full_size:
            require_full_size(states, "this bot")


class PolicyBot(Bot):
    """A bot that is given by its chances. Override `policy`, and it draws its moves from that."""

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        if type(self).policy is Bot.policy:
            raise NotImplementedError(f"{type(self).__name__} must define policy")
        masks = views.action_mask
        return drawn_from(checked_policy(self.policy(views, keys), masks) * masks, keys)


@contextmanager
def new_games(bot: Bot, count: int) -> Iterator[Integers]:
    """New ids for so many games, which the bot is told to begin, and afterwards to end."""
    ids = new_lanes() + np.arange(count)
    bot.begin(ids.copy())
    yield ids
    bot.end_games(ids)


def blank_values(views: Views, dtype: Any = np.float32) -> NDArray[Any]:
    """(N, actions) NaN, as the action values of illegal actions are."""
    return np.full((len(views), views.view_type.engine.rules.ACTIONS), np.nan, dtype)


def checked_policy(policy: ArrayLike, masks: NDArray[np.int8]) -> NDArray[Any]:
    """The same numbers, if each row is a distribution over its legal actions."""
    chances = to_numpy(policy)
    if chances.shape != masks.shape or chances.dtype.kind not in "fiub":
        raise ValueError(f"a policy must be {masks.shape} chances, not {chances.dtype} of shape {chances.shape}")
    chances = chances if chances.dtype in (np.float32, np.float64) else chances.astype(float)
    if getattr(policy, "itemsize", None) == 2:  # half precision has too few digits to add up to 1
        totals = chances.sum(axis=1, keepdims=True)
        chances = chances / np.where(np.abs(totals - 1) < _HALF_ROUNDING, totals, 1)
    if (row := _first_unsound(np.ascontiguousarray(chances), masks)) >= 0:
        raise ValueError(
            f"the chances for view {row} must be from 0 up, add up to 1, and be 0 for illegal actions, "
            f"but {_what_is_wrong(chances[row], masks[row])}"
        )
    return chances


def _what_is_wrong(chances: NDArray[Any], mask: NDArray[np.int8]) -> str:
    if np.isnan(chances).any():
        return "some are NaN"
    if chances.min() < 0:
        return f"one is {chances.min():g}. If they are logits, take their softmax over the legal actions"
    if (illegal := np.where(mask, 0, chances)).max() > _ROUNDING:
        return f"the illegal action {illegal.argmax()} has {illegal.max():g}"
    return f"they add up to {chances[mask != 0].sum():g}"


@kernel
def _first_unsound(chances: NDArray[np.floating], masks: NDArray[np.int8]) -> int:
    for row in range(len(chances)):
        total, is_sound = 0.0, True
        for action in range(masks.shape[1]):
            is_sound &= (chances[row, action] >= 0) & (chances[row, action] <= masks[row, action] + _ROUNDING)
            total += chances[row, action] if masks[row, action] else 0
        if not (is_sound and abs(total - 1) < _ROUNDING):
            return row
    return -1


def drawn_from(weights: NDArray[Any], keys: Keys) -> Integers:
    """An action for each row, with a chance in proportion to its weight."""
    bounds = weights.cumsum(axis=1, dtype=float)
    chances = (fold_many(keys, 0) & ((1 << 53) - 1)) / (1 << 53)
    return (bounds > chances[:, None] * bounds[:, -1:]).argmax(axis=1)


def shared_evenly(chosen: NDArray[Any]) -> ByAction:
    """The policy that is uniform over each row's chosen actions."""
    return (chosen / chosen.sum(axis=1, keepdims=True)).astype(np.float32)


def softmax_policy(logits: NDArray[Any], temperature: float) -> ByAction:
    """For logits of minus infinity where an action is illegal. At temperature 0, the first of the highest is played."""
    policy = np.zeros(logits.shape, np.float32)
    _fill_softmax(np.ascontiguousarray(logits, np.float32), float(temperature), policy)
    return policy


@kernel
def _fill_softmax(logits: ByAction, temperature: float, policy: ByAction) -> None:
    for row in range(len(logits)):
        own, chances, best, total = logits[row], policy[row], 0, 0.0
        for action in range(len(own)):
            best = action if own[action] > own[best] else best
        for action in range(len(own)):
            if own[action] != -np.inf:
                chances[action] = np.exp((own[action] - own[best]) / temperature) if temperature else action == best
                total += chances[action]
        for action in range(len(own)):
            chances[action] *= np.float32(1 / total)
