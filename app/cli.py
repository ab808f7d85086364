"""The `peaktower` command. Each subcommand is a function of its name in a module of `app/commands/`."""

import importlib
import sys

import typer

from peaktower.app.console import errors

COMMANDS = ("train", "match", "tournament", "series", "exploit", "hint", "solve", "replay", "daily", "play", "speed")


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Train, measure and play agents for TriPeaks and tower poker.")(lambda: None)
    for name in COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"peaktower.app.commands.{name}"), name))
    return app


def main() -> None:
    try:
        build_app()()
    except (ValueError, OSError, ImportError) as mistake:
        errors.print(f"Error: {mistake}", soft_wrap=True)
        sys.exit(1)
