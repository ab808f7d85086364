"""A room's chat, with mutes and reports. A reporter is stored so as to count once, and is never read out."""

import re
from dataclasses import dataclass, replace

from peaktower.app.people.identities import Person, find_people, person_of
from peaktower.app.people.rooms import Place
from peaktower.arena.database import Sql

MAX_MESSAGE_LENGTH = 500
SHOWN_MESSAGES = 200

# Control characters, which a terminal would obey, and the marks that turn the direction of the text around them.
_UNWANTED = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Message:
    id: int
    sender: int
    name: str
    text: str
    #: Seconds since the epoch.
    at: float
    #: Whether its reader has reported it.
    reported: bool


@dataclass(frozen=True)
class Report:
    """A message that one or more people have reported."""

    message: int
    room: str
    sender: int
    name: str
    text: str
    at: float
    #: Whether the sender is the room's host, who is not shown such a report.
    by_host: bool
    count: int


def say(sql: Sql, place: Place, text: str, now: float) -> None:
    tidy = " ".join(_UNWANTED.sub(" ", text).split())
    if not 0 < len(tidy) <= MAX_MESSAGE_LENGTH:
        raise ValueError(f"a message has 1 to {MAX_MESSAGE_LENGTH} characters, not {len(tidy):,}")
    sql.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", [place.room, place.person, tidy, now])


def messages(sql: Sql, place: Place) -> list[Message]:
    """The latest messages from senders whom this person has not muted, oldest first."""
    query = """SELECT messages.id, sender, name, text, at,
                      EXISTS (SELECT 1 FROM reports WHERE message = messages.id AND reporter = ?2)
               FROM messages JOIN people ON people.id = sender
               WHERE room = ?1 AND NOT deleted AND sender NOT IN (SELECT sender FROM mutes WHERE person = ?2)
               ORDER BY messages.id DESC LIMIT ?3"""
    rows = sql.execute(query, [place.room, place.person, SHOWN_MESSAGES]).fetchall()
    return [Message(number, sender, name, text, at, bool(mine)) for number, sender, name, text, at, mine in rows[::-1]]


def mute(sql: Sql, person: int, sender: int) -> None:
    """It holds in every room, and for challenges too. The sender is not told."""
    if person_of(sql, sender).id == person:
        raise ValueError("you cannot mute yourself")
    sql.execute("INSERT OR IGNORE INTO mutes VALUES (?, ?)", [person, sender])


def unmute(sql: Sql, person: int, sender: int) -> None:
    sql.execute("DELETE FROM mutes WHERE person = ? AND sender = ?", [person, sender])


def muted_by(sql: Sql, person: int) -> list[Person]:
    return find_people(sql, "JOIN mutes ON sender = id WHERE person = ? AND NOT deleted ORDER BY name", person)


def report(sql: Sql, place: Place, message: int) -> None:
    found = sql.execute("SELECT sender FROM messages WHERE id = ? AND room = ?", [message, place.room]).fetchone()
    if found is None:
        raise ValueError("there is no such message in this room")
    if found["sender"] == place.person:
        raise ValueError("you cannot report your own message")
    sql.execute("INSERT OR IGNORE INTO reports VALUES (?, ?, FALSE)", [message, place.person])


def all_reports(sql: Sql) -> list[Report]:
    """For whoever runs the server. The newest message comes first."""
    return _reports(sql, "TRUE")


def room_reports(sql: Sql, place: Place) -> list[Report]:
    """For the room's host, and so without the reports of the host's own messages and those that were dismissed."""
    place.require_host()
    return _reports(sql, "room = ? AND sender != host AND NOT dismissed", place.room)


def dismiss_reports(sql: Sql, place: Place, message: int) -> None:
    """Take a message off the host's list until someone else reports it. Whoever runs the server still sees it."""
    if message in (report.message for report in room_reports(sql, place)):
        sql.execute("UPDATE reports SET dismissed = TRUE WHERE message = ?", [message])


def erase(sql: Sql, sender: int) -> None:
    """Delete a sender's messages. Reported ones are kept for review."""
    sql.execute("DELETE FROM messages WHERE sender = ? AND id NOT IN (SELECT message FROM reports)", [sender])


def _reports(sql: Sql, condition: str, *values: object) -> list[Report]:
    query = f"""SELECT message, room, sender, name, text, at, sender = host AS by_host, count(*) AS count
                FROM reports JOIN messages ON messages.id = message JOIN rooms ON rooms.id = room
                             JOIN people ON people.id = sender
                WHERE {condition} GROUP BY message ORDER BY message DESC"""
    return [replace(Report(*row), by_host=bool(row["by_host"])) for row in sql.execute(query, values)]
