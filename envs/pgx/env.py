"""The JAX environment: Pgx's interface over the kernels of `steps`."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
import pgx

from peaktower.envs.arrays import Games
from peaktower.envs.batches.batch import AUTORESETS
from peaktower.envs.batches.episodes import EVERY_SEAT, RANDOM_SEAT
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.layout import Block, Layout
from peaktower.envs.pgx import steps
from peaktower.envs.pgx.ffi import Call, Column, checked_version
from peaktower.envs.pgx.state import Kind, State
from peaktower.evaluators.checks import flag, whole_number
from peaktower.evaluators.keys import fold_many, seed_key

_INT, _KEY, _FLAG = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.bool_)
_ONE_GAME = "; for many games at once, use jax.vmap"
_NOT_IN_JAX = {
    "seed": "the deals follow from the keys that init and step are given",
    "num_envs": "jax.vmap steps many games at once",
    "threads": "XLA runs the steps",
    "on_illegal": "compiled code cannot raise, so an illegal action always forfeits its game",
}

# Two names are replaced for `pgx.api_test` alone. It accepts only the ids on its list, and has no way to register one.
# And in Pgx 2.6 it draws a single game's action along an axis that only a batch has, and so fails on Pgx's own games.
pgx.api_test.__globals__.update(
    EnvId=Literal[(*get_args(pgx.EnvId), *GAMES)],
    act_randomly=jax.jit(lambda key, mask: jax.random.categorical(key, jnp.where(mask, 0.0, -jnp.inf))),
)


def make(game: str, *, autoreset: str = "disabled", callback: bool = False, **settings: Any) -> "Env":
    """A Pgx environment of either game.

    Args:
        game: "tripeaks" or "tower-poker".
        autoreset: When a finished game is dealt again: never if "disabled", in the "same-step", as under Pgx's
            `auto_reset`, or in the "next-step", which then ignores its action.
        callback: Reach the kernels through Python on the CPU too, as on other devices. That is slower.
        **settings: Those of `TriPeaksBatch` or `TowerPokerBatch`, such as `mode`, `variant`, `reward` and `cards`. With
            an `opponent`, tower poker becomes a game for one player.

    Raises:
        ValueError: A setting is unknown or out of range, or the opponent keeps memory between its moves.
        ImportError: This version of JAX has an FFI that Peaktower cannot use.
    """
    return Env(game, autoreset, callback, settings)


class Env(pgx.Env):  # type: ignore[misc]
    """What `make` gives. Its methods take one game; `jax.vmap` makes them take many, in a single call of a kernel."""

    def __init__(self, game: str, autoreset: str, callback: bool, settings: dict[str, Any]) -> None:
        self._arguments = game, autoreset, callback, settings
        spec, self._callback = game_spec(game), flag(callback, "callback")
        for name in _NOT_IN_JAX.keys() & settings:
            if (name, settings[name]) != ("on_illegal", "forfeit"):
                raise ValueError(f"a JAX environment takes no {name}: {_NOT_IN_JAX[name]}")
        if not callback:
            checked_version()
        self._batch = batch = spec.batch(1, autoreset=autoreset, **settings)  # it checks them all
        if batch.opponent is not None and batch.opponent.keeps_memory:
            raise ValueError("this opponent keeps memory between its moves, which a pure function cannot")
        own = tuple((name, batch.settings[name]) for name in spec.new().settings)
        self._kind = Kind(game, own, batch.settings["cards"])
        self._passes = passes = self._kind.passes
        self._reply, seat = steps.replying(passes, batch.opponent), settings.get("seat")
        self._choices = {
            "reward": passes.game_type.engine.rewards.REWARDS.index(batch.settings["reward"]),
            "seating": EVERY_SEAT if batch.opponent is None else RANDOM_SEAT if seat in (None, "random") else int(seat),
        }
        self._deal, self._resample, self._adopt = map(self._transition, (passes.init, passes.resample, passes.adopt))
        self._move = self._transition(passes.step, autoreset)
        record, views = self._kind.record(), passes.game_type.engine.rules.STATE
        self._view = Call(passes.view_rows, (passes.row, _INT), (Column(views, np.uint8),), record, callback=callback)
        self._fills = {
            block: Call(
                steps.filling(block.fill), (views,), (Column(block.record, np.int8),), record, callback=callback
            )
            for block in self.layout.blocks
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Env, self._arguments

    @property
    def id(self) -> str:
        return self._kind.game

    @property
    def version(self) -> str:
        return "v0"

    @property
    def num_players(self) -> int:
        return game_spec(self.id).seats if self._batch.opponent is None else 1

    @property
    def num_actions(self) -> int:
        return self._passes.game_type.engine.rules.ACTIONS

    @property
    def observation_shape(self) -> tuple[int]:
        return (self.layout.size,)

    @property
    def layout(self) -> Layout:
        """The fields of an observation, and their highest values."""
        return self._batch.layout

    def init(self, key: jax.Array) -> State:
        """A new game. An opponent who has the first turn has played it."""
        blank = jnp.zeros(self._passes.row.itemsize, np.uint8)
        return self._state(*self._deal.traced(np.int32(0), _words(key), False, blank))

    def step(self, state: State, action: jax.Array | int, key: jax.Array | None = None) -> State:
        """Play an action, and then the opponent's replies.

        An illegal or out-of-range action ends the game, and its player gets -1, or with `reward="points"` in tower
        poker, the heaviest loss. So do bytes that are no game. Without `autoreset`, a finished game stays as it is, and
        pays nothing.

        Args:
            state: Of an environment with the same rules and `cards`.
            action: A whole number.
            key: Stirred into the next deal and the opponent's choices. Without it, they follow from the key of `init`.
        """
        row, autoreset = self._row_of(state), self._batch.autoreset
        # After a same-step reset, `terminated` speaks of the game before this one.
        stopped = _flag(state.truncated) | (_flag(state.terminated) & (autoreset != "same-step"))
        words = np.zeros(2, np.uint32) if key is None else _words(key)
        after = self._state(*self._move.traced(_whole(action, "an action"), words, stopped, row))
        if autoreset != "disabled":
            return after
        return after.replace(terminated=after.terminated | _flag(state.terminated), truncated=_flag(state.truncated))

    def resample(self, state: State, key: jax.Array, player: jax.Array | int | None = None) -> State:
        """Deal anew all that a player has not seen, uniformly among the deals that fit what it has.

        The result depends only on the key and on what the player knows, so a search from it cannot cheat. It is
        `terminated` only if its own game is over, and not if an autoreset has just dealt it.

        Args:
            state: The true state, or an earlier sample.
            key: Also settles later deals and the opponent's choices.
            player: By default, the one to move.
        """
        after = self._state(*self._resample.traced(self._seat(player), _words(key), False, self._row_of(state)))
        return after.replace(rewards=state.rewards, truncated=state.truncated)

    def state_of(self, games: Games, seed: int | None = 0) -> State:
        """Outside `jit`: the states of N games, with one leading axis. The player has each game's seat to move.

        Args:
            games: With this environment's rules, such as `Games.deal(decks=...)` or `views.sample()` gives.
            seed: For later deals and the opponent's choices.

        Raises:
            ValueError: They have other rules.
        """
        template, passes = self._kind.record()["template"], self._passes
        is_ours = isinstance(games, Games) and games.game_type is passes.game_type
        if not is_ours or any((games.states[name] != template[name]).any() for name in self._batch.setting_fields):
            raise ValueError(f"give Games of {self._kind}; Games.of makes them of single games")
        rows, unused = np.zeros(len(games), passes.row), np.zeros(len(games), _INT)
        rows["episode"]["state"] = games.states
        keys = fold_many(seed_key(seed, "jax"), np.arange(len(games)))
        given = unused, keys, unused.astype(bool), rows.view(np.uint8).reshape(len(games), rows.itemsize)
        row, observed, mask, paid, *rest = map(jnp.asarray, self._adopt.on_host(*given))
        return jax.vmap(self._state)(row, observed, mask, jnp.zeros_like(paid), *rest)

    def _observe(self, state: State, player_id: jax.Array | int) -> jax.Array:
        return jnp.concatenate(self._blocks(self._row_of(state), self._seat(player_id), self.layout.blocks))

    # Pgx's own `init` and `step` are built on these. Ours replace them, since theirs would select among whole states.
    _init, _step = init, step

    def _transition(self, begin: Callable[..., None], autoreset: str = "disabled") -> Call:
        outputs = (
            Column(self._passes.row, np.uint8),
            Column(self.layout.blocks[0].record, np.int8),
            Column(steps.numbers(np.int8, self.num_actions), np.bool_),
            Column(steps.numbers(np.float32, self.num_players), np.float32),
            Column(_FLAG, np.bool_),
            *[Column(_INT, np.int32)] * 2,
        )
        work = steps.transition(self._passes, begin, self._reply)
        record = self._kind.record(**self._choices, autoreset=AUTORESETS.index(autoreset))
        return Call(work, (_INT, _KEY, _FLAG), outputs, record, in_place=True, callback=self._callback)

    def _state(self, row: Any, observed: Any, mask: Any, paid: Any, ended: Any, player: Any, count: Any) -> State:
        if extras := self.layout.blocks[1:]:
            observed = jnp.concatenate([observed, *self._blocks(row, self._seat(None), extras)])
        return State(player, observed, paid, ended, jnp.zeros_like(ended), mask, count, row, self._kind)

    def _blocks(self, row: jax.Array, seat: jax.Array, blocks: tuple[Block, ...]) -> list[jax.Array]:
        [view] = self._view.traced(row, seat)
        return [self._fills[block].traced(view)[0] for block in blocks]

    def _seat(self, player: jax.Array | int | None) -> jax.Array:
        if isinstance(player, int | np.integer):
            whole_number(player, 0, self.num_players - 1, "a player")
        return _whole(steps.OBSERVER if player is None or self.num_players == 1 else player, "a player")

    def _row_of(self, state: State) -> jax.Array:
        """The kernels trust the sizes of their arrays, so every one is checked while JAX traces."""
        if not isinstance(state, State) or state._kind != self._kind:
            given = f"one of {state._kind}" if isinstance(state, State) else f"a {type(state).__name__}"
            raise ValueError(f"this environment takes a state of {self._kind}, not {given}")
        row = jnp.asarray(state._row)
        if row.shape != (expected := (self._passes.row.itemsize,)) or row.dtype != np.uint8:
            raise ValueError(
                f"a state's bytes are uint8 of shape {expected}, not {row.dtype} of {row.shape}{_ONE_GAME}"
            )
        return row


def _flag(value: Any) -> jax.Array:
    return jnp.asarray(value, bool).reshape(())


def _whole(value: Any, what: str) -> jax.Array:
    """As 32 bits, with -1 for a number that does not fit them."""
    if isinstance(value, int | np.integer | np.ndarray) and not np.ndim(value) and abs(int(value)) >= 1 << 31:
        value = -1  # JAX would cut off the high bits
    number = jnp.asarray(value)
    if number.shape or not jnp.issubdtype(number.dtype, jnp.integer):
        raise ValueError(f"{what} must be one whole number, not {number.dtype} of shape {number.shape}{_ONE_GAME}")
    narrow = number.astype(np.int32)
    return jnp.where(narrow == number, narrow, -1) if number.dtype.itemsize > narrow.dtype.itemsize else narrow


def _words(key: jax.Array) -> jax.Array:
    """The 64 bits of a key of either style."""
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise ValueError(f"give one key, not an array of shape {words.shape[:-1]} of them{_ONE_GAME}")
    return jnp.resize(words, (2,))
