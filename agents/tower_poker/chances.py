"""The value network's tower outputs, corrected into chances that come true.

They run high, by up to a tenth: each tower counts on the hand's best cards, and self-play picks the moves whose
errors flatter. The correction is a logistic fit to 700 validation games of `value-v1`. Play does not use it.
"""

import math

from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.rules import MAX_TURNS

# The log-odds are scaled, and then lowered by an amount that goes from the first turn's to the last's.
_SCALE, _FIRST_SHIFT, _LAST_SHIFT = 0.89, 0.06, 0.24
# Each tower also counts on a joker in reserve, which only one can have.
_JOKER_SHIFT = 0.27


def tower_chances(view: TowerPokerView, outputs: list[float]) -> list[float]:
    """For the outputs that the network gave for a move from this view."""
    played = int(view.state["height"].sum()) / MAX_TURNS
    shift = _FIRST_SHIFT + played * (_LAST_SHIFT - _FIRST_SHIFT)
    handicap = math.exp(shift + _JOKER_SHIFT * view.jokers_in_reserve[view.to_move])
    return [output**_SCALE / (output**_SCALE + handicap * (1 - output) ** _SCALE) for output in outputs]
