"""The TriPeaks search of `best-v2`: that of `best.py`, with a wider margin and a budget that follows the moves' merits.

A move that trails by much gets little of the budget, and not none. So the network's rare large errors can be found.
"""

from functools import partial

from peaktower.agents.tripeaks import best
from peaktower.agents.tripeaks.best import rate_moves

__all__ = ["DEFAULT_SAMPLES", "new_scratch", "rate_moves"]

DEFAULT_SAMPLES = 8000
new_scratch = partial(best.new_scratch, margin=48.0, scale=16.0)
