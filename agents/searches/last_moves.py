"""Perfect play at the root of a tower poker search, once the view fixes the deal."""

import numpy as np

from peaktower.agents.networks.sparse import best_row
from peaktower.agents.tower_poker import endgame
from peaktower.agents.tower_poker.value import Workspace
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record

#: The endgame solver gets this many positions for each move. If they run out, the network's estimate stands.
NODES = 100_000
_TIE_BREAK = 1e-4


@kernel(allocates=True)
def solve_root(
    root: Workspace, game: State, solver: endgame.EndgameWorkspace, nodes: int, view: State, count: int, thorough: bool
) -> None:
    """Put exact results in place of the values of a view that fixes the deal. `game` is room to work in."""
    copy_record(game, view)
    rules.sample(game, 0)
    attainable = endgame.exact_result(game, game.to_move, solver, nodes)
    unsolved = root.q_value.copy()
    # Among equals, the network's favourite is played, and gives an imperfect opponent the most room to go wrong.
    for place in range(count):
        row = best_row(unsolved, count)
        unsolved[row] = -np.inf
        result = np.zeros(1)  # In a lost position every move loses, and needs no search.
        if attainable != 0:
            endgame.exact_results(game, root.action[row : row + 1], result, solver, nodes)
        if result[0] != endgame.UNSOLVED:
            root.q_value[row], root.estimate[row, 0] = result[0] + _TIE_BREAK * (count - place), result[0]
            if result[0] == attainable and not thorough:
                root.q_value[row] = np.inf
                return
