"""What `train`, `sweep` and `exploit` share: their options, and a run with a progress bar."""

import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from peaktower.app.commands.shared.console import errors, quoted

if TYPE_CHECKING:
    from peaktower.experiments.runs.folder import Run, RunRecord
    from peaktower.experiments.runs.training import Training

MethodOption = Annotated[str | None, typer.Option(help="ppo, value or your module:attribute.", show_default="ppo")]
NetworkOption = Annotated[str | None, typer.Option(help="cards, your module:Class, or another network of ppo.")]
ConfigOption = Annotated[str | None, typer.Option(help="quick, shipped or a TOML file.", show_default="quick")]
ModeOption = Annotated[str | None, typer.Option(help="classic, wild, split, random or all.", show_default="all")]
StepsOption = Annotated[int | None, typer.Option(help="Moves to learn from.", show_default="the config's")]
SeedOption = Annotated[int | None, typer.Option(help="Seeds the network and the training deals.", show_default="0")]
DeviceOption = Annotated[str | None, typer.Option(help="Where torch computes.", show_default="cpu")]
OutOption = Annotated[Path | None, typer.Option(help="The run folder.", show_default="a new one in runs/")]
ResumeOption = Annotated[bool, typer.Option("--resume", help="Continue the run in --out, on new deals.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change any setting. Repeat it for several.")
]


def command_line() -> str:
    return quoted("peaktower", *sys.argv[1:])


def changed_settings(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """The settings from `--set`, and the options that were given."""
    changes = {}
    for assignment in assignments or ():
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"write --set NAME=VALUE, not {assignment!r}")
        changes[name] = typed_value(text)
    return changes | {name: value for name, value in options.items() if value is not None}


def typed_value(text: str) -> Any:
    """As TOML reads it, or else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):  # a bare word
        return text.strip()


def run_folder(out: Path | None, stem: str, resume: bool) -> Path:
    """`--out`, or else the first unused `runs/<stem>-N`."""
    from peaktower.evaluators.checks import user_path

    if resume and not out:
        raise ValueError("--resume needs --out, the folder of the run to continue")

    return (
        user_path(out)
        if out
        else next(folder for number in count(1) if not (folder := Path("runs", f"{stem}-{number}")).exists())
    )


def run_with_progress(training: "Training") -> "RunRecord":
    from peaktower.envs.games import game_spec

    settings, style = training.settings, game_spec(training.settings.game).score_format
    columns = TextColumn("Training"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=errors, transient=True, refresh_per_second=2) as progress:
        task, reported = progress.add_task("", total=settings.steps), -1

        def watch(run: "Run") -> None:
            nonlocal reported
            if reported < 0:
                errors.print(f"Training {training.method} on {settings.game} in {training.folder}", soft_wrap=True)
                progress.reset(task, completed=run.steps)
            for point in run.record.curve[max(reported, 0) :]:
                exact = "" if point.exploitability is None else f", exploitability {point.exploitability:.4f}"
                errors.print(f"{point.steps:>13,} steps: validation score {point.score:{style}}{exact}")
            reported = len(run.record.curve)
            progress.update(task, completed=run.steps)

        with advice_if_stopped(training.folder):
            return training.run(command_line(), watch)


def report_finished(folder: Path, record: "RunRecord") -> None:
    if record.diverged_at is None:
        errors.print(f"{folder} finished after {record.steps:,} steps", soft_wrap=True)
    else:
        errors.print(f"{folder} diverged by step {record.diverged_at:,}", soft_wrap=True)


@contextmanager
def advice_if_stopped(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        errors.print(f"Stopped. To go on, run the same command with --resume --out {quoted(folder)}", soft_wrap=True)
        raise
