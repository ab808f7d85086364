"""Tune the weights of the tower poker `heuristic` by self-play, and print them.

    python -m peaktower.experiments.tune_heuristic --steps 300

Each step shifts all the weights at random, plays that bot against the opposite shift, and moves toward the
winner (simultaneous perturbation, Spall 1992). It starts from the weights that the bot has now, and prints
arguments for `WEIGHTS = Weights(...)`. The defaults of `Weights` stay as they are, since `value-v1` needs them.
"""

import numpy as np
import typer

from peaktower.agents.kernel_types import Doubles
from peaktower.agents.tower_poker.heuristic import WEIGHTS, Weights, choose_with
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import fold, seed_key

#: A shift of each weight that changes play noticeably.
SHIFTS = {
    **dict.fromkeys(Weights._fields, 0.12),
    **dict.fromkeys(("rank_hold", "height", "keep_live", "blur"), 0.03),
    **dict.fromkeys(("rank_patience", "suit_patience", "suit_hold", "doubt", "take_margin", "keep_twin"), 0.07),
    **dict.fromkeys(("their_hand", "denial", "keep_joker", "straight_trust"), 0.2),
}


@kernel
def lead(state: State, first: Weights, second: Weights, key: int, deals: int) -> float:
    """The first bot's mean lead in results, from -1 to 1. Half of the deals have jokers."""
    total = 0.0
    for deal in range(deals):
        state.mode = rules.CLASSIC if deal % 2 else 1 + deal // 2 % 3
        for seat in range(rules.SEATS):
            rules.deal(state, fold(key, deal))
            while not state.over:
                weights = first if state.to_move == seat else second
                rules.play(state, choose_with(state, fold(key, state.moves), weights))
            total += rules.result(state, seat) - 0.5
    return total / deals


def as_weights(values: Doubles) -> Weights:
    return Weights(*map(tuple, values.tolist()))


def main(steps: int = 300, deals: int = 12, rate: float = 0.3, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    state = TowerPoker().state
    values, shifts = np.array(WEIGHTS), np.array([[SHIFTS[name]] for name in Weights._fields])
    for step in range(steps):
        shift = shifts * rng.choice((-1, 1), values.shape)
        key = fold(seed_key(seed, "tuning"), step)
        gain = lead(state, as_weights(values + shift), as_weights(values - shift), key, deals)
        values += rate * (1 - step / steps) * gain * shift
    for name, (first, last) in zip(Weights._fields, values, strict=True):
        print(f"{name}=({first:.3f}, {last:.3f}),")


if __name__ == "__main__":
    typer.run(main)
