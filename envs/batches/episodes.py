"""The compiled part of a batch: episodes over either game's rules, written once and compiled per game."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.engine import Engine
from peaktower.envs.layout import AFRESH, Observations
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_present, copy_record
from peaktower.evaluators.keys import Keys, below, fold

# Values of `seating` beside the seats.
RANDOM_SEAT, EVERY_SEAT = -1, -2

#: What a batch keeps for each row beside the game's state.
EPISODE = np.dtype(
    [
        ("deal_stream", np.int64),
        ("bot_stream", np.int64),  # unrelated to the deals', so a bot's keys tell it nothing about the cards
        ("dealt", np.int64),  # episodes begun since the row was seeded
        ("bot_key", np.int64),
        ("paid", np.float32, 2),  # each seat's return so far
        ("seat", np.int8),  # the seat that observes, and whose action the caller gives next
        ("shown", np.int8, 2),  # with `cards`: the moves that had been made when each seat last observed
        ("idle", np.bool_),  # the next advance takes no action for this row
        ("done", np.bool_),
        ("forfeited", np.bool_),
        # Settings.
        ("seating", np.int8),  # the seat that the caller plays
        ("reward", np.int8),  # its place in the game's `REWARDS`
    ],
    align=True,
)
Episodes = NDArray[Any]


class EpisodeKernels:
    """Like `Engine`'s, these kernels trust their rows and the sizes of their arrays."""

    def __init__(self, engine: Engine) -> None:
        rules, observation, rewards = engine.rules, engine.observation, engine.rewards
        tokens = observation.tokens

        @kernel
        def deal(states: States, episodes: Episodes, rows: Integers, settings: States) -> None:
            for row in rows:
                copy_record(states[row], settings[0])
                rules.deal(states[row], _begin(episodes[row], rules.MAX_MOVES, rules.SEATS))

        @kernel
        def first_refused(states: States, episodes: Episodes, actions: Integers, must_be_legal: bool) -> int:
            """The first game in play whose action must raise, or -1."""
            for row in range(len(actions)):
                action = actions[row]
                allowed = rules.is_legal(states[row], action) if must_be_legal else 0 <= action < rules.ACTIONS
                if not allowed and not episodes[row].done:
                    return row
            return -1

        @kernel
        def report(
            states: States,
            episodes: Episodes,
            rows: Integers,
            scratch: States,
            seen: NDArray[Any] | None,
            observations: Observations,
            masks: NDArray[np.int8],
            to_move: Integers,
            seat_rewards: NDArray[np.float32],
            mover_rewards: NDArray[np.float32],
            done: NDArray[np.bool_],
            illegal: NDArray[np.bool_],
        ) -> None:
            """Write the rows of a `Step`. A plain observation comes from the seat's view alone.

            With `cards`, `seen` has each seat's last observation, to which only the moves since then are added.
            A pass of its own, since writing the large arrays in order is faster than as each reply arrives.
            """
            view = scratch[0]
            for index in range(len(rows)):
                row = np.uint64(rows[index])  # a signed index would be tested for its sign at each use
                state, episode, mask = states[row], episodes[row], masks[row]
                mover = np.uint8(episode.seat)
                observer = np.uint8(state.to_move) if episode.seating == EVERY_SEAT else mover
                for seat in range(rules.SEATS):
                    earned = rewards.earned(state, seat, episode.reward, episode.forfeited)
                    seat_rewards[row, seat], episode.paid[seat] = earned - episode.paid[seat], earned
                mover_rewards[row], episode.seat = seat_rewards[row, mover], observer
                to_move[row], done[row], illegal[row] = observer, episode.done, episode.forfeited

                mask[:] = 0
                if seen is None:
                    copy_present(view, state)
                    rules.hide(view, int64(observer))
                    position = observations[row, : observation.POSITION_SIZE]
                    observation.fill_position(view, position.view(observation.POSITION_RECORD)[0])
                else:
                    tokens.update(state, int64(observer), episode.shown[observer], seen[row, observer])
                    episode.shown[observer] = state.moves
                if not episode.done:  # so the observer is the mover
                    rules.fill_mask(state, mask)
                if seen is not None:  # last, since a copy would have to wait for bytes that were only just stored
                    copy_record(observations[row, : tokens.SIZE].view(tokens.RECORD)[0], seen[row, observer])

        @kernel
        def view_rows(states: States, episodes: Episodes, rows: Integers, views: States) -> None:
            """Copy out each row as its observing seat sees it."""
            for index in range(len(rows)):
                copy_record(views[index], states[rows[index]])
                rules.hide(views[index], episodes[rows[index]].seat)

        self.rules, self.observation, self.rewards = rules, observation, rewards
        self.deal, self.first_refused, self.report, self.view_rows = deal, first_refused, report, view_rows


@kernel(forceinline=True)
def _begin(episode: Any, most_moves: int, seats: int) -> int:
    """Start a row's next episode. Returns the key of its deal."""
    deal_key = fold(episode.deal_stream, episode.dealt)
    episode.bot_key = fold(episode.bot_stream, episode.dealt)
    episode.dealt += 1
    drawn_seat = below(fold(episode.bot_key, most_moves), seats)
    episode.seat = drawn_seat if episode.seating == RANDOM_SEAT else max(episode.seating, 0)
    episode.paid[0] = episode.paid[1] = 0
    episode.shown[0] = episode.shown[1] = AFRESH
    episode.idle, episode.done, episode.forfeited = True, False, False
    return deal_key


@kernel(forceinline=True)
def _waits_on_opponent(state: State, episode: Any) -> bool:
    return episode.seating != EVERY_SEAT and state.to_move != episode.seat and not (state.over or episode.forfeited)


@functools.cache
def advancing(rules: ModuleType, script: Any) -> Callable[..., int]:
    """The kernel that plays a batch's moves. Given a script, it plays the opponent's replies too.

    A script that never looks at earlier moves may set `READS_PAST = False`, which spares copying them for it.
    """
    reads_past = getattr(script, "READS_PAST", True)

    @kernel
    def advance(
        states: States,
        episodes: Episodes,
        rows: Integers,
        actions: Integers,
        settings: States,  # of one row, since numba takes microseconds to tell the type of a lone record
        deals_again: bool,
        waiting: Integers,
        views: States,
        keys: Keys,
    ) -> int:
        """Make one move in each row, and queue the rows that then wait on an opponent without a script.

        With `deals_again`, a finished row starts its next episode instead. The queue is `waiting` (which may be `rows`
        itself), `views` and `keys`. Returns its length. For an opponent's illegal action it returns `~index`, and
        leaves that action in `keys[0]`.
        """
        queued = 0
        for index in range(len(rows)):
            state, episode, action = states[rows[index]], episodes[rows[index]], actions[index]
            if deals_again and episode.done:
                copy_record(state, settings[0])
                rules.deal(state, _begin(episode, rules.MAX_MOVES, rules.SEATS))
            while not episode.done:
                if episode.idle:
                    episode.idle = False
                elif rules.is_legal(state, action):
                    rules.play(state, action)
                elif _waits_on_opponent(state, episode):
                    keys[0] = action
                    return ~index
                else:
                    episode.forfeited = True
                episode.done = state.over or episode.forfeited
                if not _waits_on_opponent(state, episode):
                    break
                _copy_for(views[queued], state, reads_past)
                rules.hide(views[queued], state.to_move)
                keys[queued] = fold(episode.bot_key, state.moves)
                if script is None:
                    waiting[queued] = rows[index]
                    queued += 1
                    break
                action = script.choose(views[0], keys[0])
        return queued

    return advance


@functools.cache
def asking(rules: ModuleType, script: Any) -> Callable[..., None]:
    """The kernel that asks a script for its move in each game in play, with no array of views in between."""
    reads_past = getattr(script, "READS_PAST", True)

    @kernel
    def ask(states: States, episodes: Episodes, scratch: States, actions: Integers) -> None:
        view = scratch[0]
        for row in range(len(states)):
            if not episodes[row].done:
                _copy_for(view, states[row], reads_past)
                rules.hide(view, view.to_move)
                actions[row] = script.choose(view, fold(episodes[row].bot_key, view.moves))

    return ask


@kernel(forceinline=True)
def _copy_for(view: State, state: State, reads_past: bool) -> None:
    if reads_past:
        copy_record(view, state)
    else:
        copy_present(view, state)
