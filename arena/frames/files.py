"""Where frames are written, and text that is safe in a CSV file."""

import os
from pathlib import Path

from peaktower.evaluators.checks import user_path


def files_of(path: str | os.PathLike[str]) -> list[Path]:
    """Those of the games and of the moves."""
    target, tables = user_path(path), ("games", "moves")
    if target.suffix.lower() in (".csv", ".parquet"):
        return [target.with_stem(f"{target.stem}-{table}") for table in tables]
    return [target / f"{table}.parquet" for table in tables]


def refuse_overwriting(path: str | os.PathLike[str]) -> None:
    """Before the work begins."""
    for file in files_of(path):
        if file.exists():
            raise ValueError(f"{file} exists already: choose another place for the frames, or delete it")
        if not next(folder for folder in file.absolute().parents if folder.exists()).is_dir():
            raise ValueError(f"{file} cannot be written, since a file is in the way of its folder")


def spreadsheet_text(text: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
