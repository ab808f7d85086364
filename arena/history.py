"""Finished series and the ratings that follow from them, in the database."""

import sqlite3
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from typing import Self

from peaktower.agents.weights import Stored
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import Database
from peaktower.arena.ratings import Rating
from peaktower.arena.series import BOT_POOL, Series
from peaktower.envs.records import Record
from peaktower.evaluators.checks import known_name, whole_number

_LARGEST_INTEGER = (1 << 63) - 1


@dataclass(frozen=True)
class StoredSeries:
    """Pairs are indexed by player."""

    id: int
    #: ISO 8601, in UTC.
    finished: str
    players: tuple[str, str]
    bots: tuple[bool, bool]
    points: tuple[float, float]
    mode: str
    clock: str | None
    #: The set number of games, and the number played.
    games: int
    played: int
    winner: int | None
    resigned: int | None
    rated: bool


class FinishedSeries(Stored):
    """All that is stored of a series. It waits in a file when the database cannot take it."""

    token: str
    finished: str
    players: tuple[str, str]
    bots: tuple[bool, bool]
    points: tuple[float, float]
    mode: str
    clock: str | None
    games: int
    winner: int | None
    resigned: int | None
    pool: str | None
    #: Each game's record, as JSON.
    records: list[str]

    @classmethod
    def of(cls, series: Series) -> Self:
        if not series.over:
            raise ValueError("only a finished series can be stored")
        first, second = series.players
        return cls(
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            players=(first.name, second.name),
            bots=(first.bot, second.bot),
            clock=None if series.control is None else str(series.control),
            records=[record.to_json() for record in series.records],
            **{
                name: getattr(series, name)
                for name in ("token", "points", "mode", "games", "winner", "resigned", "pool")
            },
        )


def save_series(database: Database, series: Series | FinishedSeries) -> int:
    """Store a finished series and, if it is rated, both new ratings, in one transaction.

    A series that repeats a deal of a rated one, with the same players in the same seats, is stored unrated.

    Returns:
        Its id. Saving the same series again changes nothing, and returns the same id.

    Raises:
        ValueError: The series is not over.
        OSError: The database cannot be written.
    """
    done = series if isinstance(series, FinishedSeries) else FinishedSeries.of(series)
    records = [Record.from_json(record) for record in done.records]
    with database.transaction() as sql:
        if stored := sql.execute("SELECT id FROM series WHERE token = ?", [done.token]).fetchone():
            return stored["id"]
        pool = None if not done.pool or _repeats_a_rated_deal(sql, done, records) else done.pool
        row = [done.token, done.finished, *done.players, *done.bots, *done.points, done.mode, done.clock, done.games]
        row += [done.winner, done.resigned, pool]
        series_id = sql.execute(f"INSERT INTO series VALUES (NULL{', ?' * len(row)})", row).lastrowid
        games = [(series_id, number, record) for number, record in enumerate(done.records, 1)]
        sql.executemany("INSERT INTO series_games VALUES (?, ?, ?)", games)
        if pool:
            _rate(sql, pool, str(done.clock), done)
    assert series_id is not None
    return series_id


def _repeats_a_rated_deal(sql: sqlite3.Connection, series: FinishedSeries, records: list[Record]) -> bool:
    query = """SELECT json_extract(record, '$.players[0]'), json_extract(record, '$.deck')
               FROM series JOIN series_games ON series = id
               WHERE pool = ? AND clock = ? AND name_0 IN (?, ?) AND name_1 IN (?, ?)"""
    rated = map(tuple, sql.execute(query, [series.pool, series.clock, *series.players * 2]))
    return not {(record.players[0], record.deck) for record in records}.isdisjoint(rated)


def list_series(database: Database, limit: int = 50) -> list[StoredSeries]:
    """The latest series, newest first."""
    query = """SELECT *, (SELECT count(*) FROM series_games WHERE series = id) AS played
               FROM series ORDER BY id DESC LIMIT ?"""
    with database.transaction(write=False) as sql:
        rows = sql.execute(query, [whole_number(limit, 0, _LARGEST_INTEGER, "the limit")]).fetchall()
    return [
        StoredSeries(
            players=(row["name_0"], row["name_1"]),
            bots=(bool(row["bot_0"]), bool(row["bot_1"])),
            points=(row["points_0"], row["points_1"]),
            rated=row["pool"] is not None,
            **{
                name: row[name] for name in ("id", "finished", "mode", "clock", "games", "played", "winner", "resigned")
            },
        )
        for row in rows
    ]


def is_rated(database: Database, series_id: int) -> bool:
    with database.transaction(write=False) as sql:
        return bool(sql.execute("SELECT 1 FROM series WHERE id = ? AND pool NOT NULL", [series_id]).fetchone())


def series_games(database: Database, series_id: int) -> list[Record]:
    """A stored series' games in order. Player 0 sits in seat 0 in the first, and then they alternate."""
    number = whole_number(series_id, 1, _LARGEST_INTEGER, "a series' id")
    with database.transaction(write=False) as sql:
        if not sql.execute("SELECT 1 FROM series WHERE id = ?", [number]).fetchone():
            raise ValueError(f"there is no series {number}")
        rows = sql.execute("SELECT record FROM series_games WHERE series = ? ORDER BY number", [number]).fetchall()
    return [Record.from_json(row["record"]) for row in rows]


def ratings(database: Database, preset: str, pool: str = BOT_POOL) -> dict[str, Rating]:
    """Each name's rating, the highest first.

    Args:
        database: Where the ratings are stored.
        preset: The clock: "bullet", "blitz" or "rapid".
        pool: The group of players that are rated against each other. Only bots are rated.

    Raises:
        ValueError: The preset is unknown.
    """
    with database.transaction(write=False) as sql:
        return _ratings(sql, pool, known_name(preset, PRESETS, "preset"))


def _ratings(sql: sqlite3.Connection, pool: str, preset: str) -> dict[str, Rating]:
    query = "SELECT name, rating, deviation, volatility FROM ratings WHERE pool = ? AND preset = ? ORDER BY rating DESC"
    return {name: Rating(*figures) for name, *figures in sql.execute(query, [pool, preset])}


def _rate(sql: sqlite3.Connection, pool: str, preset: str, series: FinishedSeries) -> None:
    known = _ratings(sql, pool, preset)
    before = [known.get(name, Rating()) for name in series.players]
    for index, name in enumerate(series.players):
        score = 0.5 if series.winner is None else float(series.winner == index)
        after = before[index].after([(before[1 - index], score)])
        sql.execute("REPLACE INTO ratings VALUES (?, ?, ?, ?, ?, ?)", [pool, preset, name, *astuple(after)])
