"""The `peaktower` command. Each subcommand is a function of its name in a module of `app/commands/`."""

import importlib.metadata
import io
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from peaktower.app.commands.shared.console import errors

COMMANDS = (
    "train",
    "sweep",
    "match",
    "tournament",
    "series",
    "exploit",
    "dataset",
    "puzzles",
    "quiz",
    "hint",
    "solve",
    "replay",
    "daily",
    "play",
    "people",
    "reports",
    "backup",
    "speed",
)


def _about(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Train, measure and play agents for TriPeaks and tower poker."""
    if version:
        print("peaktower", importlib.metadata.version("peaktower"))
        raise typer.Exit


def build_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_about)
    for name in commands:
        app.command(name)(getattr(importlib.import_module(f"peaktower.app.commands.{name}"), name))
    return app


def main() -> None:
    # Windows would give a redirected stream its own code page, which lacks suits and most alphabets.
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    named = [word for word in sys.argv[1:2] if word in COMMANDS]
    try:
        build_app(named or COMMANDS)()
    except (ValueError, OSError, ImportError) as mistake:
        errors.print(f"Error: {mistake}", soft_wrap=True)
        sys.exit(1)
