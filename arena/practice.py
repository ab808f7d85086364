"""A timed game of TriPeaks with its log of moves, and a player's own record of such games."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsIndex

from peaktower.arena.clocks import TimeSource
from peaktower.arena.database import Sql
from peaktower.arena.people.identities import ANONYMOUS, Person
from peaktower.envs.records import MAX_MOVES, UNDO, Record
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.cards import DECK_SIZE


def shuffled_deck() -> list[int]:
    """From the operating system's generator, so that no card that is seen tells of another."""
    return secrets.SystemRandom().sample(range(DECK_SIZE), DECK_SIZE)


class TimedGame:
    """Without a deck, one is shuffled by the operating system's generator."""

    def __init__(
        self, deck: Sequence[int] | None = None, now: TimeSource = time.time, started: float | None = None
    ) -> None:
        self.game = TriPeaks(deck=shuffled_deck() if deck is None else deck)
        #: Every move by name, undos included, and the seconds from the start to each.
        self.moves: list[str] = []
        self.times: list[float] = []
        self._now, self._started = now, now() if started is None else started

    @property
    def seconds(self) -> float:
        """So far, or up to the last move of a finished game."""
        return self.times[-1] if self.game.over else self._elapsed()

    def play(self, move: SupportsIndex | str) -> None:
        """Make a move, or take one back with `UNDO`."""
        if len(self.moves) == MAX_MOVES:
            raise ValueError(f"a game has at most {MAX_MOVES:,} moves and undos")
        if move == UNDO:
            self.game.undo()
            self.moves.append(UNDO)
        else:
            self.moves.append(self.game.action_name(self.game.check(move)))
            self.game.play(move)
        self.times.append(self._elapsed())

    def record(self, player: str, **notes: object) -> Record:
        return Record.of(self.game, [player], moves=self.moves, times=self.times, notes=notes)

    def _elapsed(self) -> float:
        # The wall clock may be set back.
        return max([0.0, *self.times[-1:], self._now() - self._started])


@dataclass(frozen=True)
class OwnRecord:
    """A game counts as played from its first move. The scores are the best finish of each finished game."""

    played: int
    cleared: int
    best: int | None
    mean: float | None


def count_game(sql: Sql, game_id: str, person: Person, timed: TimedGame, **notes: object) -> None:
    """Put a game in the person's record. It may be finished again after an undo, and then keeps its best finish."""
    sql.execute("INSERT OR IGNORE INTO practice_games VALUES (?, ?, 0, FALSE, FALSE, NULL)", [game_id, person.key])
    if timed.game.over:
        cleared, score = timed.game.cleared, timed.game.score
        sql.execute("UPDATE practice_games SET cleared = cleared OR ? WHERE id = ?", [cleared, game_id])
        sql.execute(
            """UPDATE practice_games SET score = ?, record = ?, finished = TRUE
               WHERE id = ? AND (score < ? OR NOT finished)""",
            [score, timed.record(ANONYMOUS, **notes).to_json(), game_id, score],
        )


def own_record(sql: Sql, person: Person) -> OwnRecord:
    query = """SELECT count(*), count(*) FILTER (WHERE cleared),
                      max(score) FILTER (WHERE finished), avg(score) FILTER (WHERE finished)
               FROM practice_games WHERE player_key IN (?, ?)"""
    return OwnRecord(*sql.execute(query, [person.key, person.former_key]).fetchone())
