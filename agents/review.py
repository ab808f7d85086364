"""The costliest moves of a recorded game, each judged on what its player could see."""

from dataclasses import dataclass
from typing import Any

from peaktower.agents.games import bots_of
from peaktower.agents.hints import Advice, hint
from peaktower.agents.loading import load
from peaktower.envs.records import UNDO, Record
from peaktower.evaluators.checks import whole_number


@dataclass(frozen=True)
class Mistake:
    """A move that was played, beside the one that the adviser prefers."""

    #: The move's number in the record, from 1.
    move: int
    seat: int
    played: Advice
    best: Advice

    @property
    def cost(self) -> float:
        """The value that was lost: points in TriPeaks, and a share of a win in tower poker."""
        return self.best.value - self.played.value


def review(record: Record, *, seat: int | None = None, adviser: Any = "best", limit: int = 5) -> list[Mistake]:
    """The costliest moves of a game, the worst first. Each is judged on what its player could see.

    Moves that were taken back do not count, nor do costs below 2 points in TriPeaks or 0.005 in tower poker.

    Args:
        record: The game.
        seat: The seat to review. By default, all.
        adviser: The bot that rates the moves, as for `hint`.
        limit: The most mistakes to return.

    Raises:
        ValueError: The seat or the limit is out of range, or the adviser cannot be loaded.
    """
    if seat is not None:
        whole_number(seat, 0, len(record.players) - 1, "a seat")
    whole_number(limit, 0, len(record.moves) + 1000, "the limit")
    bot, games = load(record.game, adviser), record.positions()
    standing: list[int] = []
    for index, name in enumerate(record.moves):
        standing = standing[:-1] if name == UNDO else [*standing, index]
    mistakes = []
    for index in standing:
        game = games[index]
        if seat in (None, game.to_move) and len(game.legal_actions()) > 1:
            advice, action = hint(game.view(), bot), game.parse_action(record.moves[index])
            played = next(each for each in advice if each.action == action)
            mistakes.append(Mistake(index + 1, game.to_move, played, advice[0]))
    costly = (mistake for mistake in mistakes if mistake.cost >= bots_of(record.game).smallest_cost)
    return sorted(costly, key=lambda mistake: -mistake.cost)[:limit]
