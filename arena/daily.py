"""The Daily Challenge: one TriPeaks deal for everyone, changing at midnight UTC, and its leaderboard."""

import functools
import hmac
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import SupportsIndex

from peaktower.arena.clocks import TimeSource
from peaktower.arena.database import Database
from peaktower.arena.players import person_key, player_key, shown_name
from peaktower.arena.practice import TimedGame
from peaktower.arena.referees.rehearsal import rehearse
from peaktower.envs.bots import Bot, new_games
from peaktower.envs.records import MAX_MOVES, UNDO
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.checks import whole_number

#: A result must arrive this soon after its last move, or a slow game could be handed in as a quick one.
GRACE_SECONDS = 5.0


class RefusalError(ValueError):
    """An attempt or a result that the Daily Challenge does not take. Nothing was stored."""


@dataclass(frozen=True)
class Attempt:
    """A started attempt. It holds the deal, so a player is shown only `timed.game.view()`."""

    token: str
    day: date
    timed: TimedGame


@dataclass(frozen=True)
class Entry:
    """One row of a day's leaderboard. The ranks count from 1."""

    rank: int
    player: str
    bot: bool
    score: int
    seconds: float
    undos: int
    hints: int
    #: Who it is, if a person at the browser table.
    person: int | None = None


class DailyChallenge:
    """One TriPeaks deal a day for everyone who shares a database, and its leaderboard.

    Args:
        database: Holds the attempts, the results and the secret from which the deals are derived.
        now: A function that returns the seconds since the epoch.
    """

    def __init__(self, database: Database, now: TimeSource = time.time) -> None:
        self._database, self._now = database, now
        self._ranks: dict[str, int] = {}
        self._ranked_up_to: int | None = None
        with database.transaction() as sql:
            sql.execute("INSERT OR IGNORE INTO daily_secret VALUES (1, ?)", [secrets.token_bytes(32)])
            self._secret = sql.execute("SELECT secret FROM daily_secret").fetchone()[0]

    @property
    def today(self) -> date:
        """The present day in UTC."""
        return day_of(self._now())

    def deck(self, day: date) -> list[int]:
        """The 52 cards of a past day's deal.

        Raises:
            RefusalError: That day has not ended.
        """
        if day >= self.today:
            raise RefusalError(f"the deal of {day} is not given out before that day ends, at midnight UTC")
        return self._deck(day)

    def start(self, player: str, *, bot: bool = False) -> Attempt:
        """Begin a player's one attempt of the day. Its time runs from now.

        Args:
            player: The name for the leaderboard. Names that differ only in case, accents, width, spacing or punctuation
                are one player.
            bot: Mark the entry as a bot's, which may not undo.

        Raises:
            RefusalError: This player has already started today's deal.
            ValueError: A person's name is empty, is too long or has characters that are not allowed.
        """
        name, key = (player, player) if bot else (shown_name(player), player_key(player))
        return self._start(name, key, bot, [None, None, None])

    def start_in_room(self, name: str, person: int, browser: int, room: str, former_key: str | None) -> Attempt:
        """Begin the attempt of a person at the browser table.

        It is also the one attempt of their browser, and of `former_key`, under which they may have played by name.
        """
        query = "SELECT 1 FROM daily_attempts WHERE day = ? AND (browser = ? OR (player_key = ? AND NOT is_bot))"
        with self._database.transaction() as sql:
            if sql.execute(query, [self.today.isoformat(), browser, former_key]).fetchone():
                raise RefusalError("today's deal has been started in this browser, and only the first attempt counts")
            return self._start(name, person_key(person), False, [person, browser, room])

    def room_of(self, person: int) -> str | None:
        """The room of a person's attempt at today's deal."""
        query = "SELECT room FROM daily_attempts WHERE day = ? AND NOT is_bot AND player_key = ?"
        with self._database.transaction(write=False) as sql:
            row = sql.execute(query, [self.today.isoformat(), person_key(person)]).fetchone()
        return row["room"] if row else None

    def hand_in(
        self,
        token: str,
        day: date,
        moves: Sequence[SupportsIndex | str],
        times: Sequence[float],
        score: int,
        hints: int = 0,
    ) -> Entry:
        """Verify a finished game by playing it again, and put it on the leaderboard.

        Args:
            token: The attempt's token.
            day: The attempt's day.
            moves: Every move by number or name, with "undo" for each one taken back.
            times: The seconds from the start to each move. The last must lie within the past 5 seconds.
            score: The score that the player claims.
            hints: How many hints the player took.

        Raises:
            RefusalError: The attempt is unknown or already handed in, its day has ended, or the moves, the times or
                the score are wrong. The message says which.
        """
        arrived = self._now()
        with self._database.transaction(write=False) as sql:
            attempt = sql.execute("SELECT * FROM daily_attempts WHERE token = ?", [token]).fetchone()
        if attempt is None:
            raise RefusalError("no such attempt was started")
        if attempt["day"] != day.isoformat():
            raise RefusalError(f"the attempt is at the deal of {attempt['day']}, not that of {day}")
        if day_of(arrived) != day:
            raise RefusalError("a game begun before midnight UTC and ended after it does not count")
        played = self._replay(day, moves, score)
        _check_times(times, len(played), arrived - attempt["started"])
        if attempt["is_bot"] and UNDO in played:
            raise RefusalError("a bot gets no undo")
        self.enter(token, played, int(score), float(times[-1]), whole_number(hints, 0, 1 << 31, "hints"))
        return self._entries(day)[token]

    def enter(self, token: str, moves: Sequence[str], score: int, seconds: float, hints: int) -> None:
        """Put a game on the leaderboard unchecked. It is for the table's server, which has run the game itself."""
        row = [token, score, seconds, moves.count(UNDO), hints, " ".join(moves)]
        with self._database.transaction() as sql:
            if not sql.execute("INSERT OR IGNORE INTO daily_results VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).rowcount:
                raise RefusalError("this attempt has already been handed in")

    def rank(self, token: str, day: date) -> int:
        """The present rank of an attempt that is on the leaderboard."""
        with self._database.transaction(write=False) as sql:
            # Every open page of the table asks again after each result, and only a result changes the ranks.
            latest = sql.execute("SELECT max(id) FROM daily_results").fetchone()[0]
            if latest != self._ranked_up_to:
                self._ranks, self._ranked_up_to = {}, latest
            if token not in self._ranks:
                self._ranks |= {each: entry.rank for each, entry in self._entries(day).items()}
        return self._ranks[token]

    def finish(self, attempt: Attempt, hints: int = 0) -> Entry:
        """Hand in the game that was played on an attempt."""
        timed = attempt.timed
        return self.hand_in(attempt.token, attempt.day, timed.moves, timed.times, timed.game.score, hints)

    def play_bot(self, name: str, bot: Bot) -> Entry:
        """Let a bot make its attempt, once it has shown on another deal that it can play."""
        rehearse(TriPeaks.name, bot)
        attempt = self.start(name, bot=True)
        game = attempt.timed.game
        with new_games(bot, 1) as [game_id]:
            while not game.over:
                view = game.view()
                view.game_id = int(game_id)
                attempt.timed.play(bot.act(view))
        return self.finish(attempt)

    def leaderboard(self, day: date | None = None) -> list[Entry]:
        """A day's entries, by default today's: by score, then by the shorter time, then by who handed in first."""
        return list(self._entries(day or self.today).values())

    def _start(self, name: str, key: str, bot: bool, person_browser_and_room: Sequence[object]) -> Attempt:
        token = secrets.token_hex(16)
        _compile_rules()
        with self._database.transaction() as sql:
            started = self._now()
            day = day_of(started)
            row = [token, day.isoformat(), name, key, bot, started, *person_browser_and_room]
            if not sql.execute("INSERT OR IGNORE INTO daily_attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row).rowcount:
                raise RefusalError(f"{name} has already started today's deal, and only the first attempt counts")
        return Attempt(token, day, TimedGame(self._deck(day), self._now, started))

    def _entries(self, day: date) -> dict[str, Entry]:
        query = """SELECT token, coalesce(name, player), is_bot, score, seconds, undos, hints, person
                   FROM daily_results JOIN daily_attempts USING (token) LEFT JOIN people ON people.id = person
                   WHERE day = ? ORDER BY score DESC, seconds, daily_results.id"""
        with self._database.transaction(write=False) as sql:
            rows = enumerate(sql.execute(query, [day.isoformat()]), 1)
            return {token: Entry(rank, name, bool(bot), *figures) for rank, (token, name, bot, *figures) in rows}

    def _deck(self, day: date) -> list[int]:
        # Each card's place has its own keyed hash, so the cards seen say nothing of the rest or of other days.
        return sorted(range(DECK_SIZE), key=lambda card: hmac.digest(self._secret, f"{day}:{card}".encode(), "sha256"))

    def _replay(self, day: date, moves: Sequence[SupportsIndex | str], score: int) -> list[str]:
        replay = TimedGame(self._deck(day))
        for number, move in enumerate(moves[: MAX_MOVES + 1], 1):
            try:
                replay.play(move)
            except ValueError as error:
                raise RefusalError(f"move {number}: {error}") from None
        if not replay.game.over:
            raise RefusalError("the game is not finished")
        if score != replay.game.score:
            raise RefusalError(f"the score is given as {score}, but the moves score {replay.game.score}")
        return replay.moves


@functools.cache
def _compile_rules() -> None:
    """Done before the first attempt's time starts."""
    spare = TimedGame()
    spare.play(spare.game.view().legal_actions()[0])
    spare.play(UNDO)


def day_of(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()


def _check_times(times: Sequence[float], moves: int, elapsed: float) -> None:
    if len(times) != moves:
        raise RefusalError(f"there are {moves} moves but {len(times)} times")
    if not all(earlier <= later for earlier, later in pairwise([0, *times])):
        raise RefusalError("the times must run forward from the start")
    if not elapsed - GRACE_SECONDS <= times[-1] <= elapsed:
        raise RefusalError(f"the game is said to have taken {times[-1]:.1f} s, but it began {elapsed:.1f} s ago")
