"""`peaktower dataset`."""

import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated

import typer

from peaktower.app.commands.shared import contests
from peaktower.app.commands.shared.console import FORFEIT_STATUS, errors, print_json, results


@dataclass
class _Options(contests.PlayOptions):
    seed: Annotated[
        int | None, typer.Option(help="Picks the deals and the bots' luck. By default it follows from --out.")
    ] = None  # type: ignore[assignment]


@contests.with_shared_options
def dataset(
    shared: _Options,
    game: contests.GameArgument,
    bot: Annotated[
        str, typer.Argument(help="A built-in name, a run folder, module:factory, a record or a folder of them.")
    ],
    out: Annotated[str, typer.Option(metavar="ID", help="The dataset's id, such as tripeaks/heuristic-v0.")],
    games: Annotated[int | None, typer.Option(help="1,000 by default, or all the records of a folder.")] = None,
    opponent: Annotated[str | None, typer.Option(help="Tower poker: by default the bot plays itself.")] = None,
    player: Annotated[str | None, typer.Option(help="Of records, keep only this player's seats.")] = None,
    reward: Annotated[
        str | None, typer.Option(help="TriPeaks: points (the default) or clearing. Tower poker: win or points.")
    ] = None,
    cards: Annotated[bool, typer.Option("--cards", help="Observe each card's place, in at most 128 bytes.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Observe the moves so far.")] = False,
    recall: Annotated[bool, typer.Option("--recall", help="Tower poker: observe with perfect recall.")] = False,
    lookahead: Annotated[bool, typer.Option("--lookahead", help="TriPeaks: observe chain lengths.")] = False,
    afterstates: Annotated[bool, typer.Option("--afterstates", help="Observe the position after each move.")] = False,
    action_values: Annotated[bool, typer.Option(help="Keep the bot's values of the moves, if it has any.")] = True,
) -> None:
    """Write a bot's games, or a folder of records, as a Minari dataset."""
    from peaktower import arena

    given = {"reward": reward, "cards": cards, "history": history, "recall": recall}
    given |= {"lookahead": lookahead, "afterstates": afterstates}
    options = shared.keywords()
    options.update({name: value for name, value in given.items() if value not in (None, False)})
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        # The summary itself tells what was left out.
        for category in (arena.ForfeitWarning, arena.LeftOutWarning):
            warnings.simplefilter("ignore", category)
        summary = arena.write_dataset(
            game, bot, out, games=games, opponent=opponent, player=player, action_values=action_values, **options
        )
    if shared.as_json:
        print_json(summary.as_json())
    else:
        results.print(str(summary), soft_wrap=True)
    if summary.left_out:
        errors.print(summary.omissions, style="bold red", soft_wrap=True)
    if summary.forfeits:
        raise typer.Exit(FORFEIT_STATUS)
