"""Accounts: their passwords and sign-ins, and their deletion."""

import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from peaktower.app.people import chat, coins
from peaktower.app.people.identities import (
    DELETED_NAME,
    Person,
    Visitor,
    new_guest,
    new_token,
    rename,
    token_hash,
)
from peaktower.arena.database import Sql
from peaktower.arena.series import PEOPLE_POOL, seat_in_game
from peaktower.envs.records import Record

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 200

#: Argon2id with the library's parameters. It is slow on purpose, so call it outside any transaction.
hasher = PasswordHasher()


def check_password(password: str) -> None:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise ValueError(f"a password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters")


def hash_password(password: str) -> str:
    check_password(password)
    return hasher.hash(_normalised(password))


def is_password(password_hash: str, password: str) -> bool:
    try:
        return hasher.verify(password_hash, _normalised(password))
    except VerifyMismatchError:
        return False


def _normalised(password: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password)


def password_hash_of(sql: Sql, person: int) -> str | None:
    return sql.execute("SELECT password_hash FROM people WHERE id = ?", [person]).fetchone()[0]


def create(sql: Sql, visitor: Visitor, name: str, password_hash: str) -> list[int]:
    """Turn the visitor's guest into an account, with all its progress. Returns all whose names have changed."""
    person = visitor.person.id
    if password_hash_of(sql, person):
        raise ValueError("you have an account already")
    # The name comes first, since no two accounts may share one even for a moment.
    rename(sql, person, name)
    sql.execute("UPDATE people SET password_hash = ? WHERE id = ?", [password_hash, person])
    # From now on only the password leads to this person.
    sql.execute("UPDATE browsers SET guest = ? WHERE id = ?", [new_guest(sql), visitor.browser])
    return rename(sql, person, name)


def sign_in(sql: Sql, person: int) -> str:
    """The token of a new sign-in."""
    token = new_token()
    sql.execute("INSERT INTO sign_ins VALUES (?, ?)", [token_hash(token), person])
    return token


def sign_out(sql: Sql, visitor: Visitor) -> None:
    sql.execute("DELETE FROM sign_ins WHERE token_hash = ?", [visitor.sign_in])


def change_password(sql: Sql, visitor: Visitor, password_hash: str) -> None:
    """It ends every sign-in but the visitor's own."""
    sql.execute("UPDATE people SET password_hash = ? WHERE id = ?", [password_hash, visitor.person.id])
    sql.execute("DELETE FROM sign_ins WHERE person = ? AND token_hash != ?", [visitor.person.id, visitor.sign_in])


def delete(sql: Sql, person: Person, now: float) -> None:
    """Remove the name, password, ratings, coins and chat. The games are others' too, so they stay, nameless."""
    sql.execute(
        """UPDATE people SET name = ?, name_key = '', password_hash = NULL, former_name = NULL, deleted = TRUE
           WHERE id = ?""",
        [DELETED_NAME, person.id],
    )
    for table in ("sign_ins", "milestones", "mutes"):
        sql.execute(f"DELETE FROM {table} WHERE person = ?", [person.id])
    sql.execute("DELETE FROM places WHERE person = ? AND role = 'spectator'", [person.id])
    sql.execute("DELETE FROM ratings WHERE pool = ? AND name = ?", [PEOPLE_POOL, person.key])
    sql.execute("UPDATE daily_attempts SET player = ? WHERE person = ?", [DELETED_NAME, person.id])
    coins.close(sql, person.id, now)
    chat.erase(sql, person.id)
    for player in (0, 1):
        _take_name_from_series(sql, person.id, player)


def _take_name_from_series(sql: Sql, person: int, player: int) -> None:
    sql.execute(f"UPDATE series SET name_{player} = ? WHERE person_{player} = ?", [DELETED_NAME, person])
    query = f"SELECT series, number, record FROM series JOIN series_games ON series = id WHERE person_{player} = ?"
    for series, number, text in sql.execute(query, [person]).fetchall():
        record = Record.from_json(text)
        names = list(record.players)
        names[seat_in_game(player, number)] = DELETED_NAME
        nameless = record.model_copy(update={"players": tuple(names)}).to_json()
        sql.execute("UPDATE series_games SET record = ? WHERE series = ? AND number = ?", [nameless, series, number])
