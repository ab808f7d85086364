"""What an episode of TriPeaks pays."""

from peaktower.envs.state import State
from peaktower.evaluators.compiling import kernel

REWARDS = ("points", "clearing")
POINTS, CLEARING = range(len(REWARDS))


@kernel
def earned(state: State, seat: int, reward: int, forfeited: bool) -> float:
    """The return so far. No move loses anything, so a forfeit already has the worst one."""
    return float(state.score) if reward == POINTS else 1.0 * (state.board == 0)
