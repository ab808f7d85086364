"""What the processes of a run share about a server, as files beside the transcripts. A kill frees a file's lock."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from peaktower.agents.calls import digest

#: The folder of those files, which lasts only as long as the run.
SLOTS = ".slots"

_CLOSED, _POLL_SECONDS, _CLOSING_SECONDS = "closed", 0.01, 600

log = logging.getLogger(__name__)


class Line:
    """The way to one server: a slot for each call at a time, and since when the calls have been failing."""

    def __init__(self, folder: Path | None, server: object, slots: int) -> None:
        self._folder, self._slots = folder and folder / SLOTS / digest(server), slots
        self._next_slot, self._queue = 0, threading.Lock()
        self._failing_since: float | None = None
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)

    @property
    def is_closed(self) -> bool:
        return bool(self._folder and self._folder.with_name(_CLOSED).exists())

    @contextlib.contextmanager
    def slot(self, stop: threading.Event) -> Iterator[None]:
        """Wait for a free slot, unless told to stop. Without a folder, the caller's number of threads is the limit."""
        with contextlib.ExitStack() as held:
            with self._queue:
                while self._folder and not self._take_a_slot(held) and not stop.wait(_POLL_SECONDS):
                    pass
            yield

    def _take_a_slot(self, held: contextlib.ExitStack) -> bool:
        from filelock import FileLock, Timeout  # slow to import

        for _ in range(self._slots):
            self._next_slot = (self._next_slot + 1) % self._slots
            with contextlib.suppress(Timeout):
                held.enter_context(FileLock(f"{self._folder}/{self._next_slot}").acquire(blocking=False))
                return True
        return False

    def note_failure(self) -> float | None:
        """The seconds for which every call has failed, or `None` if this failure is the first."""
        if not self._folder:
            since, self._failing_since = self._failing_since, self._failing_since or time.time()
            return since and time.time() - since
        with contextlib.suppress(FileExistsError):
            (self._folder / "failing").touch(exist_ok=False)
            return None
        with contextlib.suppress(FileNotFoundError):  # another call has just been answered
            return time.time() - (self._folder / "failing").stat().st_mtime
        return 0

    def note_answer(self) -> None:
        self._failing_since = None
        if self._folder:
            (self._folder / "failing").unlink(missing_ok=True)


def close_lines(folder: Path) -> None:
    """Let no further call begin, and wait a while for those under way, since they will be paid for."""
    if not (folder / SLOTS).is_dir() or (folder / SLOTS / _CLOSED).exists():
        return
    from filelock import FileLock, Timeout

    (folder / SLOTS / _CLOSED).touch()
    log.warning("Waiting up to %d s for the calls under way. Ctrl-C stops at once.", _CLOSING_SECONDS)
    deadline = time.monotonic() + _CLOSING_SECONDS
    for slot in (folder / SLOTS).glob("*/[0-9]*"):
        with contextlib.suppress(Timeout), FileLock(slot).acquire(timeout=max(deadline - time.monotonic(), 0)):
            pass
