"""What `search` needs to know about TriPeaks. Values are points."""

import numpy as np

from peaktower.agents.kernel_types import Doubles
from peaktower.agents.tripeaks import heuristic
from peaktower.agents.tripeaks.heuristic import TIPS
from peaktower.envs.state import Integers, State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, lowest_bit
from peaktower.evaluators.keys import fold

DEFAULT_SAMPLES = 400
#: The standard deviation of the difference between two moves on one deal.
NOISE = 230.0
#: The heuristic's opinion counts as much as so many samples.
PRIOR_SAMPLES = 30


@kernel
def shortlist(view: State, actions: Integers, credits: Doubles, seconds: float, thorough: bool) -> tuple[int, int]:
    """List the legal moves, each with its credit. Returns their number, and a bit for each that starts the race."""
    count = heuristic.rate_actions(view, TIPS, actions, credits)
    # A unit of the heuristic's Q-values means more points as the stock runs down. The curve is fitted to play-outs.
    points_per_unit = 1.5 + 8 * (1 - view.stock_left / rules.STOCK_SIZE) ** 2
    for index in range(count):
        credits[index] *= points_per_unit * PRIOR_SAMPLES
    return count, (1 << count) - 1


@kernel
def play_out(game: State, seat: int, key: int) -> float:
    while not game.over:
        # A lone card that fits is played without a thought: a draw is hardly ever better.
        slots = rules.playable_slots(game)
        has_several = (slots & (slots - 1)) != 0
        action = heuristic.choose(game, fold(key, int64(game.moves))) if has_several else lowest_bit(slots)
        rules.play(game, action if slots else rules.DRAW)
    return np.float64(game.score)


@kernel
def moves_left(view: State) -> int:
    return count_bits(view.board) + view.stock_left
