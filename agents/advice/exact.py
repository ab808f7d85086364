"""The exact values of a view, for those who want them without a hint."""

import functools
from typing import Any, cast

from numpy.typing import ArrayLike

from peaktower.agents.endings import Ending
from peaktower.agents.kernel_types import Structs
from peaktower.agents.loading import load
from peaktower.agents.networks.value import ValueBot
from peaktower.agents.tower_poker import last_cards, tells
from peaktower.agents.tripeaks import last_cards as tripeaks_last_cards
from peaktower.envs.arrays import Views
from peaktower.envs.game import View
from peaktower.envs.tower_poker.beliefs import checked_beliefs
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.variants import require_full_size
from peaktower.evaluators.checks import whole_number


def exact_values(
    view: View[Any], *, belief: ArrayLike | None = None, nodes: int = 10_000_000
) -> dict[int, float] | None:
    """The value of each legal action under best play, in which every choice rests only on what its player has seen.

    Tower poker has such values from the draw with two hidden cards on. TriPeaks has them while few cards are unknown.

    Args:
        view: The view of the seat that is to move.
        belief: Tower poker only: 52 weights for the opponent's cards, as in `Views.sample`. By default, the tells of
            `value-v2`, which the default hints use.
        nodes: The most positions to search. The default is several seconds' worth at most.

    Returns:
        By action, the expected final score in TriPeaks, or the expected result from 0 to 1 in tower poker. `None` if
        too many cards are unknown, or the nodes run out.

    Raises:
        ValueError: It is not a view, the viewer has no move, the game is a smaller variant, or an option is wrong.
    """
    if not isinstance(view, View):
        raise ValueError(f"exact values are those of a view, such as game.view(), not of a {type(view).__name__}")
    states, nodes = Views.of([view]).states, whole_number(nodes, 1, 10**12, "nodes")
    weights = None if belief is None else checked_beliefs(states, belief)[0]
    if isinstance(view, TowerPokerView):
        require_full_size(states, "the endgame solver")
        if not last_cards.can_be_exact(view.state):
            return None
        if weights is None:
            weights = tells.belief_of(_shipped_network()[0], view.state)
        ending: Ending | None = last_cards.solve(view.state, weights, nodes)
    else:
        ending = tripeaks_last_cards.solve(view.state, nodes)
    return dict(ending.values) if ending and ending.belief else None


@functools.cache
def _shipped_network() -> Structs:
    return cast(ValueBot, load("tower-poker", "value-v2")).network
