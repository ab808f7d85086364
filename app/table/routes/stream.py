"""The WebSocket on which a page is pushed its events.

The page sends `{"watch": ...}` with a room's id, "lobby" or null. The server sends `{"number", "watching", "parts"}`,
numbered from 1. Each part replaces the last of its name. A new stream begins with all of them, which is how a page
catches up after a gap.
"""

import asyncio
import logging
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError
from pydantic_core import to_json

from peaktower.app.people import rooms
from peaktower.app.people.rooms import NoPlaceError
from peaktower.app.table import requests
from peaktower.app.table.parts import parts_for, require_free_place
from peaktower.app.table.routes.visitors import known_visitor, services_of
from peaktower.app.table.services import Services
from peaktower.app.table.streams import LOBBY, CloseCode, Stream

MAX_PAGES_A_PERSON = 20

router, log = APIRouter(), logging.getLogger(__name__)


@router.websocket("/stream")
async def serve_stream(socket: WebSocket) -> None:
    services = services_of(socket)
    await socket.accept()
    if (visitor := known_visitor(socket)) is None:
        await socket.close(CloseCode.NEW_IDENTITY)
        return
    services.streams.add(stream := Stream(visitor))
    services.streams.end(services.streams.of_person(stream.person)[:-MAX_PAGES_A_PERSON], CloseCode.CROWDED)
    tasks = [asyncio.create_task(work(services, socket, stream)) for work in (_listen, _push)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        services.streams.remove(stream)
    with suppress(WebSocketDisconnect):
        try:
            done.pop().result()
        except NoPlaceError as refusal:
            await socket.close(CloseCode.NO_PLACE, str(refusal))
        except ValidationError:
            await socket.close(status.WS_1003_UNSUPPORTED_DATA)
        except OSError as error:
            log.error("%s", error)
            await socket.close(status.WS_1013_TRY_AGAIN_LATER)


async def _listen(services: Services, socket: WebSocket, stream: Stream) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        target, is_player = requests.Watch.model_validate_json(message.get("text") or "").watch, False
        if target and target != LOBBY:
            with services.database.transaction(write=False) as sql:
                is_player = rooms.place_in(sql, target, stream.person).role == "player"
                require_free_place(services, sql, target, stream.person)
        if stream.close_code is None:
            services.streams.watch(stream, target, is_player=is_player)


async def _push(services: Services, socket: WebSocket, stream: Stream) -> None:
    number = 0
    while await stream.changed.wait() and stream.close_code is None:
        stream.changed.clear()
        stale, stream.stale = stream.stale, set()
        # A push that changed nothing would still show that something hidden, such as a report, had happened.
        parts = parts_for(services, stream.person, stream.watching, stale)
        if news := {name: part for name, part in parts.items() if (name, part) not in stream.told.items()}:
            number, stream.told = number + 1, stream.told | news
            # Written before the wait, during which the page may turn to another room.
            push = to_json({"number": number, "watching": stream.watching, "parts": news}).decode()
            await services.flusher.wait()
            if stream.close_code is None:
                await socket.send_text(push)
    await socket.close(stream.close_code or status.WS_1000_NORMAL_CLOSURE)
