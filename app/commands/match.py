"""`peaktower match`."""

from functools import partial
from typing import Annotated

import typer

from peaktower.app.commands.shared import contests


@contests.with_shared_options
def match(
    shared: contests.SharedOptions,
    game: contests.GameArgument,
    bots: Annotated[
        list[str] | None, typer.Argument(help=f"Two for tower poker, or any number. {contests.BOT_HELP}")
    ] = None,
    group: contests.GroupOption = None,
    deals: Annotated[int | None, typer.Option(help="1,000 by default; with --sprt, up to 1,000,000.")] = None,
    sprt: Annotated[
        str | None,
        typer.Option(metavar="[ELO0,]ELO1", help="Stop once ELO1 is accepted or rejected in favour of ELO0, or of 0."),
    ] = None,
    error_rate: Annotated[
        float | None, typer.Option(help="The chance that --sprt decides wrongly, each way.", show_default="0.05")
    ] = None,
    highest: Annotated[
        bool, typer.Option("--highest", help="TriPeaks: add each bot's share of the solver's highest score.")
    ] = False,
    ladder: Annotated[bool, typer.Option(help="Tower poker: place a bot that scores under 10% on the ladder.")] = True,
    name: Annotated[
        list[str] | None, typer.Option(help="What the report calls a bot; give one for each outside the groups.")
    ] = None,
) -> None:
    """Compare bots on the same deals, with 95% intervals."""
    from peaktower import arena

    test = None
    if sprt is not None:
        try:
            *lower, higher = map(float, sprt.split(",", 1))
        except ValueError:
            raise ValueError(f"--sprt takes an Elo difference such as 20, or two such as 5,25, not {sprt!r}") from None
        test = arena.Sprt(lower[0] if lower else 0, higher, *(() if error_rate is None else (error_rate, error_rate)))
    elif error_rate is not None:
        raise ValueError("--error-rate belongs to the sequential test, so it needs --sprt")
    entries = contests.entries(bots, group, name)
    play = partial(arena.match, game, entries, deals=deals, sprt=test, highest=highest, ladder=ladder)
    contests.run_contest(play, shared)
