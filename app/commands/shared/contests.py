"""The options and the output that the `match` and `tournament` commands share."""

import functools
import inspect
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from peaktower.app.commands.shared.console import FORFEIT_STATUS, JsonOption, errors, print_json, quoted, results
from peaktower.arena import ForfeitWarning
from peaktower.arena.contests import journal
from peaktower.arena.contests.reports import Report
from peaktower.evaluators.checks import user_path


class Style(StrEnum):
    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    LATEX = "latex"


BOT_HELP = "Each is a built-in name, a run folder or module:factory. Add options as in search@samples=500."
_GAME, _RUN, _OUTPUT = "The games", "Running", "Output"

GameArgument = Annotated[str, typer.Argument(help="tripeaks or tower-poker.")]


def _option(panel: str, help: str, *flag: str, **more: Any) -> Any:
    return typer.Option(*flag, help=help, rich_help_panel=panel, **more)


@dataclass
class SharedOptions:
    """All but the last two are keywords of `arena.match` and `arena.tournament`."""

    seed: Annotated[int, _option(_GAME, "Picks the seeded deals and the bots' luck.")] = 0
    deal_set: Annotated[str, _option(_GAME, "seeded, or the fixed validation or test deals.")] = "seeded"
    mode: Annotated[str | None, _option(_GAME, "classic (the default), wild, split or random.")] = None
    hand_size: Annotated[int | None, _option(_GAME, "Cards in a starting hand; 5 by default.")] = None
    full_board: Annotated[bool, _option(_GAME, "Play on once the winner is certain.", "--full-board")] = False
    all_open: Annotated[bool, _option(_GAME, "TriPeaks with every card visible.", "--all-open")] = False
    clock: Annotated[str | None, _option(_GAME, "bullet, blitz, rapid, or seconds as in 90+2.")] = None
    time_limit: Annotated[float, _option(_RUN, "Seconds for one move, beyond any clock, after which a bot hangs.")] = 30
    workers: Annotated[int | None, _option(_RUN, "Processes; one per core by default, and 0 plays in this one.")] = None
    cluster: Annotated[str | None, _option(_RUN, "A Dask scheduler.", metavar="ADDRESS")] = None
    block_size: Annotated[int | None, _option(_RUN, "Deals per block; lower it to spread slow bots widely.")] = None
    resume: Annotated[bool, _option(_RUN, "Go on with the stopped run in --out.", "--resume")] = False
    out: Annotated[Path | None, _option(_OUTPUT, "A folder for the progress and the results.")] = None
    records: Annotated[Path | None, _option(_OUTPUT, "A folder for each game's record.")] = None
    table: Annotated[Style, _option(_OUTPUT, "How to print the tables.")] = Style.TERMINAL
    as_json: JsonOption = False


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of `SharedOptions` as an option, and hand them to the command as its first argument."""
    _, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(SharedOptions).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(SharedOptions(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared.values())}
    return run


def run_contest(play: Callable[..., "Report"], shared: SharedOptions, default_out: Path | None = None) -> None:
    """Call `play` with those of the shared options that the command was given, and print its report."""
    options = {name: value for name, value in vars(shared).items() if value is not None and value is not False}
    out, style, as_json = options.pop("out", None), options.pop("table"), options.pop("as_json", False)
    if shared.resume and not out:
        raise ValueError("--resume needs --out, the folder of the stopped run")
    # With no folder at all the progress is still saved, in one that stays only if the run is cut short.
    folder = user_path(out or default_out or tempfile.mkdtemp(prefix="peaktower-"))
    try:
        # The report itself tells of forfeits.
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore", category=ForfeitWarning):
            report = play(out=folder, **options)
        _print(report, None if as_json else style)
    except BaseException as stop:
        if not (folder / journal.FILE).exists():
            if not out:
                shutil.rmtree(folder, ignore_errors=True)
        elif not (out and isinstance(stop, ValueError)):
            flags = "--resume" if out else f"--resume --out {quoted(folder)}"
            errors.print(f"Stopped. To go on, run the same command with {flags}", soft_wrap=True)
        raise
    if out or default_out:
        errors.print(f"The results are in {folder}", soft_wrap=True)
    else:
        shutil.rmtree(folder, ignore_errors=True)
    if report.forfeit_notice:
        raise typer.Exit(FORFEIT_STATUS)


def _print(report: "Report", style: Style | None) -> None:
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
