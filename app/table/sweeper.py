"""The server's one background task. It ends what nobody watches, and does all else that is due by the clock."""

import asyncio
import functools
import gc
import logging
import threading
from datetime import date

from peaktower.app.people import challenges, deletion
from peaktower.app.people.identities import find_people
from peaktower.app.scenes import Json, scene
from peaktower.app.table.services import Services
from peaktower.app.table.streams import LOBBY, CloseCode, Stream
from peaktower.app.table.tables.log import due_tables, mark_past_days_due, rooms_in_play
from peaktower.arena.practice import shuffled_deck
from peaktower.arena.ratings import Rating
from peaktower.envs.games import GAMES
from peaktower.envs.records import Record

SWEEP_SECONDS = 0.2
#: Beyond so many pages that are not at an unfinished game of their own, those idle for longest are disconnected.
MAX_IDLE_PAGES = 1_000
LISTED_PEOPLE = 100
# The lobby is sent to only so many pages in a sweep, so that a crowd there cannot hold up a move.
_LOBBY_PAGES_A_SWEEP = 25
_SWEEPS_BETWEEN_TIDYINGS = 300

log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, services: Services) -> None:
        self._services, self._sweeps = services, 0
        self._day: date | None = None
        self._menu: Json = {}
        self._lobby_of = -1
        self._lobby_queue: list[Stream] = []

    async def run(self) -> None:
        # A daemon, so that Ctrl-C need not wait for the compiler.
        (compiling := threading.Thread(target=compile_rules, daemon=True)).start()
        while compiling.is_alive():
            await asyncio.sleep(0.01)
        self._services.roster.start()
        self._services.is_ready.set()
        while True:
            try:
                await self.sweep()
            except OSError as error:
                log.error("the clocks stand until the database works again: %s", error)
            except Exception:
                log.exception("a sweep failed")  # no clock would run again if this task ended
            await asyncio.sleep(SWEEP_SECONDS)

    async def sweep(self) -> None:
        services = self._services
        # While the disk holds back a move, the next player has not seen it, so the clocks must not run on.
        await services.flusher.wait()
        services.uptime.save()
        self._follow_day_and_roster()
        with services.database.transaction() as sql:
            expired, due = challenges.expire(sql, services.now()), due_tables(sql, services.uptime())
        for challenge in expired:
            services.announce_challenge(challenge)
        for table_id in due:
            try:
                services.dealer.current(table_id)
            except (ValueError, LookupError):
                self._set_aside(table_id)
            await asyncio.sleep(0)
        self._turn_away_idle_pages()
        self._show_lobby()
        self._sweeps += 1
        if self._sweeps % _SWEEPS_BETWEEN_TIDYINGS == 1:
            rooms = {table.setup.room for table in services.log.copies()}
            services.log.drop_copies({room for room in rooms if not services.streams.watching(room)})
            deletion.compact_after_deletions(services.database)

    def _set_aside(self, table_id: int) -> None:
        """A table whose events no longer replay, as after an edit to the rules, must not stop the others."""
        log.exception("table %d cannot be rebuilt", table_id)
        with self._services.database.transaction() as sql:
            sql.execute("UPDATE tables SET due = NULL WHERE id = ?", [table_id])

    def _follow_day_and_roster(self) -> None:
        services = self._services
        day, menu = services.daily.today, services.roster.menu()
        if day != self._day:
            with services.database.transaction() as sql:
                mark_past_days_due(sql, day.isoformat())
        if (day, menu) != (self._day, self._menu):
            self._day, self._menu = day, menu
            for stream in services.streams.all:
                stream.touch("server", "me", "table")

    def _turn_away_idle_pages(self) -> None:
        streams = self._services.streams
        if len(streams.all) > MAX_IDLE_PAGES:
            seated = {stream.watching for stream in streams.all if stream.is_player and stream.watching}
            with self._services.database.transaction(write=False) as sql:
                in_play = rooms_in_play(sql, seated)
            idle = streams.where(lambda stream: not (stream.is_player and stream.watching in in_play))
            # Players who are between two series go last.
            idle.sort(key=lambda stream: stream.is_player)
            streams.end(idle[:-MAX_IDLE_PAGES], CloseCode.CROWDED)

    def _show_lobby(self) -> None:
        services, streams = self._services, self._services.streams
        if not self._lobby_queue and self._lobby_of != streams.comings_and_goings:
            self._lobby_of, self._lobby_queue = streams.comings_and_goings, streams.watching(LOBBY)
            playing = {stream.person for stream in streams.all if stream.is_player}
            here = streams.people_here()
            # Of too many, those who are free are listed, and among them the latest to arrive.
            listed = sorted(here, key=lambda person: person not in playing)[-LISTED_PEOPLE:]
            with services.database.transaction(write=False) as sql:
                people = find_people(sql, "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY name_key", str(listed))
            shown = [person.public() | {"playing": person.id in playing} for person in people]
            services.lobby = {"count": len(here), "people": shown}
        for stream in self._lobby_queue[:_LOBBY_PAGES_A_SWEEP]:
            stream.touch(LOBBY)
        del self._lobby_queue[:_LOBBY_PAGES_A_SWEEP]


@functools.cache
def compile_rules() -> None:
    """Do once all that a table does to a game, so that nothing is compiled or imported while a clock runs."""
    for spec in GAMES.values():
        game = spec.new(deck=shuffled_deck(), **({"mode": "wild"} if spec.modes else {}))
        game.play(game.legal_actions()[0])
        game.undo()
        while not game.over:
            game.play(game.action_name(game.legal_actions()[-1]))
        for position in Record.of(game).positions()[::9]:
            scene(position.view())
            scene(position.view("spectator"))
        scene(game.view())
    Rating().after([(Rating(), 1)])
    _calm_the_collector()


def _calm_the_collector() -> None:
    """Every table stops while the garbage collector looks through the compiler's objects, or a thousand pages'.

    By default it looks whenever there are 700 more objects, as a few requests make. Now it waits for real growth.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 2, 30)
