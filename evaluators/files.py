"""Writing a file whole or not at all."""

import contextlib
import functools
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_PARTIAL = "." + "[0-9a-f]" * 16 + ".partial"
# No write takes this long, so an older partial file is that of a process that was killed.
_ABANDONED_SECONDS = 600
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2, 0)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path's place once it is complete, so that a kill leaves the old one or the new one."""
    _tidy_once(path.parent.absolute())
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _move(partial, path)
        _flush_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _move(partial: Path, path: Path) -> None:
    """Windows cannot replace a file that another program has open, as a reader or a virus scanner briefly does."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(pause)
    raise PermissionError(f"cannot replace {path}: close any program that has it open")


def _flush_folder(folder: Path) -> None:
    """A power cut could otherwise undo the move. Windows and some network drives have no way to ask for this."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def is_partial(path: Path) -> bool:
    return path.match(_PARTIAL)


def remove_partials(folder: Path, older_than: float = -float("inf")) -> None:
    """Delete what kills have left. Without an age in seconds, the caller must have the folder to itself."""
    for partial in folder.glob(_PARTIAL):
        with contextlib.suppress(OSError):  # its writer has finished meanwhile, or it is another user's
            if time.time() - partial.stat().st_mtime > older_than:
                partial.unlink()


@functools.cache
def _tidy_once(folder: Path) -> None:
    remove_partials(folder, _ABANDONED_SECONDS)
