"""Finishing games between scripts in one call, with no Python between the moves."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from peaktower.envs.state import States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_present, copy_record
from peaktower.evaluators.keys import Keys, fold


@functools.cache
def playing_out(rules: ModuleType, first: Any, last: Any) -> Callable[[States, Keys, States], bool]:
    """The kernel for these scripts in the first seat and the last. It returns False at an illegal action."""
    reads_past = getattr(first, "READS_PAST", True) or getattr(last, "READS_PAST", True)

    @kernel
    def play_out(states: States, keys: Keys, scratch: States) -> bool:
        view = scratch[0]
        for row, state in enumerate(states):
            while not state.over:
                if reads_past:
                    copy_record(view, state)
                else:
                    copy_present(view, state)
                rules.hide(view, state.to_move)
                key = fold(keys[row], state.moves)
                action = last.choose(view, key) if state.to_move else first.choose(view, key)
                if not rules.is_legal(state, action):
                    return False
                rules.play(state, action)
        return True

    return play_out
