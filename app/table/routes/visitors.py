"""Who is asking, and with which place in a room. Every handler learns it from here, and never from a request's body."""

from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request, Response, status
from starlette.requests import HTTPConnection

from peaktower.app.people.identities import Visitor, recognise
from peaktower.app.people.rooms import Place, place_in
from peaktower.app.table.guard import is_encrypted, is_private
from peaktower.app.table.services import Services
from peaktower.arena.database import Sql

Cookie = Literal["browser", "sign-in"]

# The longest that browsers allow. Each visit renews it.
_COOKIE_SECONDS = 400 * 24 * 60 * 60


def services_of(connection: HTTPConnection) -> Services:
    return connection.app.state.services


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def cookie(connection: HTTPConnection, kind: Cookie) -> str:
    """A sign-in counts only on a private connection."""
    if kind == "sign-in" and not is_private(connection):
        return ""
    return next(filter(None, map(connection.cookies.get, _cookie_names(connection, kind))), "")


def set_cookie(request: Request, response: Response, kind: Cookie, token: str) -> None:
    """An empty token deletes it. Scripts cannot read it, and other sites' pages cannot have it sent."""
    seconds, (name, other) = _COOKIE_SECONDS if token else 0, _cookie_names(request, kind)
    response.set_cookie(name, token, seconds, secure=is_encrypted(request), httponly=True, samesite="strict")
    if kind == "sign-in" and other in request.cookies:
        response.delete_cookie(other)


def _cookie_names(connection: HTTPConnection, kind: Cookie) -> tuple[str, str]:
    """The name under this connection's scheme, and under the other.

    They differ since a browser lets no HTTP page replace a `Secure` cookie. Both are read, so a visitor stays who they
    are when the table gets a certificate.
    """
    # Browsers share cookies among a host's ports, where another database may be served.
    secure = f"peaktower-{services_of(connection).id}-{kind}"
    return (secure, f"{secure}-http") if is_encrypted(connection) else (f"{secure}-http", secure)


def known_visitor(connection: HTTPConnection) -> Visitor | None:
    with services_of(connection).database.transaction(write=False) as sql:
        return _recognised(sql, connection)


def _recognised(sql: Sql, connection: HTTPConnection) -> Visitor | None:
    return recognise(sql, cookie(connection, "browser"), cookie(connection, "sign-in"))


def _required(visitor: Visitor | None) -> Visitor:
    if visitor is None:
        raise HTTPException(status.HTTP_401_UNAUTHORIZED, "the table needs cookies; allow them and reload the page")
    return visitor


async def _services(request: Request) -> Services:
    return services_of(request)


async def _ready_services(request: Request) -> Services:
    await (services := services_of(request)).is_ready.wait()
    return services


async def current_visitor(request: Request) -> Visitor:
    return _required(known_visitor(request))


async def _place(request: Request, room: str) -> Place:
    with (await _ready_services(request)).database.transaction(write=False) as sql:
        return place_in(sql, room, _required(_recognised(sql, request)).person.id)


TheServices = Annotated[Services, Depends(_services)]
#: The services, once the rules are compiled.
ReadyServices = Annotated[Services, Depends(_ready_services)]
TheVisitor = Annotated[Visitor, Depends(current_visitor)]
ThePlace = Annotated[Place, Depends(_place)]
