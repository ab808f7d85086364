"""TriPeaks search on the learned values: expectimax over the ranks that can turn up.

A line is followed for as long as its share of the budget covers every rank that could come next. So likely
lines go deep, and an endgame with few unseen cards is solved exactly. Nothing is random.
"""

import math
from typing import NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Floats, Structs
from peaktower.agents.networks.sparse import best_row
from peaktower.agents.tripeaks import value
from peaktower.agents.tripeaks.value import Network, Workspace
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, ONE_RANK, RANKS, count_rank, ranks_held
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, lowest_bit

# The search goes one level deeper for each move, and for each card that turns up.
_DEPTH = rules.MAX_MOVES + DECK_SIZE


class Scratch(NamedTuple):
    """The network works in `root`, which holds the values at the end. The others are by depth."""

    root: Structs
    states: States
    actions: Integers
    values: Floats
    #: A move that trails by more points than the margin is not searched. Within it, a move's share of the budget
    #: falls by a factor of e for every `scale` points. A wide margin finds the network's rare large errors.
    margin: float
    scale: float


def new_scratch(work: np.dtype[np.void], margin: float, scale: float = math.inf) -> Scratch:
    actions, values = np.zeros((_DEPTH, rules.MOST_LEGAL), np.int64), np.zeros((_DEPTH, rules.MOST_LEGAL), np.float32)
    return Scratch(np.zeros(1, work), np.zeros(_DEPTH, rules.STATE), actions, values, margin, scale)


@kernel
def rate_moves(network: Network, scratch: Scratch, view: State, key: int, samples: int, thorough: bool) -> int:
    """As `value.rate_moves`, into `scratch.root[0]`, after looking at about `samples` positions at most.

    Unless `thorough`, a move without a rival is not searched.
    """
    root: Workspace = scratch.root[0]
    count = value.rate_moves(network, root, view)
    if not thorough and _contenders(root.q_value, count, scratch.margin) == 1:
        return count
    copy_record(scratch.states[0], view)
    _expected_score(network, scratch, int64(0), np.float64(samples))
    for row in range(count):
        root.action[row] = scratch.actions[0, row]
        root.q_value[row] = root.estimate[row, 0] = scratch.values[0, row]
    return count


@kernel
def _expected_score(network: Network, scratch: Scratch, depth: int, budget: float) -> float:
    state, after, work = scratch.states[depth], scratch.states[depth + 1], scratch.root[0]
    place = _place_to_reveal(state)
    if place >= 0:
        unseen = rules.unseen_cards(state)
        total = 0.0
        for rank in range(RANKS):
            chance = count_rank(unseen, rank) / count_bits(unseen)
            if chance:
                copy_record(after, state)
                _reveal(after, place, lowest_bit(unseen & (ONE_RANK << rank)))
                total += chance * _expected_score(network, scratch, depth + 1, budget * chance)
        return total
    if rules.has_ended(state):
        return float(state.score)

    count = value.rate_moves(network, work, state)
    actions, values = scratch.actions[depth], scratch.values[depth]
    for row in range(count):
        actions[row], values[row] = work.action[row], work.q_value[row]
    highest, claims = values[best_row(values, count)], 0.0
    for row in range(count):
        claims += _claim(scratch, values[row], highest)
    for row in range(count):
        share = budget * _claim(scratch, values[row], highest) / claims
        if share >= 1:
            value.step_blind(after, state, actions[row])
            if share >= _outcomes(after):
                values[row] = _expected_score(network, scratch, depth + 1, share)
    return values[best_row(values, count)]


@kernel(forceinline=True)
def _claim(scratch: Scratch, q_value: float, highest: float) -> float:
    return math.exp(-(highest - q_value) / scratch.scale) if q_value >= highest - scratch.margin else 0.0


@kernel
def _contenders(values: Floats, count: int, margin: float) -> int:
    threshold = values[best_row(values, count)] - margin
    contenders = 0
    for row in range(count):
        contenders += values[row] >= threshold
    return contenders


@kernel
def _place_to_reveal(state: State) -> int:
    """The place in the deck of a card that the last move showed and that is still unknown, or -1."""
    if state.open_card == NO_CARD:
        return DECK_SIZE - state.stock_left - 1
    return lowest_bit(value.unknown_slots(state)) if value.unknown_slots(state) else -1


@kernel
def _reveal(state: State, place: int, card: int) -> None:
    state.deck[place] = card
    if place < rules.SLOTS:
        rules.index_ranks(state)
    else:
        state.open_card = card


@kernel
def _outcomes(after: State) -> int:
    """In how many ways the cards that a move shows can turn up, by rank."""
    unknown = count_bits(value.unknown_slots(after)) + (after.open_card == NO_CARD)
    return count_bits(ranks_held(rules.unseen_cards(after))) ** unknown
