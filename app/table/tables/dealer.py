"""Runs the tables: takes people's commands, lets deadlines pass, asks the bots, and has the pages told."""

import asyncio
import json
import logging
from typing import Any

from peaktower.agents.calls import UnavailableError
from peaktower.app.people.rooms import Place
from peaktower.app.scenes import legal_moves
from peaktower.app.table.bots.roster import BotMove, Roster
from peaktower.app.table.streams import Streams
from peaktower.app.table.tables.base import BotTurn, Event, Table
from peaktower.app.table.tables.log import Log
from peaktower.app.table.tables.uptime import Uptime

# The pauses before a bot whose server has failed is asked again.
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 30

log = logging.getLogger(__name__)


class StaleError(ValueError):
    """A command that repeats an earlier one, or was meant for a position that is gone. The page drops it quietly."""

    def __init__(self) -> None:
        super().__init__("the table has moved on")


class Dealer:
    def __init__(self, log: Log, uptime: Uptime, streams: Streams, roster: Roster) -> None:
        self._log, self._uptime, self._streams, self._roster = log, uptime, streams, roster
        self._bot_turns: dict[int, tuple[BotTurn, asyncio.Task[None]]] = {}
        self._thinking_since: dict[int, float] = {}
        #: The tables whose bot gets no answer from its server.
        self.stalled: set[int] = set()

    def now(self, table: Table) -> float:
        # After a kill, the uptime goes on from its last saving, which may lie just before the table's last event.
        return max(self._uptime(), table.last_at)

    def current(self, table_id: int) -> Table:
        """The table as it stands now, with any deadline that has passed played out, and its bot set going."""
        table = self._log.table(table_id)
        while (deadline := table.deadline()) and deadline.at <= self.now(table):
            self._record(table, deadline)
        self._attend_to_bot(table)
        return table

    def table_at(self, place: Place) -> Table:
        if place.table is None:
            raise ValueError("no game has begun here")
        return self.current(place.table)

    def command(self, place: Place, table_id: int, seen: int, name: str, argument: str = "") -> Table:
        """Carry out a command from a page that has seen so many events of that table."""
        place.require_player()
        table = self.table_at(place)
        player = table.player_of(place.person)
        if table_id != table.setup.id or table.is_stale(player, seen):
            raise StaleError
        if name not in table.commands(place.person):
            raise ValueError(
                "it is not your turn" if name == "move" and table.unfinished else "that cannot be done now"
            )
        if name == "move" and not ((view := table.own_view(place.person)) and argument in legal_moves(view)):
            raise ValueError("that move is not open to you now")
        self.happen(table, name, player, argument if name == "move" else "")
        return table

    def happen(self, table: Table, name: str, player: int | None, *details: Any) -> None:
        """Record an event that is known to be allowed at a `current` table. The details are its later fields."""
        self._record(table, Event(self.now(table), name, player, *details))
        self._attend_to_bot(table)

    def announce(self, table: Table) -> None:
        """Show a table that has just been opened."""
        self._streams.touch_room(table.setup.room, "room", "table")
        self._streams.touch_people(_people_at(table), "me")
        self.current(table.setup.id)

    def thinking(self, table: Table) -> float | None:
        """The seconds for which the table's bot has been thinking; `None` during its pause and off its turn."""
        since = self._thinking_since.get(table.setup.id)
        return None if since is None else self.now(table) - since

    def set_pause(self, table: Table, seconds: float) -> None:
        """The pause before each of a bot's moves, from its next on."""
        if "pause" not in table.setup.settings:
            raise ValueError("no bot plays here")
        self._log.change_setting(table, "pause", seconds)
        self._streams.touch_room(table.setup.room, "table")

    def stop(self) -> None:
        for _, task in self._bot_turns.values():
            task.cancel()

    def _record(self, table: Table, event: Event) -> None:
        was_unfinished = table.unfinished
        self._log.append(table, event)
        self._streams.touch_room(table.setup.room, "table")
        # Their other pages show the game's score, and whether it needs them.
        for person in _people_at(table):
            for stream in self._streams.of_person(person):
                if stream.watching != table.setup.room:
                    stream.touch("me")
        if table.unfinished != was_unfinished:
            self._streams.touch_people(_people_at(table), "me")
            if table.kind == "daily":  # the others' ranks may have changed
                for other in self._log.copies():
                    if other.kind == table.kind and not other.unfinished:
                        self._streams.touch_room(other.setup.room, "table")

    def _attend_to_bot(self, table: Table) -> None:
        """Have one task for the present turn of a bot, and none for a turn that is gone."""
        turn, number = table.bot_turn(), table.setup.id
        if number in self._bot_turns:
            if self._bot_turns[number][0] == turn:
                return
            self._bot_turns.pop(number)[1].cancel()
            self._thinking_since.pop(number, None)
            self.stalled.discard(number)
        if turn and self._roster.offer_of(turn.view.name, table.setup.players[turn.player].name).state == "ready":
            self._bot_turns[number] = turn, asyncio.create_task(self._play_bot(table, turn))

    async def _play_bot(self, table: Table, turn: BotTurn) -> None:
        setup = table.setup
        await asyncio.sleep(setup.settings["pause"])
        self._thinking_since[setup.id] = self.now(table)
        if turn.view.time_left is not None:
            self._streams.touch_room(setup.room, "table")
        move = await self._move_once_answered(table, turn)
        del self._bot_turns[setup.id], self._thinking_since[setup.id]
        self.stalled.discard(setup.id)
        usage = json.dumps(vars(move.usage)) if move.usage else None
        try:
            self.happen(self._log.table(setup.id), move.event, turn.player, move.argument, move.thinking, usage)
        except OSError as error:
            log.error("a bot's move was not stored, and it will be asked again: %s", error)

    async def _move_once_answered(self, table: Table, turn: BotTurn) -> BotMove:
        setup, pause = table.setup, _FIRST_PAUSE
        seat = f"{setup.room} {setup.id} {turn.player}"
        while True:
            try:
                return await self._roster.move(seat, setup.players[turn.player].name, turn.view)
            except UnavailableError as error:
                if setup.id not in self.stalled:
                    log.warning("a bot will be asked again until its server answers: %s", error)
                    self.stalled.add(setup.id)
                    self._streams.touch_room(setup.room, "table")
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)


def _people_at(table: Table) -> set[int]:
    return {table.setup.host, *(player.person for player in table.setup.players if player.person)}
