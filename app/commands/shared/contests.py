"""The options and the output that the `match` and `tournament` commands share, some of them with `dataset`."""

import functools
import glob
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
from typing import TYPE_CHECKING, Annotated, Any

import typer

from peaktower.app.commands.shared.console import (
    FORFEIT_STATUS,
    FRAMES_HELP,
    JUDGE_HELP,
    JsonOption,
    errors,
    print_json,
    quoted,
    results,
)
from peaktower.app.commands.shared.variants import VariantFlags

if TYPE_CHECKING:
    from peaktower.arena.contests.reports import Report


class Style(StrEnum):
    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    LATEX = "latex"


BOT_HELP = (
    "Each is a built-in name, a run folder, an .onnx file or module:factory. Add options as in search@samples=500."
)
_GAME, _RUN, _OUTPUT = "The games", "Running", "Output"

GameArgument = Annotated[str, typer.Argument(help="tripeaks or tower-poker.")]
GroupOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=BOT",
        help="Enter runs of one method together. Repeat it, or give a pattern such as ppo=runs/ppo/seed-*.",
    ),
]


def _option(panel: str, help: str, *flag: str, **more: Any) -> Any:
    return typer.Option(*flag, help=help, rich_help_panel=panel, **more)


@dataclass
class PlayOptions(VariantFlags):
    """The options of every command that has bots play many games."""

    seed: Annotated[int, _option(_GAME, "Picks the seeded deals and the bots' luck.")] = 0
    mode: Annotated[str | None, _option(_GAME, "classic (the default), wild, split or random.")] = None
    full_board: Annotated[bool, _option(_GAME, "Play on once the winner is certain.", "--full-board")] = False
    all_open: Annotated[bool, _option(_GAME, "TriPeaks with every card visible.", "--all-open")] = False
    time_limit: Annotated[float, _option(_RUN, "Seconds for one move, beyond any clock, after which a bot hangs.")] = 30
    workers: Annotated[int | None, _option(_RUN, "Processes; one per core by default, and 0 plays in this one.")] = None
    cluster: Annotated[str | None, _option(_RUN, "A Dask scheduler.", metavar="ADDRESS")] = None
    block_size: Annotated[int | None, _option(_RUN, "Deals per block; lower it to spread slow bots widely.")] = None
    as_json: JsonOption = False

    def keywords(self) -> dict[str, Any]:
        """Those that have a value, as Python's functions take them, less those that shape the output."""
        printing = ("as_json", "table", "latex_timings", "latex_runs")
        given = {name: value for name, value in vars(self).items() if value is not None and value is not False}
        return {name: value for name, value in given.items() if name not in printing}


@dataclass
class SharedOptions(PlayOptions):
    """The options of matches and tournaments."""

    deal_set: Annotated[str, _option(_GAME, "seeded, or the fixed validation or test deals.")] = "seeded"
    clock: Annotated[str | None, _option(_GAME, "bullet, blitz, rapid, or seconds as in 90+2.")] = None
    adjust: Annotated[bool, _option(_GAME, "Also give the scores with the cards' luck taken out.", "--adjust")] = False
    resume: Annotated[bool, _option(_RUN, "Go on with the stopped run in --out.", "--resume")] = False
    out: Annotated[Path | None, _option(_OUTPUT, "A folder for the progress and the results.")] = None
    records: Annotated[Path | None, _option(_OUTPUT, "A folder for each game's record.")] = None
    frames: Annotated[Path | None, _option(_OUTPUT, FRAMES_HELP)] = None
    judge: Annotated[str | None, _option(_OUTPUT, JUDGE_HELP, metavar="BOT")] = None
    table: Annotated[Style, _option(_OUTPUT, "How to print the tables.")] = Style.TERMINAL
    latex_timings: Annotated[bool, _option(_OUTPUT, "Add the time per move to LaTeX.", "--latex-timings")] = False
    latex_runs: Annotated[bool, _option(_OUTPUT, "Add groups' single runs to LaTeX.", "--latex-runs")] = False


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the class of the command's first argument as an option, and hand them over in it."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared.values())}
    return run


def entries(bots: list[str] | None, group: list[str] | None, names: list[str] | None = None) -> dict[str, Any]:
    """By name, the single bots and then the groups."""
    from peaktower.arena.contests.entries import named

    alone = named(bots or [], names or None)
    groups: dict[str, list[str]] = {}
    for entry in group or []:
        name, _, bot = entry.partition("=")
        if not (name and bot):
            raise ValueError(f"--group takes NAME=BOT, not {entry!r}")
        if name in alone:
            raise ValueError(f"{name} is the name of both a bot and a group")
        groups.setdefault(name, []).extend(_runs(bot))
    return alone | groups


def _runs(bot: str) -> list[str]:
    """The folders that a pattern matches, or else the one bot."""
    from peaktower.evaluators.checks import user_path

    if "*" not in bot:
        return [bot]

    matched = glob.glob(str(user_path(bot)))  # noqa: PTH207
    if not (folders := sorted(path for path in matched if Path(path).is_dir())):
        raise ValueError(f"no folder matches {bot}")
    return folders


def run_contest(play: Callable[..., "Report"], shared: SharedOptions, default_out: Path | None = None) -> None:
    """Call `play` with those of the shared options that the command was given, and print its report."""
    from peaktower.arena import ForfeitWarning
    from peaktower.arena.contests.contest import can_resume
    from peaktower.evaluators.checks import user_path
    from peaktower.evaluators.files import write_whole

    options = shared.keywords()
    out = options.pop("out", None)
    if shared.resume and not out:
        raise ValueError("--resume needs --out, the folder of the stopped run")
    # With no folder at all the progress is still saved, in one that stays only if the run is cut short
    # or has transcripts.
    folder = user_path(out or default_out or tempfile.mkdtemp(prefix="peaktower-"))
    try:
        # The report itself tells of forfeits.
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore", category=ForfeitWarning):
            report = play(out=folder, **options)
        latex = report.latex(timings=shared.latex_timings, runs=shared.latex_runs)
        if shared.latex_timings or shared.latex_runs:
            write_whole(folder / "results.tex", latex)
        _print(report, None if shared.as_json else shared.table, latex)
    except BaseException as stop:
        if not can_resume(folder):
            if not out:
                shutil.rmtree(folder, ignore_errors=True)
        elif not (out and isinstance(stop, ValueError)):
            flags = "--resume" if out else f"--resume --out {quoted(folder)}"
            errors.print(f"Stopped. To go on, run the same command with {flags}", soft_wrap=True)
        raise
    if out or default_out or any(report.usage):
        errors.print(f"The results are in {folder}", soft_wrap=True)
    else:
        shutil.rmtree(folder, ignore_errors=True)
    if report.forfeit_notice:
        raise typer.Exit(FORFEIT_STATUS)


def _print(report: "Report", style: Style | None, latex: str) -> None:
    if style is None:
        print_json(report.as_json())
    elif style == Style.TERMINAL:
        results.print(report)
    else:
        print(report.markdown() if style == Style.MARKDOWN else latex, end="")
    # A full disk or a closed pipe must show while the results can still be kept.
    sys.stdout.flush()
    if report.warning() and style != Style.TERMINAL:
        errors.print(report.warning(), style="bold red", soft_wrap=True)
