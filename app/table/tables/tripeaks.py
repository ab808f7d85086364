"""The three TriPeaks tables: free play, the Daily Challenge, and a bot to watch."""

from dataclasses import asdict
from datetime import date

from peaktower.app.people.finisher import finish_daily, rewards
from peaktower.app.people.identities import person_of
from peaktower.app.people.own_records import count_game, own_record
from peaktower.app.scenes import Json, scene
from peaktower.app.table.tables.base import DAY_SECONDS, BotTurn, Event, Setup, Storage, Table
from peaktower.arena.database import Sql
from peaktower.arena.practice import TimedGame
from peaktower.envs.records import UNDO, Record
from peaktower.envs.tripeaks.game import TriPeaksView

#: Free play that has been left for so long is put away.
PRACTICE_SECONDS = 30 * DAY_SECONDS


class TriPeaksTable(Table):
    def __init__(self, setup: Setup, storage: Storage) -> None:
        super().__init__(setup, storage)
        self._now = setup.opened
        self._timed = TimedGame(setup.deals[0]["deck"], lambda: self._now)
        self._hints = 0
        #: The name of the event that closed the table before its game's end.
        self._closed_by: str | None = None

    @property
    def unfinished(self) -> bool:
        return self._in_play

    def commands(self, person: int) -> list[str]:
        if self.player_of(person) is None or self._closed_by:
            return []
        return (["move"] if self._in_play else []) + (["undo"] if self._timed.game.history else [])

    def own_view(self, person: int) -> TriPeaksView | None:
        return self._timed.game.view() if self.may_hint(person) else None

    def may_hint(self, person: int) -> bool:
        return self._in_play and self.player_of(person) is not None

    def game_to_review(self, person: int) -> tuple[Record, int] | None:
        is_theirs = self.player_of(person) is not None
        return (self._timed.record(self.names[0]), 0) if is_theirs and self._timed.game.over else None

    def score(self, person: int) -> str:
        return f"{self._timed.game.score:,} points"

    def describe(self, sql: Sql, person: int, now: float) -> Json:
        return {
            "scene": scene(self._timed.game.view(), playable=self.may_hint(person)),
            "names": self.names,
            "clocks": [self._clock(now)],
            "result": self._closed_by and {"headline": "Not finished", "detail": self.score(person)},
        }

    def _clock(self, now: float) -> Json:
        seconds = now - self.setup.opened if self._in_play else self._timed.seconds
        return {"seconds": seconds, "rate": int(self._in_play)}

    @property
    def _in_play(self) -> bool:
        return not (self._timed.game.over or self._closed_by)

    @property
    def _stage(self) -> object:
        return self._in_play

    def _apply(self, event: Event) -> None:
        self._now = event.at
        if event.name == "hint":
            self._hints += 1
        elif event.name in ("move", UNDO):
            self._timed.play(UNDO if event.name == UNDO else event.argument)
        else:
            self._closed_by = event.name


class PracticeTable(TriPeaksTable):
    kind = "tripeaks"

    @property
    def unfinished(self) -> bool:
        """A deal that was only looked at is not worth coming back to."""
        return self._in_play and bool(self._timed.moves)

    def commands(self, person: int) -> list[str]:
        return super().commands(person) + (["abandon"] if self.may_hint(person) else [])

    def deadline(self) -> Event | None:
        return Event(self.last_at + PRACTICE_SECONDS, "abandon") if self.unfinished else None

    def write_results(self, sql: Sql) -> None:
        if self._timed.game.over or len(self._timed.moves) == 1:
            settings, person = self.setup.settings, person_of(sql, self.setup.host)
            count_game(sql, settings["token"], person, self._timed, hints=self._hints, repeated=settings["repeated"])

    def describe(self, sql: Sql, person: int, now: float) -> Json:
        record = {"record": asdict(own_record(sql, person_of(sql, person)))} if person == self.setup.host else {}
        return super().describe(sql, person, now) | record


class DailyTable(TriPeaksTable):
    """It hands the game in as it ends. There is no restart, bot or spectator: each would show the day's cards."""

    kind = "daily"
    open_to_spectators = False

    def __init__(self, setup: Setup, storage: Storage) -> None:
        super().__init__(setup, storage)
        self._token, self._day = setup.settings["token"], date.fromisoformat(setup.settings["day"])

    def commands(self, person: int) -> list[str]:
        return super().commands(person) if self._in_play else []

    def awaits(self, person: int, now: float) -> Json | None:
        return {"command": "move", "clock": self._clock(now)} if self._in_play else None

    def deadline(self) -> Event | None:
        """Midnight goes by the wall clock, not by uptime. So it is a deadline only once it is past."""
        return Event(self.last_at, "midnight") if self._in_play and self.storage.daily.today > self._day else None

    def write_results(self, sql: Sql) -> None:
        if self._timed.game.over:
            storage, person = self.storage, self.setup.host
            finish_daily(
                storage.database, storage.daily, self._token, self._day, person, self._timed, self._hints, storage.now()
            )

    def describe(self, sql: Sql, person: int, now: float) -> Json:
        daily = {
            "day": self._day.isoformat(),
            "undos": self._timed.moves.count(UNDO),
            "hints": self._hints,
            "rank": self.storage.daily.rank(self._token, self._day) if self._timed.game.over else None,
            "late": self._closed_by == "midnight",
        }
        paid = rewards(sql, person, self._day.isoformat()) if self._timed.game.over else None
        return super().describe(sql, person, now) | {"daily": daily, "rewards": paid}


class BotTable(TriPeaksTable):
    kind = "tripeaks-bot"

    @property
    def unfinished(self) -> bool:
        return False

    def bot_turn(self) -> BotTurn | None:
        return BotTurn(0, self._timed.game.view()) if self._in_play else None

    def deadline(self) -> Event | None:
        return Event(self.last_at + DAY_SECONDS, "abandon") if self._in_play else None

    def write_results(self, sql: Sql) -> None:
        """A watched game counts toward nothing."""

    def describe(self, sql: Sql, person: int, now: float) -> Json:
        back = self.setup.settings["back"] if person == self.setup.host else None
        return super().describe(sql, person, now) | {"clocks": None, "failed": self._closed_by == "fault", "back": back}
