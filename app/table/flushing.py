"""Nothing is told to a page before the disk has it, and one flush serves all that happened since the last began."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from fastapi import status
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from peaktower.arena.database import Database

# A thread of its own, so that a flush never queues behind a password's hash.
_disk = ThreadPoolExecutor(1)

log = logging.getLogger(__name__)


class Flusher:
    """A flush for each move would limit the server to a few hundred a second, and stop all tables while it lasts."""

    def __init__(self, database: Database) -> None:
        self._database, self._committed, self._flushed = database, 0, 0
        self._flushing: asyncio.Future[None] | None = None

    def note_commit(self) -> None:
        self._committed += 1

    async def wait(self) -> None:
        """Return once all commits so far would outlast a power cut. Raises `OSError` if the disk fails."""
        wanted = self._committed
        while self._flushed < wanted:  # a flush that is under way may have begun too early
            if self._flushing is None or self._flushing.done():
                self._flushing = asyncio.wrap_future(_disk.submit(self._flush))
            await asyncio.shield(self._flushing)

    def _flush(self) -> None:
        covered = self._committed
        self._database.flush_log()
        self._flushed = covered


class FlushBeforeAnswering:
    """Holds back every answer of the API. A refusal can acknowledge a move too, as the repeat of one."""

    def __init__(self, app: ASGIApp, flusher: Flusher) -> None:
        self._app, self._flusher = app, flusher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_replaced = False

        async def send_when_flushed(message: Message) -> None:
            nonlocal is_replaced
            if message["type"] == "http.response.start":
                try:
                    await self._flusher.wait()
                except OSError as error:
                    is_replaced = True
                    await outage(error)(scope, receive, send)
            if not is_replaced:
                await send(message)

        is_api = scope["type"] == "http" and scope["path"].startswith("/api/")
        await self._app(scope, receive, send_when_flushed if is_api else send)


def outage(error: OSError) -> JSONResponse:
    log.error("%s", error)  # it names the server's files
    detail = "the server cannot use its database just now; nothing is lost, so try again"
    return JSONResponse({"detail": detail}, status.HTTP_503_SERVICE_UNAVAILABLE)
