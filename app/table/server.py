"""The web application: the API, the page, and the guards round both."""

import mimetypes
from collections.abc import Collection
from pathlib import Path

from fastapi import FastAPI, Request, status
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from peaktower.app.table.guard import Guard
from peaktower.app.table.house import House
from peaktower.app.table.routes import public_routes, table_routes

MAX_REQUEST_BYTES = 16_384
# Python takes these from the registry on Windows, where a script may be called text, which browsers refuse to run.
_FILE_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def create_app(house: House, names: Collection[str] = ()) -> FastAPI:
    """`names` are the host names to answer to, beside `localhost` and addresses."""
    for suffix, kind in _FILE_TYPES.items():
        mimetypes.add_type(kind, suffix)
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(openapi_url=None, max_body_size=MAX_REQUEST_BYTES)
    app.middleware("http")(Guard(names))
    app.include_router(table_routes(house), prefix="/api")
    app.include_router(public_routes(house), prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parents[1] / "static", html=True))

    @app.exception_handler(ValueError)
    def refuse(request: Request, error: ValueError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, status.HTTP_400_BAD_REQUEST)

    @app.exception_handler(RequestValidationError)
    def refuse_form(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return refuse(request, ValueError(f"{first['loc'][-1]!r}: {first['msg']}"))

    return app
