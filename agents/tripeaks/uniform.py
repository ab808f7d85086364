"""The `random` yardstick: any legal action, uniformly. It never changes."""

from peaktower.envs.tripeaks import rules

choose = rules.random_action
