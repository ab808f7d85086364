"""The user's one SQLite file: ratings, the series history and what the browser table keeps."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import platformdirs

from peaktower.arena.schema import VERSIONS
from peaktower.evaluators.checks import user_path

Sql = sqlite3.Connection

SCHEMA_VERSION = len(VERSIONS)
LOCK_SECONDS = 30
LARGEST_INTEGER = (1 << 63) - 1

# The connection that a thread has open, by the thread and the file.
_connections: dict[tuple[int, Path], Sql] = {}


class Database:
    """The SQLite file `peaktower.sqlite3`, which is created if need be. Threads and processes may share it.

    A file of an earlier version is copied to a backup beside it, and then brought up to date.

    Args:
        folder: Where it lies. By default the folder that `PEAKTOWER_DATA` names, or else the user's data folder.

    Raises:
        ValueError: A newer version of Peaktower wrote the file.
        OSError: The file is damaged, stays locked or cannot be written.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("PEAKTOWER_DATA") or platformdirs.user_data_path("peaktower", appauthor=False)
        self.folder = user_path(chosen).absolute()
        self.path = self.folder / "peaktower.sqlite3"
        # The file holds decks that other users of the machine must not see.
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        if self.path.stat().st_mode & 0o077:
            # SQLite gives its journal the same permissions. A file of another owner's is theirs to guard.
            with suppress(PermissionError):
                self.path.chmod(0o600)
        with self.transaction() as sql:
            version = sql.execute("PRAGMA user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                raise ValueError(f"{self.path} has schema {version}, newer than {SCHEMA_VERSION}: upgrade peaktower")
            if 0 < version < SCHEMA_VERSION:
                self._back_up(version)
            for number in range(version, SCHEMA_VERSION):
                for statement in (*VERSIONS[number], f"PRAGMA user_version = {number + 1}"):
                    sql.execute(statement)

    @contextmanager
    def transaction(self, *, write: bool = True, flush: bool = True) -> Iterator[Sql]:
        """A connection for a `with` statement. All its changes take effect or none, even if the process is killed.

        A transaction inside another of the same thread is part of the outer one.

        Args:
            write: Take the write lock at the start. Pass `False` if you only read.
            flush: Wait until the disk has the changes. Without that, they outlast a kill but perhaps not a power cut.

        Raises:
            OSError: The file is damaged, or stays locked for 30 seconds.
        """
        with self._connection(LOCK_SECONDS) as sql:
            if sql.in_transaction:
                yield sql
                return
            if write:
                sql.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            # A writer takes the lock before it reads, so that no update is based on a stale row.
            sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with sql:
                yield sql

    @contextmanager
    def held_open(self, lock_seconds: float) -> Iterator[None]:
        """For a server: this thread keeps one connection, and writes go to a write-ahead log, which no reader blocks.

        Args:
            lock_seconds: How long this thread's transactions wait for another writer.
        """
        with self._connection(lock_seconds) as sql:
            sql.execute("PRAGMA journal_mode = WAL")
            try:
                yield
            finally:
                # The plain journal also works on a network drive. The change fails while others have the file open.
                with suppress(sqlite3.OperationalError):
                    sql.execute("PRAGMA journal_mode = DELETE")

    @contextmanager
    def _connection(self, lock_seconds: float) -> Iterator[Sql]:
        key = threading.get_ident(), self.path
        try:
            if key in _connections:
                yield _connections[key]
                return
            with closing(sqlite3.connect(self.path, timeout=lock_seconds, isolation_level=None)) as sql:
                sql.row_factory = sqlite3.Row
                sql.execute("PRAGMA foreign_keys = ON")
                _connections[key] = sql
                try:
                    yield sql
                finally:
                    del _connections[key]
        except sqlite3.IntegrityError:
            raise  # a refused row is the caller's business
        except sqlite3.DatabaseError as error:
            raise OSError(f"cannot use the database {self.path}: {error}") from error

    def _back_up(self, version: int) -> None:
        """The caller holds the write lock and has changed nothing, so the copy is what the migration starts from."""
        backup = self.folder / f"peaktower-version-{version}.sqlite3"
        backup.touch(mode=0o600)
        with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(backup)) as copy:
            source.backup(copy)
