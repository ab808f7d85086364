"""Challenges between people, up to the start of their series."""

from fastapi import APIRouter

from peaktower.app.people import challenges
from peaktower.app.people.challenges import Challenge
from peaktower.app.people.identities import account_named, find_people, person_of
from peaktower.app.scenes import Json
from peaktower.app.table import rate_limits, requests
from peaktower.app.table.parts import challenge_json
from peaktower.app.table.routes.visitors import ThePlace, TheServices, TheVisitor
from peaktower.app.table.services import Services
from peaktower.app.table.tables.dealer import StaleError
from peaktower.app.table.tables.openings import open_series
from peaktower.arena.database import Sql
from peaktower.arena.players import player_key

router = APIRouter()


@router.post("/challenges")
async def send(services: TheServices, visitor: TheVisitor, body: requests.NewChallenge) -> Json:
    services.limits.count(rate_limits.CHALLENGES, visitor.person.id)
    with services.database.transaction() as sql:
        rival = _named(services, sql, body.name) if body.name.strip() else body.rival
        challenge = challenges.send(sql, visitor.person.id, rival, body.terms(body.stake), services.now())
    services.announce_challenge(challenge)
    return {"room": challenge.room}


@router.get("/invitations/{link}")
async def preview(services: TheServices, visitor: TheVisitor, link: str) -> Json:
    with services.database.transaction(write=False) as sql:
        return challenge_json(sql, challenges.behind(sql, link, visitor.person.id), visitor.person.id)


@router.post("/invitations/{link}")
async def accept_by_link(services: TheServices, visitor: TheVisitor, link: str) -> Json:
    with services.database.transaction(write=False) as sql:
        challenge = challenges.behind(sql, link, visitor.person.id)
    return _accept(services, challenge, visitor.person.id)


@router.post("/challenges/{room}/accept")
async def accept(services: TheServices, visitor: TheVisitor, room: str) -> Json:
    with services.database.transaction(write=False) as sql:
        challenge = challenges.addressed_to(sql, room, visitor.person.id)
    return _accept(services, challenge, visitor.person.id)


@router.post("/challenges/{room}/call-off")
async def call_off(services: TheServices, visitor: TheVisitor, room: str) -> None:
    with services.database.transaction() as sql:
        challenge = challenges.addressed_to(sql, room, visitor.person.id)
        challenges.call_off(sql, challenge, visitor.person.id)
    services.announce_challenge(challenge)


@router.post("/challenges/{room}/dismiss")
async def dismiss(services: TheServices, visitor: TheVisitor, room: str) -> None:
    with services.database.transaction() as sql:
        challenges.dismiss(sql, room, visitor.person.id)
    services.streams.touch_people([visitor.person.id], "me")


@router.post("/rooms/{room}/terms")
async def change_terms(services: TheServices, place: ThePlace, body: requests.StakedTerms) -> None:
    with services.database.transaction() as sql:
        challenge = challenges.addressed_to(sql, place.room, place.person)
        challenges.change_terms(sql, challenge, body.terms(body.stake))
    services.announce_challenge(challenge)


@router.post("/rooms/{room}/confirm")
async def confirm(services: TheServices, place: ThePlace, body: requests.Confirmation) -> None:
    place.require_player()
    with services.database.transaction() as sql:
        if (last := challenges.in_room(sql, place.room)) and last.state == "started":
            raise StaleError
        challenge, table = challenges.addressed_to(sql, place.room, place.person), None
        if challenges.confirm(sql, challenge, place.person, body.version):
            players = [person_of(sql, person).player for person in challenges.seating(sql, challenge)]
            table = open_series(services, sql, place.room, players, challenge.terms)
    services.announce_challenge(challenge)
    if table:
        services.dealer.announce(table)


@router.post("/rooms/{room}/rematch")
async def rematch(services: TheServices, place: ThePlace, body: requests.StakedTerms) -> None:
    place.require_player()
    services.limits.count(rate_limits.CHALLENGES, place.person)
    if services.dealer.table_at(place).unfinished:
        raise ValueError("the series is not over")
    with services.database.transaction() as sql:
        challenge = challenges.rematch(sql, place, body.terms(body.stake), services.now())
    services.announce_challenge(challenge)


def _accept(services: Services, challenge: Challenge, person: int) -> Json:
    with services.database.transaction() as sql:
        challenges.accept(sql, challenge, person)
    for stream in services.streams.watching(challenge.room):
        stream.is_player |= stream.person == person  # they may have been watching
    services.announce_challenge(challenge, person)
    return {"room": challenge.room}


def _named(services: Services, sql: Sql, name: str) -> int:
    """An account, or a guest who is here. Guests' names need not be unique."""
    if account := account_named(sql, name):
        return account.id
    namesakes = find_people(sql, "WHERE name_key = ? AND NOT deleted", player_key(name))
    guests = [guest.id for guest in namesakes if services.streams.of_person(guest.id)]
    if len(guests) != 1:
        cause = (
            "several guests here have that name" if guests else "no account, and no guest who is here, has that name"
        )
        raise ValueError(f"{cause}; send a link instead")
    return guests[0]
