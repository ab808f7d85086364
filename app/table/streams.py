"""The pages that are open, what each is watching, and which parts of what it shows have gone stale.

Nothing is queued for a page. It is sent the present state of its stale parts as soon as it can take it, so a slow page
skips states and costs no memory.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Final, Literal

from peaktower.app.people.identities import Visitor
from peaktower.app.scenes import Json

Part = Literal["server", "me", "lobby", "room", "table", "chat"]
ROOM_PARTS: tuple[Part, ...] = "room", "table", "chat"
#: What a page watches in place of a room.
LOBBY: Final = "lobby"


class CloseCode(IntEnum):
    """Why the server ends a stream, as the WebSocket's closing code."""

    NEW_IDENTITY = 4401
    NO_PLACE = 4403
    CROWDED = 4429


class Stream:
    def __init__(self, visitor: Visitor) -> None:
        self.visitor, self.person = visitor, visitor.person.id
        #: A room's id, `LOBBY` or nothing, and whether the person is a player in that room.
        self.watching: str | None = None
        self.is_player = False
        self.stale: set[Part] = {"server", "me"}
        #: The parts as they were last sent.
        self.told: Json = {}
        self.close_code: CloseCode | None = None
        self.changed = asyncio.Event()
        self.changed.set()

    def touch(self, *parts: Part) -> None:
        self.stale.update(parts)
        self.changed.set()


class Streams:
    """`on_leaving` is called with a room and a player whose last page has left it."""

    def __init__(self, on_leaving: Callable[[str, int], None]) -> None:
        self._on_leaving = on_leaving
        # Dictionaries serve as ordered sets. The first stream of `all` has been idle for longest.
        self.all: dict[Stream, None] = {}
        self._by_person: defaultdict[int, dict[Stream, None]] = defaultdict(dict)
        self._by_watching: defaultdict[str, dict[Stream, None]] = defaultdict(dict)
        #: Rises whenever the list of those who are here may have changed.
        self.comings_and_goings = 0

    def add(self, stream: Stream) -> None:
        self.all[stream] = self._by_person[stream.person][stream] = None
        self.comings_and_goings += 1

    def remove(self, stream: Stream) -> None:
        if stream in self.all:
            self.watch(stream, None)
            del self.all[stream], self._by_person[stream.person][stream]
            if not self._by_person[stream.person]:
                del self._by_person[stream.person]

    def watch(self, stream: Stream, target: str | None, *, is_player: bool = False) -> None:
        left, was_player = stream.watching, stream.is_player
        if left is not None:
            del self._by_watching[left][stream]
            if not self._by_watching[left]:
                del self._by_watching[left]
        stream.watching, stream.is_player, stream.told = target, is_player, {}
        self._note_activity(stream)
        if target is not None:
            self._by_watching[target][stream] = None
            stream.touch(LOBBY, *ROOM_PARTS)
        for room in left, target:
            if room and room != LOBBY:
                self.touch_room(room, "room")
        if was_player:
            stream.touch("me")  # what it says of that room's game was not kept up meanwhile
        if left and was_player and stream.person not in self.people_in(left):
            self._on_leaving(left, stream.person)
        self.comings_and_goings += 1

    def end(self, streams: Iterable[Stream], close_code: CloseCode) -> None:
        """From this moment they are sent nothing more."""
        for stream in list(streams):
            stream.close_code = close_code
            stream.touch()
            self.remove(stream)

    def where(self, condition: Callable[[Stream], bool]) -> list[Stream]:
        return list(filter(condition, self.all))

    def of_person(self, person: int) -> list[Stream]:
        return list(self._by_person.get(person, ()))

    def watching(self, target: str) -> list[Stream]:
        return list(self._by_watching.get(target, ()))

    def people_in(self, room: str) -> set[int]:
        return {stream.person for stream in self.watching(room)}

    def people_here(self) -> list[int]:
        return list(self._by_person)

    def touch_room(self, room: str, *parts: Part) -> None:
        for stream in self.watching(room):
            stream.touch(*parts)
            self._note_activity(stream)

    def touch_people(self, people: Iterable[int], *parts: Part) -> None:
        for person in people:
            for stream in self.of_person(person):
                stream.touch(*parts)

    def _note_activity(self, stream: Stream) -> None:
        self.all[stream] = self.all.pop(stream)
