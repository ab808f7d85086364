"""The `greedy` yardstick: any card that fits, uniformly, or else a draw. It never changes."""

from peaktower.agents.kernel_types import Doubles
from peaktower.envs.state import State
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import each_bit
from peaktower.evaluators.keys import random_bit


@kernel
def choose(view: State, key: int) -> int:
    slots = rules.playable_slots(view)
    return random_bit(key, slots) if slots else rules.DRAW


@kernel
def fill_worths(view: State, q_values: Doubles) -> None:
    for action in each_bit(rules.legal_bits(view)):
        q_values[action] = action != rules.DRAW
