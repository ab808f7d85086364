"""The options and the output that the `match` and `tournament` commands share."""

import shlex
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from peaktower.app.console import FORFEIT_STATUS, errors, print_json, results


class Style(StrEnum):
    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    LATEX = "latex"


BOT_HELP = "Each is a built-in name, a run folder or module:factory. Add options as in search@samples=500."
_GAME, _RUNNING, _OUTPUT = "The games", "Running", "Output"

Game = Annotated[str, typer.Argument(help="tripeaks or tower-poker.")]
Seed = Annotated[int, Option(help="Picks the seeded deals and the bots' luck.", rich_help_panel=_GAME)]
DealSet = Annotated[str, Option(help="seeded, or the fixed validation or test deals.", rich_help_panel=_GAME)]
Mode = Annotated[str | None, Option(help="classic (the default), wild, split or random.", rich_help_panel=_GAME)]
HandSize = Annotated[int | None, Option(help="Cards in a starting hand; 5 by default.", rich_help_panel=_GAME)]
FullBoard = Annotated[bool, Option("--full-board", help="Play on once the winner is certain.", rich_help_panel=_GAME)]
AllOpen = Annotated[bool, Option("--all-open", help="TriPeaks with every card visible.", rich_help_panel=_GAME)]
Clock = Annotated[str | None, Option(help="bullet, blitz, rapid, or seconds as in 90+2.", rich_help_panel=_GAME)]
TimeLimit = Annotated[
    float, Option(help="Seconds for one move, beyond any clock, after which a bot hangs.", rich_help_panel=_RUNNING)
]
Workers = Annotated[
    int | None, Option(help="Processes; one per core by default, and 0 plays in this one.", rich_help_panel=_RUNNING)
]
Cluster = Annotated[str | None, Option(help="A Dask scheduler.", metavar="ADDRESS", rich_help_panel=_RUNNING)]
BlockSize = Annotated[
    int | None, Option(help="Deals per block; lower it to spread slow bots more widely.", rich_help_panel=_RUNNING)
]
Resume = Annotated[bool, Option("--resume", help="Go on with the stopped run in --out.", rich_help_panel=_RUNNING)]
Out = Annotated[Path | None, Option(help="A folder for the progress and the results.", rich_help_panel=_OUTPUT)]
Records = Annotated[Path | None, Option(help="A folder for each game's record.", rich_help_panel=_OUTPUT)]
Table = Annotated[Style, Option(help="How to print the tables.", rich_help_panel=_OUTPUT)]


def run_contest(play: Callable[..., Any], context: typer.Context, default_out: Path | None = None) -> None:
    """Call `play` with those of the shared options that the command was given, and print its report."""
    from peaktower.arena import ForfeitWarning, contests, journal
    from peaktower.evaluators.checks import user_path

    given = {name: value for name, value in context.params.items() if value is not None and value is not False}
    options = {name: value for name, value in given.items() if name in contests.Options.__annotations__}
    out = options.pop("out", None)
    if options.get("resume") and not out:
        raise ValueError("--resume needs --out, the folder of the stopped run")
    # With no folder at all the progress is still saved, in one that stays only if the run is cut short.
    folder = user_path(out or default_out or tempfile.mkdtemp(prefix="peaktower-"))
    try:
        # The report itself tells of forfeits.
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore", category=ForfeitWarning):
            report = play(out=folder, **options)
        _print(report, None if "as_json" in given else given["table"])
    except BaseException as stop:
        if not (folder / journal.FILE).exists():
            if not out:
                shutil.rmtree(folder, ignore_errors=True)
        elif not (out and isinstance(stop, ValueError)):
            flags = "--resume" if out else f"--resume --out {shlex.quote(str(folder))}"
            errors.print(f"Stopped. To go on, run the same command with {flags}", soft_wrap=True)
        raise
    if out or default_out:
        errors.print(f"The results are in {folder}", soft_wrap=True)
    else:
        shutil.rmtree(folder, ignore_errors=True)
    if report.forfeit_notice:
        raise typer.Exit(FORFEIT_STATUS)


def _print(report: Any, style: Style | None) -> None:
    if style is None:
        print_json(report.as_json())
    elif style == Style.TERMINAL:
        results.print(report)
    else:
        print(report.markdown() if style == Style.MARKDOWN else report.latex(), end="")
    # A full disk or a closed pipe must show while the results can still be kept.
    sys.stdout.flush()
    if report.warning() and style != Style.TERMINAL:
        errors.print(report.warning(), style="bold red", soft_wrap=True)
