"""`peaktower tournament`."""

import glob
import secrets
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from peaktower import arena
from peaktower.app.commands.shared import contests
from peaktower.arena.contests.contest import distinct
from peaktower.evaluators.checks import user_path


@contests.with_shared_options
def tournament(
    shared: contests.SharedOptions,
    game: contests.GameArgument,
    bots: Annotated[list[str] | None, typer.Argument(help=contests.BOT_HELP)] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=BOT",
            help="Enter runs of one method together. Repeat it, or give a pattern such as ppo=runs/ppo/seed-*.",
        ),
    ] = None,
    deals: Annotated[int, typer.Option(help="Deals for each pairing.")] = 1000,
    anchor: Annotated[str, typer.Option(help="The bot rated 0. It joins if it is not entered.")] = "greedy",
) -> None:
    """Play a round robin and rate the bots. Tables, JSON, CSV and plots go to --out, or a new folder in runs/."""
    alone = dict(zip(distinct(bots or []), bots or [], strict=True))
    groups: dict[str, list[str]] = {}
    for entry in group or []:
        name, _, bot = entry.partition("=")
        if not (name and bot):
            raise ValueError(f"--group takes NAME=BOT, not {entry!r}")
        if name in alone:
            raise ValueError(f"{name} is the name of both a bot and a group")
        groups.setdefault(name, []).extend(_runs(bot))
    play = partial(arena.tournament, game, alone | groups, deals=deals, anchor=anchor)
    contests.run_contest(
        play, shared, Path("runs", f"tournament-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
    )


def _runs(bot: str) -> list[str]:
    """The folders that a pattern matches, or else the one bot."""
    if "*" not in bot:
        return [bot]

    matched = glob.glob(str(user_path(bot)))  # noqa: PTH207
    if not (folders := sorted(path for path in matched if Path(path).is_dir())):
        raise ValueError(f"no folder matches {bot}")
    return folders
