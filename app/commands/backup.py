"""`peaktower backup`: a whole copy of the database, even while the table is being served."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from peaktower.app.commands.shared.console import results


def backup(
    to: Annotated[
        str, typer.Argument(help="A new file, or a folder in which the copy is named by its date and time.")
    ] = ".",
) -> None:
    """Copy the database of accounts, games and ratings. It is safe while the table is served, and after a kill."""
    from peaktower.arena.database import copy_database, database_path
    from peaktower.evaluators.checks import user_path

    source, target = database_path(), user_path(to)
    if not source.exists():
        raise ValueError(f"there is no database at {source}; PEAKTOWER_DATA names the folder of another")
    if target.is_dir() or to.endswith(("/", "\\")):
        target /= f"peaktower-{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}.sqlite3"
    if target.exists():
        raise ValueError(f"{target} exists already, and a backup replaces nothing; name a new file or a folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    copy_database(source, target)
    results.print(f"Copied {source} to {target}", soft_wrap=True)
