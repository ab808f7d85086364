"""Looking into a room, its spectators, and its chat."""

from fastapi import APIRouter

from peaktower.app.people import chat, rooms
from peaktower.app.scenes import Json
from peaktower.app.table import rate_limits, requests
from peaktower.app.table.parts import parts_for, require_free_place
from peaktower.app.table.routes.visitors import ThePlace, TheServices, TheVisitor
from peaktower.app.table.services import Services
from peaktower.app.table.streams import ROOM_PARTS, CloseCode

router = APIRouter()


@router.get("/rooms/{room}")
async def look(services: TheServices, place: ThePlace) -> Json:
    return parts_for(services, place.person, place.room, ROOM_PARTS)


@router.post("/rooms/{room}/link")
async def reset_link(services: TheServices, place: ThePlace, body: requests.Spectating) -> None:
    place.require_host()
    if place.table and not services.dealer.table_at(place).open_to_spectators:
        raise ValueError("today's deal cannot be shown to spectators")
    with services.database.transaction() as sql:
        rooms.reset_link(sql, place, spectating=body.on)
    _shut_out(services, place.room)


@router.post("/rooms/{room}/remove")
async def remove_spectator(services: TheServices, place: ThePlace, body: requests.Someone) -> None:
    with services.database.transaction() as sql:
        rooms.remove_spectator(sql, place, body.person)
    _shut_out(services, place.room, body.person)


@router.get("/links/{link}")
async def preview(services: TheServices, visitor: TheVisitor, link: str) -> Json:
    """Who plays behind a spectators' link, and the room if the visitor is in it already."""
    with services.database.transaction(write=False) as sql:
        room = rooms.room_behind(sql, link, visitor.person.id)
        is_inside = room in rooms.rooms_of(sql, visitor.person.id)
        players = [player.name for player in rooms.people_in(sql, room, "player")]
    return {"room": room if is_inside else None, "players": players}


@router.post("/links/{link}")
async def join(services: TheServices, visitor: TheVisitor, link: str) -> Json:
    with services.database.transaction() as sql:
        room = rooms.room_behind(sql, link, visitor.person.id)
        require_free_place(services, sql, room, visitor.person.id)
        rooms.admit(sql, room, visitor.person.id)
    services.streams.touch_room(room, "room")
    return {"room": room}


@router.post("/rooms/{room}/messages")
async def say(services: TheServices, place: ThePlace, body: requests.Said) -> None:
    services.limits.count(rate_limits.MESSAGES, place.person)
    with services.database.transaction() as sql:
        chat.say(sql, place, body.text, services.now())
    services.streams.touch_room(place.room, "chat")


@router.post("/rooms/{room}/reports")
async def report(services: TheServices, place: ThePlace, body: requests.Reported) -> None:
    services.limits.count(rate_limits.REPORTS, place.person)
    with services.database.transaction() as sql:
        chat.report(sql, place, body.message)
    services.streams.touch_people([place.host], "room")
    services.streams.touch_people([place.person], "chat")


@router.post("/rooms/{room}/dismiss")
async def dismiss_reports(services: TheServices, place: ThePlace, body: requests.Reported) -> None:
    with services.database.transaction() as sql:
        chat.dismiss_reports(sql, place, body.message)
    services.streams.touch_people([place.host], "room")


@router.post("/mutes")
async def mute(services: TheServices, visitor: TheVisitor, body: requests.Mute) -> None:
    with services.database.transaction() as sql:
        (chat.mute if body.muted else chat.unmute)(sql, visitor.person.id, body.person)
    services.streams.touch_people([visitor.person.id], "me", "chat")


def _shut_out(services: Services, room: str, person: int | None = None) -> None:
    """End the streams of one spectator, or of all."""
    watching = [stream for stream in services.streams.watching(room) if not stream.is_player]
    services.streams.end([stream for stream in watching if person in (None, stream.person)], CloseCode.NO_PLACE)
    services.streams.touch_room(room, "room")
