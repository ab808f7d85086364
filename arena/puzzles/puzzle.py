"""One puzzle, and what a move or a reply is worth in it."""

import contextlib
import functools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StrictBool, field_validator, model_validator

from peaktower.envs.game import View
from peaktower.envs.games import TOWER_POKER, TRIPEAKS, game_spec
from peaktower.envs.text import parse_reply, position_text
from peaktower.envs.typed import parse_view

VERSION = 1
DIFFICULTIES = ("easy", "medium", "hard")
#: The reward of a reply with no legal move, which is less than that of the worst move.
NO_MOVE_REWARD = -1.0

# A program that passes a file on may round its numbers, and equal values stay equal all the same.
_TIE = 1e-6
# It may also write 5 as 5.0 or "5".
_Setting = Annotated[StrictBool | int | str | None, Field(union_mode="left_to_right")]


class Puzzle(BaseModel):
    """A position with each legal move's exact value. It is one line of a puzzle file, which needs only those two.

    Raises:
        ValueError: The position cannot be read, or the values are not those of its legal moves.
    """

    version: int = VERSION
    #: "tripeaks" or "tower-poker". Left out, it follows from the position.
    game: str = ""
    #: "seeded" for training, or the fixed "validation" or "test".
    deal_set: str | None = None
    #: "easy" if `greedy` plays a best move, "medium" if playing each move out with `greedy` finds one, or "hard".
    difficulty: Literal["easy", "medium", "hard"] | None = None
    #: The number of cards that are unknown: in TriPeaks' board and stock, or in tower poker's hidden deck.
    hidden: int | None = None
    prompt: str | None = None
    #: As `parse_view` reads it.
    position: str
    #: By the name of each legal move: the expected final score, or in tower poker the expected result from 0 to 1.
    values: dict[str, Annotated[float, Field(allow_inf_nan=False, ge=-1e9, le=1e9)]]
    #: The game's settings, its deal and its moves so far, for a bot that reads the history. No prompt shows them.
    settings: dict[str, _Setting] | None = None
    deck: str | None = None
    jokers: list[str] | None = None
    history: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_blank_fields(cls, row: Any) -> Any:
        """A library of tables fills the cells that a row lacks with `None` or NaN."""
        return {name: cell for name, cell in row.items() if not _is_blank(cell)} if isinstance(row, dict) else row

    @field_validator("values", mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        """A library of tables gives every row the moves of all rows, with `None` for the others'."""
        return (
            {name: value for name, value in values.items() if value is not None} if isinstance(values, dict) else values
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_board = re.search(r"\bboard *[:=]", re.sub("full.?board", "", self.position.lower()))
        self.game = self.game or (TRIPEAKS if has_board else TOWER_POKER).game.name
        legal = self._typed.legal_actions()
        if not legal or sorted(self.action_values) != legal or len(self.values) != len(legal):
            names = ", ".join(map(self._typed.action_name, legal)) or "none"
            raise ValueError(f"the values must be those of the legal moves, which are {names}")
        return self

    @functools.cached_property
    def _typed(self) -> View[Any]:
        return parse_view(self.game, self.position)

    @functools.cached_property
    def action_values(self) -> dict[int, float]:
        """The values by the actions' numbers."""
        return {self._typed.parse_action(name): value for name, value in self.values.items()}

    @property
    def spread(self) -> float:
        """The best move's value less the worst move's."""
        return max(self.values.values()) - min(self.values.values())

    def view(self) -> View[Any]:
        """The mover's view. It has the real game's history, if the puzzle has that and it leads to the position."""
        with contextlib.suppress(ValueError, TypeError):
            deal = {"deck": self.deck or ""} | ({"jokers": self.jokers} if self.jokers else {})
            game = game_spec(self.game).new(**self.settings or {}, **deal)
            for move in (self.history or "").split():
                game.play(move)
            if position_text(view := game.view()) == position_text(self._typed):
                return view
        return parse_view(self.game, self.position)

    def regret(self, action: int) -> float:
        """The best move's value less this action's. An illegal action counts as the worst move."""
        regret = max(self.values.values()) - self.action_values.get(action, min(self.values.values()))
        return regret if regret > _TIE else 0.0

    def reward(self, reply: str) -> float:
        """1 for a reply with a best move, 0 for the worst, in proportion between them, and -1 for no legal move."""
        try:
            regret = self.regret(parse_reply(self._typed, reply))
        except ValueError:
            return NO_MOVE_REWARD
        return 1 - regret / self.spread if regret else 1.0


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def puzzle_reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]],
    position: Sequence[str],
    values: Sequence[dict[str, float]],
    **_: Any,
) -> list[float]:
    """`Puzzle.reward` for a batch, as TRL calls a reward function: with the replies and a puzzle file's columns.

    Args:
        completions: Each is a reply, or a list of messages that ends with one.
        position: Each one's position.
        values: Each one's values.
    """
    replies = [said if isinstance(said, str) else said[-1].get("content") or "" for said in completions]
    rows = zip(replies, position, values, strict=True)
    return [Puzzle(position=text, values=own).reward(reply) for reply, text, own in rows]
