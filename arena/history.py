"""Finished series and the ratings that follow from them, in the database."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from typing import Self

from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import LARGEST_INTEGER, Database, Sql
from peaktower.arena.players import person_key
from peaktower.arena.ratings import Rating
from peaktower.arena.series import BOT_POOL, Ending, Series
from peaktower.envs.records import Record
from peaktower.evaluators.checks import known_name, whole_number
from peaktower.evaluators.stored import Stored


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
    ending: Ending
    #: Who each player is, if a person at the browser table. Their names above are then the present ones.
    people: tuple[int | None, int | None]
    rating_changes: tuple[float | None, float | None]


class FinishedSeries(Stored):
    """All that is stored of a series. It waits in a file when the database cannot take it."""

    format: int = 2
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
    ending: Ending = "played"
    people: tuple[int | None, int | None] = None, None

    @classmethod
    def of(cls, series: Series, records: Sequence[Record] | None = None) -> Self:
        """`records` stand in for the series' own, as when they have gained notes."""
        if not series.over:
            raise ValueError("only a finished series can be stored")
        first, second = series.players
        return cls(
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            players=(first.name, second.name),
            bots=(first.bot, second.bot),
            people=(first.person, second.person),
            clock=None if series.control is None else str(series.control),
            records=[record.to_json() for record in (series.records if records is None else records)],
            **{
                name: getattr(series, name)
                for name in ("token", "points", "mode", "games", "winner", "resigned", "pool", "ending")
            },
        )


def save_series(database: Database, series: Series | FinishedSeries) -> int:
    """Store a finished series and, if it is rated, both new ratings, in one transaction.

    A series of bots that repeats a deal of a rated one, with the same players in the same seats, is stored unrated.

    Returns:
        Its id. Saving the same series again changes nothing, and returns the same id.

    Raises:
        ValueError: The series is not over.
        OSError: The database cannot be written.
    """
    done = series if isinstance(series, FinishedSeries) else FinishedSeries.of(series)
    with database.transaction() as sql:
        if stored := sql.execute("SELECT id FROM series WHERE token = ?", [done.token]).fetchone():
            return stored["id"]
        pool = None if done.pool == BOT_POOL and _repeats_a_rated_deal(sql, done) else done.pool
        changes = _rate(sql, pool, str(done.clock), done) if pool else [None, None]
        ending = done.ending if done.resigned is None else "resigned"
        row = [done.token, done.finished, *done.players, *done.bots, *done.points, done.mode, done.clock, done.games]
        row += [done.winner, done.resigned, pool, *done.people, ending, *changes]
        series_id = sql.execute(f"INSERT INTO series VALUES (NULL{', ?' * len(row)})", row).lastrowid
        games = [(series_id, number, record) for number, record in enumerate(done.records, 1)]
        sql.executemany("INSERT INTO series_games VALUES (?, ?, ?)", games)
    assert series_id is not None
    return series_id


def _repeats_a_rated_deal(sql: Sql, series: FinishedSeries) -> bool:
    records = map(Record.from_json, series.records)
    query = """SELECT json_extract(record, '$.players[0]'), json_extract(record, '$.deck')
               FROM series JOIN series_games ON series = id
               WHERE pool = ? AND clock = ? AND name_0 IN (?, ?) AND name_1 IN (?, ?)"""
    rated = map(tuple, sql.execute(query, [series.pool, series.clock, *series.players * 2]))
    return not {(record.players[0], record.deck) for record in records}.isdisjoint(rated)


def list_series(database: Database, limit: int = 50) -> list[StoredSeries]:
    """The latest series, newest first."""
    with database.transaction(write=False) as sql:
        return find_series(sql, "TRUE", [], whole_number(limit, 0, LARGEST_INTEGER, "the limit"))


def stored_series(sql: Sql, series_id: int) -> StoredSeries:
    if not (found := find_series(sql, "series.id = ?", [series_id], 1)):
        raise ValueError(f"there is no series {series_id}")
    return found[0]


def find_series(sql: Sql, condition: str, values: Sequence[object], limit: int) -> list[StoredSeries]:
    """The latest series that meet a condition in SQL, whose placeholders the values fill."""
    query = f"""SELECT series.*, (SELECT count(*) FROM series_games WHERE series = series.id) AS played,
                       coalesce(first.name, name_0) AS player_0, coalesce(second.name, name_1) AS player_1
                FROM series LEFT JOIN people AS first ON first.id = person_0
                            LEFT JOIN people AS second ON second.id = person_1
                WHERE {condition} ORDER BY series.id DESC LIMIT ?"""
    plain = "id", "finished", "mode", "clock", "games", "played", "winner", "resigned", "ending"
    return [
        StoredSeries(
            players=(row["player_0"], row["player_1"]),
            bots=(bool(row["bot_0"]), bool(row["bot_1"])),
            people=(row["person_0"], row["person_1"]),
            points=(row["points_0"], row["points_1"]),
            rating_changes=(row["rating_change_0"], row["rating_change_1"]),
            rated=row["pool"] is not None,
            **{name: row[name] for name in plain},
        )
        for row in sql.execute(query, [*values, limit])
    ]


def series_games(database: Database, series_id: int) -> list[Record]:
    """A stored series' games in order. Player 0 sits in seat 0 in the first, and then they alternate."""
    number = whole_number(series_id, 1, LARGEST_INTEGER, "a series' id")
    with database.transaction(write=False) as sql:
        return [series_game(sql, number, game) for game in range(1, stored_series(sql, number).played + 1)]


def series_game(sql: Sql, series_id: int, number: int) -> Record:
    row = sql.execute("SELECT record FROM series_games WHERE series = ? AND number = ?", [series_id, number]).fetchone()
    if row is None:
        raise ValueError(f"series {series_id} has no game {number}")
    return Record.from_json(row["record"])


def ratings(database: Database, preset: str, pool: str = BOT_POOL) -> dict[str, Rating]:
    """Each name's rating, the highest first.

    Args:
        database: Where the ratings are stored.
        preset: The clock: "bullet", "blitz" or "rapid".
        pool: "bots", or "people", whose ratings go by `#` and the person's id.

    Raises:
        ValueError: The preset is unknown.
    """
    query = "SELECT name, rating, deviation, volatility FROM ratings WHERE pool = ? AND preset = ? ORDER BY rating DESC"
    with database.transaction(write=False) as sql:
        rows = sql.execute(query, [pool, known_name(preset, PRESETS, "preset")])
        return {name: Rating(*figures) for name, *figures in rows}


def rating_of(sql: Sql, pool: str, preset: str, name: str) -> Rating | None:
    query = "SELECT rating, deviation, volatility FROM ratings WHERE pool = ? AND preset = ? AND name = ?"
    row = sql.execute(query, [pool, preset, name]).fetchone()
    return Rating(*row) if row else None


def _rate(sql: Sql, pool: str, preset: str, series: FinishedSeries) -> Sequence[float | None]:
    """Store both new ratings, and return by how much each has changed."""
    names = [person_key(person) if person else name for name, person in zip(series.players, series.people, strict=True)]
    before, changes = [rating_of(sql, pool, preset, name) or Rating() for name in names], []
    for index, name in enumerate(names):
        score = 0.5 if series.winner is None else float(series.winner == index)
        after = before[index].after([(before[1 - index], score)])
        sql.execute("REPLACE INTO ratings VALUES (?, ?, ?, ?, ?, ?)", [pool, preset, name, *astuple(after)])
        changes.append(after.rating - before[index].rating)
    return changes
