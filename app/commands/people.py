"""`peaktower people`: how the bots do against people at the table, and those people's games as records."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from peaktower.app.commands.shared.console import JsonOption, print_json, results

if TYPE_CHECKING:
    from peaktower.arena.database import Database


def people(
    export: Annotated[
        Path | None, typer.Option(help="Write people's games to this folder, as records without their names.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show each bot's score against people at the table, or export people's games."""
    from peaktower.app.people import research
    from peaktower.arena.database import Database
    from peaktower.evaluators.checks import user_path

    database = Database()
    if export:
        _export(database, user_path(export), as_json)
        return
    with database.transaction(write=False) as sql:
        scores = research.bot_scores(sql)
    if as_json:
        print_json([vars(each) | {"score": each.score.as_json()} for each in scores])
        return
    figures = [Column(heading, justify="right") for heading in ("games", "people", "score [95% interval]")]
    table = Table(Column("bot", overflow="fold"), "mode", *figures, title="Bots against people", box=None)
    for each in scores:
        table.add_row(each.bot, each.mode, f"{each.games:,}", f"{each.people:,}", f"{each.score:.1%}")
    results.print(table if scores else "No person has finished a game of tower poker against a bot without hints.")


def _export(database: "Database", folder: Path, as_json: bool) -> None:
    from peaktower.app.people import research

    written = research.export(database, folder)
    if as_json:
        print_json(written)
        return
    lines = [f"{folder / game}: {count:,} {'record' if count == 1 else 'records'}" for game, count in written.items()]
    results.print("\n".join(lines) or "No person has finished a game yet.", soft_wrap=True)
