"""Either game's rules applied to arrays of states: the loops are written once and compiled per game."""

from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys


class Engine:
    """Kernels over many games. They check nothing: `rows` must be in range and outputs the right size."""

    def __init__(self, rules: ModuleType) -> None:
        @kernel
        def deal_all(states: States, settings: State, keys: Keys) -> None:
            for row in range(len(states)):
                copy_record(states[row], settings)
                rules.deal(states[row], keys[row])

        @kernel
        def play_rows(states: States, rows: Integers, actions: Integers) -> None:
            for index in range(len(rows)):
                rules.play(states[rows[index]], actions[index])

        @kernel
        def fill_masks(states: States, masks: NDArray[np.int8]) -> None:
            for row in range(len(states)):
                rules.fill_mask(states[row], masks[row])

        @kernel
        def random_actions(states: States, keys: Keys, actions: Integers) -> None:
            for row in range(len(states)):
                actions[row] = rules.random_action(states[row], keys[row])

        @kernel
        def replay(state: State, game: State, moves: int) -> None:
            """Advance an earlier state of `game` until it has made that many moves."""
            while state.moves < moves:
                rules.play(state, np.int64(game.history[state.moves]))

        self.rules, self.deal_all, self.play_rows = rules, deal_all, play_rows
        self.fill_masks, self.random_actions, self.replay = fill_masks, random_actions, replay

    def action_masks(self, states: States) -> NDArray[np.int8]:
        masks = np.zeros((len(states), self.rules.ACTIONS), np.int8)
        self.fill_masks(states, masks)
        return masks


def copy_states(states: States) -> States:
    """NumPy's own `copy` goes field by field, which is many times slower."""
    return states.view(np.uint8).copy().view(states.dtype)
