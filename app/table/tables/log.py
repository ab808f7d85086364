"""Tables in the database. What is in memory is only a copy, which can be dropped and rebuilt at any moment."""

import json
from collections.abc import Collection, Sequence

from peaktower.app.people.identities import person_of
from peaktower.app.scenes import Json
from peaktower.app.table.tables.base import Event, Setup, Storage, Table
from peaktower.app.table.tables.tower_poker import SeriesTable
from peaktower.app.table.tables.tripeaks import BotTable, DailyTable, PracticeTable
from peaktower.arena.database import Sql
from peaktower.arena.series import Player

_KINDS = {kind.kind: kind for kind in (SeriesTable, PracticeTable, DailyTable, BotTable)}


class Log:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._copies: dict[int, Table] = {}

    def open(
        self, sql: Sql, room: str, kind: str, players: Sequence[Player], settings: Json, deals: list[Json], now: float
    ) -> Table:
        # A person's name is looked up whenever the table is built, since it may change.
        seated = [
            {"bot": each.name} if each.bot else {"person": each.person, "account": each.account} for each in players
        ]
        row = [room, kind, json.dumps(seated), json.dumps(settings), json.dumps(deals), now, self._storage.now()]
        table_id = sql.execute("INSERT INTO tables VALUES (NULL, ?, ?, ?, ?, ?, ?, FALSE, NULL, ?)", row).lastrowid
        assert table_id is not None
        # No copy is kept yet, as the caller's transaction may still fail.
        table = self._build(sql, table_id)
        _note_standing(sql, table)
        return table

    def table(self, table_id: int) -> Table:
        if table_id not in self._copies:
            with self._storage.database.transaction(write=False) as sql:
                self._copies[table_id] = self._build(sql, table_id)
        return self._copies[table_id]

    def append(self, table: Table, event: Event) -> None:
        """Apply an event, and store it with all that follows from it. If that fails, it has not happened."""
        try:
            table.apply(event)
            with self._storage.database.transaction() as sql:
                sql.execute(
                    "INSERT INTO table_events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [table.setup.id, table.number, *event]
                )
                table.write_results(sql)
                _note_standing(sql, table)
        except BaseException:
            self._copies.pop(table.setup.id, None)
            raise

    def change_setting(self, table: Table, name: str, value: object) -> None:
        """Only for a setting on which no event's effect depends."""
        with self._storage.database.transaction(flush=False) as sql:
            settings = json.dumps(table.setup.settings | {name: value})
            sql.execute("UPDATE tables SET settings = ? WHERE id = ?", [settings, table.setup.id])
        table.setup.settings[name] = value

    def copies(self) -> list[Table]:
        return list(self._copies.values())

    def drop_copies(self, rooms: Collection[str]) -> None:
        self._copies = {number: table for number, table in self._copies.items() if table.setup.room not in rooms}

    def _build(self, sql: Sql, table_id: int) -> Table:
        row = sql.execute(
            "SELECT * FROM tables JOIN rooms ON rooms.id = room WHERE tables.id = ?", [table_id]
        ).fetchone()
        settings, deals = json.loads(row["settings"]), json.loads(row["deals"])
        setup = Setup(
            table_id, row["room"], row["host"], players_of(sql, row["players"]), settings, deals, row["opened"]
        )
        table = _KINDS[row["kind"]](setup, self._storage)
        query = f"SELECT {', '.join(Event._fields)} FROM table_events WHERE table_id = ? ORDER BY number"
        for event in sql.execute(query, [table_id]).fetchall():
            table.apply(Event(*event))
        return table


def players_of(sql: Sql, stored: str) -> list[Player]:
    return [
        Player(each["bot"], bot=True) if "bot" in each else Player(person_of(sql, each["person"]).name, **each)
        for each in json.loads(stored)
    ]


def unfinished_tables(sql: Sql, person: int) -> list[Json]:
    """The `id`, `room`, `kind`, `players`, `settings` and `began` of the tables that await a person, newest first."""
    query = """SELECT id, room, kind, players, settings, began FROM places JOIN tables USING (room)
               WHERE person = ? AND role = 'player' AND unfinished ORDER BY id DESC"""
    return [
        dict(row) | {"players": players_of(sql, row["players"]), "settings": json.loads(row["settings"])}
        for row in sql.execute(query, [person]).fetchall()
    ]


def rooms_in_play(sql: Sql, rooms: Collection[str]) -> set[str]:
    """Those of the rooms that have an unfinished table."""
    query = "SELECT room FROM tables WHERE unfinished AND room IN (SELECT value FROM json_each(?))"
    return {room for (room,) in sql.execute(query, [json.dumps(list(rooms))])}


def due_tables(sql: Sql, now: float) -> list[int]:
    """The tables at which a deadline has passed or a bot is to move."""
    return [table_id for (table_id,) in sql.execute("SELECT id FROM tables WHERE due <= ? ORDER BY due", [now])]


def mark_past_days_due(sql: Sql, today: str) -> None:
    query = "UPDATE tables SET due = 0 WHERE kind = 'daily' AND unfinished AND json_extract(settings, '$.day') < ?"
    sql.execute(query, [today])


def _note_standing(sql: Sql, table: Table) -> None:
    """What the lobby and the sweeper must know without building the table."""
    deadline = table.deadline()
    due = table.last_at if table.bot_turn() else deadline and deadline.at
    sql.execute("UPDATE tables SET unfinished = ?, due = ? WHERE id = ?", [table.unfinished, due, table.setup.id])
