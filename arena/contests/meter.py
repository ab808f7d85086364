"""Showing how far a contest has come."""

import math
import time

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

_QUICK_SECONDS, _LOG_SECONDS = 5, 30


class Meter:
    """A progress bar on a terminal or in a notebook, and a line now and then in a log."""

    def __init__(self, deals: int, wanted: bool, what: str = "deals") -> None:
        console = Console(stderr=True)
        live = console.is_terminal or console.is_jupyter
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self._bar = Progress(
            *columns, console=console, transient=True, redirect_stdout=False, disable=not (wanted and live)
        )
        self._task, self._deals, self._what = self._bar.add_task(what, total=deals), deals, what
        self._next_line = time.monotonic() + _LOG_SECONDS if wanted and not live else math.inf
        # In a notebook a bar leaves empty outputs behind, so a quick run gets none.
        self._start_at = time.monotonic() + _QUICK_SECONDS
        if not console.is_jupyter:
            self._bar.start()

    def show(self, done: int, forfeits: int = 0) -> None:
        description = f"{self._what}, {forfeits:,} games forfeited" if forfeits else self._what
        self._bar.update(self._task, completed=done, description=description)
        if time.monotonic() > self._start_at:
            self._bar.start()
        if time.monotonic() > self._next_line:
            self._bar.console.print(f"{done:,} of {self._deals:,} {description}", highlight=False)
            self._next_line = time.monotonic() + _LOG_SECONDS

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
