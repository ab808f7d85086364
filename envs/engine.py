"""Either game's rules applied to arrays of states: the loops are written once and compiled per game."""

from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_present, copy_record
from peaktower.evaluators.keys import Keys

#: In place of a viewer: in each game, the seat to move.
MOVER = -3


class Engine:
    """Kernels over many games. They check nothing: `rows` must be in range and outputs the right size."""

    def __init__(self, rules: ModuleType, observation: ModuleType, rewards: ModuleType) -> None:
        @kernel
        def deal_all(states: States, settings: State, keys: Keys) -> None:
            for row in range(len(states)):
                copy_record(states[row], settings)
                rules.deal(states[row], keys[row])

        @kernel
        def start_rows(states: States, rows: Integers) -> None:
            for row in rows:
                rules.start(states[row])

        @kernel
        def play_rows(states: States, rows: Integers, actions: Integers) -> int:
            """Play in the games that are not over. If an action is illegal, play nothing and return its index."""
            for index in range(len(rows)):
                if not states[rows[index]].over and not rules.is_legal(states[rows[index]], actions[index]):
                    return index
            for index in range(len(rows)):
                if not states[rows[index]].over:
                    rules.play(states[rows[index]], actions[index])
            return -1

        @kernel
        def hide_all(states: States, viewer: int) -> None:
            for row in range(len(states)):
                rules.hide(states[row], states[row].to_move if viewer == MOVER else viewer)

        @kernel
        def observe_all(states: States, viewer: int, view: State, observations: Observations) -> None:
            """Each game's position as the viewer observes it. `view` is room to work in."""
            for row in range(len(states)):
                copy_present(view, states[row])
                rules.hide(view, view.to_move if viewer == MOVER else viewer)
                observation.fill_position(view, observations[row].view(observation.POSITION_RECORD)[0])

        @kernel
        def sample_all(views: States, keys: Keys, worlds: States) -> None:
            """The same number of worlds for each view, one after the other."""
            each = len(worlds) // len(views)
            for row in range(len(worlds)):
                copy_record(worlds[row], views[row // each])
                rules.sample(worlds[row], keys[row])

        @kernel
        def sample_pasts(worlds: States, keys: Keys) -> None:
            for row in range(len(worlds)):
                rules.sample_past(worlds[row], keys[row])

        @kernel
        def fill_masks(states: States, masks: NDArray[np.int8]) -> None:
            for row in range(len(states)):
                rules.fill_mask(states[row], masks[row])

        @kernel
        def fill_returns(states: States, reward: int, returns: NDArray[np.float32]) -> None:
            for row in range(len(states)):
                for seat in range(rules.SEATS):
                    returns[row, seat] = rewards.earned(states[row], seat, reward, False)

        @kernel
        def replay(state: State, game: State, moves: int) -> None:
            """Advance an earlier state of `game` until it has made that many moves."""
            while state.moves < moves:
                rules.play(state, np.int64(game.history[state.moves]))

        @kernel
        def play_line(line: States, actions: Integers, first: int) -> int:
            """Make each state after `first` from the one before it. Returns the index of an illegal action, or -1."""
            for index in range(first, len(actions)):
                if not rules.is_legal(line[index], actions[index]):
                    return index
                copy_record(line[index + 1], line[index])
                rules.play(line[index + 1], actions[index])
            return -1

        self.rules, self.observation, self.rewards = rules, observation, rewards
        self.deal_all, self.start_rows, self.play_rows, self.replay = deal_all, start_rows, play_rows, replay
        self.play_line = play_line
        self.hide_all, self.observe_all, self.sample_all = hide_all, observe_all, sample_all
        self.sample_pasts, self.fill_masks, self.fill_returns = sample_pasts, fill_masks, fill_returns

    def action_masks(self, states: States) -> NDArray[np.int8]:
        masks = np.zeros((len(states), self.rules.ACTIONS), np.int8)
        self.fill_masks(states, masks)
        return masks

    def returns(self, states: States, reward: int = 0) -> NDArray[np.float32]:
        """(N, seats) so far, by the reward in that place of the game's `REWARDS`."""
        returns = np.empty((len(states), self.rules.SEATS), np.float32)
        self.fill_returns(states, reward, returns)
        return returns


def copy_states(states: States) -> States:
    """NumPy's own `copy` goes field by field, which is many times slower."""
    return states.view(np.uint8).copy().view(states.dtype)


def take_states(states: States, rows: Integers) -> States:
    """A copy of some rows."""
    return states.view(np.uint8).reshape(-1, states.itemsize).take(rows, axis=0).view(states.dtype).reshape(-1)


def put_states(states: States, rows: Integers, others: States) -> None:
    states.view(np.uint8).reshape(-1, states.itemsize)[rows] = others.view(np.uint8).reshape(-1, states.itemsize)
