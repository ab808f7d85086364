"""Keeps other sites' pages away from the server, and other sites' content out of the page."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from fastapi import Request, Response, status
from fastapi.responses import JSONResponse
from starlette.middleware.base import RequestResponseEndpoint

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Answers to addresses, to `localhost` and to the given names.

    Any other name could be another site's, pointed at this machine so that its page counts as ours.
    """

    def __init__(self, names: Collection[str]) -> None:
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, request: Request, answer: RequestResponseEndpoint) -> Response:
        refusal = self._refusal(request)
        response = JSONResponse({"detail": refusal}, status.HTTP_403_FORBIDDEN) if refusal else await answer(request)
        response.headers.update(HEADERS)
        return response

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host", "").lower()
        if not self._answers_to(host):
            return "the server does not answer to this name; start it with --allow-host NAME"
        origin = request.headers.get("origin")
        foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # A link on another site may lead to the page, but not to the API.
        linked = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (linked and request.scope["path"].startswith("/api/")):
            return "requests from another site's page are refused"
        return None

    def _answers_to(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
