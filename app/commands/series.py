"""`peaktower series`: a rated series between two bots, the ratings and the history."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from peaktower.app.console import JsonOption, errors, print_json, results

if TYPE_CHECKING:
    from peaktower.arena.database import Database
    from peaktower.arena.ratings import Rating
    from peaktower.arena.series import Series
    from peaktower.envs.records import Record


def series(
    bots: Annotated[list[str] | None, typer.Argument(help="Two bots: names, run folders or module:factory.")] = None,
    games: Annotated[int, typer.Option(help="Games at most; it ends once a lead cannot be tied.")] = 3,
    clock: Annotated[str, typer.Option(help="bullet, blitz, rapid, seconds as in 90+2, or none.")] = "blitz",
    mode: Annotated[str, typer.Option(help="classic, wild, split or random.")] = "classic",
    seed: Annotated[int | None, typer.Option(help="Repeat the deals and moves; fresh by default.")] = None,
    names: Annotated[tuple[str, str] | None, typer.Option(help="Rate the bots under these two names.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for a move without a clock.")] = 30,
    records: Annotated[Path | None, typer.Option(help="Save each game's record in this folder.")] = None,
    ratings: Annotated[bool, typer.Option("--ratings", help="Show the bots' ratings, and play nothing.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Show the latest series, and play nothing.")] = False,
    show: Annotated[int | None, typer.Option(help="Show the stored series of this id, and play nothing.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Play a series of tower poker between two bots, rated in classic mode with a preset clock."""
    from peaktower.arena.bot_series import play_series
    from peaktower.arena.database import Database
    from peaktower.arena.history import save_series, series_games

    # Other commands begin with the game, so habit may put it here.
    bots = bots[1:] if bots and bots[0] == "tower-poker" else bots or []
    if bool(bots) + ratings + history + (show is not None) != 1 or len(bots) not in (0, 2):
        raise ValueError(
            "name two tower poker bots, as in `series best greedy`, or give --ratings, --history or --show"
        )
    database = Database()
    if records:
        records.mkdir(parents=True, exist_ok=True)
    if ratings or history:
        (_show_ratings if ratings else _show_history)(database, as_json)
        return
    if show is not None:
        series_id, played, report = show, series_games(database, show), {}
        for record in played:
            _announce(record, as_json)
    else:
        with errors.status("Playing"):
            finished = play_series(
                *bots,
                games=games,
                mode=mode,
                clock=None if clock.lower() == "none" else clock,
                seed=seed,
                names=names,
                time_limit=time_limit,
                on_game=lambda record: _announce(record, as_json),
            )
        series_id, played = save_series(database, finished), list(finished.records)
        report = _conclude(database, finished, series_id, as_json)
    if records:
        for number, record in enumerate(played, 1):
            record.save(records / f"series-{series_id}-game-{number}-{record.checksum[:6]}.json")
    if as_json:
        listed = [record.model_dump(mode="json", include={"players", "result"}) for record in played]
        print_json({"id": series_id, **report, "games": listed})


def _announce(record: "Record", as_json: bool) -> None:
    (errors if as_json else results).print(record.summary(), soft_wrap=True)
    if record.result.reason:
        errors.print(record.result.reason, style="red", soft_wrap=True)


def _conclude(database: "Database", finished: "Series", series_id: int, as_json: bool) -> dict[str, Any]:
    from peaktower.arena.history import ratings

    names, (first, second) = [player.name for player in finished.players], finished.points
    pool = ratings(database, str(finished.control)) if finished.pool else None
    if not as_json:
        outcome = "drawn" if finished.winner is None else f"won by {names[finished.winner]}"
        results.print(f"Series {series_id}, {outcome}: {names[0]} {first:g}, {names[1]} {second:g}", style="bold")
        if pool:
            results.print(f"Ratings in {finished.control}: " + ", ".join(f"{name} {pool[name]}" for name in names))
        else:
            results.print("Unrated: a rating needs classic mode, a preset clock and two different names.")
    return {
        "players": names,
        "mode": finished.mode,
        "clock": finished.control and str(finished.control),
        "points": finished.points,
        "winner": finished.winner,
        "ratings": pool and [_rating_json(pool[name]) for name in names],
    }


def _rating_json(rating: "Rating") -> dict[str, Any]:
    return asdict(rating) | {"provisional": rating.provisional}


def _show_ratings(database: "Database", as_json: bool) -> None:
    from peaktower.arena.clocks import PRESETS
    from peaktower.arena.history import ratings

    pools = {preset: ratings(database, preset) for preset in PRESETS}
    if as_json:
        print_json({preset: {name: _rating_json(pool[name]) for name in pool} for preset, pool in pools.items()})
        return
    table = Table("clock", "bot", "rating", "deviation", caption="? marks a provisional rating")
    for preset, pool in pools.items():
        for name, rating in pool.items():
            table.add_row(preset, name, str(rating), f"{rating.deviation:.0f}")
        table.add_section()
    results.print(table if table.row_count else "No bot has a rating yet.")


def _show_history(database: "Database", as_json: bool) -> None:
    from peaktower.arena.history import list_series

    stored = list_series(database)
    if as_json:
        print_json([asdict(each) for each in stored])
        return
    table = Table("id", "finished (UTC)", "players", "points", "winner", "mode", "clock")
    for each in stored:
        table.add_row(
            str(each.id),
            each.finished[:16].replace("T", " "),
            " v ".join(each.players),
            "{:g}-{:g}".format(*each.points),
            "drawn" if each.winner is None else each.players[each.winner],
            each.mode,
            f"{each.clock or 'none'}{', rated' if each.rated else ''}",
        )
    results.print(table if stored else "No series has been played yet.")
