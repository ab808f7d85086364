"""The time on which all tables run. It stands still while the server is down, so that this is charged to nobody."""

from peaktower.arena.clocks import TimeSource
from peaktower.arena.database import Database

#: The time runs at most this far beyond its last saving, so it also stands while the server or its database is stuck.
MAX_UNSAVED_SECONDS = 2.0


class Uptime:
    """The seconds for which this database has been served, over all runs. It begins to run at the first `save`."""

    def __init__(self, database: Database, monotonic: TimeSource) -> None:
        self._database, self._monotonic = database, monotonic
        with database.transaction(write=False) as sql:
            self._saved: float = sql.execute("SELECT uptime FROM server").fetchone()[0]
        self._saved_at: float | None = None

    def __call__(self) -> float:
        return self._at(self._monotonic())

    def save(self) -> None:
        seconds = self._at(moment := self._monotonic())
        with self._database.transaction(flush=False) as sql:
            sql.execute("UPDATE server SET uptime = ?", [seconds])
        self._saved, self._saved_at = seconds, moment

    def _at(self, moment: float) -> float:
        return (
            self._saved if self._saved_at is None else self._saved + min(moment - self._saved_at, MAX_UNSAVED_SECONDS)
        )
