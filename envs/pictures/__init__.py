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
    """The position as text, in plain ASCII apart from the players' names. Cards are spelt as in moves.

    Args:
        position: A game or a view.
        reveal: Show a game's hidden cards too.
        players: A name for each seat.
    """
    return position.text(reveal=reveal, players=players)


def image(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> NDArray[np.uint8]:
    """The position as a (height, width, 3) RGB array, whose size depends only on the game. Arguments as for `text`."""
    return np.array(position.canvas(reveal=reveal, players=players).image)


def png(position: Position, *, reveal: bool = False, players: Sequence[str] | None = None) -> bytes:
    """The position as the content of a PNG file. Arguments as for `text`."""
    return position.canvas(reveal=reveal, players=players).png()


def save_gif(
    path: str | PathLike[str],
    frames: Iterable[tuple[Position, str]],
    *,
    seconds: float = 0.6,
    reveal: bool = False,
    players: Sequence[str] | None = None,
) -> None:
    """Write an animation that loops.

    Args:
        path: The file to write.
        frames: One or more positions, each with its caption.
        seconds: How long each frame is shown. The last one stays for 3 seconds.
        reveal: Show a game's hidden cards too.
        players: A name for each seat.

    Raises:
        OSError: The file cannot be written.
    """
    pictures = [position.canvas(reveal=reveal, players=players).gif_frame(caption) for position, caption in frames]
    durations = [1000 * seconds] * (len(pictures) - 1) + [1000 * _LAST_FRAME_SECONDS]
    pictures[0].save(path, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0)
