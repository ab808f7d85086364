"""TriPeaks targets from the search of `best`. They average over the cards that can turn up, and so hold no luck."""

from peaktower.agents.kernel_types import Structs
from peaktower.agents.tripeaks import best, value
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.experiments.value.self_play import Experience


def with_search_targets(moves: Experience, networks: Structs, samples: int) -> Experience:
    """Change the targets in place. A move that can turn out in more than `samples` ways keeps its TD target."""
    _search_all(networks[0], best.new_scratch(value.workspace(networks.dtype)), moves, float(samples))
    return moves


@kernel
def _search_all(network: value.Network, scratch: best.Scratch, moves: Experience, budget: float) -> None:
    for row in range(len(moves.views)):
        value.step_blind(scratch.states[0], moves.views[row], moves.actions[row])
        if best.outcomes(scratch.states[0]) <= budget:
            moves.targets[row, 0] = best.expected_score(network, scratch, int64(0), budget)
