"""What people's games are worth to a researcher: each bot's score against them, and the games without their names."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from peaktower.agents.loading import label, load
from peaktower.app.people.identities import ANONYMOUS
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.database import Database, Sql
from peaktower.arena.frames.sources import read_frames
from peaktower.arena.players import without_folders
from peaktower.arena.practice import TimedGame
from peaktower.arena.series import seat_in_game
from peaktower.arena.statistics.intervals import Estimate, Mean
from peaktower.envs.records import Record

if TYPE_CHECKING:
    from peaktower.arena.frames.frames import Frames

#: A record, after a text that tells its game from every other.
Games = Iterator[tuple[str, Record]]

# Once both have drawn and placed a card, a game says something about both players.
_FEWEST_MOVES = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BotScore:
    """A bot's games of tower poker against people, in one mode."""

    bot: str
    mode: str
    games: int
    people: int
    #: The bot's mean result, with 1 for a win and half for a draw.
    score: Estimate
    #: The moves that were played at random, since its language model named no legal one.
    random_moves: int


def bot_scores(sql: Sql) -> list[BotScore]:
    """Games in which the person took a hint are left out, as are those that ended before both had had a turn."""
    query = """SELECT bot_1, iif(bot_1, name_1, name_0), mode, coalesce(person_0, person_1, name_0), number,
                      json_extract(record, '$.result.winner'), json_extract(record, '$.notes.random_moves')
               FROM series JOIN series_games ON series = id
               WHERE bot_0 != bot_1 AND json_extract(record, '$.notes.hints') IS NULL
                     AND json_array_length(record, '$.moves') >= ?"""
    half_points, people, at_random = defaultdict(list), defaultdict(set), Counter[tuple[str, str]]()
    for player, source, mode, person, number, winner, random_moves in sql.execute(query, [_FEWEST_MOVES]):
        bot = label(source)
        half_points[bot, mode].append(1 if winner is None else 2 * (winner == seat_in_game(player, number)))
        people[bot, mode].add(person)
        at_random[bot, mode] += random_moves or 0
    return [
        BotScore(
            bot,
            mode,
            len(results),
            len(people[bot, mode]),
            Mean(0, 2).add(results).estimate().scaled(1 / 2),
            at_random[bot, mode],
        )
        for (bot, mode), results in sorted(half_points.items())
    ]


def export(database: Database, folder: Path) -> Counter[str]:
    """Write each finished game that a person played into a folder for its game, and count them by that game.

    A file's name is a digest that stays the same, so a later export to the same folder repeats no game.
    """
    written = Counter[str]()
    for source, record in _records(database):
        record.save(folder / record.game / f"{hashlib.sha256(source.encode()).hexdigest()[:16]}.json")
        written[record.game] += 1
    return written


def frames(database: Database, judge: Any = None) -> dict[str, "Frames"]:
    """The same games as tables, by game. A judge of only one game, such as a run, leaves the other's unjudged."""
    by_game = defaultdict(list)
    for _, record in _records(database):
        by_game[record.game].append(record)
    refusals = {game: refusal for game in by_game if (refusal := _refusal(game, judge))}
    for game, refusal in refusals.items():
        if len(refusals) == len(by_game):
            raise refusal
        log.warning("The games of %s are not judged: %s", game, refusal)
    return {game: read_frames(records, judge=None if game in refusals else judge) for game, records in by_game.items()}


def _refusal(game: str, judge: Any) -> ValueError | None:
    try:
        load(game, "random" if judge is None else judge)
    except ValueError as refusal:
        return refusal
    return None


def _records(database: Database) -> Games:
    return chain(_series_records(database), _practice_records(database), _daily_records(database))


def _rows(database: Database, query: str, *values: object) -> list[Any]:
    """Read at once, so that a long export holds no lock."""
    with database.transaction(write=False) as sql:
        return sql.execute(query, values).fetchall()


def _series_records(database: Database) -> Games:
    query = """SELECT token, record, number, iif(bot_0, name_0, NULL), iif(bot_1, name_1, NULL), pool NOT NULL
               FROM series JOIN series_games ON series = id WHERE NOT (bot_0 AND bot_1)"""
    for token, text, number, *bots, rated in _rows(database, query):
        record = Record.from_json(text)
        seated = [bots[seat_in_game(seat, number)] for seat in (0, 1)]
        players = tuple(without_folders(bot) if bot else ANONYMOUS for bot in seated)
        notes = record.notes | {"rated": bool(rated)}
        yield f"{token} {number}", record.model_copy(update={"players": players, "notes": notes})


def _practice_records(database: Database) -> Games:
    for token, text in _rows(database, "SELECT id, record FROM practice_games WHERE record NOT NULL"):
        yield token, Record.from_json(text)


def _daily_records(database: Database) -> Games:
    """Today's games wait until midnight, since a record holds the deck."""
    daily = DailyChallenge(database)
    query = """SELECT token, day, moves, hints, seconds FROM daily_results JOIN daily_attempts USING (token)
               WHERE NOT is_bot AND day < ?"""
    for token, day, moves, hints, seconds in _rows(database, query, daily.today.isoformat()):
        timed = TimedGame(daily.deck(date.fromisoformat(day)))
        for move in moves.split():
            timed.play(move)
        notes = {"daily": True, "hints": hints, "seconds": seconds}
        yield token, Record.of(timed.game, [ANONYMOUS], moves=timed.moves, notes=notes)
