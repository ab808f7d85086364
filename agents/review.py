"""The costliest moves of a recorded game, each judged on what its player could see."""

from dataclasses import dataclass
from typing import Any

from peaktower.agents.advice import Advice
from peaktower.agents.advice.hints import advise, against
from peaktower.agents.advice.phrases import counted, spelt
from peaktower.agents.games import bots_of
from peaktower.agents.loading import label, load
from peaktower.envs.bots import new_games
from peaktower.envs.records import UNDO, Record
from peaktower.evaluators.checks import whole_number

#: How many mistakes a review lists unless it is told otherwise.
LISTED = 5


@dataclass(frozen=True)
class Mistake:
    """A move that was played, beside the one that the adviser prefers."""

    #: The move's place in `Record.moves`, from 1. That list also holds the undos and the moves that they took back.
    move: int
    seat: int
    played: Advice
    #: Its reason compares it with the move that was played.
    best: Advice
    #: The move's number in the game as it finally stood, from 1.
    number: int

    @property
    def cost(self) -> float:
        """The value that was lost: points in TriPeaks, and a share of a win in tower poker."""
        return self.best.value - self.played.value


@dataclass(frozen=True)
class Assessment:
    """How a game's moves compare with the adviser's. Moves that were taken back are not counted."""

    moves: int
    #: The moves for which there was more than one legal action.
    choices: int
    #: Those of them that were neither the adviser's move nor symmetric to it.
    departures: int
    #: Those of them that cost at least 2 points in TriPeaks or 0.005 in tower poker, the worst first.
    mistakes: tuple[Mistake, ...]

    def summary(self) -> str:
        """The counts in a sentence."""
        if not self.choices:
            return f"{'No move left a choice' if self.moves else 'No move was made'}, so there is nothing to review."
        if not self.departures:
            return "The adviser would have made the same choice at every move."
        differing = f"The adviser disagrees with {spelt(self.departures)} of {counted(self.choices, 'choice')}"
        if not self.mistakes:
            return f"{differing}, but none cost enough to matter."
        return f"{differing}, and {spelt(len(self.mistakes))} cost enough to matter."


def assess(record: Record, *, seat: int | None = None, adviser: Any = "best") -> Assessment:
    """Compare each move of a game with the adviser's, on what its player could see. The arguments are `review`'s."""
    if seat is not None:
        whole_number(seat, 0, len(record.players) - 1, "a seat")
    bot, games = load(record.game, adviser), record.positions()
    standing: list[int] = []
    for index, name in enumerate(record.moves):
        standing = standing[:-1] if name == UNDO else [*standing, index]
    moves = [index for index in standing if seat in (None, games[index].to_move)]
    choices = [index for index in moves if len(games[index].legal_actions()) > 1]
    departures = []
    with new_games(bot, len(record.players)) as game_ids:
        # An adviser with memory is shown the forced moves too.
        for index in choices if bot.stateless else moves:
            view, action = games[index].view(), games[index].parse_action(record.moves[index])
            best, *others = advise(view, bot, int(game_ids[view.to_move]), label(adviser))
            for played in others:
                if played.action == action and played.same_as != best.name:
                    number = len(view.history) + 1
                    departures.append(Mistake(index + 1, view.to_move, played, against(view, best, played), number))
    costly = [mistake for mistake in departures if mistake.cost >= bots_of(record.game).smallest_cost]
    return Assessment(len(moves), len(choices), len(departures), tuple(sorted(costly, key=lambda each: -each.cost)))


def review(record: Record, *, seat: int | None = None, adviser: Any = "best", limit: int = LISTED) -> list[Mistake]:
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
    whole_number(limit, 0, len(record.moves) + 1000, "the limit")
    return list(assess(record, seat=seat, adviser=adviser).mistakes[:limit])
