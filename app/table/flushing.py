"""Nothing is told to a page before the disk has it, and one flush serves all that happened since the last began."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from peaktower.arena.database import Database

# One thread, so that those who queue behind a flush find that it, or the next, has served them.
_disk = ThreadPoolExecutor(1)


class Flusher:
    """A flush for each move would limit the server to a few hundred a second, and stop all tables while it lasts."""

    def __init__(self, database: Database) -> None:
        self._database, self._committed, self._flushed = database, 0, 0

    def note_commit(self) -> None:
        self._committed += 1

    async def wait(self) -> None:
        """Return once all commits so far would outlast a power cut. Raises `OSError` if the disk fails."""
        if self._flushed < self._committed:
            await asyncio.wrap_future(_disk.submit(self._flush, self._committed))

    def _flush(self, wanted: int) -> None:
        if self._flushed < wanted:
            covered = self._committed
            self._database.flush_log()
            self._flushed = covered
