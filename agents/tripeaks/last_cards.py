"""Exact values in TriPeaks, where few cards are unknown: expectimax over the ranks that can turn up, to the game's end.

Each move is chosen on the cards seen so far. A table remembers the positions at which lines of play meet: before each
draw, and wherever a chain branches.
"""

import numpy as np

from peaktower.agents.endings import Belief, Ending, Searcher
from peaktower.agents.kernel_types import Struct, has_bit, record_dtype
from peaktower.agents.tripeaks.solver import highest_scores
from peaktower.envs.engine import copy_states
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.rules import DRAW, SLOTS
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, ONE_RANK, RANKS, cards_in, count_rank, rank_of, ranks_held
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, lowest_bit
from peaktower.evaluators.keys import fold

DEFAULT_NODES = 6_000_000

# For each sample of a bot's budget. A hint can wait longer than a move.
_NODES_FOR_A_MOVE, _NODES_FOR_A_HINT = 10, 1000
# Each unknown card multiplies the positions by about this at least, so a search that cannot finish is not begun.
_LEAST_GROWTH = 3
_LAST_ROW, _ANY = (1 << 20) - 1, -1
_ENTRY = record_dtype(key=np.int64, points=np.float64)
_SEARCH = record_dtype(
    known=(rules.STATE, 1),  # the view, with the cards that have turned up in the line being searched
    unseen=np.int64,
    # A sum of hashes, for each rank that has turned up and for each slot where it still lies; and the latter by place.
    news=np.int64,
    marks=(np.int64, DECK_SIZE),
    nodes_left=np.int64,
    table=(_ENTRY, _LAST_ROW + 1),
)
Search = Struct


def rate(network: Struct, view: State, key: int, samples: int, thorough: bool, search: Searcher) -> Ending | None:
    """For `best`."""
    return solve(view, min(samples * (_NODES_FOR_A_HINT if thorough else _NODES_FOR_A_MOVE), DEFAULT_NODES))


def solve(view: State, nodes: int = DEFAULT_NODES) -> Ending | None:
    """Each legal action's expected final score, or `None` if that needs more than `nodes` positions."""
    actions, unseen = cards_in(rules.legal_bits(view)), rules.unseen_cards(view)
    in_play = [*cards_in(view["board"]), *range(DECK_SIZE - view["stock_left"], DECK_SIZE)]
    unknown = int((view["deck"][in_play] == NO_CARD).sum())
    if not unknown or ranks_held(unseen).bit_count() == 1:  # Only one deal fits, and the solver is quicker.
        games = copy_states(np.array([view] * len(actions)))
        for game, action in zip(games, actions, strict=True):
            rules.sample(game, 0)
            rules.play(game, action)
        return Ending(dict(zip(actions, map(float, highest_scores(games)), strict=True)), Belief.NONE)
    if _LEAST_GROWTH**unknown * len(in_play) > nodes:
        return None
    search, top = np.zeros(1, _SEARCH)[0], view["deck"].tolist().index(view["open_card"])
    search["known"], search["unseen"], search["nodes_left"] = view, unseen, nodes
    board, face_up, stock, streak = (int(view[name]) for name in ("board", "face_up", "stock_left", "streak"))
    points = {action: _points_to_come(search, board, face_up, stock, streak, top, 0, 1 << action) for action in actions}
    if search["nodes_left"] < 0:
        return None
    # Rounding must not part equal values.
    return Ending({action: round(int(view["score"]) + points[action], 9) for action in actions}, Belief.UNIFORM)


@kernel
def _points_to_come(
    search: Search, board: int, face_up: int, stock: int, streak: int, top: int, shown: int, allowed: int
) -> float:
    """With the best of a mask of actions. The points mean nothing once the nodes have run out.

    `top` is the open card's place in the deck, and `shown` is a mask of the places that the last move showed.
    """
    known, points = search.known[0], 0.0
    search.nodes_left -= 1
    if search.nodes_left < 0:
        return points
    for place in each_bit(shown):
        if known.deck[place] == NO_CARD:
            unseen, news, slot = search.unseen, search.news, (place < SLOTS) << place
            for rank in each_bit(ranks_held(unseen)):
                known.deck[place] = card = lowest_bit(unseen & (ONE_RANK << rank))
                known.slots_of_rank[rank] ^= slot
                search.marks[place] = mark = fold(rank, place) if slot else 0
                search.unseen, search.news = unseen ^ (1 << card), news + fold(RANKS, rank) + mark
                to_come = _points_to_come(search, board, face_up, stock, streak, top, shown, allowed)
                points += count_rank(unseen, rank) * to_come
                known.slots_of_rank[rank] ^= slot
            known.deck[place], search.unseen, search.news = NO_CARD, unseen, news
            return points / count_bits(unseen)

    slots = face_up & allowed & rules.slots_that_fit(known, rank_of(known.deck[top]))
    branches, key = count_bits(slots) > 1, 0
    if branches:
        key = fold(search.news, board | (stock << SLOTS) | (streak << (SLOTS + 5))) ^ fold(0, slots)
        if search.table[key & _LAST_ROW].key == key:
            return search.table[key & _LAST_ROW].points
    if stock and has_bit(allowed, DRAW):
        # A board's draws lie side by side in the table, since they are looked up one after another.
        draw_key, drawn = fold(search.news, board) + stock, DECK_SIZE - stock
        if search.table[draw_key & _LAST_ROW].key != draw_key:
            _note(search, draw_key, _points_to_come(search, board, face_up, stock - 1, 0, drawn, 1 << drawn, _ANY))
        points = search.table[draw_key & _LAST_ROW].points
    for played in each_bit(slots):
        rest, turned, to_come = board ^ (1 << played), rules.turned_up_by(board, played), 0.0
        if rest:
            search.news -= search.marks[played]
            to_come = _points_to_come(search, rest, (face_up | turned) & rest, stock, streak + 1, played, turned, _ANY)
            search.news += search.marks[played]
        points = max(points, rules.play_points(played, streak) + (to_come if rest else rules.clearing_points(stock)))
    if branches:
        _note(search, key, points)
    return points


@kernel(forceinline=True)
def _note(search: Search, key: int, points: float) -> None:
    entry = search.table[key & _LAST_ROW]
    entry.key, entry.points = key, points
