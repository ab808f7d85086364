"""Accounts: their passwords and sign-ins."""

import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from peaktower.app.people.identities import Visitor, new_guest, new_token, rename, token_hash
from peaktower.arena.database import Sql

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
