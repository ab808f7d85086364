"""The user's one SQLite file: ratings, the series history and what the browser table keeps."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import platformdirs

from peaktower.evaluators.checks import user_path

SCHEMA_VERSION = 1
SCHEMA = (
    """CREATE TABLE series (
        id INTEGER PRIMARY KEY,
        token TEXT NOT NULL UNIQUE,
        finished TEXT NOT NULL,
        name_0 TEXT NOT NULL, name_1 TEXT NOT NULL,
        bot_0 INTEGER NOT NULL, bot_1 INTEGER NOT NULL,
        points_0 REAL NOT NULL, points_1 REAL NOT NULL,
        mode TEXT NOT NULL,
        clock TEXT,
        games INTEGER NOT NULL,
        winner INTEGER,
        resigned INTEGER,
        pool TEXT
    )""",
    """CREATE TABLE series_games (
        series INTEGER NOT NULL REFERENCES series,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (series, number)
    )""",
    """CREATE TABLE ratings (
        pool TEXT NOT NULL,
        preset TEXT NOT NULL,
        name TEXT NOT NULL,
        rating REAL NOT NULL,
        deviation REAL NOT NULL,
        volatility REAL NOT NULL,
        PRIMARY KEY (pool, preset, name)
    )""",
    "CREATE TABLE daily_secret (only INTEGER PRIMARY KEY CHECK (only = 1), secret BLOB NOT NULL)",
    """CREATE TABLE daily_attempts (
        token TEXT PRIMARY KEY,
        day TEXT NOT NULL,
        player TEXT NOT NULL,
        player_key TEXT NOT NULL,
        is_bot INTEGER NOT NULL,
        started REAL NOT NULL,
        UNIQUE (day, is_bot, player_key)
    )""",
    """CREATE TABLE daily_results (
        id INTEGER PRIMARY KEY,
        token TEXT NOT NULL UNIQUE REFERENCES daily_attempts,
        score INTEGER NOT NULL,
        seconds REAL NOT NULL,
        undos INTEGER NOT NULL,
        hints INTEGER NOT NULL,
        moves TEXT NOT NULL
    )""",
    """CREATE TABLE practice_games (
        id TEXT PRIMARY KEY,
        player_key TEXT NOT NULL,
        score INTEGER NOT NULL,
        finished INTEGER NOT NULL,
        cleared INTEGER NOT NULL
    )""",
    "CREATE INDEX practice_by_player ON practice_games (player_key)",
)

LOCK_SECONDS = 30


class Database:
    """The SQLite file `peaktower.sqlite3`, which is created if need be. Threads and processes may share it.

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
            if version == 0:
                for statement in (*SCHEMA, f"PRAGMA user_version = {SCHEMA_VERSION}"):
                    sql.execute(statement)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """A new connection for a `with` statement. All its changes take effect or none, even if the process is killed.

        Args:
            write: Take the write lock at the start. Pass `False` if you only read.

        Raises:
            OSError: The file is damaged, or stays locked for 30 seconds.
        """
        try:
            with closing(sqlite3.connect(self.path, timeout=LOCK_SECONDS, isolation_level=None)) as sql:
                sql.row_factory = sqlite3.Row
                sql.execute("PRAGMA foreign_keys = ON")
                # A writer takes the lock before it reads, so that no update is based on a stale row.
                sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                with sql:
                    yield sql
        except sqlite3.IntegrityError:
            raise  # a refused row is the caller's business
        except sqlite3.DatabaseError as error:
            raise OSError(f"cannot use the database {self.path}: {error}") from error
