"""A timed game of TriPeaks with its log of moves."""

import secrets
import time
from collections.abc import Sequence
from typing import SupportsIndex

from peaktower.arena.clocks import TimeSource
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
