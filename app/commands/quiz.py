"""`peaktower quiz`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from peaktower.app.commands.shared.console import FORFEIT_STATUS, JsonOption, print_json, results
from peaktower.app.commands.shared.transcripts import keeping_answers


def quiz(
    bot: Annotated[str, typer.Argument(help="A built-in name, a run folder, an .onnx file or module:factory.")],
    file: Annotated[Path, typer.Argument(metavar="FILE.jsonl", help="As `peaktower puzzles` writes it.")],
    seed: Annotated[int, typer.Option(help="Picks the bot's luck.")] = 0,
    out: Annotated[Path | None, typer.Option(help="A folder for the results and a model's transcripts.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the stopped quiz in --out.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Give a bot's accuracy and mean regret on puzzles, with 95% intervals."""
    from peaktower.arena import puzzles

    if resume and not out:
        raise ValueError("--resume needs --out, the folder of the stopped quiz")
    with keeping_answers(out, "--out", "--resume") as folder:
        with redirect_stdout(sys.stderr):
            result = puzzles.quiz(bot, file, seed=seed, out=folder, resume=resume)
        print_json(result.as_json()) if as_json else results.print(result)
    if result.forfeit_notice:
        raise typer.Exit(FORFEIT_STATUS)
