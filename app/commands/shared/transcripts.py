"""The folder in which a command keeps a language model's transcripts."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peaktower.app.commands.shared.console import errors, quoted


@contextmanager
def keeping_answers(given: Path | None, option: str, resuming: str) -> Iterator[Path]:
    """The folder that the option gave, or else a temporary one, which stays if it has answers that were paid for."""
    from peaktower.arena.referees.transcripts import are_in
    from peaktower.evaluators.checks import user_path

    folder = user_path(given or tempfile.mkdtemp(prefix="peaktower-"))
    try:
        yield folder
    except (OSError, KeyboardInterrupt):
        if are_in(folder):
            flags = resuming if given else f"{resuming} {option} {quoted(folder)}"
            errors.print(f"Stopped. To go on, run the same command with {flags}", soft_wrap=True)
        raise
    else:
        if are_in(folder):
            errors.print(f"The transcripts are in {folder}", soft_wrap=True)
    finally:
        if not (given or are_in(folder)):
            shutil.rmtree(folder, ignore_errors=True)
