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

# Never spent, since loading code, a busy machine and the way to the clock take time too.
_RESERVE_SECONDS = 2.0


@dataclass(frozen=True)
class Budget:
    """A move's thinking ends at whichever comes first of `samples`, `seconds` and its share of a clock.

    `default_samples` holds where there is none of the three. Only samples alone make a move repeatable.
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
        """The seconds for one view's move, with so many moves still to make; `None` if time plays no part."""
        if views.time_left is None:
            return self.seconds
        # An increment follows every second move, and counts only while the bank could do without it.
        spare = max(float(views.time_left[row]) - _RESERVE_SECONDS, 0)
        share = min(spare / (moves_left + 1) + views.increment / 4, spare / 2)
        # Every clock of a batch runs until the whole batch is answered.
        return min(share / len(views), self.seconds or SECONDS_ON_A_CLOCK)

    def rounds(self, seconds: float | None) -> Iterable[range]:
        """The numbers of the samples to take within an allowance that starts now, in runs that end with it."""
        if seconds is None:
            return [range(self.samples or self.default_samples)]
        return self._timed_rounds(self.now() + seconds)

    def _timed_rounds(self, deadline: float) -> Iterator[range]:
        began, done, most = self.now(), 0, self.samples or MAX_SAMPLES
        while done < most and (now := self.now()) < deadline:
            # Half of what would fit at the pace so far, and no more than were timed to find that pace.
            fitting = done * (deadline - now) / (now - began) if now > began else math.inf
            size = min(max(int(min(fitting / 2, done)), 1), most - done)
            yield range(done, done + size)
            done += size
