"""Pauses that let people follow a bot's moves, without costing the bot its time."""

import time


class PacedTime:
    """A time source that stands still during `pause`, which is only called on a bot's turn."""

    def __init__(self) -> None:
        # One tuple, so that a reader in another thread never sees half of a change.
        self._lag_and_stop = 0.0, float("inf")

    def __call__(self) -> float:
        lag, stop = self._lag_and_stop
        return min(time.monotonic() - lag, stop)

    def pause(self, seconds: float) -> None:
        stop = self()
        self._lag_and_stop = self._lag_and_stop[0], stop
        time.sleep(seconds)
        self._lag_and_stop = time.monotonic() - stop, float("inf")
