"""The finished blocks of a run, kept in SQLite so that a kill at any moment leaves whole blocks only."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from peaktower.agents.adapters.user_code import digest
from peaktower.agents.registry import BOTS, NEWEST
from peaktower.arena.contests import migration
from peaktower.arena.contests.blocks import Forfeit, Played
from peaktower.arena.contests.lockstep import MAX_BLOCK, OUTCOME
from peaktower.evaluators.checks import known_name, whole_number

FILE, VERSION = "progress.sqlite", 3
_TABLES = """CREATE TABLE run (plan TEXT NOT NULL);
    CREATE TABLE blocks (number INTEGER PRIMARY KEY, outcomes BLOB NOT NULL, details TEXT NOT NULL,
                         checksum INTEGER, moves INTEGER, more TEXT, histories BLOB)"""
# Damage can leave a value of any type in a column.
_WHOLE = """checksum = checksum_of(
    number, CAST(outcomes AS BLOB), CAST(details AS BLOB), CAST(more AS BLOB), CAST(histories AS BLOB))"""
#: The fields of a block that the column `more` holds, as JSON.
_MORE = ("luck", "calls")


class Journal:
    """The numbered blocks of the run that `plan` describes. The file appears with the first of them."""

    def __init__(self, folder: Path, plan: dict[str, Any]) -> None:
        self._path, self._plan = folder / FILE, json.loads(json.dumps(plan))
        self._sql: sqlite3.Connection | None = None
        self._files: dict[str, str] = {}
        #: The numbers of the saved blocks. One whose bytes were damaged is left out, and so is played again.
        self.saved: set[int] = set()
        #: What plain names such as `best` meant when the run began. It goes on with those bots.
        self.versions = NEWEST
        #: Whether users' blocks are to be played again, and not refused, if a sample of them comes out otherwise.
        self.provisional = False

    @property
    def block_size(self) -> int | None:
        """That of the plan, or else of the saved run."""
        return self._plan["block size"]

    @block_size.setter
    def block_size(self, size: int) -> None:
        self._plan["block size"] = size

    def resume(self) -> None:
        """Read what was saved, and refuse it if it is that of another run or of bots that have changed since."""
        if not self._path.exists():
            return
        with self._connection() as sql:
            if not _version(sql):  # the run was stopped while it made the file
                return
            for number, details in sql.execute(f"SELECT number, details FROM blocks WHERE {_WHOLE}"):
                self.saved.add(number)
                self._files |= json.loads(details)[3]
        for file, then in self._files.items():
            if digest(Path(file)) != then:
                raise ValueError(f"cannot resume the run in {self._path.parent}: {file} has changed since")

    def open(self) -> None:
        """Store the plan, which shows that the folder holds a run that can be resumed. It needs the block size."""
        with self._connection() as sql:
            if not _version(sql):
                with sql:
                    sql.executescript(f"BEGIN EXCLUSIVE; {_TABLES}; PRAGMA user_version = {VERSION}")
                    sql.execute("INSERT INTO run VALUES (?)", [json.dumps(self._plan | {"versions": NEWEST})])

    def block(self, number: int) -> Played:
        with self._connection() as sql:
            query = "SELECT outcomes, details, moves, more, histories FROM blocks WHERE number = ?"
            [(outcomes, details, moves, more, histories)] = sql.execute(query, [number])
        thinking, forfeits, mishap, files = json.loads(details)
        lost = [Forfeit(**forfeit) for forfeit in forfeits]
        played = Played(np.frombuffer(outcomes, OUTCOME), thinking, lost, mishap, files=files, moves=moves)
        played.histories = histories and np.frombuffer(histories, np.int16).reshape(len(played.outcomes), -1)
        return replace(played, **json.loads(more or "{}"))

    def add(self, number: int, played: Played) -> None:
        forfeits = [asdict(forfeit) for forfeit in played.forfeits]
        outcomes = played.outcomes.tobytes()
        details = json.dumps([played.thinking, forfeits, played.mishap, played.files])
        more = json.dumps({name: getattr(played, name) for name in _MORE})
        histories = None if played.histories is None else played.histories.tobytes()
        checksum = _checksum(number, outcomes, details.encode(), more.encode(), histories)
        row = (number, outcomes, details, checksum, played.moves, more, histories)
        with self._connection() as sql:
            sql.execute("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def drop(self, numbers: set[int]) -> None:
        with self._connection() as sql:
            sql.executemany("DELETE FROM blocks WHERE number = ?", [[number] for number in numbers])
        self.saved -= numbers

    def confirm(self) -> None:
        """The saved blocks have been checked against the present bots."""
        with self._connection() as sql:
            sql.execute("UPDATE run SET plan = ?", [json.dumps(self._plan | {"versions": self.versions})])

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
        except (sqlite3.Error, UnicodeDecodeError, json.JSONDecodeError, KeyError) as error:
            busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            raise ValueError(f"cannot use {self._path}: {'another run is using it' if busy else error}") from None

    def _prepare(self, sql: sqlite3.Connection) -> None:
        sql.create_function("checksum_of", -1, _checksum)
        # The lock keeps a second run out, and lets the write-ahead log work on a network drive.
        sql.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        with sql:
            sql.execute("BEGIN EXCLUSIVE")
            if version := _version(sql):
                self._take_over(sql, version)

    def _take_over(self, sql: sqlite3.Connection, version: int) -> None:
        """Bring a stored run up to date, and refuse it unless its plan is ours."""
        if version > VERSION:
            raise ValueError(f"{self._path} has version {version}, newer than {VERSION}: upgrade peaktower")
        if version < VERSION:
            migration.upgrade(sql, version)
        sql.execute(f"PRAGMA user_version = {VERSION}")
        [text] = sql.execute("SELECT CAST(max(plan) AS TEXT) FROM run").fetchone()
        stored = self._plan | json.loads(text or "")
        self.versions = {name: known_name(bot, BOTS, "bot") for name, bot in stored["versions"].items()}
        self.provisional = stored.get("provisional", False)
        self._plan["block size"] = self.block_size or whole_number(stored["block size"], 1, MAX_BLOCK, "a block size")
        for name, value in self._plan.items():
            if stored[name] != value:
                cause = _difference(name, stored[name], value, stored["names"])
                raise ValueError(f"cannot resume the run in {self._path.parent}: {cause}")


def _version(sql: sqlite3.Connection) -> int:
    return int(sql.execute("PRAGMA user_version").fetchone()[0])


def _difference(entry: str, then: Any, now: Any, names: list[str]) -> str:
    if entry.startswith("digests") and len(then or ()) == len(names):
        changed = (name for name, old, new in zip(names, then, now, strict=True) if old != new)
        return f"the {entry} differ for {' and '.join(changed)}"
    return f"it had {entry} {then}, not {now}"


def _checksum(number: int, outcomes: bytes | None, *others: bytes | None) -> int:
    return zlib.crc32(b"%d %b %b" % (number, outcomes or b"", b"".join(filter(None, others))))
