"""The inputs of the TriPeaks value network: the position after a move, before any card is turned up.

No input names a rank. A card is described by its neighbours, and by its distance from the open card.
"""

import numpy as np

from peaktower.agents.kernel_types import Struct, has_bit
from peaktower.agents.networks.sparse import FeatureTable, Inputs, emit
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.rules import COVERED_BY, NEIGHBOURS, PEAKS, SLOTS, STOCK_SIZE
from peaktower.evaluators.cards import NO_CARD, RANKS, count_rank, rank_of
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit

#: By rank: uncovered cards, unseen cards, and the best chain if that rank were the open card.
TALLY = np.dtype([("shown", np.int64, RANKS), ("unseen", np.int64, RANKS), ("chain", np.int64, RANKS)])
Tally = Struct

_PEAK_SLOTS = (1 << PEAKS) - 1
_ROW = np.array([0] * 3 + [1] * 6 + [2] * 9 + [3] * 10)
# A chain is graded by its length, then by the cards that it turns up.
_LONGEST, _MOST_TURNED = 8, 5
_PER_CARD = 32
_CHAINS = (_LONGEST + 1) * (_MOST_TURNED + 1)

POSITION = FeatureTable()
_STOCK = POSITION.add("stock", STOCK_SIZE + 1)  # stock left
_CARDS = POSITION.add("cards", SLOTS + 1)  # cards left
_LEVELS = POSITION.add("levels", 6)  # stock, cards, streak, peaks, chance that a turned card fits, cards that fit next
_STREAK = POSITION.add("streak", 16)
_TURNING = POSITION.add("turning", 3)  # cards about to turn up
_SLOT = POSITION.add("slot", SLOTS * 4)  # slot: covered once, twice, shown, about to turn up
_SHOWN_CARD = POSITION.add("shown_card", 4 * 3 * 9 * 3 * 2)  # row, turns up, unseen and shown neighbours, twin
_SLOT_OUTS = POSITION.add("slot_outs", SLOTS)  # slot by its scarcity of neighbours
_SLOT_DISTANCE = POSITION.add("slot_distance", SLOTS * 3)  # slot by its distance from the open card
_NEXT_CHAIN = POSITION.add("next_chain", _CHAINS)  # chance of each chain from an unseen card
_WINDOW = POSITION.add("window", 3 * 5 * 3 * 3)  # a rank: shown, unseen, shown on either side
_OPEN_CHAIN = POSITION.add("open_chain", _CHAINS)  # the chain from the open card
_AROUND_SHOWN = POSITION.add("around_shown", RANKS * 2)  # shown cards by distance from the open card
_AROUND_UNSEEN = POSITION.add("around_unseen", RANKS)  # unseen cards by distance from the open card
_TURNING_SLOT = POSITION.add("turning_slot", SLOTS)  # a slot about to turn up, by its chance to fit


@kernel
def _best_chain(view: State, board: int, face_up: int, rank: int) -> int:
    best = 0
    for slot in each_bit(face_up & rules.slots_that_fit(view, rank)):
        others = ~(1 << slot)
        rest = _best_chain(view, board & others, face_up & others, rank_of(view.deck[slot]))
        best = max(best, rest + _PER_CARD + count_bits(rules.turned_up_by(board, slot)))
    return best


@kernel(forceinline=True)
def _chain_class(chain: int) -> int:
    return min(chain // _PER_CARD, _LONGEST) * (_MOST_TURNED + 1) + min(chain % _PER_CARD, _MOST_TURNED)


@kernel
def describe(inputs: Inputs, tally: Tally, after: State) -> None:
    """`after` is a view with one more move played, so a drawn or turned card is still unknown."""
    unseen = rules.unseen_cards(after)
    for rank in range(RANKS):
        tally.shown[rank] = count_bits(after.face_up & after.slots_of_rank[rank])
        tally.unseen[rank] = count_rank(unseen, rank)
        tally.chain[rank] = _best_chain(after, after.board, after.face_up, int64(rank))
    share = 1 / max(count_bits(unseen), 1)
    open_rank = -1 if after.open_card == NO_CARD else rank_of(after.open_card)
    fit_chance = 0.0 if open_rank < 0 else share * _unseen_neighbours(tally, open_rank)
    emit(inputs, _STOCK + after.stock_left, 1.0)
    emit(inputs, _CARDS + count_bits(after.board), 1.0)
    emit(inputs, _STREAK + min(after.streak, 15), 1.0)
    emit(inputs, _LEVELS, after.stock_left / 8 - 1)
    emit(inputs, _LEVELS + 1, count_bits(after.board) / 8 - 1.5)
    emit(inputs, _LEVELS + 2, after.streak / 5)
    emit(inputs, _LEVELS + 3, count_bits(after.board & _PEAK_SLOTS) / 3)
    turning = _describe_slots(inputs, tally, after, open_rank, fit_chance)
    emit(inputs, _TURNING + min(turning, 2), 1.0)
    emit(inputs, _LEVELS + 4, 3 * turning * fit_chance)
    fitting = 0.0
    for rank in range(RANKS):
        above, below = min(tally.shown[NEIGHBOURS[rank, 0]], 2), min(tally.shown[NEIGHBOURS[rank, 1]], 2)
        own = 5 * min(tally.shown[rank], 2) + tally.unseen[rank]
        emit(inputs, _WINDOW + 9 * own + 3 * max(above, below) + min(above, below), 0.3)
        emit(inputs, _NEXT_CHAIN + _chain_class(tally.chain[rank]), 3 * share * tally.unseen[rank])
        fitting += share * tally.unseen[rank] * (tally.chain[rank] // _PER_CARD)
    emit(inputs, _LEVELS + 5, fitting)
    if open_rank >= 0:
        emit(inputs, _OPEN_CHAIN + _chain_class(tally.chain[open_rank]), 1.0)
        _describe_surroundings(inputs, tally, open_rank)


@kernel(forceinline=True)
def _unseen_neighbours(tally: Tally, rank: int) -> int:
    return tally.unseen[NEIGHBOURS[rank, 0]] + tally.unseen[NEIGHBOURS[rank, 1]]


@kernel(forceinline=True)
def _describe_slots(inputs: Inputs, tally: Tally, after: State, open_rank: int, fit_chance: float) -> int:
    """Returns the number of cards that are about to turn up."""
    turning = 0
    for slot in each_bit(after.board):
        if not has_bit(after.face_up, slot):
            emit(inputs, _SLOT + 4 * slot + count_bits(COVERED_BY[slot] & after.board) - 1, 0.5)
        elif after.deck[slot] == NO_CARD:
            emit(inputs, _SLOT + 4 * slot + 3, 0.5)
            emit(inputs, _TURNING_SLOT + slot, 3 * fit_chance)
            turning += 1
        else:
            rank = rank_of(after.deck[slot])
            outs = _unseen_neighbours(tally, rank)
            beside = min(tally.shown[NEIGHBOURS[rank, 0]] + tally.shown[NEIGHBOURS[rank, 1]], 2)
            place = 3 * _ROW[slot] + count_bits(rules.turned_up_by(after.board, slot))
            company = 6 * outs + 2 * beside + (tally.shown[rank] > 1)
            emit(inputs, _SLOT + 4 * slot + 2, 0.5)
            emit(inputs, _SHOWN_CARD + (9 * 3 * 2) * place + company, 0.5)
            emit(inputs, _SLOT_OUTS + slot, 1 / (1 + outs + beside))
            distance = min((rank - open_rank) % RANKS, (open_rank - rank) % RANKS)
            if open_rank >= 0 and distance < 3:
                emit(inputs, _SLOT_DISTANCE + 3 * slot + distance, 0.5)
    return turning


@kernel(forceinline=True)
def _describe_surroundings(inputs: Inputs, tally: Tally, open_rank: int) -> None:
    # Ranks read the same in both directions, so count toward the side with more shown cards nearby.
    lean = 0
    for distance in range(1, RANKS // 2 + 1):
        ahead, behind = tally.shown[(open_rank + distance) % RANKS], tally.shown[(open_rank - distance) % RANKS]
        lean = 8 * lean + ahead - behind
    for distance in range(RANKS):
        rank = (open_rank + (distance if lean >= 0 else -distance)) % RANKS
        if tally.shown[rank]:
            emit(inputs, _AROUND_SHOWN + 2 * distance + (tally.shown[rank] > 1), 0.5)
        emit(inputs, _AROUND_UNSEEN + distance, tally.unseen[rank] / 4)
