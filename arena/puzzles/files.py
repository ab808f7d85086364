"""Puzzle files: JSON Lines, with one puzzle to a line."""

import json
import os
import re
from collections.abc import Iterable

from peaktower.arena.puzzles.puzzle import VERSION, Puzzle
from peaktower.evaluators.checks import user_path
from peaktower.evaluators.files import replacing
from peaktower.evaluators.stored import explain

MAX_PUZZLES, MAX_BYTES = 100_000, 10**9

# The rows may also be indented, or be the members of one array.
_BETWEEN_ROWS = re.compile(r"[\s\ufeff,\[\]]*")
_OUR_START = re.compile(rb'\{"version": \d+, "game": "[a-z-]+", "deal_set": ')


def write_puzzles(puzzles: Iterable[Puzzle], file: str | os.PathLike[str]) -> None:
    """Write the file whole or not at all. It may replace an earlier one that this function wrote, and no other.

    Raises:
        ValueError: Another file has that name.
    """
    if (path := user_path(file)).exists():
        with path.open("rb") as old:
            if (start := old.read(100)) and not _OUR_START.match(start):
                raise ValueError(f"{path} exists and was not written as a file of puzzles: choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as new:
        for puzzle in puzzles:
            new.write(f"{json.dumps(puzzle.model_dump())}\n".encode())


def read_puzzles(file: str | os.PathLike[str]) -> list[Puzzle]:
    """The puzzles of a file of up to 100,000 puzzles and 1 GB, in UTF-8 or UTF-16.

    Raises:
        ValueError: The file is too large or empty, or a puzzle cannot be read. The message gives its line.
    """
    if (path := user_path(file)).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is too large: a file of puzzles has at most {MAX_BYTES:,} bytes")
    content, puzzles, decoder = path.read_bytes(), list[Puzzle](), json.JSONDecoder()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it again in that encoding") from None
    end = 0
    while (start := _BETWEEN_ROWS.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            if len(puzzles) == MAX_PUZZLES:
                raise ValueError(f"a file has at most {MAX_PUZZLES:,} puzzles")
            row, end = decoder.raw_decode(text, start)
            if not isinstance(row, dict):
                raise ValueError("a puzzle is a JSON object with a position and values")
            if isinstance(row.get("position"), dict):
                raise ValueError('it holds columns: save a table with to_json(orient="records", lines=True)')
            if isinstance(version := row.get("version"), int | float) and version > VERSION:
                raise ValueError(f"it has version {version}, and this Peaktower reads up to {VERSION}; upgrade it")
            puzzles.append(Puzzle.model_validate(row))
        except (ValueError, RecursionError) as error:
            cause = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else explain(error)
            raise ValueError(f"{path}, line {text.count(chr(10), 0, start) + 1}: {cause}") from None
    if not puzzles:
        raise ValueError(f"{path} holds no puzzles")
    return puzzles
