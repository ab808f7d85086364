"""A room is where people meet: its host, its players, its spectators and their link. It outlasts each of its tables."""

from dataclasses import dataclass
from typing import Literal

from peaktower.app.people.identities import Person, find_people, new_token
from peaktower.arena.database import Sql

Role = Literal["player", "spectator"]


class NoPlaceError(ValueError):
    """A person is not in a room, or lacks the role for an act in it."""


@dataclass(frozen=True)
class Place:
    """One person's place in one room. Every act in a room starts from it."""

    room: str
    person: int
    role: Role
    host: int
    #: The id of the room's latest table, if it has had one.
    table: int | None

    @property
    def is_host(self) -> bool:
        return self.person == self.host

    def require_player(self) -> None:
        if self.role != "player":
            raise NoPlaceError("a spectator can only watch and chat")

    def require_host(self) -> None:
        if not self.is_host:
            raise NoPlaceError("only the room's host can do that")


def open_room(sql: Sql, host: int) -> str:
    room = new_token()
    sql.execute("INSERT INTO rooms VALUES (?, ?, NULL)", [room, host])
    seat(sql, room, host)
    return room


def seat(sql: Sql, room: str, person: int) -> None:
    sql.execute("REPLACE INTO places VALUES (?, ?, 'player')", [room, person])


def hand_over(sql: Sql, room: str, player: int, successor: int) -> None:
    """Give a player's place to someone who is no player here, and with it the room if the player is its host."""
    sql.execute("UPDATE OR REPLACE places SET person = ? WHERE room = ? AND person = ?", [successor, room, player])
    sql.execute("UPDATE rooms SET host = ? WHERE id = ? AND host = ?", [successor, room, player])


def place_in(sql: Sql, room: str, person: int) -> Place:
    """A room that does not exist is refused in the same words as one that is closed to this person."""
    query = """SELECT role, host, (SELECT max(id) FROM tables WHERE room = ?1)
               FROM places JOIN rooms ON room = id WHERE room = ?1 AND person = ?2"""
    if (row := sql.execute(query, [room, person]).fetchone()) is None:
        raise NoPlaceError("you have no place at this table")
    return Place(room, person, *row)


def people_in(sql: Sql, room: str, role: Role) -> list[Person]:
    """In the order of their coming."""
    return find_people(sql, "JOIN places ON person = id WHERE room = ? AND role = ? ORDER BY places.rowid", room, role)


def rooms_of(sql: Sql, person: int) -> set[str]:
    return {room for (room,) in sql.execute("SELECT room FROM places WHERE person = ?", [person])}


def link_of(sql: Sql, room: str) -> str | None:
    return sql.execute("SELECT link FROM rooms WHERE id = ?", [room]).fetchone()[0]


def room_behind(sql: Sql, link: str, person: int) -> str:
    """A link that was replaced to keep one spectator out is still good for those who have a place."""
    query = """SELECT id FROM rooms WHERE link = ?1
               UNION SELECT room FROM former_links JOIN places USING (room) WHERE link = ?1 AND person = ?2"""
    if (row := sql.execute(query, [link, person]).fetchone()) is None:
        raise NoPlaceError("this link no longer leads to a table")
    return row["id"]


def admit(sql: Sql, room: str, person: int) -> None:
    """Whoever has a place already keeps it."""
    sql.execute("INSERT OR IGNORE INTO places VALUES (?, ?, 'spectator')", [room, person])


def reset_link(sql: Sql, place: Place, *, spectating: bool) -> None:
    """Make a new link, or have none. Whoever came by the old one is shut out."""
    place.require_host()
    sql.execute("DELETE FROM places WHERE room = ? AND role = 'spectator'", [place.room])
    sql.execute("UPDATE rooms SET link = ? WHERE id = ?", [new_token() if spectating else None, place.room])


def remove_spectator(sql: Sql, place: Place, spectator: int) -> None:
    """The others stay. The link changes, or the one removed could come straight back."""
    place.require_host()
    removal = "DELETE FROM places WHERE room = ? AND person = ? AND role = 'spectator'"
    if not sql.execute(removal, [place.room, spectator]).rowcount:
        raise ValueError("no such spectator is watching")
    sql.execute("INSERT INTO former_links SELECT link, id FROM rooms WHERE id = ?", [place.room])
    sql.execute("UPDATE rooms SET link = ? WHERE id = ?", [new_token(), place.room])
