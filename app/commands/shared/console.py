"""Where commands write: results to standard output, and all else to standard error."""

import json
import shlex
import subprocess
import sys
from typing import Annotated, Any

import typer
from rich.console import Console

# Without markup, a name such as "[bold]" stays text.
results = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

#: The exit status of a command whose figures count forfeited games. A mistake gives 1, and a wrong option 2.
FORFEIT_STATUS = 3

FRAMES_HELP = "Save tables of the games and the moves: in a folder as Parquet, or under a name such as run.csv."
JUDGE_HELP = "A bot such as value, which adds each move's value, cost and luck to --frames."
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]


def quoted(*words: object) -> str:
    """The words as this system's shell takes them. That of Windows knows no single quotes."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(list(map(str, words)))


def printable(text: str) -> str:
    """Someone else's text, without the characters that would send commands to the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))
