"""Becoming known to the server, and accounts."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, Depends, HTTPException, Request, Response, status

from peaktower.app.people import accounts, challenges, deletion, identities
from peaktower.app.people.identities import Person, Visitor
from peaktower.app.scenes import Json
from peaktower.app.table import rate_limits, requests
from peaktower.app.table.guard import is_private
from peaktower.app.table.routes.visitors import (
    ReadyServices,
    TheServices,
    TheVisitor,
    address_of,
    cookie,
    current_visitor,
    known_visitor,
    set_cookie,
)
from peaktower.app.table.services import Services
from peaktower.app.table.streams import CloseCode
from peaktower.app.table.tables.log import unfinished_tables

# One hash at a time, since each takes 64 MB and the players need the other cores.
_hashing = ThreadPoolExecutor(1)


async def _require_privacy(request: Request) -> None:
    if not is_private(request):
        detail = "accounts need HTTPS when the server is on another machine; you can play as a guest"
        raise HTTPException(status.HTTP_403_FORBIDDEN, detail)


router = APIRouter()
private = APIRouter(prefix="/account", dependencies=[Depends(_require_privacy)])


@router.post("/hello")
async def hello(request: Request, response: Response, services: TheServices, body: requests.Hello) -> Json:
    """A page's first request. A browser that the server does not know gets a guest."""
    if visitor := known_visitor(request):
        token = cookie(request, "browser")
        if visitor.sign_in:
            set_cookie(request, response, "sign-in", cookie(request, "sign-in"))
    else:
        services.limits.count(rate_limits.GUESTS, address_of(request))
        with services.database.transaction() as sql:
            token = identities.welcome(sql, body.former_name)
    set_cookie(request, response, "browser", token)
    return {"accounts": is_private(request)}


@router.post("/name")
async def rename(services: TheServices, visitor: TheVisitor, body: requests.Name) -> None:
    services.limits.count(rate_limits.NAMES, visitor.person.id)
    with services.database.transaction() as sql:
        renamed = identities.rename(sql, visitor.person.id, body.name)
    services.announce_names(renamed)


@private.post("")
async def create(
    request: Request, response: Response, services: TheServices, visitor: TheVisitor, body: requests.Credentials
) -> None:
    # A slip in the form is refused before it counts against the limit.
    with services.database.transaction(write=False) as sql:
        identities.free_name(sql, visitor.person.id, body.name)
    accounts.check_password(body.password)
    services.limits.count(rate_limits.ACCOUNTS, address_of(request))
    password_hash = await asyncio.wrap_future(_hashing.submit(accounts.hash_password, body.password))
    with services.database.transaction() as sql:
        renamed = accounts.create(sql, visitor, body.name, password_hash)
        token = accounts.sign_in(sql, visitor.person.id)
        # Their series may now be rated, which the other player has not agreed to.
        challenges.ask_all_again(sql, visitor.person.id)
    services.announce_names(renamed)
    _change_identity(request, response, services, visitor, token)


@private.post("/sign-in")
async def sign_in(
    request: Request, response: Response, services: TheServices, visitor: TheVisitor, body: requests.Credentials
) -> None:
    with services.database.transaction(write=False) as sql:
        account = identities.account_named(sql, body.name)
    if account is None:
        services.limits.count(rate_limits.GUESSES_FROM_ADDRESS, address_of(request))
        raise ValueError("there is no account of that name")
    await _check_password(request, services, account, body.password)
    with services.database.transaction() as sql:
        accounts.sign_out(sql, visitor)
        token = accounts.sign_in(sql, account.id)
        handed_over = [] if visitor.person.account else challenges.hand_over(sql, visitor.person.id, account.id)
    for challenge in handed_over:
        services.announce_challenge(challenge, account.id)
    _change_identity(request, response, services, visitor, token)


@private.post("/sign-out")
async def sign_out(request: Request, response: Response, services: TheServices, visitor: TheVisitor) -> None:
    with services.database.transaction() as sql:
        accounts.sign_out(sql, visitor)
    _change_identity(request, response, services, visitor, "")


@private.post("/password")
async def change_password(
    request: Request, services: TheServices, visitor: TheVisitor, body: requests.NewPassword
) -> None:
    accounts.check_password(body.new_password)
    await _check_password(request, services, visitor.person, body.password)
    password_hash = await asyncio.wrap_future(_hashing.submit(accounts.hash_password, body.new_password))
    # Another browser may have changed the password meanwhile, and so ended this sign-in.
    if (await current_visitor(request)).sign_in != visitor.sign_in:
        raise ValueError("you have been signed out")
    with services.database.transaction() as sql:
        accounts.change_password(sql, visitor, password_hash)
    theirs = services.streams.of_person(visitor.person.id)
    services.streams.end(
        [stream for stream in theirs if stream.visitor.sign_in != visitor.sign_in], CloseCode.NEW_IDENTITY
    )


@private.post("/delete")
async def delete(
    request: Request, response: Response, services: ReadyServices, visitor: TheVisitor, body: requests.Password
) -> None:
    person = visitor.person
    await _check_password(request, services, person, body.password)
    with services.database.transaction(write=False) as sql:
        waiting = unfinished_tables(sql, person.id)
    for row in waiting:
        if (table := services.dealer.current(row["id"])).unfinished:
            ending = "resign-series" if "resign-series" in table.commands(person.id) else "abandon"
            services.dealer.happen(table, ending, table.player_of(person.id))
    with services.database.transaction() as sql:
        called_off = challenges.call_off_all(sql, person.id)
        deletion.delete_account(services.database, person, services.now())
    for challenge in called_off:
        services.announce_challenge(challenge)
    services.streams.end(services.streams.of_person(person.id), CloseCode.NEW_IDENTITY)
    services.announce_names([person.id])
    set_cookie(request, response, "sign-in", "")
    deletion.compact_after_deletions(services.database)


async def _check_password(request: Request, services: Services, account: Person, password: str) -> None:
    """A guess is counted before it is tried, or many at once would all get through."""

    def stored_hash() -> str | None:
        with services.database.transaction(write=False) as sql:
            return accounts.password_hash_of(sql, account.id)

    if (before := stored_hash()) is None:
        raise ValueError("you are not signed in")
    address = address_of(request)
    services.limits.count(rate_limits.GUESSES_AT_ACCOUNT_FROM_ADDRESS, account.id, address)
    services.limits.count(rate_limits.GUESSES_FROM_ADDRESS, address)
    services.limits.count(rate_limits.GUESSES_AT_ACCOUNT, account.id)
    if (
        not await asyncio.wrap_future(_hashing.submit(accounts.is_password, before, password))
        or stored_hash() != before
    ):
        raise ValueError("the password is wrong")
    services.limits.forgive(rate_limits.GUESSES_AT_ACCOUNT_FROM_ADDRESS, account.id, address)


def _change_identity(request: Request, response: Response, services: Services, visitor: Visitor, sign_in: str) -> None:
    set_cookie(request, response, "sign-in", sign_in)
    theirs = services.streams.where(lambda stream: stream.visitor.browser == visitor.browser)
    services.streams.end(theirs, CloseCode.NEW_IDENTITY)
