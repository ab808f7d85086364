"""Many games stepped together. Every environment is a thin adapter over one of these."""

import pkgutil
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.batches.episodes import EPISODE, EVERY_SEAT, EpisodeKernels
from peaktower.envs.batches.settings import FixedSettings
from peaktower.envs.batches.threads import Result, spread, usable_cores
from peaktower.envs.bots import Bot, Views
from peaktower.envs.engine import copy_states
from peaktower.envs.game import GameType
from peaktower.envs.layout import Layout, Observations
from peaktower.envs.state import Integers, States
from peaktower.evaluators.checks import flags, known_name, whole_number
from peaktower.evaluators.keys import Keys, fold_many, seed_key

#: One seed for the whole batch, or one for each row.
Seeds = int | Sequence[int | None] | None

MAX_ENVS, MAX_THREADS = 10_000_000, 1024
AUTORESETS = ("same-step", "next-step", "disabled")
# By name, since the bots import this package.
_LOAD_BOT = "peaktower.agents:load"
_with_opponents: weakref.WeakSet[Any] = weakref.WeakSet()


class Step(NamedTuple):
    """What a batch of N games shows after a reset or a step."""

    #: (N, size), from the side of the seat `to_move`.
    observation: Observations
    #: (N, actions); all zeros in a finished game.
    action_mask: NDArray[np.int8]
    #: (N,) the seat whose action the next step takes.
    to_move: Integers
    #: (N, seats)
    rewards: NDArray[np.float32]
    #: (N,) the reward of the seat whose action this step took.
    mover_reward: NDArray[np.float32]
    #: (N,)
    done: NDArray[np.bool_]
    #: (N,) the game was forfeited by an illegal action.
    illegal: NDArray[np.bool_]
    #: (done.sum(), size) the finished games' last observations, where a same-step reset has replaced them.
    final_observation: Observations | None = None


class IllegalActionWarning(UserWarning):
    """An agent has forfeited a game by ignoring the action mask."""


class Batch(FixedSettings, Generic[GameType]):
    """N games with the same settings. Results do not depend on `threads`, which defaults to the usable cores.

    An illegal action ends its game as a "forfeit"; with `on_illegal="raise"` it raises and changes nothing.
    `autoreset` says when a finished row is dealt again: in the "same-step", in the "next-step", or not until
    `reset` if "disabled". A finished game's action is ignored.
    """

    # With slots, assigning to a misspelt setting is an error.
    __slots__ = (
        *("__weakref__", "_blocks", "_ended", "_episodes", "_first_game_id", "_has_extras", "_opponent", "_queue"),
        *("_ready", "_rows", "_settings", "_template", "_warned", "states"),
    )
    kernels: ClassVar[EpisodeKernels]
    #: The keywords of `reset` that choose a deal, and the fields of the state that they set.
    deal_fields: ClassVar[dict[str, str]] = {"deck": "deck"}

    def __init__(
        self,
        num_envs: int,
        template: GameType,
        blocks: dict[str, bool],
        *,
        seed: Seeds,
        reward: str,
        on_illegal: str = "forfeit",
        autoreset: str = "same-step",
        threads: int | None = None,
    ) -> None:
        self._rows = np.arange(whole_number(num_envs, 1, MAX_ENVS, "num_envs"))
        self._template, self._blocks, self._has_extras = template, flags(blocks), any(blocks.values())
        self._settings = template.settings | self._blocks
        self._settings["reward"] = reward
        self._settings["autoreset"] = known_name(autoreset, AUTORESETS, "autoreset mode")
        self._settings["on_illegal"] = known_name(on_illegal, ("forfeit", "raise"), "on_illegal")
        self._settings["threads"] = whole_number(
            usable_cores() if threads is None else threads, 1, MAX_THREADS, "threads"
        )
        self._opponent: Bot | None = None
        self._first_game_id = 0
        # False until the first reset, and after an opponent has failed in mid-step.
        self._ready = self._warned = False
        self._ended = np.zeros(self.num_envs, bool)
        #: (N,) the games, with all their cards.
        self.states: States = np.zeros(self.num_envs, template.states.dtype)
        # The rows in which the opponent moves next, with its view and its key for each.
        self._queue = (np.zeros_like(self._rows), np.zeros(self.num_envs, self.states.dtype), np.zeros_like(self._rows))
        self._episodes = np.zeros(self.num_envs, EPISODE)
        rewards = self.kernels.rewards.REWARDS
        self._episodes["reward"] = rewards.index(known_name(reward, rewards, "reward"))
        self._episodes["seating"] = EVERY_SEAT
        self._seed(None, self._rows)  # for the rows that a list leaves without a seed
        self._seed(seed, self._rows)

    @property
    def num_envs(self) -> int:
        return len(self._rows)

    @property
    def settings(self) -> Mapping[str, Any]:
        """The keywords that the batch was made with, defaults included. Each is also an attribute."""
        return MappingProxyType(self._settings)

    @property
    def layout(self) -> Layout:
        return self.kernels.observation.layout(**self._blocks)

    @property
    def done(self) -> NDArray[np.bool_]:
        """(N,) the rows whose game is finished and has not been replaced."""
        return self._episodes["done"].copy()

    @property
    def opponent(self) -> Bot | None:
        """The bot in the other seat. Assign a bot or a name to have it take over, in the games under way too."""
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: Bot | str) -> None:
        if self._opponent is None:
            raise ValueError("there is no opponent to replace: the caller plays every seat")
        self._seat_opponent(opponent)

    def seed(self, seed: Seeds) -> None:
        """Settle the deals that follow the games under way. `None` takes fresh entropy."""
        self._seed(seed, self._rows)

    def reset(self, seed: Seeds = None, *, mask: ArrayLike | None = None, **deal: Any) -> Step:
        """Deal new games, in the rows that `mask` picks or in all. Without a seed, each row gets its next deal.

        `deck=` and, in tower poker, `jokers=` choose the deal of these games.
        """
        step = self.empty_step()
        self.reset_into(step, seed, mask, **deal)
        return step

    def step(self, actions: ArrayLike) -> Step:
        """Play one action in each game, and then the opponent's replies."""
        step, actions = self.empty_step(), self._as_actions(actions, self.num_envs, "the actions")
        self.check_actions(actions)
        finals = self._in_shares(partial(self._step_share, step, actions))
        self._ended = step.done.copy()
        if not self._warned and step.illegal.any():
            self.warn_of_forfeit()
        return step._replace(final_observation=np.concatenate(finals)) if self.autoreset == "same-step" else step

    def abandon(self, mask: ArrayLike) -> None:
        """Treat the games that N booleans pick as finished, as a time limit does."""
        rows = self._picked(mask)
        self._ended[rows] = self._episodes["done"][rows] = True

    def action_masks(self) -> NDArray[np.int8]:
        """(N, actions), as in the last step."""
        self.check_ready()
        masks = self._template.engine.action_masks(self.states)
        masks[self.done] = 0
        return masks

    def game(self, row: int) -> GameType:
        """A copy of one row's game."""
        self.check_ready()
        return self._game(whole_number(row, 0, self.num_envs - 1, "a row"))

    def seat(self, row: int) -> int:
        """The seat that observes in one row's game."""
        self.check_ready()
        return int(self._episodes["seat"][row])

    def views(self) -> Views:
        """The movers' views of the games in play. Their `game_ids` are the rows."""
        rows = self._in_play()
        return Views(self._template.view_type, self._view_rows(rows), rows)

    def ask(self, bot: Bot) -> Integers:
        """(N,) the bot's actions, in one call; 0 in finished games. Telling it when games begin is up to you."""
        if not isinstance(bot, Bot):
            raise ValueError(f"ask takes a Bot: make one with load({self._template.name!r}, {bot!r:.60})")
        bot.check_game(self._template.name)
        views, actions = self.views(), np.zeros_like(self._rows)
        if len(views):
            keys = fold_many(self._episodes["bot_key"][views.game_ids], views.states["moves"])
            actions[views.game_ids] = self._as_actions(bot.act_batch(views, keys), len(views), "the bot's actions")
        return actions

    def warn_of_forfeit(self) -> None:
        """Only the first call warns."""
        if not self._warned:
            self._warned = True
            advice = (
                "an illegal action has forfeited a game, and later ones will not be reported. Choose only actions "
                "that the action mask allows: it is in info['action_mask'], action_masks() or the observation, and "
                "sb3-contrib's MaskablePPO reads it by itself. With on_illegal='raise', an illegal action is an error"
            )
            warnings.warn(advice, IllegalActionWarning, stacklevel=3)

    def check_ready(self) -> None:
        if not self._ready:
            raise ValueError("no game is under way: call reset() first, and again after an opponent's error")

    # A single environment cannot afford new arrays for each move, so it uses the next four directly.

    def empty_step(self) -> Step:
        rules, count = self.kernels.rules, self.num_envs
        return Step(
            np.empty((count, self.layout.size), np.int8),
            np.empty((count, rules.ACTIONS), np.int8),
            np.empty(count, np.int64),
            np.empty((count, rules.SEATS), np.float32),
            np.empty(count, np.float32),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
        )

    def reset_into(self, step: Step, seed: Seeds = None, mask: ArrayLike | None = None, **deal: Any) -> None:
        """`reset`, writing to an `empty_step()`."""
        rows = self._rows if mask is None else self._picked(mask)
        deal = {name: value for name, value in deal.items() if value is not None}
        chosen = type(self._template)(**self._template.settings, **deal) if deal else self._template
        if seed is not None:
            self._seed(seed, rows)
        self._ready = False
        self._deal(rows)
        for name in deal:
            self.states[self.deal_fields[name]][rows] = chosen.state[self.deal_fields[name]]
        for row in rows if deal else ():
            self.kernels.rules.start(self.states[row])
        if mask is not None:
            self._episodes["idle"] = True
        self._in_shares(lambda share: self._advance(step, self._rows[share], self._rows[share], share))
        self._ended = step.done.copy()
        if mask is not None:
            step.done[:] = step.illegal[:] = False

    def check_actions(self, actions: Integers) -> None:
        """Raise for an action outside the space, and for an illegal one unless it is to forfeit its game."""
        self.check_ready()
        if (row := self.kernels.first_refused(self.states, self._episodes, actions, self.on_illegal == "raise")) >= 0:
            self._refuse(row, actions[row], f"game {row}: " if self.num_envs > 1 else "")

    def step_into(self, step: Step, actions: Integers) -> None:
        """Play checked actions and the replies on this thread, writing to an `empty_step()`. Nothing is reset."""
        self.check_ready()
        self._ready = False
        self._play(self._rows, actions, *self._queue)
        self._report(step, self._rows, self._queue[1])
        self._ready = True

    def _in_shares(self, work: Callable[[slice], Result]) -> list[Result]:
        self._ready = False
        results = spread(work, self.num_envs, self.threads if self._opponent is None or self._opponent.stateless else 1)
        self._ready = True
        return results

    def _step_share(self, step: Step, actions: Integers, share: slice) -> Any:
        """A whole step of some rows, so that threads meet only once. Returns their final observations, if any."""
        rows = self._rows[share]
        if self.autoreset == "next-step":
            self._deal(rows[self._ended[share]])
        self._advance(step, rows, actions[share], share)
        if self.autoreset != "same-step":
            return None
        ended = rows[step.done[share]]
        final_observations = step.observation[ended]
        if len(ended):
            self._deal(ended)
            # Rewards and endings remain those of the finished games.
            kept = ("rewards", "mover_reward", "done", "illegal")
            shown = step._replace(**{name: np.empty_like(getattr(step, name)) for name in kept})
            self._advance(shown, ended, ended, share)
        return final_observations

    def _advance(self, step: Step, rows: Integers, actions: Integers, share: slice) -> None:
        """Play rows of one share until each is finished or waits for the caller, and write them to the step."""
        waiting, views, keys = self._queue
        self._play(rows, actions, waiting[share], views[share], keys[share])
        self._report(step, rows, views[share])

    def _play(self, rows: Integers, actions: Integers, waiting: Integers, views: States, keys: Keys) -> None:
        while (count := self.kernels.advance(self.states, self._episodes, rows, actions, waiting, views, keys)) > 0:
            rows = waiting[:count]
            actions = self._replies(rows, views[:count], keys[:count])
        if count < 0:
            self._refuse(rows[~count], actions[~count], f"the opponent, in game {rows[~count]}: ")

    def _report(self, step: Step, rows: Integers, scratch: States) -> None:
        outputs = step[:-1]  # the final observations are not the kernel's to write
        self.kernels.report(self.states, self._episodes, rows, scratch, *outputs)
        if self._has_extras:
            (position, *extras), views = self.layout.blocks, self._view_rows(rows)
            step.observation[rows, position.record.itemsize :] = np.hstack([block.observe(views) for block in extras])

    def _replies(self, rows: Integers, views: States, keys: Keys) -> Integers:
        bot = self._opponent
        assert bot is not None
        if not bot.stateless:
            rows, views, keys = rows + self._first_game_id, copy_states(views), keys.copy()
        actions = bot.act_batch(Views(self._template.view_type, views, rows), keys)
        return self._as_actions(actions, len(rows), "the opponent's actions")

    def _deal(self, rows: Integers) -> None:
        self.kernels.deal(self.states, self._episodes, rows, self._template.state)
        if self._opponent is not None and len(rows):
            self._opponent.begin(rows + self._first_game_id)

    def _seed(self, seed: Seeds, rows: Integers) -> None:
        streams: list[Any]
        if np.ndim(seed) == 0:  # type: ignore[arg-type]
            # Spread, since the rows of seeds s + i would share nearly all their deals with the next seed's.
            streams = [fold_many(seed_key(seed, f"batch {use}"), rows) for use in ("deal", "bot")]  # type: ignore[arg-type]
        else:
            seeds = np.array(seed, object)
            if seeds.shape != (self.num_envs,):
                raise ValueError(f"give one seed, or {self.num_envs:,} of them, not {seeds.size:,}")
            rows = rows[[each is not None for each in seeds[rows]]]
            streams = [[seed_key(each, use) for each in seeds[rows]] for use in ("deal", "bot")]
        for field, values in zip(("deal_stream", "bot_stream", "dealt"), (*streams, 0), strict=True):
            self._episodes[field][rows] = values

    def _seat_opponent(self, opponent: Bot | str) -> None:
        bot = opponent if isinstance(opponent, Bot) else pkgutil.resolve_name(_LOAD_BOT)(self._template.name, opponent)
        bot.check_game(self._template.name)
        if bot is self._opponent:
            return
        # A bot that serves several batches must be able to tell all their games apart.
        others = [batch for batch in _with_opponents if batch is not self and batch._opponent.player is bot.player]
        first_game_id = 0
        for other in sorted(others, key=lambda batch: batch._first_game_id) if not bot.stateless else ():
            if other._first_game_id < first_game_id + self.num_envs:
                first_game_id = other._first_game_id + other.num_envs
        if self._ready:
            bot.begin(self._in_play() + first_game_id)
        self._opponent, self._first_game_id = bot, first_game_id
        _with_opponents.add(self)

    def _game(self, row: int) -> GameType:
        return self._template.from_states(copy_states(self.states[row : row + 1]))

    def _in_play(self) -> Integers:
        self.check_ready()
        return np.flatnonzero(~self.done)

    def _view_rows(self, rows: Integers) -> States:
        views = np.empty(len(rows), self.states.dtype)
        self.kernels.view_rows(self.states, self._episodes, rows, views)
        return views

    def _picked(self, mask: ArrayLike) -> Integers:
        self.check_ready()
        picks = np.asarray(mask)
        if picks.shape != (self.num_envs,) or picks.dtype != bool:
            raise ValueError(f"a reset mask is {self.num_envs:,} booleans, not {picks.dtype} of shape {picks.shape}")
        return picks.nonzero()[0]

    def _refuse(self, row: int, action: int, where: str) -> None:
        """Raise the game's own error, which names the cause."""
        try:
            self._game(row).check(int(action))
        except ValueError as error:
            raise type(error)(f"{where}{error}") from None

    @staticmethod
    def _as_actions(actions: ArrayLike, count: int, what: str) -> Integers:
        array = np.asarray(actions)
        if array.shape != (count,) or array.dtype.kind not in "iu":
            raise ValueError(f"{what} must be {count:,} whole numbers, not {array.dtype} of shape {array.shape}")
        return np.ascontiguousarray(array, np.int64)
