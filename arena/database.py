"""The user's one SQLite file: ratings, the series history and what the browser table keeps."""

import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import platformdirs

from peaktower.arena.schema import VERSIONS
from peaktower.evaluators.checks import user_path
from peaktower.evaluators.files import replacing

SCHEMA_VERSION = len(VERSIONS)
OLDEST_SQLITE = (3, 32)  # for `iif`
LOCK_SECONDS = 30
LARGEST_INTEGER = (1 << 63) - 1


class Sql(sqlite3.Connection):
    """A connection to the database."""

    #: If set, a commit calls this in place of waiting for the disk.
    flush_later: Callable[[], None] | None = None


# The connection that a thread has open, by the thread and the file.
_connections: dict[tuple[int, Path], Sql] = {}


class Database:
    """The SQLite file `peaktower.sqlite3`, which is created if need be. Threads and processes may share it.

    A file of an earlier version is copied to a backup beside it, and then brought up to date.

    Args:
        folder: Where it lies. By default the folder that `PEAKTOWER_DATA` names, or else the user's data folder.

    Raises:
        ValueError: A newer version of Peaktower wrote the file.
        OSError: The file is damaged, stays locked or cannot be written, or Python's SQLite is older than 3.32.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.path = database_path(folder)
        self.folder = self.path.parent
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
                # The write lock is held and nothing has changed, so the copy is what the migration starts from.
                copy_database(self.path, self._backup_of(version))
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
            if write and not sql.flush_later:
                # FULL is not enough: a power cut could bring back the deleted journal, which would undo the commit.
                sql.execute(f"PRAGMA synchronous = {'EXTRA' if flush else 'NORMAL'}")
            changes = sql.total_changes
            # A writer takes the lock before it reads, so that no update is based on a stale row.
            sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with sql:
                yield sql
            if flush and sql.flush_later and sql.total_changes > changes:
                sql.flush_later()

    @contextmanager
    def held_open(self, lock_seconds: float, flush_later: Callable[[], None] | None = None) -> Iterator[None]:
        """For a server: this thread keeps one connection, and writes go to a write-ahead log, which no reader blocks.

        Args:
            lock_seconds: How long this thread's transactions wait for another writer.
            flush_later: Called after each of this thread's commits, in place of waiting for the disk. The caller then
                owes a `flush_log`, and one of those serves any number of commits.
        """
        with self._connection(lock_seconds) as sql, ExitStack() as stack:
            stack.callback(_leave_log, sql)
            if sql.execute("PRAGMA journal_mode = WAL").fetchone()[0] == "wal":
                sql.flush_later = flush_later
                sql.execute("PRAGMA synchronous = NORMAL")
                sql.execute("PRAGMA user_version").fetchall()  # the first reading makes the log
                # Closing a file drops the process's locks on it, but SQLite takes none on the log.
                self._log = stack.enter_context(Path(f"{self.path}-wal").open("r+b", buffering=0))
            yield

    def flush_log(self) -> None:
        """Wait until the disk has all that was committed under `held_open`. Any thread may call it."""
        if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
            import fcntl

            fcntl.fcntl(self._log, fcntl.F_FULLFSYNC)
        else:
            os.fsync(self._log)

    def compact(self) -> None:
        """Write the file anew and empty its log, since both keep traces of rows that were deleted or changed.

        Raises:
            OSError: The disk is full, or another connection is still reading the old pages.
        """
        with self._connection(LOCK_SECONDS) as sql:
            sql.execute("VACUUM")
            if sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
                raise OSError(f"cannot empty the log of {self.path} while another program reads it")

    def edit_backups(self, edit: Callable[[Sql], None]) -> None:
        """Make a change in each copy that a migration has left, and leave no trace there of what it removes."""
        for backup in filter(Path.exists, map(self._backup_of, range(1, SCHEMA_VERSION))):
            with _connect(backup, LOCK_SECONDS) as sql:
                sql.execute("BEGIN IMMEDIATE")
                with sql:
                    edit(sql)
                sql.execute("VACUUM")

    def _backup_of(self, version: int) -> Path:
        return self.folder / f"peaktower-version-{version}.sqlite3"

    @contextmanager
    def _connection(self, lock_seconds: float) -> Iterator[Sql]:
        key = threading.get_ident(), self.path
        if key in _connections:
            with _naming_errors(self.path):
                yield _connections[key]
            return
        with _connect(self.path, lock_seconds) as _connections[key]:
            try:
                yield _connections[key]
            finally:
                del _connections[key]


def database_path(folder: str | os.PathLike[str] | None = None) -> Path:
    chosen = folder or os.environ.get("PEAKTOWER_DATA") or platformdirs.user_data_path("peaktower", appauthor=False)
    return user_path(chosen).absolute() / "peaktower.sqlite3"


def copy_database(source: Path, target: Path) -> None:
    """Copy all that is committed, in the file or still in its log, while others go on writing. Nothing is migrated."""
    with replacing(target) as partial, _connect(source, LOCK_SECONDS) as sql:
        Path(partial.name).chmod(0o600)
        sql.execute("VACUUM INTO ?", [os.fspath(Path(partial.name).absolute())])


def _leave_log(sql: Sql) -> None:
    """The plain journal also works on a network drive. The change fails while others have the file open."""
    with suppress(sqlite3.OperationalError):
        sql.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def _connect(path: Path, lock_seconds: float) -> Iterator[Sql]:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise OSError(
            f"the database needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, but this Python has "
            f"{sqlite3.sqlite_version}; upgrade the system's SQLite, or use a Python from uv or conda-forge"
        )
    with _naming_errors(path), closing(sqlite3.connect(path, lock_seconds, isolation_level=None, factory=Sql)) as sql:
        sql.row_factory = sqlite3.Row
        sql.execute("PRAGMA foreign_keys = ON")
        sql.execute("PRAGMA fullfsync = ON")  # it matters only on macOS
        yield sql


@contextmanager
def _naming_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.IntegrityError:
        raise  # a refused row is the caller's business
    except sqlite3.DatabaseError as error:
        raise OSError(f"cannot use the database {path}: {error}") from error
