"""The TriPeaks search of `best-v2`: expectimax as in `best.py`, with a budget that follows the moves' merits.

A move that trails by little gets nearly as much of the budget as the favourite, and one that trails by much gets little
and not none. So the rare large errors of the network can still be found.
"""

import math

import numpy as np

from peaktower.agents.sparse import best_row
from peaktower.agents.tripeaks import value
from peaktower.agents.tripeaks.best import Scratch, new_scratch, outcomes, place_to_reveal, reveal
from peaktower.agents.tripeaks.value import Network, Workspace
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.cards import ONE_RANK, RANKS, count_rank
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, lowest_bit

__all__ = ["DEFAULT_SAMPLES", "new_scratch", "rate_moves"]

DEFAULT_SAMPLES = 4000

# A move's share of the budget falls by a factor of e for every so many points that it trails, and ends at the margin.
_SCALE, _MARGIN = 16.0, 48.0


@kernel
def rate_moves(network: Network, scratch: Scratch, view: State, key: int, samples: int, thorough: bool) -> int:
    """As `value.rate_moves`, into `scratch.root[0]`, after looking at about `samples` positions at most.

    Unless `thorough`, a move without a rival is not searched.
    """
    root: Workspace = scratch.root[0]
    count, rivals = value.rate_moves(network, root, view), -1
    for row in range(count):
        rivals += root.merit[row] >= root.merit[best_row(root.merit, count)] - _MARGIN
    if thorough or rivals:
        copy_record(scratch.states[0], view)
        _expected_score(network, scratch, int64(0), np.float64(samples))
        for row in range(count):
            root.action[row] = scratch.actions[0, row]
            root.merit[row] = root.estimate[row, 0] = scratch.values[0, row]
    return count


@kernel
def _expected_score(network: Network, scratch: Scratch, depth: int, budget: float) -> float:
    state, after, work = scratch.states[depth], scratch.states[depth + 1], scratch.root[0]
    place = place_to_reveal(state)
    if place >= 0:
        unseen = rules.unseen_cards(state)
        total = 0.0
        for rank in range(RANKS):
            chance = count_rank(unseen, rank) / count_bits(unseen)
            if chance:
                copy_record(after, state)
                reveal(after, place, lowest_bit(unseen & (ONE_RANK << rank)))
                total += chance * _expected_score(network, scratch, depth + 1, budget * chance)
        return total
    if rules.has_ended(state):
        return float(state.score)

    count = value.rate_moves(network, work, state)
    actions, values = scratch.actions[depth], scratch.values[depth]
    highest, claims = work.merit[best_row(work.merit, count)], 0.0
    for row in range(count):
        actions[row], values[row] = work.action[row], work.merit[row]
        claims += _claim(highest - values[row])
    for row in range(count):
        share = budget * _claim(highest - values[row]) / claims
        if share >= 1:
            value.step_blind(after, state, actions[row])
            if share >= outcomes(after):
                values[row] = _expected_score(network, scratch, depth + 1, share)
    return values[best_row(values, count)]


@kernel(forceinline=True)
def _claim(behind: float) -> float:
    return math.exp(-behind / _SCALE) if behind <= _MARGIN else 0.0
