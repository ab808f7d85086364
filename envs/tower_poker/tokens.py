"""The observation `cards`: a token for each card, with its place and the move that brought it there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.layout import AFRESH, Block, Field
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import (
    FIRST_PLACEMENT,
    JOKER,
    MAX_HAND_SIZE,
    MAX_MOVES,
    SEATS,
    SIDE_SIZE,
    TAKE,
    TOWERS,
)
from peaktower.evaluators.cards import BLACK_JOKER, DECK_SIZE, FULL_DECK, NO_CARD, RED_JOKER
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, each_bit

#: The 52 cards, the observer's joker and the opponent's.
TOKENS = DECK_SIZE + SEATS
# A card in `SHOWN + player` is in that player's hand, and both know it. A side is `SIDES + TOWERS * player + tower`.
UNSEEN, FACE_UP, HAND, SHOWN = range(4)
SIDES = SHOWN + SEATS
ABSENT = SIDES + SEATS * TOWERS
#: The bits of a joker's colour.
RED, BLACK = 1, 2


@kernel(forceinline=True)
def update(state: State, observer: int, first_move: int, out: Any) -> None:
    """Bring up to date what the observer saw before `first_move`, or begin `AFRESH`. `state` may hide nothing."""
    if first_move == AFRESH:
        _lay_out(state, observer, out)
    mover, face_up = state.to_move, state.face_up
    for move in range(state.moves - 1, max(first_move, 0) - 1, -1):
        action = state.history[move]
        if action >= FIRST_PLACEMENT:
            mover = 1 - mover
            (card, tower), player = rules.card_and_tower(action), mover ^ observer
            _arrive(out, card + player * (card == JOKER), SIDES + TOWERS * player + tower, move, True)
            if not ((state.open_towers[0] | state.open_towers[1]) >> tower) & 1:
                _score(state, observer, tower, out)
        else:
            takes, offered = action == TAKE, state.face_up_history[move]
            drawn = state.drawn[mover, rules.draw_number(move)]
            is_public = takes | rules.is_open(state, mover)
            place = SHOWN + (mover ^ observer) if is_public else HAND
            _arrive(out, offered if takes else drawn, place, move, is_public | (mover == observer))
            _arrive(out, face_up, FACE_UP, move, takes)
            face_up = offered
    for player in range(SEATS):
        out.hand_count[player] = state.hand_count[player ^ observer]
    out.hidden_left, out.placing = state.hidden_left, state.placing
    out.to_move = (state.to_move == observer) & (not state.over)


@kernel
def resample(state: State, observer: int, out: Any) -> None:
    """Turn what the observer sees of one sample of the mover's view into what it sees of another."""
    if observer == state.to_move:
        return
    for card in range(DECK_SIZE):
        stays = out.place[card] != HAND
        out.place[card], out.came[card] = stays * out.place[card], stays * out.came[card]
    _put(out, state.hand[observer] & ~state.known[observer], HAND)
    mover = state.to_move
    for move in range(state.moves - 1, -1, -1):
        if state.history[move] >= FIRST_PLACEMENT:
            mover = 1 - mover
        elif mover == observer:
            _arrive(out, state.drawn[mover, rules.draw_number(move)], HAND, move, True)


@kernel(forceinline=True)
def _arrive(out: Any, card: int, place: int, move: int, is_seen: bool) -> None:
    """The moves are read from the last, so a later arrival stands. It has no branch, since none could be predicted."""
    token = np.uint8(max(card, 0))
    is_news = is_seen & (card != NO_CARD) & (out.came[token] <= move)
    out.place[token] += is_news * (place - out.place[token])
    out.came[token] += is_news * (1 + move - out.came[token])


@kernel(forceinline=True)
def _score(state: State, observer: int, tower: int, out: Any) -> None:
    for player in range(SEATS):
        out.half_points[player, tower] = rules.tower_half_points(state, player ^ observer, tower)


@kernel
def _put(out: Any, cards: int, place: int) -> None:
    for card in each_bit(cards & FULL_DECK):
        out.place[card] = place


@kernel
def _lay_out(state: State, observer: int, out: Any) -> None:
    """The places come from the position, since one that was typed has no moves."""
    clear_record(out)
    _put(out, ~state.cards, ABSENT)
    _put(out, state.hand[observer], HAND)
    if state.face_up != NO_CARD:
        out.place[state.face_up] = FACE_UP
    for player in range(SEATS):
        seat, joker = player ^ observer, state.joker[player ^ observer]
        _put(out, state.known[seat], SHOWN + player)
        out.place[JOKER + player] = ABSENT if joker == NO_CARD else SHOWN + player
        out.joker[player] = 0 if joker == NO_CARD else RED * (joker != BLACK_JOKER) + BLACK * (joker != RED_JOKER)
        for tower in range(TOWERS):
            _put(out, state.side[seat, tower], SIDES + TOWERS * player + tower)
            if state.side[seat, tower] > FULL_DECK:
                out.place[JOKER + player] = SIDES + TOWERS * player + tower
    for tower in range(TOWERS):
        _score(state, observer, tower, out)
    out.seat, out.tower_count, out.full_height = observer, state.towers, state.side_size


@kernel
def _fill(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        update(views[row], max(views[row].viewer, 0), AFRESH, records[row])


_PLACES = (
    f"{UNSEEN} unseen, {FACE_UP} face up, {HAND} in the observer's hand, {SHOWN} there and known to both, {SHOWN + 1} "
    f"in the opponent's hand, {SIDES} + tower on the observer's side, {SIDES + TOWERS} + tower on the opponent's, "
    f"{ABSENT} not in the game"
)
CARDS = Block(
    (
        Field("place", (TOKENS,), ABSENT, f"of each card, the observer's joker and the opponent's: {_PLACES}"),
        Field("came", (TOKENS,), MAX_MOVES, "the move, from 1, that brought it there; 0 if it was dealt or is unseen"),
        Field("half_points", (SEATS, TOWERS), 2, "2 for a tower won, 1 for a tie, 0 for one lost or undecided"),
        Field("joker", (SEATS,), RED + BLACK, f"0 none, {RED} red, {BLACK} black, {RED + BLACK} wild"),
        Field("hand_count", (SEATS,), MAX_HAND_SIZE + 2, "cards in each hand"),
        Field("hidden_left", (), DECK_SIZE - SEATS - 1, "cards in the hidden deck"),
        Field("placing", (), 1, "the next move is a placement"),
        Field("to_move", (), 1, "the next move is the observer's"),
        Field("seat", (), 1, "the observer's seat"),
        Field("tower_count", (), TOWERS, "the number of towers"),
        Field("full_height", (), SIDE_SIZE, "the cards on a full side"),
    ),
    _fill,
)
# For kernels, which read no attributes of Python objects.
RECORD, SIZE = CARDS.record, CARDS.record.itemsize
