"""The correction that turns a tower poker value network's tower outputs into chances that come true."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

from peaktower.envs.state import State, States
from peaktower.envs.tower_poker.rules import MAX_TURNS


class TowerCorrection(BaseModel):
    """The outputs' log-odds are scaled and then lowered. It is stored with the weights that it was fitted to.

    Raw outputs tend to run high: each tower counts on the hand's best cards, and self-play picks the moves whose
    errors flatter. The defaults change nothing. Only hints use a correction, and play never does.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scale: float = 1
    #: What is taken off at the first turn and at the last. The turns between get a blend.
    first_shift: float = 0
    last_shift: float = 0
    #: Taken off while the mover has a joker in reserve, which every tower counts on and only one can have.
    joker_shift: float = 0

    def chances(self, view: State, outputs: ArrayLike) -> list[float]:
        """For the outputs that the network gave for a move from this view."""
        log_odds = correction_terms(view, outputs) @ list(self.model_dump().values())
        return (1 / (1 + np.exp(-log_odds))).tolist()


def correction_terms(views: State | States, outputs: ArrayLike) -> NDArray[np.float64]:
    """For each output of a view, or of each of many, what each field of a `TowerCorrection` is multiplied by."""
    played = views["height"].sum(axis=(-2, -1))[..., None] / MAX_TURNS
    has_joker = np.take_along_axis(views["in_reserve"], views["to_move"][..., None], axis=-1)
    chances = np.clip(np.asarray(outputs, float), 1e-9, 1 - 1e-9)
    log_odds = np.log(chances / (1 - chances))
    return np.stack(np.broadcast_arrays(log_odds, played - 1, -played, -has_joker), axis=-1)
