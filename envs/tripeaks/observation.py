"""TriPeaks views as flat arrays. A relative rank counts up from the open card's, so 1 and 12 fit."""

import functools
from typing import Any

from numpy.typing import NDArray

from peaktower.envs.layout import Block, Field, Layout
from peaktower.envs.state import State, States
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.rules import DRAW, MAX_MOVES, SLOTS, STOCK_SIZE, STOCK_START
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, RANKS, SUITS, count_rank, rank_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit


@kernel
def _relative_rank(view: State, card: int) -> int:
    return rank_of(card + RANKS - rank_of(view.open_card))


@kernel
def _fill_position(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view, out = views[row], records[row]
        board, face_up = view.board, view.face_up
        for slot in range(SLOTS):
            out.present[slot] = board >> slot & 1
            out.face_up[slot] = face_up >> slot & 1
        shown = board if view.all_open else face_up
        while shown:
            slot = lowest_bit(shown)
            rank = _relative_rank(view, view.deck[slot])
            out.slot_rank[slot, rank] = 1
            out.face_up_ranks[rank] += face_up >> slot & 1
            shown &= shown - 1
        unseen = rules.unseen_cards(view)
        for rank in range(RANKS):
            out.unseen_ranks[_relative_rank(view, rank)] = count_rank(unseen, rank)
        out.open_rank[rank_of(view.open_card)] = 1
        out.stock_left, out.streak = view.stock_left, view.streak
        out.score_hundreds, out.score_rest = divmod(view.score, 100)


@kernel
def _fill_stock(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view = views[row]
        for depth in range(view.stock_left):
            card = view.deck[DECK_SIZE - view.stock_left + depth]
            if card != NO_CARD:
                records[row].stock_rank[depth, _relative_rank(view, card)] = 1


@kernel
def chain_length(view: State, board: int, face_up: int, slot: int) -> int:
    """The most cards that can be played in a row, starting with this slot and using known cards only."""
    face_up = face_up & ~(1 << slot) | rules.turned_up_by(board, slot)
    followers = face_up & rules.slots_that_fit(view, rank_of(view.deck[slot]))
    longest = 0
    while followers:
        longest = max(longest, chain_length(view, board & ~(1 << slot), face_up, lowest_bit(followers)))
        followers &= followers - 1
    return 1 + longest


@kernel
def _fill_lookahead(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view, out = views[row], records[row]
        playable = rules.playable_slots(view)
        for slot in range(SLOTS):
            if playable >> slot & 1:
                out.chain[slot] = chain_length(view, view.board, view.face_up, slot)
            if view.face_up >> slot & 1:
                out.turns_up[slot] = count_bits(rules.turned_up_by(view.board, slot))


@kernel
def _fill_history(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view, out = views[row], records[row]
        next_stock = STOCK_START
        out.first_open_rank = rank_of(view.deck[SLOTS]) + 1
        for move in range(view.moves):
            action = view.history[move]
            out.move_action[move] = action + 1
            out.move_rank[move] = rank_of(view.deck[next_stock if action == DRAW else action]) + 1
            next_stock += action == DRAW


POSITION = Block(
    (
        Field("present", (SLOTS,), 1, "the slot holds a card"),
        Field("face_up", (SLOTS,), 1, "nothing covers the slot's card"),
        Field("slot_rank", (SLOTS, RANKS), 1, "each visible card's relative rank, one-hot"),
        Field("face_up_ranks", (RANKS,), SUITS, "uncovered cards of each relative rank"),
        Field("unseen_ranks", (RANKS,), SUITS, "cards of each relative rank that have not been seen"),
        Field("open_rank", (RANKS,), 1, "the open card's own rank, one-hot from 2 to ace"),
        Field("stock_left", (), STOCK_SIZE, "cards in the stock"),
        Field("streak", (), SLOTS, "cards played since the last draw"),
        Field("score_hundreds", (), 32, "the score divided by 100"),
        Field("score_rest", (), 99, "the remainder of that division"),
    ),
    _fill_position,
)
STOCK = Block(
    (Field("stock_rank", (STOCK_SIZE, RANKS), 1, "the stock's relative ranks, one-hot, the next card first"),),
    _fill_stock,
)
LOOKAHEAD = Block(
    (
        Field("chain", (SLOTS,), SLOTS, "the longest chain of visible cards that starts with this play"),
        Field("turns_up", (SLOTS,), 2, "cards that turn up when this uncovered card leaves"),
    ),
    _fill_lookahead,
)
HISTORY = Block(
    (
        Field("first_open_rank", (), RANKS, "1 + the rank of the deal's open card"),
        Field("move_action", (MAX_MOVES,), DRAW + 1, "1 + each move's action; 0 for moves not yet made"),
        Field("move_rank", (MAX_MOVES,), RANKS, "1 + the rank of the card that the move played or drew"),
    ),
    _fill_history,
)


@functools.cache
def layout(*, all_open: bool = False, lookahead: bool = False, history: bool = False) -> Layout:
    options = ((STOCK, all_open), (LOOKAHEAD, lookahead), (HISTORY, history))
    return Layout(POSITION, *(block for block, wanted in options if wanted))
