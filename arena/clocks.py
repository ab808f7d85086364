"""Time banks with an increment, on a time source that tests and servers can supply."""

import time
from collections.abc import Callable
from dataclasses import dataclass

#: Seconds from any origin. It must never run backwards.
TimeSource = Callable[[], float]

MAX_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class TimeControl:
    """The time that each player has for a game.

    Args:
        bank: Seconds at the start.
        increment: Seconds added after each placement.

    Raises:
        ValueError: The bank is not positive, the increment is negative, or either is over a day.
    """

    bank: float
    increment: float = 0

    def __post_init__(self) -> None:
        if not (0 < self.bank <= MAX_SECONDS and 0 <= self.increment <= MAX_SECONDS):
            raise ValueError(
                f"a clock needs a bank above 0 and an increment of 0 or more, each up to {MAX_SECONDS:,} seconds, "
                f"not {self.bank:g}+{self.increment:g}"
            )

    @classmethod
    def parse(cls, text: str) -> "TimeControl":
        """Read "bullet", "blitz" or "rapid", or seconds as `BANK+INCREMENT` or `BANK`.

        Raises:
            ValueError: It is none of these, or the seconds are out of range.
        """
        if preset := PRESETS.get(text.strip().lower()):
            return preset
        try:
            seconds = [float(part) for part in text.split("+", 1)]
        except ValueError:
            raise ValueError(f"unknown clock {text!r:.40}; give {', '.join(PRESETS)}, or seconds as in 90+2") from None
        return cls(*seconds)

    @property
    def preset(self) -> str | None:
        """The name of the preset with these times, if there is one."""
        return next((name for name, control in PRESETS.items() if control == self), None)

    def __str__(self) -> str:
        return self.preset or f"{self.bank:g}+{self.increment:g}"


PRESETS = {"bullet": TimeControl(60, 1), "blitz": TimeControl(180, 2), "rapid": TimeControl(600, 5)}


class Clock:
    """The time that both seats have left in one game. At most one seat's time runs at once.

    Args:
        control: The bank and the increment.
        now: A function that returns the time in seconds.
    """

    def __init__(self, control: TimeControl, now: TimeSource = time.monotonic) -> None:
        self.control, self._now = control, now
        #: The seat whose bank is running down.
        self.running: int | None = None
        self._banks = [float(control.bank)] * 2
        self._since = 0.0

    def left(self, seat: int) -> float:
        """The seconds that a seat has left, which are never below 0."""
        spent = self._now() - self._since if seat == self.running else 0
        return max(self._banks[seat] - spent, 0.0)

    @property
    def flagged(self) -> int | None:
        """The seat that has run out of time."""
        return 0 if self.left(0) == 0 else 1 if self.left(1) == 0 else None

    def start(self, seat: int) -> None:
        """Run this seat's time, and stop the other's."""
        self.stop()
        self.running, self._since = seat, self._now()

    def stop(self) -> None:
        """Stop whichever seat's time is running, as at the end of a game."""
        if self.running is not None:
            self._banks[self.running], self.running = self.left(self.running), None

    def end_turn(self) -> None:
        """After a placement, add the increment and run the other seat's time. If the time had run out, only stop.

        Raises:
            ValueError: The clock is not running.
        """
        if (seat := self.running) is None:
            raise ValueError("the clock is not running")
        self.stop()
        if self._banks[seat] > 0:
            self._banks[seat] += self.control.increment
            self.start(1 - seat)
