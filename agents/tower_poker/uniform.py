"""The `random` yardstick: any legal action, uniformly. It never changes."""

from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.compiling import kernel

READS_PAST = False


@kernel
def choose(view: State, key: int) -> int:
    return rules.random_action(view, key)
