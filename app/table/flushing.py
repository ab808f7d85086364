"""Nothing is told to a page before the disk has it, and one flush serves all that happened since the last began."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from peaktower.arena.database import Database

# A thread of its own, so that a flush never queues behind other work.
_disk = ThreadPoolExecutor(1)


class Flusher:
    """A flush for each move would limit the server to a few hundred a second, and stop all tables while it lasts."""

    def __init__(self, database: Database) -> None:
        self._database, self._committed, self._flushed = database, 0, 0
        self._flush: asyncio.Task[None] | None = None

    def note_commit(self) -> None:
        self._committed += 1

    async def wait(self) -> None:
        """Return once all commits so far would outlast a power cut. Raises `OSError` if the disk fails."""
        wanted = self._committed
        while self._flushed < wanted:
            if self._flush is None or self._flush.done():
                self._flush = asyncio.create_task(self._flush_all())
            # A page that leaves must not cancel the flush for which others wait.
            await asyncio.shield(self._flush)

    async def _flush_all(self) -> None:
        covered = self._committed
        await asyncio.wrap_future(_disk.submit(self._database.flush_log))
        self._flushed = covered
