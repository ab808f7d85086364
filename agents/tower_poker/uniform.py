"""The `random` yardstick: any legal action, uniformly. It never changes."""

from peaktower.envs.tower_poker import rules

READS_PAST = False

choose = rules.random_action
