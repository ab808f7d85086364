"""The exact TriPeaks solver. It sees the face-down cards and the stock, so its score is an upper bound for any bot.

A board's shape is the set of slots that still hold a card. A draw ends the streak, so all that matters after one is
the shape and the score. The solver goes through the stock once, and keeps the highest score that reaches each shape.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import Integers, State, States
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView
from peaktower.envs.tripeaks.rules import BOTTOM_ROW, DRAW, FULL_BOARD, MAX_MOVES, SLOTS
from peaktower.evaluators.cards import DECK_SIZE, RANKS, cards_in, rank_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.checks import known_name
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, lowest_bit

GOALS = ("score", "clear")

_UNREACHED = -1
_Scores = NDArray[np.int16]


@dataclass(frozen=True)
class Solution:
    """A sequence of moves that the solver found, and where it leads."""

    #: The score at the end of the game, with the points that the position had already.
    score: int
    #: From the position to the end of the game, draws included.
    actions: list[int]
    cleared: bool


class _Shapes(NamedTuple):
    """Every board that can occur, numbered from the full one to the empty one by falling number of cards."""

    board: NDArray[np.int32]
    face_up: NDArray[np.int32]
    #: [shape, slot]: the shape after that slot is played.
    after: NDArray[np.int16]


def solve(game: TriPeaks | TriPeaksView, goal: str = "score") -> Solution | None:
    """Find the best sequence of moves from the present position, with all cards known. The game is not changed.

    Args:
        game: A game of TriPeaks, or a view that hides no card.
        goal: "score" for the highest score, or "clear" for the fewest moves that clear the board.

    Returns:
        The solution, or `None` if the goal is "clear" and the board cannot be cleared.

    Raises:
        ValueError: It is not TriPeaks, the view hides a card, or the goal is unknown.
    """
    for_score = known_name(goal, GOALS, "goal") == "score"
    if isinstance(game, TriPeaksView):
        if None in (*game.board.values(), *game.stock):
            raise ValueError("the solver needs every card: give it the game, or view.sample(rng), not a view")
        game = game.sample(0)
    if not isinstance(game, TriPeaks):
        raise ValueError(f"the solver takes a game of TriPeaks, not a {type(game).__name__}")
    shapes = _shapes()
    # Row 0 is the position, and row n + 1 the end of the chain after n draws. Each holds the points gained by shape.
    scores = np.empty((game.stock_left + 2, len(shapes.board)), np.int16)
    scores[0] = np.where(shapes.board == int(game.state["board"]), 0, _UNREACHED)
    draws, shape = (_find_highest if for_score else _find_shortest)(game.state, shapes, scores)
    if draws == _UNREACHED:
        return None
    end = game.clone()
    _play_line(end.state, shapes, scores, draws, shape, for_score, np.empty(MAX_MOVES, np.int64))
    return Solution(end.score, end.history[len(game.history) :], end.cleared)


def highest_scores(states: States) -> Integers:
    """The highest final score of each of these full games."""
    games = (TriPeaks.from_states(states[row, None]) for row in range(len(states)))
    return np.array([solution.score for solution in map(solve, games) if solution], np.int64)


@functools.cache
def _shapes() -> _Shapes:
    boards, face_up, after = [FULL_BOARD], [BOTTOM_ROW], []
    numbers = {FULL_BOARD: 0}
    for board, open_slots in zip(boards, face_up, strict=True):  # Both lists grow on the way.
        after.append([0] * SLOTS)
        for slot in cards_in(open_slots):
            if (smaller := board ^ (1 << slot)) not in numbers:
                numbers[smaller] = len(boards)
                boards.append(smaller)
                face_up.append((open_slots ^ (1 << slot)) | rules.turned_up_by(board, slot))
            after[-1][slot] = numbers[smaller]
    return _Shapes(np.array(boards, np.int32), np.array(face_up, np.int32), np.array(after, np.int16))


@kernel(allocates=True)
def _find_shortest(game: State, shapes: _Shapes, scores: _Scores) -> tuple[int, int]:
    """The fewest draws that clear the board, and the empty shape. Every shape that is reached gets 0 points."""
    after = shapes.after
    empty = len(shapes.board) - 1
    # What can follow a play does not depend on when it is made, so each play from each shape is tried only the first
    # time that it is possible.
    untried, chained = shapes.face_up.copy(), np.zeros_like(shapes.face_up)
    fits = np.array([rules.slots_that_fit(game, rank_of(game.deck[slot])) for slot in range(SLOTS)])
    for draws in range(game.stock_left + 1):
        before, reached = scores[draws], scores[draws + 1]
        first_fits = rules.slots_that_fit(game, _opening(game, draws)[0])
        _copy_row(reached, before)
        for shape in range(empty):
            fit_open_card = first_fits * (before[shape] != _UNREACHED)
            slots = untried[shape] & (chained[shape] | fit_open_card)
            untried[shape] ^= slots
            for slot in each_bit(slots):
                smaller = after[shape, slot]
                reached[smaller] = 0
                chained[smaller] |= fits[slot]
        if reached[empty] != _UNREACHED:
            return draws, empty
    return _UNREACHED, empty


@kernel(allocates=True)
def _find_highest(game: State, shapes: _Shapes, scores: _Scores) -> tuple[int, int]:
    """The number of draws and the last shape of a line with the highest score."""
    met, waiting = np.empty((RANKS, len(shapes.board)), np.int16), np.empty((SLOTS, 4), np.int64)
    empty = len(shapes.board) - 1
    best, best_draws = int64(_UNREACHED), 0
    for draws in range(game.stock_left + 1):
        reached = scores[draws + 1]
        _copy_row(reached, scores[draws])
        met.fill(_UNREACHED)
        _play_chains(game, shapes, draws, best, scores, met, waiting)
        total = reached[empty] + rules.clearing_points(game.stock_left - draws)
        if reached[empty] != _UNREACHED and total > best:
            best, best_draws = total, draws
    # Each card played adds points, so the best line that leaves cards on the board has played all that fit.
    last = scores[-1].argmax()
    return (int64(game.stock_left), last) if scores[-1, last] > best else (best_draws, empty)


@kernel
def _play_chains(
    game: State, shapes: _Shapes, draws: int, to_beat: int, scores: _Scores, met: _Scores, waiting: Integers
) -> None:
    """Play every chain on the card of that draw, from every shape reached before it.

    `met` is the highest score with which a chain has passed each open rank and shape. Fuller boards go first,
    so an earlier chain had a streak at least as long, and a later one goes on only with more points.
    `waiting` is a stack of the points where a chain branched: the shape, its untried slots, the score and the streak.
    """
    before, reached = scores[draws], scores[draws + 1]
    open_rank, open_streak = _opening(game, draws)
    clearing = rules.clearing_points(game.stock_left - draws)
    for origin in range(len(before)):
        shape, score, streak = origin, int64(before[origin]), open_streak
        if score <= met[open_rank, shape]:
            continue
        slots = shapes.face_up[shape] & rules.slots_that_fit(game, open_rank)
        # Skip the shape if even one unbroken chain through all its cards would not beat the best score so far.
        if slots and to_beat > 0 and score + _chain_points(shapes.board[shape], streak) + clearing <= to_beat:
            continue
        depth = 0
        while slots or depth:
            if not slots:
                depth -= 1
                shape, slots, score, streak = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2], waiting[depth, 3]
            slot = lowest_bit(slots)
            slots &= slots - 1
            smaller, rank = int64(shapes.after[shape, slot]), rank_of(game.deck[slot])
            total = score + rules.play_points(slot, streak)
            if total <= met[rank, smaller]:
                continue
            met[rank, smaller], reached[smaller] = total, max(reached[smaller], total)
            waiting[depth, 0], waiting[depth, 1], waiting[depth, 2], waiting[depth, 3] = shape, slots, score, streak
            depth += slots != 0
            shape, score, streak = smaller, total, streak + 1
            slots = shapes.face_up[shape] & rules.slots_that_fit(game, rank)


@kernel
def _play_line(
    game: State, shapes: _Shapes, scores: _Scores, last_draw: int, shape: int, for_score: bool, line: Integers
) -> None:
    """Walk back from the last shape, one chain and one draw at a time, and then play the line."""
    length = moves = last_draw + count_bits(game.board ^ shapes.board[shape])
    for draws in range(last_draw, -1, -1):
        board = shapes.board[shape]
        rank, streak = _opening(game, draws)
        for origin in range(shape, -1, -1):
            if (shapes.board[origin] & board) != board or scores[draws, origin] == _UNREACHED:
                continue
            played = shapes.board[origin] ^ board
            gain = for_score * _chain_points(played, streak)
            adds_up = scores[draws, origin] + gain == scores[draws + 1, shape]
            if adds_up and _write_chain(game, shapes, origin, shape, rank, line, moves - count_bits(played)):
                shape, moves = origin, moves - count_bits(played) - 1
                break
        if draws:
            line[moves] = DRAW
    for action in line[:length]:
        rules.play(game, action)


@kernel
def _opening(game: State, draws: int) -> tuple[int, int]:
    """The rank of the open card and the streak, after so many more draws."""
    card = game.deck[DECK_SIZE - game.stock_left + draws - 1] if draws else game.open_card
    return rank_of(card), 0 if draws else game.streak


@kernel
def _chain_points(slots: int, streak: int) -> int:
    """A chain of these slots scores the same in any order."""
    points = 0
    for earlier, slot in enumerate(each_bit(slots)):
        points += rules.play_points(slot, streak + earlier)
    return points


@kernel
def _copy_row(target: _Scores, source: _Scores) -> None:
    # numba's own slice assignment is many times slower.
    for shape in range(len(source)):
        target[shape] = source[shape]


@kernel
def _write_chain(game: State, shapes: _Shapes, shape: int, goal: int, rank: int, line: Integers, at: int) -> bool:
    """Write a chain from one shape to another at `line[at:]`. Returns whether there is one."""
    slots = shapes.face_up[shape] & ~shapes.board[goal] & rules.slots_that_fit(game, rank)
    for slot in each_bit(slots):
        line[at] = slot
        if _write_chain(game, shapes, int64(shapes.after[shape, slot]), goal, rank_of(game.deck[slot]), line, at + 1):
            return True
    return shape == goal
