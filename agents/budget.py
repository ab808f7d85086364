"""How long a searching bot thinks: a count of samples, a time, or a share of its clock's bank."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from peaktower.envs.arrays import Views
from peaktower.evaluators.checks import positive_number, whole_number

MAX_SAMPLES = 10**9
MAX_SECONDS = 3600
#: The most that a move takes from a clock unless `seconds` is given. More adds little, and people are waiting.
SECONDS_ON_A_CLOCK = 0.25

# This much of a clock is never spent, since loading code, a busy machine and sending the move back take time too.
_RESERVE_SECONDS = 2.0


@dataclass(frozen=True)
class Budget:
    """Ends a move's search at whichever comes first of `samples`, `seconds` and its share of the time on a clock.

    A move is repeatable only when time plays no part.

    Args:
        default_samples: The limit when there is none of those three.
        samples: The most samples for a move.
        seconds: The most seconds for a move.
        now: A function that returns the time in seconds.

    Raises:
        ValueError: `samples` or `seconds` is not positive, or is too large.
    """

    default_samples: int
    samples: int | None = None
    seconds: float | None = None
    now: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        if self.samples is not None:
            whole_number(self.samples, 1, MAX_SAMPLES, "samples")
        if self.seconds is not None:
            positive_number(self.seconds, MAX_SECONDS, "seconds")

    def allowance(self, views: Views, row: int, moves_left: int) -> float | None:
        """The seconds to spend on one move, or `None` if time plays no part.

        Args:
            views: All the views that the bot was given in this call.
            row: The one whose move this is.
            moves_left: About how many more moves the bot must make in that game.
        """
        if views.time_left is None:
            return self.seconds
        # A turn has two moves and one increment. Counting on it must never cost more than half of the spare time.
        spare = max(float(views.time_left[row]) - _RESERVE_SECONDS, 0)
        share = min(spare / (moves_left + 1) + views.increment / 4, spare / 2)
        # Every game's clock keeps running until the bot has answered for all of them, so the games share the time.
        return min(share / len(views), self.seconds or SECONDS_ON_A_CLOCK)

    def rounds(self, seconds: float | None) -> Iterable[range]:
        """Ranges of sample numbers. Take the samples of each range in turn, and the search ends on time.

        Args:
            seconds: The result of `allowance`. The time runs from this call.
        """
        if seconds is None:
            return [range(self.samples or self.default_samples)]
        return self._timed_rounds(self.now() + seconds)

    def _timed_rounds(self, deadline: float) -> Iterator[range]:
        began, done, most = self.now(), 0, self.samples or MAX_SAMPLES
        while done < most and (now := self.now()) < deadline:
            # Take half of the samples that would fit at the pace so far, but never more than have been timed already.
            fitting = done * (deadline - now) / (now - began) if now > began else math.inf
            size = min(max(int(min(fitting / 2, done)), 1), most - done)
            yield range(done, done + size)
            done += size
