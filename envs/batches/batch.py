"""Many games stepped together. Every environment is a thin adapter over one of these."""

import inspect
import itertools
import pkgutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, Generic, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.arrays import LOAD_BOT, Games, Views, as_actions, checked_decks, refuse
from peaktower.envs.batches.episodes import EPISODE, EVERY_SEAT, EpisodeKernels, advancing, asking
from peaktower.envs.batches.memories import Memories
from peaktower.envs.batches.settings import FixedSettings
from peaktower.envs.batches.steps import IllegalActionWarning, Snapshot, Step
from peaktower.envs.batches.threads import Result, Sharing, usable_cores
from peaktower.envs.bots import Bot
from peaktower.envs.engine import copy_states, put_states
from peaktower.envs.game import GameType
from peaktower.envs.layout import AFRESH, Layout, Observations
from peaktower.envs.state import Integers, States
from peaktower.evaluators.checks import flags, known_name, whole_number
from peaktower.evaluators.keys import Keys, fold_many, seed_key

#: One seed for the whole batch, or one for each row.
Seeds = int | Sequence[int | None] | None

MAX_ENVS, MAX_THREADS = 10_000_000, 1024
# Describing a game's afterstates takes about so many times as long as stepping it, or longer.
_AFTERSTATES_COST = 32
AUTORESETS = ("same-step", "next-step", "disabled")


class Batch(FixedSettings, Generic[GameType]):
    """N games with the same settings. Results do not depend on `threads`, which defaults to the usable cores.

    An illegal action ends its game as a "forfeit"; with `on_illegal="raise"` it raises and changes nothing.
    `autoreset` says when a finished row is dealt again: in the "same-step", in the "next-step", or not until
    `reset` if "disabled". A finished game's action is ignored.
    """

    # With slots, assigning to a misspelt setting is an error.
    __slots__ = (
        *("__weakref__", "_advance_rows", "_blocks", "_episodes", "_has_extras", "_memories", "_observation_size"),
        *("_opponent", "_queue", "_ready", "_rows", "_seen", "_settings", "_sharing", "_template", "_unwanted"),
        *("_warned", "states"),
    )
    kernels: ClassVar[EpisodeKernels]
    #: The keywords of `reset` that choose a deal, and the fields of the state that they set.
    deal_fields: ClassVar[dict[str, str]] = {"deck": "deck"}
    #: The fields of the state that hold the game's settings.
    setting_fields: ClassVar[list[str]] = ["all_open"]

    def __init__(
        self,
        num_envs: int,
        template: GameType,
        blocks: dict[str, bool],
        /,
        *,
        seed: Seeds,
        reward: str,
        on_illegal: str = "forfeit",
        autoreset: str = "same-step",
        threads: int | None = None,
        **unknown: Any,
    ) -> None:
        for name in unknown:
            own = [each for each in inspect.signature(type(self)).parameters if each not in ("num_envs", "options")]
            known = dict.fromkeys([*own, *template.settings, "on_illegal", "autoreset", "threads"])
            known_name(name, known, f"{template.name} option")
        self._rows = np.arange(whole_number(num_envs, 1, MAX_ENVS, "num_envs"))
        self._template, self._blocks = template, flags(blocks)
        self._has_extras, seats = len(self.layout.blocks) > 1, self.kernels.rules.SEATS
        self._seen = np.zeros((self.num_envs, seats), self.layout.blocks[0].record) if self._blocks["cards"] else None
        self._settings = template.settings | self._blocks
        self._settings["reward"], self._observation_size = reward, self.layout.size
        self._settings["autoreset"] = known_name(autoreset, AUTORESETS, "autoreset mode")
        self._settings["on_illegal"] = known_name(on_illegal, ("forfeit", "raise"), "on_illegal")
        self._settings["threads"] = whole_number(
            usable_cores() if threads is None else threads, 1, MAX_THREADS, "threads"
        )
        self._opponent: Bot | None = None
        self._memories, self._sharing = Memories(self.num_envs, seats), Sharing()
        self._advance_rows: Callable[..., int] | None = None
        # False until the first reset, and after an opponent has failed in mid-step.
        self._ready = self._warned = False
        #: (N,) the games, with all their cards.
        self.states: States = np.zeros(self.num_envs, template.states.dtype)
        # The rows in which the opponent moves next, with its view and its key for each.
        self._queue = (np.zeros_like(self._rows), np.zeros(self.num_envs, self.states.dtype), np.zeros_like(self._rows))
        # Room for the rewards and endings of games that are dealt again within a step.
        self._unwanted = self.empty_step()[3:]
        self._episodes = np.zeros(self.num_envs, EPISODE)
        rewards = self.kernels.rewards.REWARDS
        self._episodes["reward"] = rewards.index(known_name(reward, rewards, "reward"))
        self._episodes["seating"] = EVERY_SEAT
        self._seed(None, self._rows)  # for the rows that a list leaves without a seed
        self._seed(seed, self._rows)

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """A copy finds its kernel again."""
        return None, {name: getattr(self, name) for name in Batch.__slots__[1:]} | {"_advance_rows": None}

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
        """Begin new episodes. If an argument is refused, no game changes.

        Args:
            seed: One number, or a list with one for each row. Without it, each row gets its next deal.
            mask: (N,) booleans that pick the rows. By default, all.
            **deal: `deck=` and, in tower poker, `jokers=` choose one deal for all these rows. `decks=` gives a deck
                for each of them, and `games=` a position to go on from, as `Games` with the batch's settings.
        """
        step = self.empty_step()
        self.reset_into(step, seed, mask, **deal)
        return step

    def step(self, actions: ArrayLike) -> Step:
        """Play (N,) actions, one in each game, and then the opponent's replies.

        Raises:
            ValueError: An action is outside the action space, or is illegal with `on_illegal="raise"`. Then no game
                changes. An opponent's illegal action raises too, and the batch must then be reset.
        """
        step, actions = self.empty_step(), as_actions(actions, len(self._rows), "the actions")
        self.check_actions(actions)
        finals = self._in_shares(partial(self._step_share, step, actions))
        if not self._warned and np.count_nonzero(step.illegal):
            self.warn_of_forfeit()
        if finals[0] is None:
            return step
        return Step(*step[:-1], finals[0] if len(finals) == 1 else np.concatenate(finals))

    def abandon(self, mask: ArrayLike) -> None:
        """Treat the games that N booleans pick as finished, as a time limit does."""
        self._episodes["done"][self._picked(mask)] = True

    def games(self) -> Games:
        """A copy of every row's game."""
        self.check_ready()
        return Games(type(self._template), copy_states(self.states))

    def critic_state(self) -> Observations:
        """(N, size) with the hidden cards, as `Games.critic_state` describes."""
        options = {name: on for name, on in self._blocks.items() if name not in self._template.settings}
        return self.games().critic_state(**options)

    def save(self) -> Snapshot:
        """All that settles the batch's future, later deals and the opponent's keys included."""
        return Snapshot(self.games(), copy_states(self._episodes), dict(self._settings))

    def restore(self, snapshot: Snapshot) -> Step:
        """Go back to where `save` was called, in this batch or in one with the same size and settings.

        The step that it returns shows the games, with no rewards. To a bot with memory they are new games.
        """
        if not isinstance(snapshot, Snapshot):
            raise ValueError("restore takes what save() gave; to go on from Games, call reset(games=...)")
        same = snapshot.settings | {"threads": 0} == self._settings | {"threads": 0}
        if not same or not np.array_equal(snapshot.episodes["seating"], self._episodes["seating"]):
            raise ValueError("the snapshot is that of a batch with another size, other settings or other seats")
        self.states, self._episodes = copy_states(snapshot.games.states), copy_states(snapshot.episodes)
        self._ready, self._episodes["shown"] = True, AFRESH
        self._memories.renew(self._rows)
        self._report(step := self.empty_step(), self._rows, self._queue[1])
        return step

    def action_masks(self) -> NDArray[np.int8]:
        """(N, actions), as in the last step."""
        self.check_ready()
        masks = self._template.engine.action_masks(self.states)
        masks[self.done] = 0
        return masks

    def game(self, row: int) -> GameType:
        """A copy of one row's game."""
        self.check_ready()
        return cast(
            GameType, Games(type(self._template), self.states)[whole_number(row, 0, self.num_envs - 1, "a row")]
        )

    def seat(self, row: int) -> int:
        """The seat that observes in one row's game."""
        self.check_ready()
        return int(self._episodes["seat"][row])

    def views(self) -> Views:
        """The movers' views of the games in play. Their `game_ids` are the rows."""
        rows = self._in_play()
        return Views(self._template.view_type, self._view_rows(rows), rows)

    def ask(self, bot: Bot) -> Integers:
        """(N,) the bot's actions, in one call; 0 in finished games. One with memory is told when games begin."""
        if not isinstance(bot, Bot):
            raise ValueError(f"ask takes a Bot: make one with load({self._template.name!r}, {bot!r:.60})")
        bot.check_game(self._template.name)
        self.check_ready()
        actions = np.zeros(self.num_envs, np.int64)
        if bot.stateless and (script := bot.script_for(self._template.name)):
            bot.check_variant(self._template.states)
            asking(self.kernels.rules, script)(self.states, self._episodes, self._queue[1], actions)
        elif len(views := self.views()):
            rows, views.game_ids = views.game_ids, self._memories.show(bot, views.game_ids, views.states["to_move"])
            keys = fold_many(self._episodes["bot_key"][rows], views.states["moves"])
            actions[rows] = as_actions(bot.act_batch(views, keys), len(views), "the bot's actions")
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
        rules, count = self.kernels.rules, len(self._rows)
        return Step(
            np.empty((count, self._observation_size), np.int8),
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
        games, fields = deal.pop("games", None), self._chosen_fields(deal, len(rows))
        if games is not None:
            self._check_positions(games, len(rows), deal)
        if seed is not None:
            self._seed(seed, rows)
        self._ready = False
        self._deal(rows)
        for name, values in fields.items():
            self.states[name][rows] = values
        if fields:
            self._template.engine.start_rows(self.states, rows)
        if games is not None:
            self._take_up(games, rows)
        if mask is not None:
            self._episodes["idle"] = True
        self._in_shares(lambda share: self._advance(step, self._rows[share], self._rows[share], share))
        if mask is not None:
            step.done[:] = step.illegal[:] = False

    def check_actions(self, actions: Integers) -> None:
        """Raise for an action outside the space, and for an illegal one unless it is to forfeit its game."""
        self.check_ready()
        must_be_legal = self._settings["on_illegal"] == "raise"
        if (row := self.kernels.first_refused(self.states, self._episodes, actions, must_be_legal)) >= 0:
            refuse(self.game(row), actions[row], f"game {row}: " if self.num_envs > 1 else "")

    def step_into(self, step: Step, actions: Integers) -> None:
        """Play checked actions and the replies on this thread, writing to an `empty_step()`. Nothing is reset."""
        self.check_ready()
        self._ready = False
        self._play(self._rows, actions, False, *self._queue)
        self._report(step, self._rows, self._queue[1])
        self._ready = True

    def _in_shares(self, work: Callable[[slice], Result]) -> list[Result]:
        self._ready = False
        is_stateless = (self._opponent is None or self._opponent.stateless) and not self._memories.tells_bots
        threads = self._settings["threads"] if is_stateless else 1
        results = self._sharing.spread(
            work, len(self._rows), threads, _AFTERSTATES_COST if self._blocks["afterstates"] else 1
        )
        self._ready = True
        return results

    def _step_share(self, step: Step, actions: Integers, share: slice) -> Any:
        """A whole step of some rows, so that threads meet only once. Returns their final observations, if any."""
        rows, autoreset = self._rows[share], self._settings["autoreset"]
        if autoreset == "next-step" and self._memories.ids is not None:
            self._memories.renew(rows[self._episodes["done"][share]])
        self._advance(step, rows, actions[share], share, deals_again=autoreset == "next-step")
        if autoreset != "same-step":
            return None
        ended = rows[step.done[share]]
        final_observations = step.observation.take(ended, axis=0)
        if len(ended):
            self._memories.renew(ended)
            # Rewards and endings remain those of the finished games.
            shown = Step(step.observation, step.action_mask, step.to_move, *self._unwanted)
            self._advance(shown, ended, ended, share, deals_again=True)
        return final_observations

    def _advance(
        self, step: Step, rows: Integers, actions: Integers, share: slice, *, deals_again: bool = False
    ) -> None:
        """Play rows of one share until each is finished or waits for the caller, and write them to the step."""
        waiting, views, keys = self._queue
        self._play(rows, actions, deals_again, waiting[share], views[share], keys[share])
        self._report(step, rows, views[share])

    def _play(
        self, rows: Integers, actions: Integers, deals_again: bool, waiting: Integers, views: States, keys: Keys
    ) -> None:
        if not (advance := self._advance_rows):
            script = None if self._opponent is None else self._opponent.script_for(self._template.name)
            advance = self._advance_rows = advancing(self.kernels.rules, script)
        states, episodes, settings = self.states, self._episodes, self._template.states
        while (count := advance(states, episodes, rows, actions, settings, deals_again, waiting, views, keys)) > 0:
            rows, deals_again = waiting[:count], False
            actions = self._replies(rows, views[:count], keys[:count])
        if count < 0:
            game = Games(type(self._template), states)[int(rows[~count])]
            refuse(game, keys[0], f"the opponent, in game {rows[~count]}: ")

    def _report(self, step: Step, rows: Integers, scratch: States) -> None:
        outputs = step[:-1]  # the final observations are not the kernel's to write
        self.kernels.report(self.states, self._episodes, rows, scratch, self._seen, *outputs)
        if self._has_extras and len(rows):
            layout, is_range = self.layout, rows[-1] - rows[0] == len(rows) - 1
            observations = step.observation[rows[0] : rows[-1] + 1] if is_range else step.observation[rows]
            observations[:, layout.blocks[0].record.itemsize :] = 0
            layout.write(self._view_rows(rows), observations, first_block=1)
            if not is_range:
                step.observation[rows] = observations

    def _replies(self, rows: Integers, views: States, keys: Keys) -> Integers:
        bot = self._opponent
        assert bot is not None
        if not bot.stateless:
            rows, views, keys = self._memories.show(bot, rows, views["to_move"]), copy_states(views), keys.copy()
        actions = bot.act_batch(Views(self._template.view_type, views, rows), keys)
        return as_actions(actions, len(rows), "the opponent's actions")

    def _deal(self, rows: Integers) -> None:
        self.kernels.deal(self.states, self._episodes, rows, self._template.states)
        self._memories.renew(rows)

    def _chosen_fields(self, deal: dict[str, Any], count: int) -> dict[str, Any]:
        """The fields of the states that the keywords of a deal set."""
        for name in deal:
            known_name(name, [*self.deal_fields, "decks", "games"], "reset option")
        if "decks" in deal and "deck" in deal:
            raise ValueError("give one deck or a deck for each game, not both")
        shared = {name: value for name, value in deal.items() if name != "decks"}
        chosen = type(self._template)(**self._template.settings, **shared) if shared else self._template
        fields = {self.deal_fields[name]: chosen.state[self.deal_fields[name]] for name in shared}
        return fields | ({"deck": checked_decks(chosen, deal["decks"], count)} if "decks" in deal else {})

    def _check_positions(self, games: Games, count: int, deal: dict[str, Any]) -> None:
        if deal or not isinstance(games, Games) or (games.game_type, len(games)) != (type(self._template), count):
            raise ValueError(f"games must be {count:,} Games of {self._template.name}, with no other deal beside them")
        if games.over.any():
            raise ValueError(f"game {games.over.argmax()} is over, so no episode can begin from it")
        _, distinct = np.unique(games.states[self.setting_fields], return_index=True)
        for game, (name, value) in itertools.product(games[distinct], self._template.settings.items()):
            if game.settings[name] != value:
                raise ValueError(f"this batch has {name}={value!r}, and not all of the games do")

    def _take_up(self, games: Games, rows: Integers) -> None:
        """Rewards count from these positions. An agent without a fixed seat takes that of the mover."""
        put_states(self.states, rows, games.states)
        episodes = self._episodes
        earned = self._template.engine.returns(games.states, int(episodes["reward"][0]))
        episodes["paid"][rows, : earned.shape[1]] = earned
        if episodes["seating"][0] < 0:
            episodes["seat"][rows] = games.to_move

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
        bot = opponent if isinstance(opponent, Bot) else pkgutil.resolve_name(LOAD_BOT)(self._template.name, opponent)
        bot.check_game(self._template.name)
        bot.check_variant(self._template.states)
        if bot is not self._opponent:
            if self._opponent is not None:
                self._memories.forget(self._opponent)
            self._opponent, self._advance_rows = bot, None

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
