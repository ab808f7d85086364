"""What an episode of tower poker pays. Both rewards are zero-sum."""

from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.compiling import kernel

REWARDS = ("win", "points")
WIN, POINTS = range(len(REWARDS))


@kernel
def earned(state: State, seat: int, reward: int, forfeited: bool) -> float:
    """A seat's return so far. A mover who forfeits gets the heaviest loss that play could bring."""
    if forfeited:
        heaviest = 1 if reward == WIN else state.towers if state.full_board else state.towers // 2 + 1
        return -heaviest if seat == state.to_move else heaviest
    if reward == POINTS:
        return (state.half_points[seat] - state.half_points[1 - seat]) / 2
    return 2 * rules.result(state, seat) - 1 if state.over else 0
