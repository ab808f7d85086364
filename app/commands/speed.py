"""`peaktower speed`: the simulator beside its peers on this machine."""

import io
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console, RenderableType, group
from rich.table import Column, Table

from peaktower.app.commands.shared.console import JsonOption, errors, print_json, results

_UNWRAPPED = 1000


def speed(
    rounds: Annotated[int, typer.Option(help="Rounds of 50 ms for each rate.")] = 20,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the tables as Markdown.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure speed, scaling, memory and start-up beside treys, Pgx and Blackjack. It takes about two minutes."""
    from peaktower.experiments.speed import measure

    with errors.status("Starting") as status:
        figures = measure(rounds, status.update)
    if as_json:
        print_json(figures)
    elif markdown:
        page = io.StringIO()
        Console(file=page, width=_UNWRAPPED, markup=False, color_system=None).print(_report(figures, box.MARKDOWN))
        print("\n".join(map(str.rstrip, page.getvalue().splitlines())))
    else:
        results.print(_report(figures, box.SIMPLE_HEAD))


@group()
def _report(figures: dict[str, Any], style: box.Box) -> Iterator[RenderableType]:
    machine, versions = figures["machine"], ", ".join(f"{name} {v}" for name, v in figures["versions"].items())
    yield f"{machine['system']}, {machine['processor']}, cores: {machine['cores']}. {versions}."
    yield _table(style, ("", "a second", "one core", "all cores", "x peer"), map(_rate_row, figures["rates"]))
    games = figures["footprints"]
    yield _table(style, ("", *(game["game"] for game in games)), _footprint_rows(games))
    yield "Each ratio is on one core, to the nearest row above it that has none."
    if figures["missing"]:
        yield f"Not installed: {', '.join(figures['missing'])}. The `peers` extra has them."
    if not machine["pinned"]:
        yield "This system cannot hold a process to one core, so Pgx may have used more."


def _table(style: box.Box, header: tuple[str, ...], rows: Iterator[list[str]]) -> Table:
    table = Table(
        header[0],
        *(Column(name, justify="right", no_wrap=True) for name in header[1:]),
        box=style,
        pad_edge=style is box.MARKDOWN,
    )
    for row in rows:
        table.add_row(*row)
    return table


def _rate_row(rate: dict[str, Any]) -> list[str]:
    cells = [rate["name"], rate["unit"], _rate(rate["one_core"]), _rate(rate["all_cores"])]
    return cells if rate["ratio"] is None else [*cells, _figure(rate["ratio"], "x")]


def _footprint_rows(games: list[dict[str, Any]]) -> Iterator[list[str]]:
    yield ["16,384 envs, steps a second on one core", *(_rate(game["one_thread"]) for game in games)]
    if all(game["two_threads"] for game in games):
        yield ["gain on two cores", *(_figure(game["two_threads"] / game["one_thread"], "x") for game in games)]
    for label, field, unit in (
        ("100,000 envs, peak memory", "megabytes", " MB"),
        ("import and a step, the first time", "first_start_seconds", " s"),
        ("import and a step, once compiled", "later_start_seconds", " s"),
    ):
        yield [label, *("-" if game[field] is None else _figure(game[field], unit) for game in games)]


def _rate(per_second: float | None) -> str:
    if per_second is None:
        return "-"
    return _figure(per_second / 1e6, " M") if per_second >= 1e6 else _figure(per_second / 1e3, " k")


def _figure(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
    return f"{digits}{unit}"
