"""Keeps other sites' pages away from the server, other sites' content out of the page, and passwords off the wire."""

import functools
import ipaddress
import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import status
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")


def is_encrypted(connection: HTTPConnection) -> bool:
    """By the server's own certificate, or on the word of a proxy that it was told to trust."""
    return connection.scope["scheme"] in ("https", "wss")


def is_private(connection: HTTPConnection) -> bool:
    """Whether no network can overhear it: it is encrypted, or it comes straight from a browser on this machine."""
    ends = [connection.client.host if connection.client else "", _asked_name(connection)]
    is_relayed = any(header in connection.headers for header in _PROXY_HEADERS)
    return is_encrypted(connection) or (all(map(_is_this_machine, ends)) and not is_relayed)


class Guard:
    """Answers to addresses, to `localhost` and to the given names.

    Any other name could be another site's, pointed at this machine so that its page counts as ours.
    """

    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self._app, self._names = app, {"localhost", *map(host_name, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(HTTPConnection(scope))):
            is_http = scope["type"] == "http"
            answer = JSONResponse({"detail": refusal}, status.HTTP_403_FORBIDDEN) if is_http else WebSocketClose()
        await answer(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> str | None:
        if (name := _asked_name(connection)) not in self._names and not _address(name):
            return "the server does not answer to this name; start it with --allow-host NAME"
        host, origin = connection.headers["host"], connection.headers.get("origin")
        # A proxy that is not trusted may still serve the page over HTTPS.
        schemes = ["https"] if is_encrypted(connection) else ["http", "https"]
        is_foreign = origin is not None and _origin(origin) not in [_origin(f"{each}://{host}") for each in schemes]
        # A link on another site may lead to the page, but not to the API.
        linked = connection.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign or (linked and connection.scope["path"].startswith("/api/")):
            return "requests from another site's page are refused"
        return None


def host_name(text: str) -> str:
    """The name that a browser sends for what an operator has typed, be it with a port or as a whole address."""
    if _address(text):
        return text
    with suppress(ValueError):
        parts = urlsplit(text if "//" in text else f"//{text}")
        name = (parts.hostname or "").encode("idna").decode()
        if parts.port != 0 and parts.path in ("", "/") and (_address(name) or re.fullmatch(r"[\w.-]+", name)):
            return name
    raise ValueError(f"{text!r} is not a host name such as cards.example.org; wildcards and paths are not taken")


def _origin(address: str) -> str:
    """Browsers leave out the scheme's own port, and proxies may write it."""
    address = address.lower()
    return address.removesuffix(":443" if address.startswith("https:") else ":80")


def _asked_name(connection: HTTPConnection) -> str:
    try:
        return urlsplit(f"//{connection.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


@functools.lru_cache(maxsize=1024)  # it is asked three times for each request
def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return None
    # An IPv6 socket shows its IPv4 visitors as ::ffff:127.0.0.1.
    return getattr(address, "ipv4_mapped", None) or address


def _is_this_machine(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)
