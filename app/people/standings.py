"""How people stand: their ratings, the ladder, and each one's series."""

from dataclasses import dataclass

from peaktower.app.people.identities import Person
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import Sql
from peaktower.arena.history import StoredSeries, find_series, rating_of
from peaktower.arena.ratings import PROVISIONAL_DEVIATION, Rating
from peaktower.arena.series import PEOPLE_POOL

# A person's series, and those that version 1 of the database holds under their former name.
_THEIRS = """(person_0 = ?1 OR person_1 = ?1
              OR (person_0 IS NULL AND person_1 IS NULL AND NOT bot_0 AND name_0 = ?2 COLLATE NOCASE))"""


@dataclass(frozen=True)
class LadderEntry:
    person: int
    name: str
    rating: Rating


@dataclass(frozen=True)
class Tally:
    """Numbers of series."""

    won: int = 0
    drawn: int = 0
    lost: int = 0


def ratings_of(sql: Sql, person: Person) -> dict[str, Rating | None]:
    """By preset. There is none before the first rated series."""
    return {preset: rating_of(sql, PEOPLE_POOL, preset, person.key) for preset in PRESETS}


def ladder(sql: Sql, preset: str, limit: int) -> list[LadderEntry]:
    """The highest ratings. Provisional ones come after all others, since one lucky series moves them far."""
    query = """SELECT id, people.name, rating, deviation, volatility
               FROM ratings JOIN people ON id = CAST(substr(ratings.name, 2) AS INTEGER)
               WHERE pool = ? AND preset = ? ORDER BY deviation >= ?, rating DESC, id LIMIT ?"""
    rows = sql.execute(query, [PEOPLE_POOL, preset, PROVISIONAL_DEVIATION, limit])
    return [LadderEntry(person, name, Rating(*figures)) for person, name, *figures in rows]


def tally(sql: Sql, person: Person, *, against_bots: bool) -> Tally:
    query = f"""SELECT count(*) FILTER (WHERE winner = (person_1 IS ?1)), count(*) FILTER (WHERE winner IS NULL),
                       count(*) FILTER (WHERE winner != (person_1 IS ?1))
                FROM series WHERE {_THEIRS} AND (bot_0 OR bot_1) = ?3"""
    return Tally(*sql.execute(query, [person.id, person.former_name, against_bots]).fetchone())


def series_of(sql: Sql, person: Person, before: int, limit: int) -> list[StoredSeries]:
    """The person's latest series whose ids are below `before`."""
    return find_series(sql, f"{_THEIRS} AND series.id < ?3", [person.id, person.former_name, before], limit)
