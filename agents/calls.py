"""Bots whose moves take calls to a server, and the ledger that a referee keeps of those calls.

A referee opens a `Ledger` round each move, and a calling bot finds it there however deep it lies in another bot. The
ledger counts the calls, keeps their transcripts, and gives back an answer that has been paid for already. So a block
that is played again, for whatever reason, costs nothing.
"""

import contextlib
import hashlib
import json
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from peaktower.envs.bots import Bot

#: The folder of a run's transcripts, and the version of their format.
TRANSCRIPTS, VERSION = "transcripts", 1
#: The action of a bot that gives up a game.
NO_MOVE = -(1 << 31)

_open: ContextVar["Ledger | None"] = ContextVar("ledger", default=None)


class UnavailableError(OSError):
    """A bot's server gave no answer. That stops a match or a series, and costs the bot no game."""


class RandomMoveWarning(UserWarning):
    """A model named no legal move, so a random one was played where no report counts it."""


class CallingBot(Bot):
    """A bot whose moves cost calls. It keeps its accounts in `current_ledger()`."""

    calls_a_server = True
    #: The options and attributes that say only how the server is reached. They may change when a run is resumed.
    incidental: ClassVar[tuple[str, ...]] = ()


@dataclass(frozen=True)
class Usage:
    """What a bot's moves have cost. Add two with `+`. It is false if there were no calls."""

    #: The calls that were answered, and their tokens as the server counted them.
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    #: The moves that were asked for. A forced one is not.
    moves: int = 0
    #: The replies with no legal move, and the moves that were played at random after too many of them.
    bad_replies: int = 0
    random_moves: int = 0
    #: Those of the bad replies that the server cut off, at its limit of tokens or by its filter.
    cut_replies: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def without_tokens(self) -> "Usage":
        """For its opponent, since a prompt's tokens depend on the bot's hand."""
        return replace(self, input_tokens=0, output_tokens=0)

    def __bool__(self) -> bool:
        return self.calls > 0

    def __str__(self) -> str:
        tokens = f", {self.input_tokens:,} tokens in and {self.output_tokens:,} out" * bool(self.input_tokens)
        bad, at_random = self.bad_replies / max(self.calls, 1), self.random_moves / max(self.moves, 1)
        cut = f", of which the server cut off {self.cut_replies:,}" * bool(self.cut_replies)
        return (
            f"{self.calls:,} call{'s' * (self.calls != 1)}{tokens}. "
            f"Bad replies: {self.bad_replies:,} ({bad:.1%}){cut}. "
            f"Moves played at random: {self.random_moves:,} of {self.moves:,} ({at_random:.1%})."
        )


@dataclass
class Ledger:
    """The calls of one bot in some games. A new ledger on the same folder gives each stored answer once more."""

    #: Where the transcripts are kept. The processes that share it also share the limit on calls at once.
    folder: Path | None = None
    #: The name of a game's transcript, from the game's id.
    title: Callable[[int], str] = lambda game_id: "calls"
    #: It stands for the files that the bot was made from, for a bot whose requests do not say who answers them.
    identity: str = ""
    #: The games do not count, so no call is made.
    is_rehearsal: bool = False
    #: Whether the bot is to wait for a server that fails.
    waits: bool = True
    #: A move that the model did not name is an error, and not a random move or a forfeit. So it is for advice.
    demands_moves: bool = False
    #: It is entered for as long as the bot waits for answers.
    pause: Callable[[], AbstractContextManager[object]] = nullcontext
    usage: Usage = field(default_factory=Usage)
    #: The seconds of that waiting.
    waited: float = 0

    def __post_init__(self) -> None:
        self._stored: dict[Path, defaultdict[str, deque[dict[str, Any]]]] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def opened(self) -> Iterator["Ledger"]:
        token = _open.set(self)
        try:
            yield self
        finally:
            _open.reset(token)

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            with self.pause():
                yield
        finally:
            self.waited += time.perf_counter() - began

    def count(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage

    def recall(self, game_id: int, request: object) -> dict[str, Any] | None:
        """The entry that an earlier ledger stored for this request in this game, if there is one left."""
        if not self.folder:
            return None
        with self._lock:
            if (path := self._path(game_id)) not in self._stored:
                self._stored[path] = _entries_in(path)
            entries = self._stored[path].get(digest(request))
            return entries.popleft() if entries else None

    def store(self, game_id: int, request: object, entry: dict[str, Any]) -> None:
        if not self.folder:
            return
        line = json.dumps({"version": VERSION, **entry, "request": digest(request)}).encode() + b"\n"
        with self._path(game_id).open("a+b") as file:
            with self._lock:
                if file.seek(0, os.SEEK_END):  # a kill may have cut the last line short
                    file.seek(-1, os.SEEK_END)
                    line = line if file.read(1) == b"\n" else b"\n" + line
                file.write(line)
                file.flush()
            os.fsync(file.fileno())

    def _path(self, game_id: int) -> Path:
        assert self.folder
        return self.folder / f"{self.title(game_id)}.jsonl"


def current_ledger() -> Ledger | None:
    return _open.get()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _entries_in(path: Path) -> defaultdict[str, deque[dict[str, Any]]]:
    entries = defaultdict[str, deque[dict[str, Any]]](deque)
    for line in path.read_bytes().splitlines() if path.exists() else ():
        # A line that a kill has cut short is asked for again.
        with contextlib.suppress(ValueError, KeyError, TypeError):
            if (entry := json.loads(line))["version"] > VERSION:
                raise UnavailableError(
                    f"{path} has version {entry['version']}, newer than {VERSION}: upgrade peaktower"
                )
            entries[entry["request"]].append(entry)
    return entries
