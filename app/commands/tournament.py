"""`peaktower tournament`."""

import secrets
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from peaktower.app.commands.shared import contests


@contests.with_shared_options
def tournament(
    shared: contests.SharedOptions,
    game: contests.GameArgument,
    bots: Annotated[list[str] | None, typer.Argument(help=contests.BOT_HELP)] = None,
    group: contests.GroupOption = None,
    deals: Annotated[int, typer.Option(help="Deals for each pairing.")] = 1000,
    anchor: Annotated[str, typer.Option(help="The bot rated 0. It joins if it is not entered.")] = "greedy",
) -> None:
    """Play a round robin and rate the bots. Tables, JSON, CSV and plots go to --out, or a new folder in runs/."""
    from peaktower import arena

    play = partial(arena.tournament, game, contests.entries(bots, group), deals=deals, anchor=anchor)
    contests.run_contest(
        play, shared, Path("runs", f"tournament-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
    )
