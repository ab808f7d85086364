"""`peaktower hint`: rate the legal moves of a recorded or a typed position."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from peaktower.app.commands.shared.console import JsonOption, errors, print_json, results

if TYPE_CHECKING:
    from peaktower.agents.advice import Advice
    from peaktower.envs.game import View


def hint(
    source: Annotated[str, typer.Argument(metavar="RECORD|GAME", help="A record's file, tripeaks or tower-poker.")],
    position: Annotated[
        str | None, typer.Argument(help="After a game's name: the position as text, its file, or - for standard input.")
    ] = None,
    move: Annotated[int | None, typer.Option(help="The record's move, from 1; by default the next.")] = None,
    adviser: Annotated[str, typer.Option(help="The bot that gives the advice.")] = "best",
    basic: Annotated[bool, typer.Option("--basic", help="TriPeaks' own hint: a card that fits, or the stock.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Rate every legal move of a recorded or a typed position, with reasons."""
    from peaktower.agents.advice import hints
    from peaktower.agents.calls import Ledger
    from peaktower.envs.games import GAMES

    if (source in GAMES) != (position is not None) or (position is not None and move is not None):
        raise ValueError(f"give a record with --move, or a game's name ({', '.join(GAMES)}) and a position")
    view = _recorded_view(source, move) if position is None else _typed_view(source, position)
    if basic:
        action = hints.basic_hint(view)
        name = view.action_name(action)
        print_json({"action": action, "name": name}) if as_json else results.print(name)
        return
    with Ledger(demands_moves=True).opened() as ledger:
        advice = hints.hint(view, adviser)
    if ledger.usage:
        errors.print(f"The adviser took {ledger.usage}", soft_wrap=True)
    if as_json:
        print_json([_json(each) for each in advice])
    else:
        results.print(f"{view}\n", soft_wrap=True)
        distinct = [each for each in advice if each.same_as is None]
        results.print(_table(distinct))
        if advice[0].belief:
            results.print(advice[0].belief.words())
        results.print(f"The values are those of {advice[0].valued_by}.", soft_wrap=True)
        if len(distinct) < len(advice):
            results.print("Moves that differ only by a symmetry are listed once.")


def _recorded_view(file: str, move: int | None) -> "View[Any]":
    from peaktower.envs.records import Record
    from peaktower.evaluators.checks import whole_number

    games = Record.load(file).positions()
    if move is None and games[-1].over:
        raise ValueError(f"the game is over; choose one of its {len(games) - 1} moves with --move")
    number = len(games) if move is None else whole_number(move, 1, len(games) - games[-1].over, "--move")
    return games[number - 1].view()


def _typed_view(game: str, position: str) -> "View[Any]":
    from peaktower.envs.entries import MAX_LENGTH
    from peaktower.envs.typed import parse_view
    from peaktower.evaluators.checks import user_path

    if position == "-":
        return parse_view(game, sys.stdin.read(MAX_LENGTH + 1))
    if not os.path.isfile(position) and re.search(r"\w\w\s*[:=]", position):  # noqa: PTH113 (Path raises on long text)
        return parse_view(game, position)
    try:
        with user_path(position).open(encoding="utf-8-sig") as file:
            return parse_view(game, file.read(MAX_LENGTH + 1))
    except UnicodeDecodeError:
        raise ValueError(f"{position} is not UTF-8 text; save it again in that encoding") from None


def _json(advice: "Advice") -> dict[str, Any]:
    """The facts are left to Python, where they have types."""
    return {name: value for name, value in vars(advice).items() if name != "facts"}


def _table(advice: list["Advice"]) -> Table:
    if advice[0].tower_chances is None:
        table = Table("move", "expected\nfinal score", "why", box=box.SIMPLE)
    else:
        table = Table("move", "expected\nresult", "chance of towers\n1 to 5, in %", "why", box=box.SIMPLE)
    for each in advice:
        if each.tower_chances is None:
            table.add_row(each.name, f"{each.value:,.0f}", each.reason)
        else:
            towers = " ".join(f"{100 * chance:3.0f}" for chance in each.tower_chances)
            table.add_row(each.name, f"{each.value:.1%}", towers, each.reason)
    table.columns[2].no_wrap = advice[0].tower_chances is not None
    return table
