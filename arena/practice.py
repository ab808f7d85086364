"""A timed game of TriPeaks with its log of moves, and a player's own record of such games."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsIndex

from peaktower.arena.clocks import TimeSource
from peaktower.arena.database import Database
from peaktower.arena.players import player_key
from peaktower.envs.records import MAX_MOVES, UNDO, Record
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.cards import DECK_SIZE


class TimedGame:
    """Without a deck, one is shuffled by the operating system's generator."""

    def __init__(
        self, deck: Sequence[int] | None = None, now: TimeSource = time.time, started: float | None = None
    ) -> None:
        self.game = TriPeaks(deck=secrets.SystemRandom().sample(range(DECK_SIZE), DECK_SIZE) if deck is None else deck)
        self.id = secrets.token_hex(16)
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

    def record(self, player: str) -> Record:
        return Record.of(self.game, [player], moves=self.moves, times=self.times)

    def _elapsed(self) -> float:
        # The wall clock may be set back.
        return max([0.0, *self.times[-1:], self._now() - self._started])


@dataclass(frozen=True)
class OwnRecord:
    """A game counts as played from its first move. The scores are those of finished games."""

    played: int
    cleared: int
    best: int | None
    mean: float | None


def count_game(database: Database, player: str, timed: TimedGame) -> None:
    """Put a game in the player's record, or bring it up to date there."""
    game = timed.game
    with database.transaction() as sql:
        row = [timed.id, player_key(player), game.score, game.over, game.cleared]
        sql.execute("REPLACE INTO practice_games VALUES (?, ?, ?, ?, ?)", row)


def own_record(database: Database, player: str) -> OwnRecord:
    query = """SELECT count(*), count(*) FILTER (WHERE cleared),
                      max(score) FILTER (WHERE finished), avg(score) FILTER (WHERE finished)
               FROM practice_games WHERE player_key = ?"""
    with database.transaction(write=False) as sql:
        return OwnRecord(*sql.execute(query, [player_key(player)]).fetchone())
