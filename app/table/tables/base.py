"""What every table is: a setup, and the state to which its events have led."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from peaktower.agents.calls import Usage
from peaktower.app.scenes import Json
from peaktower.arena.clocks import TimeSource
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.database import Database, Sql
from peaktower.arena.players import told_apart, without_folders
from peaktower.arena.series import Player
from peaktower.envs.game import View
from peaktower.envs.records import Record

DAY_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class Setup:
    id: int
    room: str
    host: int
    players: list[Player]
    settings: Json
    #: For each game, the keywords that deal its cards.
    deals: list[Json]
    #: In uptime, as are all of a table's times.
    opened: float


class Event(NamedTuple):
    at: float
    name: str
    #: Who acted; `None` for the sweeper, and for a host who has no seat.
    player: int | None = None
    argument: str = ""
    #: The seconds for which a bot thought.
    thinking: float = 0
    #: The fields of a `Usage` as JSON, if a bot called a server.
    usage: str | None = None


class BotTurn(NamedTuple):
    player: int
    view: View[Any]


@dataclass(frozen=True)
class Storage:
    """Where results are written. `now` gives seconds since the epoch."""

    database: Database
    daily: DailyChallenge
    now: TimeSource


class Table(ABC):
    """Only `apply` changes a table, and it reads no clock and no database. So the same events give the same table."""

    kind: ClassVar[str]
    open_to_spectators: ClassVar[bool] = True

    def __init__(self, setup: Setup, storage: Storage) -> None:
        self.setup, self.storage = setup, storage
        self.names = told_apart([without_folders(each.name) if each.bot else each.name for each in setup.players])
        #: How many events there have been, and the time of the last.
        self.number, self.last_at = 0, setup.opened
        #: Whether the last event was a hint. Asking for it again costs nothing.
        self.hinted = False
        #: By player, the calls that a bot has made.
        self.usage: dict[int, Usage] = {}
        self._acted: dict[int | None, int] = {}
        self._game_changed = 0

    def apply(self, event: Event) -> None:
        stage = self._stage
        if event.usage and event.player is not None:
            self._count(event.player, Usage(**json.loads(event.usage)))
        self._apply(event)
        self.number, self.last_at, self.hinted = self.number + 1, event.at, event.name == "hint"
        if not self.hinted:
            self._acted[event.player] = self.number
        if stage != self._stage:
            self._game_changed = self.number

    def _count(self, player: int, usage: Usage) -> None:
        self.usage[player] = self.usage.get(player, Usage()) + usage

    def is_stale(self, player: int | None, seen: int) -> bool:
        """Whether a page that has seen so many events has missed an act of its own player, or a game's start or end.

        Its command is then a repeat, or meant for a position that is gone.
        """
        return seen < max(self._acted.get(player, 0), self._game_changed)

    def player_of(self, person: int) -> int | None:
        return next((index for index, player in enumerate(self.setup.players) if player.person == person), None)

    def bot_turn(self) -> BotTurn | None:
        return None

    def awaits(self, person: int, now: float) -> Json | None:
        """The `command` that the person must give while time runs or another person waits, with any `clock`."""
        return None

    @abstractmethod
    def score(self, person: int) -> str:
        """How the game stands, in a few words."""

    @property
    @abstractmethod
    def unfinished(self) -> bool:
        """Whether someone has this table to come back to."""

    @abstractmethod
    def commands(self, person: int) -> list[str]:
        """The names of the events that this person may cause now."""

    @abstractmethod
    def own_view(self, person: int) -> View[Any] | None:
        """The person's view, if it is their turn."""

    @abstractmethod
    def may_hint(self, person: int) -> bool: ...

    @abstractmethod
    def game_to_review(self, person: int) -> tuple[Record, int] | None:
        """The game that the person has just finished, and their seat in it."""

    @abstractmethod
    def deadline(self) -> Event | None:
        """What happens if nobody acts, and when."""

    @abstractmethod
    def write_results(self, sql: Sql) -> None:
        """Write whatever follows from the last event, in that event's transaction."""

    @abstractmethod
    def describe(self, sql: Sql, person: int, now: float) -> Json:
        """The `scene` as this person may see it, the seats' `names`, the `clocks`, and whatever else the page shows."""

    @property
    @abstractmethod
    def _stage(self) -> object:
        """A value that changes whenever a game starts or ends."""

    @abstractmethod
    def _apply(self, event: Event) -> None: ...
