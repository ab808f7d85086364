"""Milestones, which only games between two people count toward, and only if they were really played."""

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
from peaktower.evaluators.cards.hands import evaluate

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
# Five turns for each player, each a draw and a placement.
_FEWEST_MOVES = 20


def reached(sql: Sql, person: int) -> dict[str, float]:
    """When each of the person's milestones was reached, in seconds since the epoch."""
    return dict(sql.execute("SELECT name, at FROM milestones WHERE person = ?", [person]).fetchall())


def award(sql: Sql, series: FinishedSeries, records: Sequence[Record], people: Sequence[int], now: float) -> None:
    """Enter and pay the new milestones of both people of a series that has just been stored."""
    boards = [record.final() for record in records]
    for player, person in enumerate(people):
        missing = MILESTONES.keys() - reached(sql, person)
        # Counting the wins reads all the person's games, so it ends with the last such milestone.
        won = _games_won(sql, person) if any(name.startswith("wins-") for name in missing) else 0
        wins = [f"wins-{count}" for count in range(1, won + 1)]
        for name in dict.fromkeys([*wins, *_achieved(sql, series, records, boards, player, person)]):
            if name in missing:
                sql.execute("INSERT INTO milestones VALUES (?, ?, ?, ?)", [person, name, now, series.token])
                coins.reward_milestone(sql, person, name, now)


def _achieved(
    sql: Sql, series: FinishedSeries, records: Sequence[Record], boards: Sequence[Game[Any]], player: int, person: int
) -> Iterator[str]:
    """The names of all that the person has achieved in this series, be it a milestone or not."""
    lead, unplayed, lost_one = 0, series.games, False
    for number, record in enumerate(records, 1):
        seat, winner = seat_in_game(player, number), record.result.winner
        lost_one |= winner == 1 - seat
        if len(record.moves) >= _FEWEST_MOVES:
            lead, unplayed = lead + (winner == seat) - (winner == 1 - seat), unplayed - 1
            yield from _winning_hands(boards[number - 1], seat)
    # A series counts only if the games that count have decided it.
    if unplayed and abs(lead) <= unplayed:
        return
    if series.winner == player and series.games >= _UNBEATEN_LENGTH and not lost_one:
        yield "unbeaten"
    if (rating := rating_of(sql, PEOPLE_POOL, str(series.clock), person_key(person))) and not rating.provisional:
        yield "established"


def _winning_hands(game: Game[Any], seat: int) -> Iterator[str]:
    assert isinstance(game, TowerPoker)
    for tower, cards in enumerate(game.sides[seat]):
        if game.tower_points(tower)[seat] == 1:
            yield evaluate(cards).category.label.replace(" ", "-")


def _games_won(sql: Sql, person: int) -> int:
    query = """SELECT person_1 = ?1, number, json_extract(record, '$.result.winner')
               FROM series JOIN series_games ON series = id
               WHERE (person_0 = ?1 OR person_1 = ?1) AND NOT (bot_0 OR bot_1)
                     AND json_array_length(record, '$.moves') >= ?2"""
    games = sql.execute(query, [person, _FEWEST_MOVES])
    return sum(winner == seat_in_game(player, number) for player, number, winner in games)
