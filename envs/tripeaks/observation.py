"""TriPeaks views as flat arrays. A relative rank counts up from the open card's, so 1 and 12 fit."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.layout import Block, Field, Layout, afterstates_block
from peaktower.envs.state import State, States
from peaktower.envs.tripeaks import rules, tokens
from peaktower.envs.tripeaks.rules import DRAW, MAX_MOVES, SLOTS, STOCK_SIZE, STOCK_START
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, RANKS, SUITS, rank_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, count_bits, each_bit, mark_bits

#: By the open card's rank and a card.
_RELATIVE_RANK = np.array([(np.arange(DECK_SIZE) - rank) % RANKS for rank in range(RANKS)], np.uint8)
#: By a card as an unsigned byte: a one in its rank's four bits, so that a sum counts all ranks at once.
_RANK_TALLY = np.array([1 << (4 * (card % RANKS)) if card < DECK_SIZE else 0 for card in range(256)])


@kernel
def fill_position(view: State, out: Any) -> None:
    clear_record(out)
    mark_bits(out.present, SLOTS, view.board, 1, 0)
    mark_bits(out.face_up, SLOTS, view.face_up, 1, 0)
    open_rank = rank_of(view.open_card)
    relative_rank = _RELATIVE_RANK[open_rank]
    for shown in each_bit(view.board if view.all_open else view.face_up):
        slot = np.uint64(shown)
        rank = relative_rank[np.uint8(view.deck[slot])]
        out.slot_rank[slot, rank] = 1
        out.face_up_ranks[rank] += out.face_up[slot]
    seen = 0
    for place in range(DECK_SIZE):
        seen += _RANK_TALLY[np.uint8(view.deck[place])]
    for rank in range(RANKS):
        out.unseen_ranks[relative_rank[rank]] = SUITS - ((seen >> (4 * rank)) & 15)
    out.open_rank[open_rank] = 1
    out.stock_left, out.streak = view.stock_left, view.streak
    out.score_hundreds, out.score_rest = divmod(np.uint64(view.score), np.uint64(100))


@kernel
def _fill_positions(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        fill_position(views[row], records[row])


@kernel
def _fill_stock(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view = views[row]
        for depth in range(view.stock_left):
            card = view.deck[DECK_SIZE - view.stock_left + depth]
            if card != NO_CARD:
                records[row].stock_rank[depth, _RELATIVE_RANK[rank_of(view.open_card), card]] = 1


@kernel
def chain_length(view: State, board: int, face_up: int, slot: int) -> int:
    """The most cards that can be played in a row, starting with this slot and using known cards only."""
    face_up = (face_up & ~(1 << slot)) | rules.turned_up_by(board, slot)
    longest = 0
    for follower in each_bit(face_up & rules.slots_that_fit(view, rank_of(view.deck[slot]))):
        longest = max(longest, chain_length(view, board & ~(1 << slot), face_up, follower))
    return 1 + longest


@kernel
def _fill_lookahead(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view, out = views[row], records[row]
        playable = rules.playable_slots(view)
        for slot in range(SLOTS):
            if (playable >> slot) & 1:
                out.chain[slot] = chain_length(view, view.board, view.face_up, slot)
            if (view.face_up >> slot) & 1:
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
    _fill_positions,
)
# For kernels, which read no attributes of Python objects.
POSITION_RECORD, POSITION_SIZE = POSITION.record, POSITION.record.itemsize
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


#: Those of a view. `all_open` follows from its game.
OPTIONS = ("cards", "lookahead", "history", "afterstates")


@functools.cache
def layout(
    *,
    all_open: bool = False,
    cards: bool = False,
    lookahead: bool = False,
    history: bool = False,
    afterstates: bool = False,
) -> Layout:
    """The tokens of `cards` show an open stock by themselves."""
    options = ((STOCK, all_open and not cards), (LOOKAHEAD, lookahead), (HISTORY, history))
    moves = [afterstates_block("tripeaks")] if afterstates else []
    return Layout(tokens.CARDS if cards else POSITION, *(block for block, wanted in options if wanted), *moves)
