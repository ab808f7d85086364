"""The observation `cards`: a token for each card, with its place and the move that brought it there.

A face-down card is unseen, but its slot can be told: a slot holds a card if a known card lies in it or below it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.layout import AFRESH, Block, Field
from peaktower.envs.state import UNHIDDEN, State, States
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.rules import COVERS, DRAW, MAX_MOVES, SLOTS, STOCK_SIZE
from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, count_bits, each_bit

TOKENS = DECK_SIZE
# A slot is `BOARD + slot`, and the stock's last card is at `STOCK`.
UNSEEN, OPEN, WASTE, BOARD = range(4)
STOCK = BOARD + SLOTS


@kernel(forceinline=True)
def update(state: State, observer: int, first_move: int, out: Any) -> None:
    """Bring up to date what the player saw before `first_move`, or begin `AFRESH`. `state` may hide nothing."""
    if first_move == AFRESH:
        _lay_out(state, out)
    out.place[out.open_card] = WASTE
    top = DECK_SIZE - state.stock_left
    for move in range(state.moves - 1, max(first_move, 0) - 1, -1):
        action = state.history[move]
        top -= action == DRAW
        card = state.deck[top if action == DRAW else action]
        out.place[card], out.came[card] = WASTE, 1 + move
        for slot in each_bit(0 if action == DRAW else COVERS[action] & state.face_up):
            out.place[state.deck[slot]] = BOARD + slot
    out.place[state.open_card] = OPEN
    out.open_card, out.stock_left, out.streak = state.open_card, state.stock_left, state.streak
    out.score_hundreds, out.score_rest = divmod(np.uint64(state.score), np.uint64(100))


@kernel(forceinline=True)
def resample(state: State, observer: int, out: Any) -> None:
    """Turn what the player sees of one sample of a view into what it sees of another.

    That differs only in a typed position, where cards that nobody named may have gone.
    """
    if state.moves != MAX_MOVES - count_bits(state.board) - state.stock_left:
        update(state, observer, AFRESH, out)


@kernel
def _lay_out(state: State, out: Any) -> None:
    """The places come from the position, since one that was typed has no moves, and may know covered cards."""
    clear_record(out)
    top = DECK_SIZE - state.stock_left
    hidden = rules.hidden_places(state) if state.viewer == UNHIDDEN else 0
    for index in each_bit(FULL_DECK & ~hidden):
        card = state.deck[index]
        place = BOARD + index if (state.board >> index) & 1 else WASTE
        if card != NO_CARD:
            out.place[card] = place if index < top else STOCK + DECK_SIZE - 1 - index
    out.open_card = state.open_card


@kernel
def _fill(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        update(views[row], 0, AFRESH, records[row])


_PLACES = f"{UNSEEN} unseen, {OPEN} the open card, {WASTE} under it, {BOARD} + slot, {STOCK} + the stock cards under it"
CARDS = Block(
    (
        Field("place", (TOKENS,), STOCK + STOCK_SIZE - 1, f"of each card: {_PLACES}"),
        Field("came", (TOKENS,), MAX_MOVES, "the move, from 1, that played or drew it; otherwise 0"),
        Field("open_card", (), DECK_SIZE - 1, "the open card's number"),
        Field("stock_left", (), STOCK_SIZE, "cards in the stock"),
        Field("streak", (), SLOTS, "cards played since the last draw"),
        Field("score_hundreds", (), 32, "the score divided by 100"),
        Field("score_rest", (), 99, "the remainder of that division"),
    ),
    _fill,
)
# For kernels, which read no attributes of Python objects.
RECORD, SIZE = CARDS.record, CARDS.record.itemsize
