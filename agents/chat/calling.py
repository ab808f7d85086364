"""Making many calls side by side, and waiting for a server that fails."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from peaktower.agents.calls import UnavailableError
from peaktower.agents.chat.lines import Line
from peaktower.agents.chat.server import Answer

Result = TypeVar("Result")

_FIRST_PAUSE, _LONGEST_PAUSE, _CHECK_SECONDS = 0.25, 10, 0.1
# By name, when a wait may be told of again. A server that limits the rate would otherwise fill the log.
_QUIET_SECONDS, _quiet_until = 60, dict[str, float]()

log = logging.getLogger(__name__)


class Caller:
    """It makes the calls for one batch of moves. After a failure it begins no more, and lets those under way finish."""

    def __init__(self, name: str, line: Line, at_once: int, timeout: float, patience: float) -> None:
        self._name, self._line, self._at_once, self._timeout, self._patience = name, line, at_once, timeout, patience
        self._stop = threading.Event()
        #: By thread, when its present call began.
        self._began: dict[int, float] = {}

    def map(self, task: Callable[[int], Result], count: int) -> list[Result]:
        """The task's result for each number below the count. An executor's threads could not be left to a hung call."""
        numbers, results, errors = iter(range(count)), dict[int, Result](), list[BaseException]()

        def work() -> None:
            try:
                for number in numbers:
                    results[number] = task(number)
            except BaseException as error:
                errors.append(error)
                self._stop.set()

        threads = [threading.Thread(target=work, daemon=True) for _ in range(min(count, self._at_once))]
        try:
            for thread in threads:
                thread.start()
            while threads := [thread for thread in threads if thread.is_alive()]:
                overdue = [began for began in self._began.copy().values() if time.monotonic() > began + self._timeout]
                if overdue and not self._stop.is_set():
                    errors.append(
                        UnavailableError(f"{self._name} gave no reply within the timeout of {self._timeout:g} s")
                    )
                    self._stop.set()
                if len(overdue) >= len(threads):
                    break
                threads[0].join(_CHECK_SECONDS)
        finally:
            self._stop.set()
        if errors:
            raise errors[0]
        return [results[number] for number in range(count)]

    @contextmanager
    def call(self, ask: Callable[[], Answer]) -> Iterator[tuple[Answer, float]]:
        """From a task: the answer and its seconds.

        The slot is kept between tries, so that a busy server gets no new calls, and until the answer has been stored.
        """
        pause = _FIRST_PAUSE
        with self._line.slot(self._stop):
            while not (self._stop.is_set() or self._line.is_closed):
                self._began[threading.get_ident()] = began = time.monotonic()
                try:
                    answer = ask()
                    break
                except (ConnectionError, TimeoutError) as error:
                    wait = self._pause_after(error, pause)
                finally:
                    del self._began[threading.get_ident()]
                self._stop.wait(wait)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                raise UnavailableError(f"the calls to {self._name} were stopped")
            self._line.note_answer()
            yield answer, time.monotonic() - began

    def _pause_after(self, error: OSError, pause: float) -> float:
        failing_for = self._line.note_failure()
        if (left := self._patience - (failing_for or 0)) <= 0:
            waited = f" for {self._patience:g} s" if self._patience else ""
            raise UnavailableError(f"{self._name} has not answered{waited}: {error}") from None
        if failing_for is None and time.monotonic() > _quiet_until.get(self._name, 0):
            _quiet_until[self._name] = time.monotonic() + _QUIET_SECONDS
            log.warning("Waiting up to %g s for %s: %s", self._patience, self._name, error)
        # The pauses differ, so that the calls do not all come back at once. No move depends on them.
        return min(max(getattr(error, "retry_after", 0), pause * random.SystemRandom().uniform(0.5, 1)), left)
