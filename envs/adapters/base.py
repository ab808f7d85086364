"""What the Gymnasium, PettingZoo and SB3 adapters share: a batch, its spaces, its opponent and its pictures."""

import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from peaktower.envs import pictures
from peaktower.envs.batches.batch import Batch
from peaktower.envs.batches.settings import FixedSettings
from peaktower.envs.bots import Bot
from peaktower.envs.game import Viewer
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Layout, Observations
from peaktower.evaluators.checks import flag, known_name
from peaktower.evaluators.keys import generator_key

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


class _MaskForm(NamedTuple):
    """How a library wants an observation and its mask in one dictionary."""

    observation_key: str = "observations"
    mask_key: str = "action_mask"
    observation_type: Any = np.int8
    mask_type: Any = np.int8


_MASK_FORMS = {
    "rllib": _MaskForm("observations", "action_mask", np.float32),  # its networks convert nothing
    "pettingzoo": _MaskForm("observation", "action_mask"),
    "tianshou": _MaskForm("obs", "mask", mask_type=np.bool_),
}


class EnvAdapter(FixedSettings):
    """Pictures show hidden cards only with `reveal`. Options not named here go to the game's batch."""

    #: Whether a bot takes the other seat of tower poker.
    _one_agent = True
    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None

    def __init__(
        self,
        game: str,
        num_envs: int,
        autoreset: str,
        /,
        *,
        render_mode: str | None = None,
        reveal: bool = False,
        mask_in_observation: bool | str = False,
        **options: Any,
    ) -> None:
        spec = game_spec(game)
        if spec.seats > 1 and self._one_agent and options.setdefault("opponent", "random") is None:
            raise ValueError("this environment needs an opponent; PettingZoo's and TowerPokerBatch play both seats")
        if "autoreset" in options:
            raise ValueError(
                "autoreset is an option of the batches; a Gymnasium vector environment takes autoreset_mode"
            )
        self.render_mode, self.reveal = render_mode, reveal
        if isinstance(mask_in_observation, str):
            self._mask_form: _MaskForm | None = _MASK_FORMS[
                known_name(mask_in_observation, _MASK_FORMS, "mask_in_observation")
            ]
        else:
            self._mask_form = _MaskForm() if flag(mask_in_observation, "mask_in_observation") else None
        self.batch: Batch[Any] = spec.batch(num_envs, autoreset=autoreset, **options)
        self._settings = {**self.batch.settings, "mask_in_observation": mask_in_observation}

    @property
    def render_mode(self) -> str | None:
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._render_mode = None if mode is None else known_name(mode, METADATA["render_modes"], "render mode")

    @property
    def reveal(self) -> bool:
        return self._reveal

    @reveal.setter
    def reveal(self, reveal: bool) -> None:
        self._reveal = flag(reveal, "reveal")

    @property
    def settings(self) -> Mapping[str, Any]:
        """The keywords that cannot be changed once the environment is made. Each is also an attribute."""
        return MappingProxyType(self._settings)

    @property
    def seat(self) -> Any:
        """The agent's seat in each game."""
        return [self.batch.seat(row) for row in range(self.batch.num_envs)]

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Assigning one seeds the deals from it, beginning with the next."""
        return gymnasium.Env.np_random.fget(self)  # type: ignore[attr-defined]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        if not isinstance(generator, np.random.Generator):
            raise ValueError(f"np_random must be a NumPy Generator, not {generator!r:.60}")
        self._np_random, self._np_random_seed = generator, -1
        self.batch.seed(generator_key(generator))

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
        actions, form = self.batch.kernels.rules.ACTIONS, self._mask_form
        position = spaces.Box(0, self.layout.high, dtype=form.observation_type if form else np.int8)
        if not form:
            return position, spaces.Discrete(actions)
        parts = {form.observation_key: position, form.mask_key: spaces.Box(0, 1, (actions,), form.mask_type)}
        return spaces.Dict(parts), spaces.Discrete(actions)  # type: ignore[arg-type]

    def _observed(self, observation: Observations, mask: NDArray[np.int8]) -> Any:
        """The observation alone, or a dictionary that also holds a copy of the mask."""
        if not (form := self._mask_form):
            return observation
        return {
            form.observation_key: observation.astype(form.observation_type, copy=False),
            form.mask_key: mask.astype(form.mask_type),
        }

    def _of_rows(self, name: str, rows: Iterable[int]) -> list[Any]:
        """An attribute of each of these games' environments, or what a method of theirs returns."""
        if name == "action_masks":
            return list(self.batch.action_masks()[list(rows)])
        if name == "render":
            return [self._frame(row, self.render_mode) for row in rows]
        if name in ("game", "seat"):
            return list(map(getattr(self.batch, name), rows))
        if callable(value := getattr(self, name)) and name != "opponent":
            raise AttributeError(f"the environments have the methods action_masks and render, not {name!r}")
        return [value for _ in rows]

    def _set_for_all(self, name: str, value: Any) -> None:
        if name not in self.settings:
            known_name(name, ("opponent", "np_random", "render_mode", "reveal"), "setting to change")
        setattr(self, name, value)

    def _deal_options(self, options: dict[str, Any] | None) -> dict[str, Any]:
        """The reset options that choose a deal. Others cannot be errors: checkers and wrappers pass their own."""
        if not options:
            return {}
        known = (*self.batch.deal_fields, "decks", "games")
        if unknown := [name for name, value in options.items() if name not in known and value is not None]:
            warnings.warn(f"ignoring the reset options {unknown}; the known ones are {', '.join(known)}", stacklevel=3)
        return {name: options[name] for name in known if name in options}

    def _frame(self, row: int, mode: str | None, viewer: Viewer | None = None) -> str | NDArray[np.uint8] | None:
        """A game as the viewer, by default the agent, sees it. In "human" mode it is printed."""
        if mode is None:
            return None
        game = self.batch.game(row)
        position = game if self.reveal else game.view(self.batch.seat(row) if viewer is None else viewer)
        if mode == "human":
            print(pictures.text(position, reveal=self.reveal))
            return None
        return (pictures.text if mode == "ansi" else pictures.image)(position, reveal=self.reveal)
