"""What the Gymnasium, PettingZoo and SB3 adapters share: a batch, its spaces, its opponent and its pictures."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from peaktower.envs.batch import Batch
from peaktower.envs.bots import Bot
from peaktower.envs.game import Viewer
from peaktower.envs.layout import Layout, Observations
from peaktower.envs.tower_poker.batch import TowerPokerBatch
from peaktower.envs.tripeaks.batch import TriPeaksBatch
from peaktower.evaluators.names import known_name

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
_BATCHES = {"tripeaks": TriPeaksBatch, "tower-poker": TowerPokerBatch}


class Adapter:
    """Pictures show hidden cards only with `reveal`. Options not named here go to the game's batch."""

    #: Whether a bot takes the other seat of tower poker.
    _one_agent = True
    #: The observation's key beside "action_mask". RLlib's masking module looks for this one.
    _observation_key = "observations"

    def __init__(
        self,
        game: str,
        num_envs: int,
        autoreset: str,
        /,
        *,
        render_mode: str | None = None,
        reveal: bool = False,
        mask_in_observation: bool = False,
        **options: Any,
    ) -> None:
        batch_type = _BATCHES[known_name(game, _BATCHES, "game")]
        if batch_type is TowerPokerBatch and self._one_agent and options.setdefault("opponent", "random") is None:
            raise ValueError("this environment needs an opponent; PettingZoo's and TowerPokerBatch play both seats")
        self.render_mode = render_mode and known_name(render_mode, METADATA["render_modes"], "render mode")
        self.reveal, self._mask_in_observation = reveal, mask_in_observation
        self.batch: Batch[Any] = batch_type(num_envs, autoreset=autoreset, **options)

    @property
    def layout(self) -> Layout:
        return self.batch.layout

    @property
    def opponent(self) -> Bot | None:
        """Assign a bot or a name to replace it at once."""
        return self.batch.opponent

    @opponent.setter
    def opponent(self, opponent: Bot | str) -> None:
        self.batch.opponent = opponent

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """One game's observation space and action space."""
        actions, position = self.batch.kernels.rules.ACTIONS, spaces.Box(0, self.layout.high, dtype=np.int8)
        if not self._mask_in_observation:
            return position, spaces.Discrete(actions)
        return spaces.Dict(self._observed(position, spaces.Box(0, 1, (actions,), np.int8))), spaces.Discrete(actions)

    def _observed(self, observation: Any, mask: Any) -> Any:
        return {self._observation_key: observation, "action_mask": mask} if self._mask_in_observation else observation

    def _final_observations(self, observations: Observations) -> list[Any]:
        masks = np.zeros((len(observations), self.batch.kernels.rules.ACTIONS), np.int8)
        return list(map(self._observed, observations, masks))

    def _deal_options(self, options: dict[str, Any] | None) -> dict[str, Any]:
        """The reset options that choose a deal. Others cannot be errors: checkers and wrappers pass their own."""
        if not options:
            return {}
        known = self.batch.deal_fields
        if unknown := [name for name, value in options.items() if name not in known and value is not None]:
            warnings.warn(f"ignoring the reset options {unknown}; the known ones are {', '.join(known)}", stacklevel=3)
        return {name: options[name] for name in known if name in options}

    def _frame(self, row: int, mode: str | None, viewer: Viewer | None = None) -> str | NDArray[np.uint8] | None:
        """A game as the viewer, by default the agent, sees it. In "human" mode it is printed."""
        if mode is None:
            return None
        from peaktower.envs import pictures  # slow to import, and SB3 asks for a render mode that it may never use

        game = self.batch.game(row)
        position = game if self.reveal else game.view(self.batch.seat(row) if viewer is None else viewer)
        if mode == "human":
            print(pictures.text(position, reveal=self.reveal))
            return None
        return (pictures.text if mode == "ansi" else pictures.image)(position, reveal=self.reveal)
