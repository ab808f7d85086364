"""The finished blocks of a run, kept in SQLite so that a kill at any moment leaves whole blocks only."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from peaktower.arena.blocks import Forfeit, Played
from peaktower.arena.play import OUTCOME

FILE, VERSION = "progress.sqlite", 1


class Journal:
    """Blocks in the order of the run that `plan` describes. The file appears with the first of them."""

    def __init__(self, folder: Path, plan: dict[str, Any]) -> None:
        self._path, self._plan = folder / FILE, json.loads(json.dumps(plan))
        self._sql: sqlite3.Connection | None = None

    def saved(self) -> Iterator[Played]:
        if not self._path.exists():
            return
        with self._connection() as sql:
            for outcomes, details in sql.execute("SELECT outcomes, details FROM blocks ORDER BY number"):
                thinking, forfeits, mishap = json.loads(details)
                yield Played(np.frombuffer(outcomes, OUTCOME), thinking, [Forfeit(**one) for one in forfeits], mishap)

    def add(self, number: int, played: Played) -> None:
        details = json.dumps([played.thinking, [asdict(forfeit) for forfeit in played.forfeits], played.mishap])
        with self._connection() as sql:
            sql.execute("INSERT INTO blocks VALUES (?, ?, ?)", (number, played.outcomes.tobytes(), details))

    def close(self) -> None:
        if self._sql:
            self._sql.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self._sql:
                self._sql = sqlite3.connect(self._path, timeout=0, isolation_level=None)
                self._prepare(self._sql)
            yield self._sql
        except sqlite3.Error as error:
            cause = "another run is using it" if error.sqlite_errorname == "SQLITE_BUSY" else error
            raise ValueError(f"cannot use {self._path}: {cause}") from None

    def _prepare(self, sql: sqlite3.Connection) -> None:
        # The lock keeps a second run out, and lets the write-ahead log work on a network drive.
        sql.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        sql.execute("BEGIN EXCLUSIVE")
        [version] = sql.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise ValueError(f"{self._path} has version {version}, newer than {VERSION}: upgrade peaktower")
        if not version:
            sql.execute("CREATE TABLE run (plan TEXT NOT NULL)")
            sql.execute(
                "CREATE TABLE blocks (number INTEGER PRIMARY KEY, outcomes BLOB NOT NULL, details TEXT NOT NULL)"
            )
            sql.execute("INSERT INTO run VALUES (?)", [json.dumps(self._plan)])
            sql.execute(f"PRAGMA user_version = {VERSION}")
        sql.execute("COMMIT")
        stored = json.loads(sql.execute("SELECT plan FROM run").fetchone()[0])
        for name, value in self._plan.items():
            if stored.get(name) != value:
                raise ValueError(
                    f"cannot resume the run in {self._path.parent}: it had {name} {stored.get(name)}, not {value}"
                )
