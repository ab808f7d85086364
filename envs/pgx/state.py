"""The state of a JAX environment, and the way from it back to games and pictures."""

import base64
import math
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pgx
from pgx._src.struct import dataclass, field

from peaktower.envs.arrays import Games
from peaktower.envs.games import game_spec
from peaktower.envs.pgx.steps import Passes, Settings, passes_of

_MOST_PICTURES = 16


class Kind(NamedTuple):
    """What settles the meaning of a state's bytes."""

    game: str
    settings: tuple[tuple[str, Any], ...]
    cards: bool

    @property
    def passes(self) -> Passes:
        return passes_of(game_spec(self.game).game, self.cards)

    def record(self, **choices: int) -> Settings:
        """The settings as kernels take them."""
        record = np.zeros(1, self.passes.settings)
        record["template"] = game_spec(self.game).new(**dict(self.settings)).states
        for name, value in choices.items():
            record[name] = value
        return record

    def __str__(self) -> str:
        return f"{self.game} with {', '.join(f'{name}={value!r}' for name, value in self.settings)}, cards={self.cards}"


@dataclass
class State(pgx.State):  # type: ignore[misc]
    """A pytree with Pgx's fields. Under `vmap`, each has leading axes.

    Attributes:
        current_player: The seat to move, which is always 0 in TriPeaks and against an opponent.
        observation: (size,) `int8`, from that player's side.
        legal_action_mask: (actions,) booleans, which are all true in a finished game.
        rewards: (players,) what the last step paid.
        terminated: The last step ended the game.
        truncated: False, unless your own code sets it to stop a game.
    """

    #: The bytes of the episode, hidden cards included.
    _row: jax.Array
    _kind: Kind = field(pytree_node=False)

    @property
    def env_id(self) -> str:
        return self._kind.game

    def games(self) -> Games:
        """Outside `jit`: a copy of the games with all their cards, in the order of the flattened leading axes.

        Raises:
            ValueError: The bytes of one are no game.
        """
        passes = self._kind.passes
        rows = np.array(self._row, np.uint8, order="C").reshape(-1).view(passes.row)
        if (refused := passes.first_refused(self._kind.record(), rows)) >= 0:
            raise ValueError(f"state {refused} is no game of {self._kind}")
        return Games(passes.game_type, np.ascontiguousarray(rows["episode"]["state"]))

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """The first 16 games as their movers see them. The table has one colour, whatever the theme."""
        canvases = [game.canvas() for game in self.games()[:_MOST_PICTURES]]
        (width, height), columns = canvases[0].image.size, math.ceil(math.sqrt(len(canvases)))
        images = [
            f'<image x="{number % columns * width}" y="{number // columns * height}" width="{width}" height="{height}" '
            f'href="data:image/png;base64,{base64.b64encode(canvas.png()).decode()}"/>'
            for number, canvas in enumerate(canvases)
        ]
        box = f"0 0 {columns * width} {math.ceil(len(canvases) / columns) * height}"
        shown_width = (scale or 1) * width * math.sqrt(columns)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" width="{shown_width:.0f}">{"".join(images)}</svg>'
        )

    def save_svg(self, filename: str | Path, **options: Any) -> None:
        Path(filename).write_text(self.to_svg(**options), "utf-8")
