"""The web application: the API, the page, and the guards round both."""

import asyncio
import mimetypes
import socket
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, status
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from peaktower.app.people.rooms import NoPlaceError
from peaktower.app.table.flushing import FlushBeforeAnswering, outage
from peaktower.app.table.guard import Guard
from peaktower.app.table.routes import accounts, challenges, records, rooms, stream, tables
from peaktower.app.table.services import Services
from peaktower.app.table.sweeper import Sweeper
from peaktower.app.table.tables.dealer import StaleError

MAX_REQUEST_BYTES = 16_384
#: All tables wait while another program writes to the database, so the server gives up sooner than a command does.
LOCK_SECONDS = 1
# Pydantic's errors that a person can cause, by a number or a date in a form or an address. The rest are a program's.
_SLIPS = ("int_", "date_", "greater_than", "less_than")
# Python takes these from the registry on Windows, where a script may be called text, which browsers refuse to run.
_FILE_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_STATUSES: dict[type, int] = {NoPlaceError: status.HTTP_403_FORBIDDEN, StaleError: status.HTTP_409_CONFLICT}


def create_app(services: Services, names: Collection[str] = ()) -> FastAPI:
    """`names` are the host names to answer to, beside `localhost` and addresses."""

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        with services.database.held_open(LOCK_SECONDS, services.flusher.note_commit):
            sweeping = asyncio.create_task(app.state.sweeper.run())
            yield
            sweeping.cancel()
            services.dealer.stop()

    for suffix, kind in _FILE_TYPES.items():
        mimetypes.add_type(kind, suffix)
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(openapi_url=None, max_body_size=MAX_REQUEST_BYTES, lifespan=running)
    app.state.services, app.state.sweeper = services, Sweeper(services)
    app.add_middleware(FlushBeforeAnswering, flusher=services.flusher)
    app.add_middleware(Guard, names=names)
    for router in (tables.router, stream.router, rooms.router, challenges.router, records.router, accounts.router):
        app.include_router(router, prefix="/api")
    app.include_router(accounts.private, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parents[1] / "static", html=True))

    @app.exception_handler(ValueError)
    async def refuse(request: Request, error: ValueError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), status.HTTP_400_BAD_REQUEST))

    @app.exception_handler(RequestValidationError)
    async def refuse_form(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field, is_slip = first["loc"][-1], first["type"].startswith(_SLIPS)
        cause = f"that is not a valid {field}".replace("_", " ") if is_slip else f"{field!r}: {first['msg']}"
        return await refuse(request, ValueError(cause))

    @app.exception_handler(OSError)
    async def report_outage(request: Request, error: OSError) -> JSONResponse:
        return outage(error)

    return app


def listen(host: str, port: int) -> socket.socket:
    """`::` takes IPv4 too, and `0.0.0.0` only that."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server(
        (host, port), family=family, dualstack_ipv6=family == socket.AF_INET6 and socket.has_dualstack_ipv6()
    )
    # Connections inherit this. Without it, the second of two small writes can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def create_server(app: FastAPI, proxies: Collection[str] = (), **options: Any) -> uvicorn.Server:
    """Only the `proxies` are believed when they say who a visitor is, and whether the connection is encrypted."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        proxy_headers=bool(proxies),
        # An IPv6 socket shows an IPv4 address in the second form.
        forwarded_allow_ips=[*proxies, *(f"::ffff:{proxy}" for proxy in proxies if ":" not in proxy)],
        ws="websockets-sansio",
        ws_max_size=MAX_REQUEST_BYTES,
        # Compressing each push would cost more time than sending it.
        ws_per_message_deflate=False,
        # A player who thinks for a while should not need a new connection for the move.
        timeout_keep_alive=60,
        timeout_graceful_shutdown=1,
        **options,
    )
    return uvicorn.Server(config)
