"""`peaktower series`: a rated series between two bots, the ratings and the history."""

import secrets
import warnings
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from peaktower.app.commands.shared.console import FORFEIT_STATUS, JsonOption, errors, print_json, quoted, results
from peaktower.app.commands.shared.contests import with_shared_options
from peaktower.app.commands.shared.transcripts import keeping_answers
from peaktower.app.commands.shared.variants import VariantFlags

if TYPE_CHECKING:
    from peaktower.arena.database import Database
    from peaktower.arena.history import FinishedSeries
    from peaktower.arena.ratings import Rating
    from peaktower.envs.records import Record

_ENDINGS = {"played": "", "resigned": ", by resignation", "absent": ", by absence", "lapsed": ", as it stood"}


@with_shared_options
def series(
    variant: VariantFlags,
    bots: Annotated[list[str] | None, typer.Argument(help="Two bots: names, run folders or module:factory.")] = None,
    games: Annotated[int, typer.Option(help="Games at most; it ends once a lead cannot be tied.")] = 3,
    clock: Annotated[str, typer.Option(help="bullet, blitz, rapid, seconds as in 90+2, or none.")] = "blitz",
    mode: Annotated[str, typer.Option(help="classic, wild, split or random.")] = "classic",
    seed: Annotated[int | None, typer.Option(help="Repeat the deals and moves; fresh by default.")] = None,
    names: Annotated[tuple[str, str] | None, typer.Option(help="Rate the bots under these two names.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for a move without a clock.")] = 30,
    records: Annotated[
        Path | None, typer.Option(help="Save each game's record, and any transcripts, in this folder.")
    ] = None,
    ratings: Annotated[bool, typer.Option("--ratings", help="Show the bots' ratings, and play nothing.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Show the latest series, and play nothing.")] = False,
    show: Annotated[int | None, typer.Option(help="Show the stored series of this id, and play nothing.")] = None,
    store: Annotated[
        Path | None, typer.Option(help="Store a series that the database could not take, from its file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Play a series of tower poker between two bots, rated in classic mode with a preset clock."""
    from peaktower.arena import ForfeitWarning, play_series
    from peaktower.arena.database import Database
    from peaktower.arena.history import FinishedSeries, series_games
    from peaktower.evaluators.checks import user_path

    # Other commands begin with the game, so habit may put it here.
    bots = bots[1:] if bots and bots[0] == "tower-poker" else bots or []
    if bool(bots) + ratings + history + (show is not None) + (store is not None) != 1 or len(bots) not in (0, 2):
        raise ValueError(
            "name two tower poker bots, as in `series best greedy`, or give --ratings, --history, --show or --store"
        )
    database = Database()
    if records:
        (records := user_path(records)).mkdir(parents=True, exist_ok=True)
    if ratings or history:
        (_show_ratings if ratings else _show_history)(database, as_json)
        return
    if show is not None:
        played = series_games(database, show)
        for record in played:
            _announce(record, as_json)
        _finish(show, {}, played, records, as_json)
        return
    if store:
        finished, usage = FinishedSeries.read(user_path(store)), []
    else:
        seed = secrets.randbits(128) if seed is None else seed
        # Each game is announced with its fault, so a warning would say nothing new.
        with (
            keeping_answers(records, "--records", f"--seed {seed}") as folder,
            errors.status("Playing"),
            warnings.catch_warnings(action="ignore", category=ForfeitWarning),
        ):
            options: dict[str, Any] = variant.given() | {
                "games": games,
                "mode": mode,
                "seed": seed,
                "names": names,
                "time_limit": time_limit,
            }
            control = None if clock.lower() == "none" else clock
            announce = partial(_announce, as_json=as_json)
            ended = play_series(*bots, clock=control, on_game=announce, out=folder, **options)
        finished, usage = FinishedSeries.of(ended), ended.usage
    series_id = _store(database, finished, records)
    played = series_games(database, series_id)
    report = _conclude(database, finished, series_id, as_json)
    if any(usage):
        report["usage"] = [asdict(own) if own else None for own in usage]
        for name, own in zip(finished.players, usage, strict=True):
            if own and not as_json:
                results.print(f"{name}: {own}", soft_wrap=True)
    _finish(series_id, report, played, records, as_json)
    if any(record.result.loser is not None for record in played):
        raise typer.Exit(FORFEIT_STATUS)


def _store(database: "Database", finished: "FinishedSeries", records: Path | None) -> int:
    """If the database fails, the series and its records go to files."""
    from peaktower.arena.history import save_series
    from peaktower.envs.records import Record

    try:
        return save_series(database, finished)
    except OSError as error:
        name = finished.token[:8]
        (folder := records or Path("runs")).mkdir(exist_ok=True)
        finished.write(file := folder / f"unstored-series-{name}.json")
        _save_records(records, name, list(map(Record.from_json, finished.records)))
        raise OSError(
            f"{error}. The series is safe: store it later with `peaktower series --store {quoted(file)}`"
        ) from error


def _save_records(folder: Path | None, series: object, played: list["Record"]) -> None:
    if folder:
        for number, record in enumerate(played, 1):
            record.save(f"{folder}/series-{series}-game-{number}-{record.checksum[:6]}.json")


def _finish(number: int, report: dict[str, Any], played: list["Record"], records: Path | None, as_json: bool) -> None:
    _save_records(records, number, played)
    if as_json:
        listed = [record.model_dump(mode="json", include={"players", "result"}) for record in played]
        print_json({"id": number, **report, "games": listed})


def _announce(record: "Record", as_json: bool) -> None:
    (errors if as_json else results).print(record.summary(), soft_wrap=True)
    if record.result.reason:
        errors.print(record.result.reason, style="red", soft_wrap=True)


def _conclude(database: "Database", finished: "FinishedSeries", series_id: int, as_json: bool) -> dict[str, Any]:
    from peaktower.arena.history import ratings as stored_ratings
    from peaktower.arena.history import stored_series
    from peaktower.arena.players import told_apart

    names, (first, second) = told_apart(finished.players), finished.points
    with database.transaction(write=False) as sql:
        pool = stored_ratings(database, str(finished.clock)) if stored_series(sql, series_id).rated else None
    if not as_json:
        outcome = "drawn" if finished.winner is None else f"won by {names[finished.winner]}"
        results.print(f"Series {series_id}, {outcome}: {names[0]} {first:g}, {names[1]} {second:g}", style="bold")
        if pool:
            results.print(f"Ratings in {finished.clock}: " + ", ".join(f"{name} {pool[name]}" for name in names))
        elif finished.pool:
            results.print("Unrated: these bots have been rated on these deals already. Choose another seed, or none.")
        else:
            results.print(
                "Unrated: a rating needs the full game in classic mode, a preset clock and two different names."
            )
    return {
        "players": finished.players,
        "mode": finished.mode,
        "clock": finished.clock,
        "points": finished.points,
        "winner": finished.winner,
        "ratings": pool and [_rating_json(pool[name]) for name in names],
    }


def _rating_json(rating: "Rating") -> dict[str, Any]:
    return asdict(rating) | {"provisional": rating.provisional}


def _show_ratings(database: "Database", as_json: bool) -> None:
    from peaktower.arena.clocks import PRESETS
    from peaktower.arena.history import ratings as stored_ratings

    pools = {preset: stored_ratings(database, preset) for preset in PRESETS}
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
    from peaktower.arena.players import told_apart

    stored = list_series(database)
    if as_json:
        print_json([asdict(each) for each in stored])
        return
    table = Table("id", "finished (UTC)", "players", "points", "winner", "mode", "clock")
    for each in stored:
        names = told_apart(each.players)
        outcome = "drawn" if each.winner is None else names[each.winner]
        table.add_row(
            str(each.id),
            each.finished[:16].replace("T", " "),
            " v ".join(names),
            "{:g}-{:g}".format(*each.points),
            outcome + _ENDINGS[each.ending],
            each.mode,
            f"{each.clock or 'none'}{', rated' if each.rated else ''}",
        )
    results.print(table if stored else "No series has been played yet.")
