"""The rules of TriPeaks, compiled. A set of slots is a mask with these bits:

          0           1           2
        3   4       5   6       7   8
      9  10  11  12  13  14  15  16  17
    18  19  20  21  22  23  24  25  26  27

The deck's cards 0-27 lie in the slots, card 28 starts as the open card and the rest is the stock.
"""

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import UNHIDDEN, State, state_dtype
from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, NO_CARD, RANKS, rank_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, mark_bits
from peaktower.evaluators.keys import below, fold, random_bit, shuffle_into
from peaktower.evaluators.urns import take_nth, tally_of

SEATS = 1
SLOTS = 28
PEAKS = 3
DRAW = SLOTS
ACTIONS = SLOTS + 1
#: The eight cards of two ranks, and a draw.
MOST_LEGAL = 9
STOCK_START = SLOTS + 1
STOCK_SIZE = DECK_SIZE - STOCK_START
MAX_MOVES = SLOTS + STOCK_SIZE

PLAY_POINTS, STREAK_POINTS, PEAK_POINTS = 10, 5, 100
CLEARING_POINTS, STOCK_POINTS = 250, 25

FULL_BOARD = (1 << SLOTS) - 1
_LEFT_COVER = (3, 5, 7, 9, 10, 12, 13, 15, 16, *range(18, 27))
#: By slot: the two slots that cover it, or none in the bottom row.
COVERED_BY = np.array([0b11 << left for left in _LEFT_COVER] + [0] * (SLOTS - len(_LEFT_COVER)))
#: By slot: the slots that it helps to cover.
COVERS = np.array([sum(1 << up for up in range(SLOTS) if (COVERED_BY[up] >> slot) & 1) for slot in range(SLOTS)])
BOTTOM_ROW = FULL_BOARD & (-1 << len(_LEFT_COVER))
#: By rank: the two ranks that can be played on it.
NEIGHBOURS = np.array([((rank + 1) % RANKS, (rank - 1) % RANKS) for rank in range(RANKS)], np.uint8)

STATE = state_dtype(
    MAX_MOVES,
    ("board", np.int64),  # the slots that hold a card
    ("face_up", np.int64),  # those of them that nothing covers
    ("slots_of_rank", np.int32, RANKS),  # where each rank was dealt, as far as the viewer knows
    ("score", np.int16),
    ("streak", np.int8),  # cards played since the last draw
    ("open_card", np.int8),
    ("stock_left", np.int8),
    ("all_open", np.bool_),  # a setting: views hide nothing
)


@kernel
def deal(state: State, key: int) -> None:
    shuffle_into(state.deck, 0, FULL_DECK, key)
    start(state)


@kernel
def start(state: State) -> None:
    state.board, state.face_up = FULL_BOARD, BOTTOM_ROW
    state.open_card, state.stock_left = state.deck[SLOTS], STOCK_SIZE
    state.score = state.streak = state.moves = state.to_move = 0
    state.over, state.viewer = False, UNHIDDEN
    state.history[:] = 0
    index_ranks(state)


@kernel
def index_ranks(state: State) -> None:
    """Bring `slots_of_rank` up to date with the deck."""
    state.slots_of_rank[:] = 0
    for slot in range(SLOTS):
        if state.deck[slot] != NO_CARD:
            state.slots_of_rank[rank_of(state.deck[slot])] |= 1 << slot


@kernel
def slots_that_fit(state: State, rank: int) -> int:
    """The slots, covered or gone ones too, whose known card can be played on that rank."""
    return state.slots_of_rank[NEIGHBOURS[rank, 0]] | state.slots_of_rank[NEIGHBOURS[rank, 1]]


@kernel
def playable_slots(state: State) -> int:
    return state.face_up & slots_that_fit(state, rank_of(state.open_card))


@kernel
def turned_up_by(board: int, slot: int) -> int:
    """The slots that turn up when this slot's card leaves the board."""
    rest, turned = board & ~(1 << slot), 0
    for above in each_bit(COVERS[slot]):
        turned |= ((COVERED_BY[above] & rest) == 0) << above
    return turned


@kernel
def play_points(slot: int, streak: int) -> int:
    """The points for a card played after `streak` others since the last draw."""
    return PLAY_POINTS + STREAK_POINTS * streak + PEAK_POINTS * (slot < PEAKS)


@kernel
def clearing_points(stock_left: int) -> int:
    return CLEARING_POINTS + STOCK_POINTS * stock_left


@kernel
def has_ended(state: State) -> bool:
    return state.board == 0 or (state.stock_left == 0 and playable_slots(state) == 0)


@kernel
def legal_bits(state: State) -> int:
    """A bit for each legal action."""
    return 0 if state.over else playable_slots(state) | ((state.stock_left > 0) << DRAW)


@kernel
def is_legal(state: State, action: int) -> bool:
    return 0 <= action < ACTIONS and ((legal_bits(state) >> action) & 1) == 1


@kernel
def fill_mask(state: State, mask: NDArray[np.int8]) -> None:
    for action in each_bit(legal_bits(state)):
        mask[action] = 1


@kernel
def list_actions(state: State, actions: NDArray[np.int16]) -> int:
    for index, action in enumerate(each_bit(legal_bits(state))):
        actions[index] = action
    return count_bits(legal_bits(state))


@kernel
def random_action(state: State, key: int) -> int:
    return random_bit(key, legal_bits(state))


@kernel
def play(state: State, action: int) -> None:
    state.history[state.moves] = action
    state.moves += 1
    if action == DRAW:
        state.open_card = state.deck[DECK_SIZE - state.stock_left]
        state.stock_left -= 1
        state.streak = 0
    else:
        state.open_card = state.deck[action]
        state.face_up = (state.face_up & ~(1 << action)) | turned_up_by(state.board, action)
        state.board &= ~(1 << action)
        state.score += play_points(action, state.streak)
        state.streak += 1
        if state.board == 0:
            state.score += clearing_points(state.stock_left)
    state.over = has_ended(state)


@kernel
def hidden_places(state: State) -> int:
    """A bit for each place in the deck whose card the player has not seen."""
    stock = FULL_DECK & (-1 << (DECK_SIZE - state.stock_left))
    return 0 if state.all_open else (state.board & ~state.face_up) | stock


@kernel
def unseen_cards(view: State) -> int:
    seen = 0
    for place in range(DECK_SIZE):
        seen |= 1 << (view.deck[place] & 63)  # NO_CARD lands on bit 63, outside the deck
    return FULL_DECK & ~seen


@kernel
def chance_seen(state: State, seat: int) -> int:
    """A number that differs between two games with the same moves if chance has shown the seat other cards."""
    ranks = rank_of(state.open_card)
    for slot in each_bit(state.face_up):  # at most ten, and suits play no part
        ranks = ranks * RANKS + rank_of(state.deck[slot])
    return ranks


@kernel
def hide(state: State, seat: int) -> None:
    hidden = hidden_places(state)
    mark_bits(state.deck, DECK_SIZE, hidden, NO_CARD, None)
    for rank in range(RANKS):
        state.slots_of_rank[rank] &= ~hidden
    state.viewer = seat


@kernel
def sample(state: State, key: int) -> None:
    unseen, blanks = unseen_cards(state), 0
    for place in range(DECK_SIZE):
        blanks |= (state.deck[place] == NO_CARD) << place
    left, tally = count_bits(unseen), tally_of(unseen)
    for place in each_bit(blanks):
        card, unseen, tally = take_nth(unseen, tally, below(fold(key, place), left))
        state.deck[place] = card
        left -= 1
    index_ranks(state)
    state.viewer = UNHIDDEN


@kernel
def sample_past(state: State, key: int) -> None:
    """There is no other seat."""
