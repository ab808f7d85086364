"""Who a visitor is. A person is an id, of which the name is only a label.

A browser holds a token that stands for its guest. While it is signed in, it holds a second one for the account.
"""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass

from peaktower.arena.database import Sql
from peaktower.arena.players import person_key, player_key, shown_name
from peaktower.arena.series import Player

#: What a record calls a person whom it does not name.
ANONYMOUS = "person"
DELETED_NAME = "Deleted player"

_COLUMNS = "people.id, name, password_hash NOT NULL, former_name, deleted"


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    account: bool
    #: The name that the person's browser had saved when records went by name, in version 1 of the database.
    former_name: str | None = None
    deleted: bool = False

    @property
    def key(self) -> str:
        return person_key(self.id)

    @property
    def former_key(self) -> str | None:
        return self.former_name and player_key(self.former_name)

    @property
    def player(self) -> Player:
        return Player(self.name, person=self.id, account=self.account)

    def public(self) -> dict[str, object]:
        """All that others may be told."""
        return {"id": self.id, "name": self.name, "account": self.account, "deleted": self.deleted}


@dataclass(frozen=True)
class Visitor:
    """A person, in one browser."""

    person: Person
    browser: int
    #: The digest of the sign-in's token; `None` for a guest.
    sign_in: str | None = None


def new_token() -> str:
    return secrets.token_urlsafe(18)


def token_hash(token: str) -> str:
    """Only this is stored, so a copy of the database lets nobody in."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def find_people(sql: Sql, clauses: str, *values: object) -> list[Person]:
    """The people that the clauses after `FROM people` select."""
    rows = sql.execute(f"SELECT {_COLUMNS} FROM people {clauses}", values)
    return [
        Person(number, name, bool(account), former, bool(deleted)) for number, name, account, former, deleted in rows
    ]


def person_of(sql: Sql, person: int) -> Person:
    if not (found := find_people(sql, "WHERE id = ?", person)):
        raise ValueError("there is no such player")
    return found[0]


def account_named(sql: Sql, name: str) -> Person | None:
    found = find_people(sql, "WHERE name_key = ? AND password_hash NOT NULL", player_key(name))
    return found[0] if found else None


def recognise(sql: Sql, browser_token: str, sign_in_token: str = "") -> Visitor | None:
    browser = sql.execute("SELECT id, guest FROM browsers WHERE token_hash = ?", [token_hash(browser_token)]).fetchone()
    if browser is None:
        return None
    sign_in = token_hash(sign_in_token)
    if account := find_people(sql, "JOIN sign_ins ON person = id WHERE token_hash = ?", sign_in):
        return Visitor(account[0], browser["id"], sign_in)
    return Visitor(person_of(sql, browser["guest"]), browser["id"])


def welcome(sql: Sql, former_name: str | None = None) -> str:
    """Make a guest for a new browser, and return the browser's token."""
    guest, token = new_guest(sql), new_token()
    sql.execute("INSERT INTO browsers VALUES (NULL, ?, ?)", [token_hash(token), guest])
    # A saved name may be no name at all, or an account's by now. In the latter case its record is still kept.
    with suppress(ValueError):
        name = shown_name(former_name or "")
        if player_key(name) != player_key(DELETED_NAME):
            sql.execute("UPDATE people SET former_name = ? WHERE id = ?", [name, guest])
        rename(sql, guest, name)
    return token


def new_guest(sql: Sql) -> int:
    guest = sql.execute("INSERT INTO people (name, name_key) VALUES ('', '')").lastrowid
    assert guest is not None
    _label(sql, guest, f"Guest {guest}")
    return guest


def free_name(sql: Sql, person: int, name: str) -> str:
    """The name as it would be shown, if this person may bear it."""
    shown, key = shown_name(name), player_key(name)
    if (owner := account_named(sql, shown)) and owner.id != person:
        raise ValueError(f"the name {owner.name} belongs to an account")
    if key == player_key(DELETED_NAME) or (re.fullmatch(r"guest\d+", key) and key != f"guest{person}"):
        raise ValueError(f"the name {shown} is reserved")
    return shown


def rename(sql: Sql, person: int, name: str) -> list[int]:
    """Returns all whose names have changed, since guests give up a name that an account takes."""
    shown = free_name(sql, person, name)
    namesakes = find_people(sql, "WHERE name_key = ? AND id != ?", player_key(shown), person)
    displaced = [guest.id for guest in namesakes] if person_of(sql, person).account else []
    for guest in displaced:
        _label(sql, guest, f"Guest {guest}")
    _label(sql, person, shown)
    return [person, *displaced]


def _label(sql: Sql, person: int, name: str) -> None:
    sql.execute("UPDATE people SET name = ?, name_key = ? WHERE id = ?", [name, player_key(name), person])
