"""Deleting an account. Its name is left in no row, in no unused part of the file and in no migration's backup."""

import logging
from dataclasses import dataclass

from peaktower.app.people import chat, coins
from peaktower.app.people.identities import DELETED_NAME, Person, find_people
from peaktower.arena.database import Database, Sql
from peaktower.arena.players import player_key
from peaktower.arena.series import PEOPLE_POOL, seat_in_game
from peaktower.envs.records import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Traces:
    """Where a person's name stands. Rows keep their ids in a migration, so these lead to it in the backups too."""

    person: Person
    #: Each series' id, and which of its players the person was.
    series: list[tuple[int, int]]
    #: The tokens of their attempts at the Daily Challenge.
    attempts: list[str]
    #: The key of the name under which they played before there were accounts, unless another account did so too.
    former_key: str | None
    #: All who have that former name: the person, and the guests of their other browsers.
    namesakes: list[int]


def delete_account(database: Database, person: Person, now: float) -> None:
    """Remove the name, password, ratings, coins and chat. The games are others' too, so they stay, nameless.

    Call `compact_after_deletions` once the transaction has ended.
    """
    with database.transaction() as sql:
        traces = _find_traces(sql, person)
        # The backups come first: after a kill in between, the account is still there to be deleted again.
        database.edit_backups(lambda backup: _erase(backup, traces))
        _erase(sql, traces)
        coins.close(sql, person.id, now)
        sql.execute("UPDATE server SET compacting_due = TRUE")


def compact_after_deletions(database: Database) -> None:
    """Clear the file of what deleted accounts have left in it. If that fails, it stays due."""
    try:
        with database.transaction(write=False) as sql:
            is_due = sql.execute("SELECT compacting_due FROM server").fetchone()[0]
        if is_due:
            database.compact()
            with database.transaction(flush=False) as sql:
                sql.execute("UPDATE server SET compacting_due = FALSE")
    except OSError as error:
        log.warning("the traces of a deleted account will be cleared later: %s", error)


def _find_traces(sql: Sql, person: Person) -> _Traces:
    namesakes = [
        each for each in find_people(sql, "WHERE former_name NOT NULL") if each.former_key == person.former_key
    ]
    if any(each.account and each.id != person.id for each in namesakes):
        namesakes = []
    former_key = person.former_key if namesakes else None
    query = "SELECT id, person_1 IS ?1 FROM series WHERE person_0 = ?1 OR person_1 = ?1"
    series = [(number, player) for number, player in sql.execute(query, [person.id])]
    by_name = sql.execute("SELECT id, name_0 FROM series WHERE person_0 IS NULL AND NOT bot_0")
    series += [(number, 0) for number, name in by_name if player_key(name) == former_key]
    query = "SELECT token FROM daily_attempts WHERE person = ? OR (player_key = ? AND NOT is_bot)"
    attempts = [token for (token,) in sql.execute(query, [person.id, former_key])]
    return _Traces(person, series, attempts, former_key, [each.id for each in namesakes])


def _erase(sql: Sql, traces: _Traces) -> None:
    for series, player in traces.series:
        _take_name_from_series(sql, series, player)
    # A key spells out the name, so each gives way to one that no name has.
    query = "UPDATE daily_attempts SET player = ?, player_key = '#' || token WHERE token = ?"
    sql.executemany(query, [(DELETED_NAME, token) for token in traces.attempts])
    sql.execute("UPDATE practice_games SET player_key = ? WHERE player_key = ?", [traces.person.key, traces.former_key])
    # A backup may be from before there were accounts.
    if sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'people'").fetchone():
        sql.executemany("UPDATE people SET former_name = NULL WHERE id = ?", [(each,) for each in traces.namesakes])
        _erase_account(sql, traces.person)


def _erase_account(sql: Sql, person: Person) -> None:
    sql.execute(
        """UPDATE people SET name = ?, name_key = '', password_hash = NULL, former_name = NULL, deleted = TRUE
           WHERE id = ?""",
        [DELETED_NAME, person.id],
    )
    for table in ("sign_ins", "milestones", "mutes"):
        sql.execute(f"DELETE FROM {table} WHERE person = ?", [person.id])
    sql.execute("DELETE FROM places WHERE person = ? AND role = 'spectator'", [person.id])
    sql.execute("DELETE FROM ratings WHERE pool = ? AND name = ?", [PEOPLE_POOL, person.key])
    chat.erase(sql, person.id)


def _take_name_from_series(sql: Sql, series: int, player: int) -> None:
    sql.execute(f"UPDATE series SET name_{player} = ? WHERE id = ?", [DELETED_NAME, series])
    for number, text in sql.execute("SELECT number, record FROM series_games WHERE series = ?", [series]).fetchall():
        record = Record.from_json(text)
        names = list(record.players)
        names[seat_in_game(player, number)] = DELETED_NAME
        nameless = record.model_copy(update={"players": tuple(names)}).to_json()
        sql.execute("UPDATE series_games SET record = ? WHERE series = ? AND number = ?", [nameless, series, number])
