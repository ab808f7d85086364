"""A person's own record of the games of TriPeaks that they have played for practice."""

from dataclasses import dataclass

from peaktower.app.people.identities import ANONYMOUS, Person
from peaktower.arena.database import Sql
from peaktower.arena.practice import TimedGame


@dataclass(frozen=True)
class OwnRecord:
    """A game counts as played from its first move. The scores are the best finish of each finished game."""

    played: int
    cleared: int
    best: int | None
    mean: float | None


def count_game(sql: Sql, game_id: str, person: Person, timed: TimedGame, **notes: object) -> None:
    """Put a game in the person's record. It may be finished again after an undo, and then keeps its best finish."""
    sql.execute("INSERT OR IGNORE INTO practice_games VALUES (?, ?, 0, FALSE, FALSE, NULL)", [game_id, person.key])
    if timed.game.over:
        cleared, score = timed.game.cleared, timed.game.score
        sql.execute("UPDATE practice_games SET cleared = cleared OR ? WHERE id = ?", [cleared, game_id])
        sql.execute(
            """UPDATE practice_games SET score = ?, record = ?, finished = TRUE
               WHERE id = ? AND (score < ? OR NOT finished)""",
            [score, timed.record(ANONYMOUS, **notes).to_json(), game_id, score],
        )


def own_record(sql: Sql, person: Person) -> OwnRecord:
    query = """SELECT count(*), count(*) FILTER (WHERE cleared),
                      max(score) FILTER (WHERE finished), avg(score) FILTER (WHERE finished)
               FROM practice_games WHERE player_key IN (?, ?)"""
    return OwnRecord(*sql.execute(query, [person.key, person.former_key]).fetchone())
