"""Positions as people type them. Each game's own `typed` module says which entries it takes."""

from typing import Any

from peaktower.envs.game import View
from peaktower.envs.games import game_spec


def parse_view(game: str, text: str) -> View[Any]:
    """The mover's view of a typed position.

    Args:
        game: "tripeaks" or "tower-poker".
        text: Entries of the form `name: value`, one to a line or separated by `;`. Of text with a block between
            two lines of three backticks, such as a language model's prompt, only that block is read.

    Raises:
        ValueError: The text cannot be read, or no game could reach the position. The message says why.
    """
    parts = text.split("```", 3)
    return game_spec(game).parse_view(parts[1].partition("\n")[2] if len(parts) == 3 else text)
