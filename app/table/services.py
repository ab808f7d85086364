"""What the whole server shares."""

import asyncio
import time
from contextlib import suppress

from peaktower.app.people import challenges, rooms
from peaktower.app.people.challenges import Challenge
from peaktower.app.scenes import Json
from peaktower.app.table.bots.roster import Roster
from peaktower.app.table.flushing import Flusher
from peaktower.app.table.questions import Questions
from peaktower.app.table.rate_limits import RateLimits
from peaktower.app.table.streams import ROOM_PARTS, Streams
from peaktower.app.table.tables.base import Storage
from peaktower.app.table.tables.dealer import Dealer
from peaktower.app.table.tables.log import Log
from peaktower.app.table.tables.uptime import Uptime
from peaktower.arena.clocks import TimeSource
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.database import Database


class Services:
    """`now` gives seconds since the epoch, for dates. `monotonic` drives the clocks."""

    def __init__(
        self, database: Database, roster: Roster, now: TimeSource = time.time, monotonic: TimeSource = time.monotonic
    ) -> None:
        self.database, self.roster, self.now = database, roster, now
        self.daily, self.uptime = DailyChallenge(database, now), Uptime(database, monotonic)
        self.streams, self.limits = Streams(self._drop_confirmation), RateLimits()
        self.flusher = Flusher(database)
        self.log = Log(Storage(database, self.daily, now))
        self.dealer = Dealer(self.log, self.uptime, self.streams, roster)
        #: Set once the rules are compiled. Until then no table is touched and no clock runs.
        self.is_ready = asyncio.Event()
        #: Who is here, as the sweeper last listed them.
        self.lobby: Json = {"count": 0, "people": []}
        self.questions = Questions()
        with database.transaction() as sql:
            self.id: str = sql.execute("SELECT id FROM server").fetchone()[0]
            challenges.drop_all_confirmations(sql)

    def announce_challenge(self, challenge: Challenge, *others: int) -> None:
        self.streams.touch_room(challenge.room, "room")
        self.streams.touch_people([*challenge.people, *others], "me")

    def announce_names(self, people: list[int]) -> None:
        """Show the new name or standing of these people wherever they appear."""
        with self.database.transaction(write=False) as sql:
            theirs = {room for person in people for room in rooms.rooms_of(sql, person)}
            company = {player.id for room in theirs for player in rooms.people_in(sql, room, "player")}
            for challenge in [each for person in people for each in challenges.open_for(sql, person)]:
                self.announce_challenge(challenge)
        self.log.drop_copies(theirs)
        for room in theirs:
            self.streams.touch_room(room, *ROOM_PARTS)
        self.streams.touch_people([*people, *company], "me")
        self.streams.comings_and_goings += 1

    def _drop_confirmation(self, room: str, person: int) -> None:
        """The second confirmation starts the clock, so the first holds only while its player is at the table."""
        # A page that leaves cannot be refused, whatever the state of the database.
        with suppress(OSError), self.database.transaction(flush=False) as sql:
            challenges.drop_confirmation(sql, room, person)
