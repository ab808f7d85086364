"""Milestones, which only series between two people count toward."""

from collections.abc import Iterator, Sequence
from typing import Any

from peaktower.app.people import coins
from peaktower.arena.database import Sql
from peaktower.arena.history import FinishedSeries, rating_of
from peaktower.arena.players import person_key
from peaktower.arena.series import PEOPLE_POOL, seat_in_game
from peaktower.envs.game import Game
from peaktower.envs.records import Record
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import TOWERS

#: Each milestone's stored name, and its title.
MILESTONES = {
    "wins-1": "A first game won",
    "wins-10": "10 games won",
    "wins-100": "100 games won",
    "straight-flush": "A tower won with a straight flush",
    "five-of-a-kind": "A tower won with five of a kind",
    "unbeaten": "A series of three or more won without a loss",
    "established": "A rating without its ?",
}
_UNBEATEN_LENGTH = 3


def reached(sql: Sql, person: int) -> dict[str, float]:
    """When each of the person's milestones was reached, in seconds since the epoch."""
    return dict(sql.execute("SELECT name, at FROM milestones WHERE person = ?", [person]).fetchall())


def award(sql: Sql, series: FinishedSeries, records: Sequence[Record], people: Sequence[int], now: float) -> None:
    """Enter and pay the new milestones of both people of a series that has just been stored."""
    games = [(record, record.final()) for record in records]
    for player, person in enumerate(people):
        for name in _achieved(sql, series, games, player, person):
            if name in MILESTONES and name not in reached(sql, person):
                sql.execute("INSERT INTO milestones VALUES (?, ?, ?, ?)", [person, name, now, series.token])
                coins.reward_milestone(sql, person, name, now)


def _achieved(
    sql: Sql, series: FinishedSeries, games: Sequence[tuple[Record, Game[Any]]], player: int, person: int
) -> Iterator[str]:
    """The names of all that the person has achieved, be it a milestone or not."""
    wins, lost_one = _games_won(sql, person), False
    yield from (f"wins-{count}" for count in range(max(wins - len(games), 1), wins + 1))
    for number, (record, game) in enumerate(games, 1):
        assert isinstance(game, TowerPoker)
        seat = seat_in_game(player, number)
        lost_one |= record.result.winner == 1 - seat
        for tower in range(TOWERS):
            if game.tower_points(tower)[seat] == 1 and (hand := game.side_hand(seat, tower)):
                yield hand.category.label.replace(" ", "-")
    if series.winner == player and series.games >= _UNBEATEN_LENGTH and not lost_one:
        yield "unbeaten"
    if (rating := rating_of(sql, PEOPLE_POOL, str(series.clock), person_key(person))) and not rating.provisional:
        yield "established"


def _games_won(sql: Sql, person: int) -> int:
    query = """SELECT person_1 = ?1, number, json_extract(record, '$.result.winner')
               FROM series JOIN series_games ON series = id
               WHERE (person_0 = ?1 OR person_1 = ?1) AND NOT (bot_0 OR bot_1)"""
    return sum(winner == seat_in_game(player, number) for player, number, winner in sql.execute(query, [person]))
