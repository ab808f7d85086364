"""`peaktower daily`: show a day's leaderboard, and let a bot play today's deal."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer
from rich.table import Column, Table

from peaktower.app.commands.shared.console import JsonOption, print_json, results


def daily(
    day: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A UTC date; today by default.")] = None,
    bot: Annotated[str | None, typer.Option(help="First let this bot make its one attempt at today's deal.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the Daily Challenge's leaderboard, with the deal once its day has ended."""
    from peaktower.agents.loading import load
    from peaktower.arena.daily import DailyChallenge
    from peaktower.arena.database import Database
    from peaktower.evaluators.cards import card_names

    challenge = DailyChallenge(Database())
    shown = day.date() if day else challenge.today
    if bot is not None:
        if shown != challenge.today:
            raise ValueError(f"a bot can play only today's deal, that of {challenge.today}")
        challenge.play_bot(bot, load("tripeaks", bot))
    entries = challenge.leaderboard(shown)
    deck = card_names(challenge.deck(shown)) if shown < challenge.today else None
    if as_json:
        return print_json({"day": shown.isoformat(), "entries": [asdict(entry) for entry in entries], "deck": deck})
    figures = [Column(heading, justify="right") for heading in ("score", "time", "undos", "hints")]
    table = Table("rank", Column("player", overflow="fold"), "", *figures, title=f"Daily Challenge, {shown}", box=None)
    for entry in entries:
        cells = f"{entry.score:,}", f"{entry.seconds:,.1f} s", str(entry.undos), str(entry.hints)
        table.add_row(str(entry.rank), entry.player, "bot" if entry.bot else "", *cells)
    results.print(table if entries else f"Nobody has finished the Daily Challenge of {shown}.")
    if deck:
        results.print(f"The deal: {deck}", soft_wrap=True)
