"""A race between moves, as `search` and tower poker's `best` run it.

Every move that is still in the race is played out on the same sampled deals, so luck cancels between them. A move
starts with credit for a first opinion of it, and drops out once it is clearly behind. The caller plays the deals,
adds each result to the move's total, and then calls `judge`.
"""

import numpy as np

from peaktower.agents.kernel_types import Struct, record_dtype
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import each_bit

_MOST_MOVES = 63
RACE = record_dtype(
    racing=np.int64,  # a bit for each move that is still in the race
    leader=np.int64,
    deals=np.int64,
    prior_weight=np.float64,  # the first opinion counts as so many deals
    margin=np.float64,  # how far a move may trail at the start
    total=(np.float64, _MOST_MOVES),
    gap=(np.float64, _MOST_MOVES),  # by how much a move's mean trails the leader's, or did when it dropped out
)
Race = Struct


@kernel
def start_race(race: Race, count: int, racing: int, prior_weight: float, margin: float) -> None:
    """The first `count` totals must hold the moves' credits: their first opinions, times `prior_weight`."""
    race.racing, race.deals, race.prior_weight, race.margin = racing, 0, prior_weight, margin
    race.leader = race.total[:count].argmax()
    for move in range(count):
        race.gap[move] = (race.total[race.leader] - race.total[move]) / prior_weight


@kernel
def judge(race: Race, may_drop: bool) -> None:
    """Find the leader and the gaps after `race.deals` deals. The margin narrows as a standard error does."""
    weight = race.prior_weight + race.deals
    for move in each_bit(race.racing):
        if race.total[move] > race.total[race.leader]:
            race.leader = move
    for move in each_bit(race.racing):
        race.gap[move] = (race.total[race.leader] - race.total[move]) / weight
        if may_drop and race.gap[move] > race.margin * np.sqrt(race.prior_weight / weight):
            race.racing ^= 1 << move
