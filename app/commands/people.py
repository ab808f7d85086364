"""`peaktower people`: how the bots do against people at the table, and those people's games as records."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from peaktower.app.commands.shared.console import FRAMES_HELP, JUDGE_HELP, JsonOption, print_json, results

if TYPE_CHECKING:
    from peaktower.arena.database import Database


def people(
    export: Annotated[
        Path | None, typer.Option(help="Write people's games to this folder, as records without their names.")
    ] = None,
    frames: Annotated[Path | None, typer.Option(help=f"{FRAMES_HELP} Each game gets its own.")] = None,
    judge: Annotated[str | None, typer.Option(help=JUDGE_HELP, metavar="BOT")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show each bot's score against people at the table, or export people's games."""
    from peaktower.app.people import research
    from peaktower.arena.database import Database
    from peaktower.evaluators.checks import user_path

    if judge and not frames:
        raise ValueError("--judge adds its figures to --frames")
    database = Database()
    if export or frames:
        _export(database, export and user_path(export), frames and user_path(frames), judge, as_json)
        return
    with database.transaction(write=False) as sql:
        scores = research.bot_scores(sql)
    if as_json:
        print_json([vars(each) | {"score": each.score.as_json()} for each in scores])
        return
    figures = [Column(heading, justify="right") for heading in ("games", "people", "score [95% interval]")]
    table = Table(Column("bot", overflow="fold"), "mode", *figures, title="Bots against people", box=None)
    for each in scores:
        bot = each.bot + f" (moves played at random: {each.random_moves:,})" * bool(each.random_moves)
        table.add_row(bot, each.mode, f"{each.games:,}", f"{each.people:,}", f"{each.score:.1%}")
    results.print(table if scores else "No person has finished a game of tower poker against a bot without hints.")


def _export(database: "Database", folder: Path | None, frames: Path | None, judge: str | None, as_json: bool) -> None:
    from peaktower.app.people import research

    written, lines = dict[str, int](), list[str]()
    if folder:
        written = research.export(database, folder)
        lines += [f"{folder / game}: {count:,} record{'s' * (count != 1)}" for game, count in written.items()]
    for game, found in (research.frames(database, judge) if frames else {}).items():
        assert frames
        written[game], place = len(found.games), frames.parent / game / frames.name if frames.suffix else frames / game
        lines += map(str, found.save(place))
    if as_json:
        print_json(written)
    else:
        results.print("\n".join(lines) or "No person has finished a game yet.", soft_wrap=True)
