"""The exact TriPeaks solver. It sees every card, face-down ones and the stock too, so it is a ceiling and no bot.

A draw ends the streak, so all that matters after one is the shape of the board and the score. The solver goes
through the stock once, and keeps for each shape the highest score with which it can be reached.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import Integers, State, States
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView
from peaktower.envs.tripeaks.rules import BOTTOM_ROW, DRAW, FULL_BOARD, MAX_MOVES, SLOTS, STOCK_SIZE
from peaktower.evaluators.cards import DECK_SIZE, RANKS, cards_in, rank_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit
from peaktower.evaluators.names import known_name

GOALS = ("score", "clear")

_UNREACHED = -1


@dataclass(frozen=True)
class Solution:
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


class _Workspace(NamedTuple):
    #: [draws + 1, shape]: the highest score once the chain after that many draws has ended. Row 0 is the position.
    scores: NDArray[np.int16]
    #: [draws, shape]: the shape on which that chain began, where it raised the score.
    origins: NDArray[np.int16]
    #: [open rank, shape]: the highest score with which a chain has passed here.
    met: NDArray[np.int16]
    #: The branches of the present chain that are still to be tried.
    waiting: Integers
    #: By slot: its rank, and the slots that can be played on it.
    ranks: Integers
    fits: Integers


def solve(game: TriPeaks | TriPeaksView, goal: str = "score") -> Solution | None:
    """With all cards known: a line with the highest score, or for `goal="clear"` a shortest that clears the board.

    It starts from the game's present position, and leaves the game as it is. `None` says that no line clears.
    """
    for_score = known_name(goal, GOALS, "goal") == "score"
    if isinstance(game, TriPeaksView):
        if game.unseen:
            raise ValueError("the solver needs every card: give it the game, or view.sample(rng), not a view")
        game = game.sample(0)
    if not isinstance(game, TriPeaks):
        raise ValueError(f"the solver takes a game of TriPeaks, not a {type(game).__name__}")
    line = np.empty(MAX_MOVES, np.int64)
    actions = line[: _solve(game.state, _shapes(), _new_workspace(), for_score, line)].tolist()
    end = game.clone()
    for action in actions:
        end.play(action)
    return Solution(end.score, actions, end.cleared) if for_score or end.cleared else None


def highest_scores(states: States) -> Integers:
    """The highest final score of each of these full games."""
    games = (TriPeaks.from_states(states[row, None]) for row in range(len(states)))
    return np.array([solution.score for solution in map(solve, games) if solution], np.int64)


def _new_workspace() -> _Workspace:
    # One block, which the allocator hands out again for the next deal instead of asking the system.
    rows = np.empty((2 * STOCK_SIZE + 3 + RANKS, len(_shapes().board)), np.int16)
    scores, origins, met = np.split(rows, [STOCK_SIZE + 2, -RANKS])
    ranks, fits = np.empty((2, SLOTS), np.int64)
    return _Workspace(scores, origins, met, np.empty((SLOTS, 4), np.int64), ranks, fits)


@functools.cache
def _shapes() -> _Shapes:
    boards, face_up, numbers, after = [FULL_BOARD], [BOTTOM_ROW], {FULL_BOARD: 0}, []
    for board, open_slots in zip(boards, face_up, strict=True):  # both grow on the way
        after.append([0] * SLOTS)
        for slot in cards_in(open_slots):
            if (smaller := board ^ 1 << slot) not in numbers:
                numbers[smaller] = len(boards)
                boards.append(smaller)
                face_up.append(open_slots ^ 1 << slot | rules.turned_up_by(board, slot))
            after[-1][slot] = numbers[smaller]
    return _Shapes(np.array(boards, np.int32), np.array(face_up, np.int32), np.array(after, np.int16))


@kernel
def _solve(game: State, shapes: _Shapes, work: _Workspace, for_score: bool, line: Integers) -> int:
    """Write the best line and return its length. To clear is to score nothing and stop at the first empty board."""
    scores, empty, draws = work.scores, len(shapes.board) - 1, np.int64(game.stock_left)
    for slot in range(SLOTS):
        work.ranks[slot] = rank_of(game.deck[slot])
        work.fits[slot] = rules.slots_that_fit(game, work.ranks[slot])
    for shape in range(empty + 1):
        scores[0, shape] = 0 if shapes.board[shape] == game.board else _UNREACHED
    best, last_row, shape = np.int64(_UNREACHED), np.int64(0), empty
    for row in range(draws + 1):
        if for_score or row == 0:
            work.met.fill(_UNREACHED)
        _play_chains(game, shapes, work, for_score, row, best)
        if scores[row + 1, empty] != _UNREACHED:
            total = scores[row + 1, empty] + rules.clearing_points(draws - row)
            if total > best:
                best, last_row = total, row
            if not for_score:
                break
    for end in range(empty if for_score else 0):
        if scores[draws + 1, end] > best:
            best, last_row, shape = scores[draws + 1, end], draws, end
    return 0 if best == _UNREACHED else _write_line(game, shapes, work, last_row, shape, line)


@kernel
def _play_chains(game: State, shapes: _Shapes, work: _Workspace, for_score: bool, row: int, to_beat: int) -> None:
    """Play every chain on the card of that draw, from every shape reached so far."""
    before, scores, origins = work.scores[row], work.scores[row + 1], work.origins[row]
    met, waiting, open_rank = work.met, work.waiting, _open_rank(game, row)
    first_fits, first_streak = rules.slots_that_fit(game, open_rank), np.int64(0 if row else game.streak)
    for shape in range(len(before)):
        scores[shape] = before[shape]
    for origin in range(len(before)):
        # Fuller boards go first, so a chain that met a shape and a rank earlier had a streak at least as long.
        if before[origin] <= met[open_rank, origin]:
            continue
        met[open_rank, origin] = before[origin]
        shape, slots, score, streak = (
            origin,
            shapes.face_up[origin] & first_fits,
            np.int64(before[origin]),
            first_streak,
        )
        if slots and to_beat != _UNREACHED:
            slots *= score + _most_points(np.int64(shapes.board[origin]), streak, game.stock_left - row) > to_beat
        depth = 0
        while slots or depth:
            if not slots:
                depth -= 1
                shape, slots, score, streak = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2], waiting[depth, 3]
            slot, slots = lowest_bit(slots), slots & slots - 1
            smaller, total = np.int64(shapes.after[shape, slot]), score + for_score * rules.play_points(slot, streak)
            if total <= met[work.ranks[slot], smaller]:
                continue
            met[work.ranks[slot], smaller] = total
            if total > scores[smaller]:
                scores[smaller], origins[smaller] = total, origin
            waiting[depth, 0], waiting[depth, 1], waiting[depth, 2], waiting[depth, 3] = shape, slots, score, streak
            depth += slots != 0
            shape, slots, score, streak = smaller, shapes.face_up[smaller] & work.fits[slot], total, streak + 1


@kernel
def _open_rank(game: State, draws: int) -> int:
    return rank_of(game.deck[DECK_SIZE - game.stock_left + draws - 1] if draws else game.open_card)


@kernel
def _write_line(game: State, shapes: _Shapes, work: _Workspace, draws: int, shape: int, line: Integers) -> int:
    """Walk back from the last shape, one chain and one draw at a time."""
    length = moves = draws + count_bits(game.board & ~shapes.board[shape])
    for row in range(draws, -1, -1):
        origin = shape if work.scores[row + 1, shape] == work.scores[row, shape] else work.origins[row, shape]
        moves -= count_bits(shapes.board[origin] & ~shapes.board[shape])
        _write_chain(game, shapes, origin, shape, _open_rank(game, row), line, moves)
        if row:
            shape, moves = origin, moves - 1
            line[moves] = DRAW
    return length


@kernel
def _most_points(board: int, streak: int, stock_left: int) -> int:
    """No line can add more than one chain of all the cards that are left."""
    points = rules.clearing_points(stock_left)
    while board:
        points += rules.play_points(lowest_bit(board), streak)
        board, streak = board & board - 1, streak + 1
    return points


@kernel
def _write_chain(game: State, shapes: _Shapes, shape: int, goal: int, rank: int, line: Integers, at: int) -> bool:
    """Write a chain from one shape to another at `line[at:]`. All such chains score the same."""
    slots = shapes.face_up[shape] & ~shapes.board[goal] & rules.slots_that_fit(game, rank)
    while slots:
        slot, slots = lowest_bit(slots), slots & slots - 1
        line[at] = slot
        if _write_chain(
            game, shapes, np.int64(shapes.after[shape, slot]), goal, rank_of(game.deck[slot]), line, at + 1
        ):
            return True
    return shape == goal
