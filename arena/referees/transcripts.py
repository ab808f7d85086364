"""A run's folder of transcripts, and telling the user what a run will cost."""

import contextlib
import logging
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from peaktower.agents.calls import TRANSCRIPTS
from peaktower.agents.chat.lines import SLOTS, close_lines
from peaktower.evaluators.files import is_partial

log = logging.getLogger(__name__)


def are_in(folder: Path, kind: str = "") -> bool:
    """Whether a run in this folder has had an answer from a server. A transcript's name begins with its `kind`."""
    return any((folder / TRANSCRIPTS).glob(f"{kind}*.jsonl"))


def holds_files(folder: Path, apart_from: str = "") -> bool:
    """Whether a new run must keep out of it. What a kill leaves of locks and of half-written files does not count."""
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / apart_from)
    return any(not is_partial(path) and SLOTS not in path.parts for path in files)


@contextlib.contextmanager
def kept(out: Path | None, resuming: str = "resume=True") -> Iterator[Path]:
    """The folder for a run's transcripts, which exists only once there are some.

    Without `out` it is a temporary one. That stays if the run is cut short, since its answers have been paid for.
    """
    home = (out or Path(tempfile.gettempdir(), f"peaktower-{uuid.uuid4().hex}")).absolute()
    folder = home / TRANSCRIPTS
    shutil.rmtree(folder / SLOTS, ignore_errors=True)  # those of a run that was killed
    try:
        yield folder
    except BaseException as stop:
        if isinstance(stop, KeyboardInterrupt):  # for the calls of this process
            with contextlib.suppress(KeyboardInterrupt):
                close_lines(folder)
        if out is None and not isinstance(stop, GeneratorExit) and are_in(home):
            stop.add_note(f"The answers so far are kept. To go on, add out={str(out := home)!r}, {resuming}")
        raise
    finally:
        shutil.rmtree(folder / SLOTS if out else home, ignore_errors=True)
        with contextlib.suppress(OSError):
            folder.rmdir()


def announce(name: str, calls: float, *, at_most: bool = False) -> None:
    rounded = int(float(f"{calls:.2g}"))
    about = "up to about" if at_most else "about"
    log.warning("%s will make %s %s calls, and more if replies must be asked for again.", name, about, f"{rounded:,}")


def announce_folder(folder: Path) -> None:
    """At the start, since a run that is killed can say nothing."""
    log.warning("If the run stops, its answers are kept in %s", folder.parent)
