"""All that follows from the end of a game at the table: result, ratings, coins and milestones, in one transaction."""

from collections.abc import Sequence
from datetime import UTC, date, datetime

from peaktower.app.people import coins, milestones
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.database import Database, Sql
from peaktower.arena.history import FinishedSeries, save_series
from peaktower.arena.practice import TimedGame
from peaktower.arena.series import Series
from peaktower.envs.records import Record


def finish_series(database: Database, series: Series, records: Sequence[Record], now: float) -> None:
    """`records` are the series' own, with any notes that the table adds. Finishing it again changes nothing."""
    finished = datetime.fromtimestamp(now, UTC).isoformat(timespec="seconds")
    done = FinishedSeries.of(series, records).model_copy(update={"finished": finished})
    people = [person for person in done.people if person is not None]
    with database.transaction() as sql:
        if sql.execute("SELECT 1 FROM series WHERE token = ?", [done.token]).fetchone():
            return
        save_series(database, done)
        if len(people) < 2:
            return
        winner = None if done.winner is None else people[done.winner]
        coins.settle(sql, people, winner, done.token, now)
        if any(record.result.ending == "played" for record in records):
            for person in people:
                coins.earn(sql, person, "series", done.token, now)
            if winner is not None:
                coins.earn(sql, winner, "win", done.token, now)
        milestones.award(sql, done, records, people, now)


def finish_daily(
    database: Database,
    daily: DailyChallenge,
    token: str,
    day: date,
    person: int,
    timed: TimedGame,
    hints: int,
    now: float,
) -> None:
    with database.transaction() as sql:
        daily.enter(token, timed.moves, timed.game.score, timed.seconds, hints)
        coins.earn(sql, person, "daily", day.isoformat(), now)


def rewards(sql: Sql, person: int, source: str) -> list[dict[str, object]]:
    """The person's coins and milestones from a series, given by its token, or from a day's Daily Challenge."""
    query = """SELECT amount, reason, source FROM coins WHERE person = ?1
               AND (source = ?2 OR source IN (SELECT name FROM milestones WHERE person = ?1 AND series_token = ?2))
               ORDER BY id"""
    return [
        {"amount": amount, "reason": reason, "milestone": milestones.MILESTONES.get(name)}
        for amount, reason, name in sql.execute(query, [person, source])
    ]
