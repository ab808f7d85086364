"""Games and views as text and as pictures.

A game is shown as its mover sees it, unless `reveal` asks for the hidden cards. A view has none to reveal.
"""

import io
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.game import Game, Position, View
from peaktower.envs.games import game_module

if TYPE_CHECKING:
    from PIL.Image import Image

_PLAYERS = ("player 0", "player 1")
_LAST_FRAME_SECONDS = 3


def text(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> str:
    """Plain ASCII, names apart, with the cards spelt as moves spell them."""
    return game_module("envs", position.name, "text").describe(_shown(position, reveal), players or _PLAYERS)


def image(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> NDArray[np.uint8]:
    """(height, width, 3) in RGB. The size depends only on the game."""
    return np.array(_draw(position, reveal, players))


def png(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> bytes:
    file = io.BytesIO()
    _draw(position, reveal, players).save(file, "PNG")
    return file.getvalue()


def save_gif(
    path: str | PathLike[str],
    frames: Iterable[tuple[Position, str]],
    *,
    seconds: float = 0.6,
    reveal: bool = False,
    players: Sequence[str] | None = None,
) -> None:
    """Animate positions, each with its caption."""
    from peaktower.envs.canvas import in_fixed_palette

    pictures = [in_fixed_palette(_draw(position, reveal, players, caption)) for position, caption in frames]
    durations = [1000 * seconds] * (len(pictures) - 1) + [1000 * _LAST_FRAME_SECONDS]
    pictures[0].save(path, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0)


def _draw(position: Position, reveal: bool, players: Sequence[str] | None, caption: str = "") -> "Image":
    # A game's picture must not turn round with every turn, so only a view moves its seat to the near side.
    near_seat = (position.seat or 0) if isinstance(position, View) else 0
    canvas = game_module("envs", position.name, "picture").draw(
        _shown(position, reveal), players or _PLAYERS, near_seat
    )
    canvas.caption(caption)
    return canvas.image


def _shown(position: Position, reveal: bool) -> Position:
    """The drawing code shows all that it is given, so this is the one place that keeps cards hidden."""
    return position.view() if isinstance(position, Game) and not reveal else position
