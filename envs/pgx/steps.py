"""The compiled part of the JAX environments. Each kernel is one pass over some rows, which `transition` puts in order.

Unlike a batch, these keep nothing: a row holds all of its episode, and may be any bytes when it arrives.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.arrays import Games, as_actions
from peaktower.envs.batches.batch import AUTORESETS
from peaktower.envs.batches.episodes import EVERY_SEAT, RANDOM_SEAT
from peaktower.envs.bots import Bot
from peaktower.envs.game import Game
from peaktower.envs.game_ids import ids_from
from peaktower.envs.layout import AFRESH
from peaktower.envs.pgx.seals import digest, replaying, spare_record
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker.decks import complete_deck
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, copy_present, copy_record
from peaktower.evaluators.keys import Keys, below, fold, fold_many
from peaktower.evaluators.linking import Kernel

SAME_STEP, DISABLED = (AUTORESETS.index(mode) for mode in ("same-step", "disabled"))
#: In place of a seat: the one that the row's observation is for.
OBSERVER = -1
# What a mover who forfeits TriPeaks loses, as in Pgx. Tower poker's rewards have their own penalty.
_PENALTY = 1

#: One record with the environment's settings.
Settings = NDArray[Any]
#: For each game, its episode and the seal of that.
Rows = NDArray[Any]
Numbers = NDArray[np.int32]
Flags = NDArray[np.bool_]


def numbers(dtype: Any, count: int) -> np.dtype[np.void]:
    return np.dtype([("each", dtype, (count,))])


class Passes:
    """The kernels of one game, with or without the observation `cards`."""

    def __init__(self, game_type: type[Game[Any]], cards: bool) -> None:
        engine = game_type.engine
        rules, observation, rewards, tokens = (
            engine.rules,
            engine.observation,
            engine.rewards,
            engine.observation.tokens,
        )
        replays, complete = replaying(rules), complete_deck if rules.SEATS > 1 else _keep_deck
        episode = [
            # First, or numba would take this record for a subtype of the one without it, and warn.
            *[("seen", tokens.RECORD, (rules.SEATS,))] * cards,
            ("state", rules.STATE),
            ("key", np.int64),  # of the next deal
            ("bot_key", np.int64),
            ("steps", np.int32),
            ("seat", np.int8),  # the one that observes, and whose action the caller gives next
            ("forfeited", np.bool_),
            ("shown", np.int8, (2,)),  # with `cards`: the moves that had been made when each seat last observed
        ]
        choices = [(name, np.int64) for name in ("reward", "seating", "autoreset")]
        self.game_type, self.settings = game_type, np.dtype([("template", rules.STATE), *choices], align=True)
        self.row = np.dtype([("episode", np.dtype(episode, align=True)), ("seal", np.int64)], align=True)

        @kernel(forceinline=True)
        def admit(row: Any, template: State, stamp: int) -> bool:
            """Whether the row holds a game. If not, it gets the template's."""
            episode = row.episode
            if row.seal == digest(episode) + stamp:
                return True
            is_game = replays(episode.state, template)
            if not is_game:
                clear_record(episode)
                copy_record(episode.state, template)
            _take_up(episode, rules.SEATS)
            return is_game

        @kernel(apart=True)
        def deal(episode: Any, given: Any, key: int) -> None:
            key += episode.key
            copy_record(episode.state, given.template)
            rules.deal(episode.state, fold(key, 0))
            _set_keys(episode, key)
            episode.seat = below(fold(key, -1), rules.SEATS) if given.seating == RANDOM_SEAT else max(given.seating, 0)
            episode.steps, episode.forfeited = 0, False

        @kernel(forceinline=True)
        def earn(episode: Any, given: Any, earned: NDArray[np.float32], sign: int) -> None:
            """Both rewards of tower poker are zero-sum."""
            seat = 0 if given.seating == EVERY_SEAT else int64(episode.seat)
            own = sign * rewards.earned(episode.state, seat, given.reward, episode.forfeited)
            for player in range(len(earned)):
                earned[player] += -own if player else own

        @kernel(forceinline=True)
        def move(episode: Any, action: int) -> None:
            if rules.is_legal(episode.state, action):
                rules.play(episode.state, action)
            else:
                episode.forfeited = True

        # A transition begins with one of the next four.

        @kernel
        def init(settings: Settings, rows: Rows, _: Numbers, keys: Keys, stopped: Flags, paid: Any) -> None:
            for index in range(len(rows)):
                clear_record(rows[index])
                clear_record(paid[index])
                deal(rows[index].episode, settings[0], keys[index])

        @kernel
        def step(settings: Settings, rows: Rows, actions: Numbers, keys: Keys, stopped: Flags, paid: Any) -> None:
            """A reward is the return after the step, which `settle` adds, less the return before it."""
            given, stamp = settings[0], _stamp(settings)
            for index in range(len(rows)):
                episode, is_game = rows[index].episode, admit(rows[index], given.template, stamp)
                rests = stopped[index] or _is_done(episode)
                clear_record(paid[index])
                if rests and given.autoreset != DISABLED:
                    deal(episode, given, keys[index])
                earn(episode, given, paid[index].each, -1)
                if not rests:
                    move(episode, actions[index] if is_game else -1)
                    episode.steps += 1
                    episode.bot_key += keys[index] * (given.seating != EVERY_SEAT)
                    paid[index].each[0] -= _PENALTY * (episode.forfeited and rules.SEATS == 1)

        @kernel
        def resample(settings: Settings, rows: Rows, seats: Numbers, keys: Keys, stopped: Flags, paid: Any) -> None:
            stamp = _stamp(settings)
            for index in range(len(rows)):
                episode, key = rows[index].episode, keys[index]
                if not admit(rows[index], settings[0].template, stamp):
                    episode.forfeited = True
                rules.hide(episode.state, _seat_of(episode, seats[index], rules.SEATS))
                rules.sample(episode.state, fold(key, 0))
                rules.sample_past(episode.state, fold(key, 0))
                complete(episode.state)
                _set_keys(episode, key)
                if cards:
                    for seat in range(rules.SEATS):
                        clear_record(episode.seen[seat])

        @kernel
        def adopt(settings: Settings, rows: Rows, _: Numbers, keys: Keys, stopped: Flags, paid: Any) -> None:
            """For states that come from `Games`, which every kernel trusts."""
            for index in range(len(rows)):
                complete(rows[index].episode.state)
                _take_up(rows[index].episode, rules.SEATS)
                _set_keys(rows[index].episode, keys[index])

        @kernel(apart=True)
        def settle(settings: Settings, rows: Rows, keys: Keys, paid: Any, ended: Flags) -> bool:
            """Pay the rewards. Returns whether any game was dealt again."""
            given, has_dealt = settings[0], False
            for index in range(len(rows)):
                episode = rows[index].episode
                earn(episode, given, paid[index].each, 1)
                ended[index] = _is_done(episode)
                if ended[index] and given.autoreset == SAME_STEP:
                    deal(episode, given, keys[index])
                    has_dealt = True
            return has_dealt

        @kernel(apart=True)
        def show(settings: Settings, rows: Rows, observed: Any, masks: Any, players: Numbers, steps: Numbers) -> None:
            view, plays_all = spare_record(settings[0].template), settings[0].seating == EVERY_SEAT
            for index in range(len(rows)):
                episode, state = rows[index].episode, rows[index].episode.state
                seat = episode.seat = state.to_move if plays_all else episode.seat
                players[index], steps[index] = seat * plays_all, episode.steps
                if cards:
                    tokens.update(state, seat, episode.shown[seat], episode.seen[seat])
                    episode.shown[seat] = state.moves
                else:
                    copy_present(view, state)
                    rules.hide(view, seat)
                    observation.fill_position(view, observed[index])
                clear_record(masks[index])
                if _is_done(episode):
                    masks[index].each[:] = 1  # as Pgx has it, so that a policy need not divide by zero
                else:
                    rules.fill_mask(state, masks[index].each)
            # A pass of its own, since reading would have to wait for bytes that were only just stored.
            stamp = _stamp(settings)
            for index in range(len(rows)):
                episode = rows[index].episode
                rows[index].seal = digest(episode) + stamp
                if cards:
                    copy_record(observed[index], episode.seen[episode.seat])

        @kernel
        def view_rows(settings: Settings, rows: Rows, seats: Numbers, views: States) -> None:
            stamp, row = _stamp(settings), spare_record(rows[0])
            for index in range(len(rows)):
                copy_record(row, rows[index])
                admit(row, settings[0].template, stamp)
                copy_record(views[index], row.episode.state)
                rules.hide(views[index], _seat_of(row.episode, seats[index], rules.SEATS))

        @kernel
        def first_refused(settings: Settings, rows: Rows) -> int:
            for index in range(len(rows)):
                if not admit(rows[index], settings[0].template, _stamp(settings)):
                    return index
            return -1

        self.init, self.step, self.resample, self.adopt = init, step, resample, adopt
        self.move, self.settle, self.show, self.view_rows = move, settle, show, view_rows
        self.first_refused = first_refused


passes_of = functools.cache(Passes)


@functools.cache
def transition(passes: Passes, begin: Callable[..., None], reply: Callable[[Rows], None]) -> Callable[..., None]:
    """All the passes in order. That is a kernel too, unless the opponent needs Python."""
    settle, show = passes.settle, passes.show

    def transit(
        settings: Settings,
        actions: Numbers,
        keys: Keys,
        stopped: Flags,
        rows: Rows,
        observed: Any,
        masks: Any,
        paid: Any,
        ended: Flags,
        players: Numbers,
        steps: Numbers,
    ) -> None:
        begin(settings, rows, actions, keys, stopped, paid)
        reply(rows)
        if settle(settings, rows, keys, paid, ended):
            reply(rows)
        show(settings, rows, observed, masks, players, steps)

    return kernel(transit) if isinstance(reply, Kernel) else transit


def replying(passes: Passes, bot: Bot | None) -> Callable[[Rows], None]:
    """The pass in which the opponent moves until the turn is the caller's. An illegal move forfeits its game too."""
    if bot is None:
        return _no_reply
    if script := bot.script_for(passes.game_type.name):
        return _script_replying(passes.game_type.engine.rules, passes.move, script)
    lock = threading.Lock()  # XLA may call from several threads

    def reply(rows: Rows) -> None:
        episodes = rows["episode"]
        while len(waiting := np.flatnonzero(_waits.py_func(episodes.view(np.recarray)))):  # type: ignore[attr-defined]
            views = Games(passes.game_type, episodes["state"][waiting]).views()
            views.game_ids = ids_from(episodes["key"][waiting], waiting)
            with lock:
                actions = bot.act_batch(views, fold_many(episodes["bot_key"][waiting], views.states["moves"]))
            _moving(passes.move)(rows, waiting, as_actions(actions, len(waiting), "the opponent's actions"))

    return reply


@functools.cache
def _script_replying(rules: Any, move: Callable[[Any, int], None], script: Any) -> Callable[[Rows], None]:
    reads_past = getattr(script, "READS_PAST", True)

    @kernel(apart=True)
    def reply(rows: Rows) -> None:
        view = spare_record(rows[0].episode.state)
        for index in range(len(rows)):
            episode = rows[index].episode
            while _waits(episode):
                if reads_past:
                    copy_record(view, episode.state)
                else:
                    copy_present(view, episode.state)
                rules.hide(view, view.to_move)
                move(episode, script.choose(view, fold(episode.bot_key, view.moves)))

    return reply


@functools.cache
def _moving(move: Callable[[Any, int], None]) -> Callable[..., None]:
    @kernel
    def move_rows(rows: Rows, indices: NDArray[np.int64], actions: NDArray[np.int64]) -> None:
        for number, index in enumerate(indices):
            move(rows[index].episode, actions[number])

    return move_rows


@functools.cache
def filling(fill: Callable[[States, Any], None]) -> Callable[..., None]:
    """A block's `fill`, for records that do not start as zeros."""

    def fill_afresh(settings: Settings, views: States, records: Any) -> None:
        _clear(records)
        fill(views, records)

    return kernel(fill_afresh) if isinstance(fill, Kernel) else fill_afresh


@kernel
def _clear(records: Any) -> None:
    for index in range(len(records)):
        clear_record(records[index])


@kernel
def _no_reply(rows: Rows) -> None:
    """The caller plays every seat."""


@kernel
def _keep_deck(state: State) -> None:
    """A sample of TriPeaks has its whole deck."""


@kernel
def _stamp(settings: Settings) -> int:
    """A part of each seal, so that none fits under other rules."""
    return fold(digest(settings[0].template), 0)


@kernel
def _is_done(episode: Any) -> bool:
    return episode.state.over | episode.forfeited


@kernel
def _waits(episode: Any) -> bool:
    """Whether the opponent is to move. It is written so that NumPy can run it on many rows too."""
    return (episode.state.to_move != episode.seat) & ~(episode.state.over | episode.forfeited)


@kernel
def _seat_of(episode: Any, seat: int, seats: int) -> int:
    return seat if 0 <= seat < seats else episode.seat


@kernel
def _set_keys(episode: Any, key: int) -> None:
    """A bot's key is made of two folds, since one could be undone and would give the deal away."""
    episode.key, episode.bot_key = fold(key, 1), fold(key, 2) ^ fold(key, 3)
    episode.shown[0] = episode.shown[1] = AFRESH


@kernel
def _take_up(episode: Any, seats: int) -> None:
    """Make the rest of an episode fit its game. The caller has the mover's seat."""
    episode.seat = episode.seat & (seats - 1) if _is_done(episode) else episode.state.to_move
    episode.shown[0] = episode.shown[1] = AFRESH
