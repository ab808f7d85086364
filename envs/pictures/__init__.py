"""Games and views as text and as pictures.

A game is shown as its mover sees it, unless `reveal` asks for the hidden cards. A view has none to reveal.
`players` are the names to show for the seats.
"""

from collections.abc import Iterable, Sequence
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.game import Position

_LAST_FRAME_SECONDS = 3


def text(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> str:
    """Plain ASCII, names apart, with the cards spelt as moves spell them."""
    return position.text(reveal=reveal, players=players)


def image(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> NDArray[np.uint8]:
    """A (height, width, 3) array in RGB. The size depends only on the game."""
    return np.array(position.canvas(reveal=reveal, players=players).image)


def png(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> bytes:
    """The content of a PNG file."""
    return position.canvas(reveal=reveal, players=players).png()


def save_gif(
    path: str | PathLike[str],
    frames: Iterable[tuple[Position, str]],
    *,
    seconds: float = 0.6,
    reveal: bool = False,
    players: Sequence[str] | None = None,
) -> None:
    """Write an animation of positions, each with its caption and shown for so many seconds."""
    pictures = [position.canvas(reveal=reveal, players=players).gif_frame(caption) for position, caption in frames]
    durations = [1000 * seconds] * (len(pictures) - 1) + [1000 * _LAST_FRAME_SECONDS]
    pictures[0].save(path, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0)
