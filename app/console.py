"""Where commands write: results to standard output, and all else to standard error."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console

# Without markup, a name such as "[bold]" stays text.
results = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

#: The exit status of a command whose figures count forfeited games. A mistake gives 1, and a wrong option 2.
FORFEIT_STATUS = 3

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))
