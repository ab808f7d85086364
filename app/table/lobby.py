"""The open tables, and who is let in to each."""

import secrets
import threading
import time
from collections.abc import Callable

from fastapi import HTTPException, status

from peaktower.app.table.base import Table

MAX_TABLES = 200


class Lobby:
    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self._opening = 0
        self._lock = threading.Lock()

    def open(self, make: Callable[[], Table]) -> Table:
        """Room is found first, so that a daily attempt is never started and then left without a table."""
        with self._lock:
            if len(self._tables) + self._opening >= MAX_TABLES:
                del self._tables[self._least_missed().id]
            self._opening += 1
        try:
            table = make()
            with self._lock:
                return self._tables.setdefault(table.id, table)
        finally:
            with self._lock:
                self._opening -= 1

    def visit(self, table_id: str, token: str) -> tuple[Table, bool]:
        """A table that the token opens, and whether it is the host's."""
        if (table := self._tables.get(table_id)) is None:
            raise HTTPException(status.HTTP_404_NOT_FOUND, "this table has closed")
        host = _same(token, table.token)
        if not host and token not in table.audience.spectators:
            raise HTTPException(status.HTTP_403_FORBIDDEN, "you have no place at this table")
        return table, host

    def admit(self, link: str, name: str) -> tuple[Table, str]:
        """The table that a private link leads to, and a new spectator's token."""
        for table in list(self._tables.values()):
            with table.lock:
                if table.audience.link and _same(link, table.audience.link):
                    return table, table.audience.admit(name)
        raise HTTPException(status.HTTP_404_NOT_FOUND, "this link no longer leads to a table")

    def _least_missed(self) -> Table:
        for table in sorted(self._tables.values(), key=lambda table: table.last_visit):
            with table.lock:
                if table.finished or time.monotonic() - table.last_visit > table.idle_seconds:
                    return table
        raise HTTPException(status.HTTP_503_SERVICE_UNAVAILABLE, f"all {MAX_TABLES} tables are in use")


def _same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)
