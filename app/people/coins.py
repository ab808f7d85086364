"""Coins. A balance is only ever the sum of a ledger, in which no reason and source can be entered twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from peaktower.arena.database import Sql

Reason = Literal["daily", "series", "win", "milestone", "stake", "winnings", "refund", "closed"]

EARNINGS: dict[Reason, int] = {"daily": 10, "series": 10, "win": 10}
#: The most that `EARNINGS` add up to in one UTC day.
DAILY_LIMIT = 100
MILESTONE_COINS = 25

_DAY_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class Balance:
    available: int
    #: Stakes of series that are not over.
    in_matches: int


@dataclass(frozen=True)
class LedgerLine:
    id: int
    #: Seconds since the epoch.
    at: float
    amount: int
    reason: Reason
    #: The series' token, the day of the Daily Challenge or the milestone's name.
    source: str
    #: The coins that were available after it.
    balance: int
    #: The id of the series, once it is over.
    series: int | None


def balance(sql: Sql, person: int) -> Balance:
    query = """SELECT total(amount), -total(amount) FILTER (WHERE reason = 'stake' AND series.id IS NULL)
               FROM coins LEFT JOIN series ON token = source WHERE person = ?"""
    return Balance(*map(int, sql.execute(query, [person]).fetchone()))


def ledger(sql: Sql, person: int, before: int, limit: int) -> list[LedgerLine]:
    """The latest lines whose ids are below `before`, newest first."""
    query = """SELECT coins.id, at, amount, reason, source, sum(amount) OVER (ORDER BY coins.id), series.id
               FROM coins LEFT JOIN series ON token = source
               WHERE person = ? AND coins.id < ? ORDER BY coins.id DESC LIMIT ?"""
    return [LedgerLine(*row) for row in sql.execute(query, [person, before, limit])]


def earn(sql: Sql, person: int, reason: Reason, source: str, now: float) -> None:
    """Pay one of the `EARNINGS`. Past the day's limit it is entered as 0, so that the ledger shows why."""
    query = f"SELECT total(amount) FROM coins WHERE person = ? AND at >= ? AND reason IN {tuple(EARNINGS)}"
    earned = int(sql.execute(query, [person, now - now % _DAY_SECONDS]).fetchone()[0])
    _enter(sql, person, max(min(EARNINGS[reason], DAILY_LIMIT - earned), 0), reason, source, now)


def reward_milestone(sql: Sql, person: int, milestone: str, now: float) -> None:
    _enter(sql, person, MILESTONE_COINS, "milestone", milestone, now)


def require_stake(sql: Sql, people: Sequence[int], stake: int) -> None:
    if any(balance(sql, person).available < stake for person in people):
        raise ValueError(f"a stake is at most what both players have available, and {stake:,} is more than that")


def set_aside(sql: Sql, people: Sequence[int], stake: int, series: str, now: float) -> None:
    require_stake(sql, people, stake)
    if stake:
        for person in people:
            _enter(sql, person, -stake, "stake", series, now)


def settle(sql: Sql, people: Sequence[int], winner: int | None, series: str, now: float) -> None:
    """Pay out what the ledger shows as set aside for a series: all to the winning person, or after a draw back."""
    query = "SELECT person, -amount FROM coins WHERE person IN (?, ?) AND reason = 'stake' AND source = ?"
    stakes = dict(sql.execute(query, [*people, series]).fetchall())
    if winner is None:
        for person, stake in stakes.items():
            _enter(sql, person, stake, "refund", series, now)
    elif stakes:
        _enter(sql, winner, sum(stakes.values()), "winnings", series, now)


def close(sql: Sql, person: int, now: float) -> None:
    """Write off the coins of an account that is deleted."""
    _enter(sql, person, -balance(sql, person).available, "closed", "", now)


def _enter(sql: Sql, person: int, amount: int, reason: Reason, source: str, now: float) -> None:
    sql.execute("INSERT INTO coins VALUES (NULL, ?, ?, ?, ?, ?)", [person, amount, reason, source, now])
