"""What has been played: leaderboards, ladders, profiles, the history and replays."""

from dataclasses import asdict
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Path, Query

from peaktower.app.people import coins, milestones, standings
from peaktower.app.people.identities import person_of
from peaktower.app.people.own_records import own_record
from peaktower.app.people.research import bot_scores
from peaktower.app.scenes import Json, replay_scenes
from peaktower.app.table.routes.visitors import ReadyServices, TheServices, TheVisitor
from peaktower.app.table.services import Services
from peaktower.app.table.tutorial import tutorial
from peaktower.app.table.verdicts import game_banner, names_by_seat, series_verdict
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import LARGEST_INTEGER
from peaktower.arena.history import StoredSeries, find_series, series_game, stored_series
from peaktower.arena.players import told_apart, without_folders
from peaktower.arena.series import seat_in_game
from peaktower.envs.records import Record

LISTED_ENTRIES, PAGE_LENGTH = 200, 50

Id = Annotated[int, Path(ge=0, le=LARGEST_INTEGER)]
#: A long list is read a page at a time, each beginning below the last id of the one before.
Before = Annotated[int, Query(ge=0, le=LARGEST_INTEGER)]

router = APIRouter()


@router.get("/daily")
def leaderboard(services: TheServices, day: date | None = None, person: Before = 0) -> Json:
    """The first entries, and the person's wherever it stands."""
    today = services.daily.today
    entries = services.daily.leaderboard(day or today)
    listed = [
        asdict(each) | {"player": _shown(each.player, each.bot)}
        for each in entries
        if each.rank <= LISTED_ENTRIES or each.person == person
    ]
    return {"day": day or today, "today": today, "count": len(entries), "entries": listed}


@router.get("/ladders")
def ladders(services: TheServices) -> Json:
    with services.database.transaction(write=False) as sql:
        by_preset = {preset: standings.ladder(sql, preset, LISTED_ENTRIES) for preset in PRESETS}
        scores = bot_scores(sql)
    return {
        "ladders": {
            preset: [{"id": entry.person, "name": entry.name, "rating": str(entry.rating)} for entry in ladder]
            for preset, ladder in by_preset.items()
        },
        "bots": [asdict(score) | {"bot": without_folders(score.bot)} for score in scores],
    }


@router.get("/people/{person_id}")
def profile(services: TheServices, person_id: Id) -> Json:
    with services.database.transaction(write=False) as sql:
        person, reached = person_of(sql, person_id), milestones.reached(sql, person_id)
        return person.public() | {
            "ratings": {preset: each and str(each) for preset, each in standings.ratings_of(sql, person).items()},
            "against_people": standings.tally(sql, person, against_bots=False),
            "against_bots": standings.tally(sql, person, against_bots=True),
            "tripeaks": own_record(sql, person),
            "milestones": [{"title": title, "at": reached.get(name)} for name, title in milestones.MILESTONES.items()],
        }


@router.get("/ledger")
def ledger(services: TheServices, visitor: TheVisitor, before: Before = LARGEST_INTEGER) -> list[Json]:
    with services.database.transaction(write=False) as sql:
        lines = coins.ledger(sql, visitor.person.id, before, PAGE_LENGTH)
    return [
        {name: getattr(line, name) for name in ("id", "at", "amount", "reason", "balance", "series")}
        | {"milestone": milestones.MILESTONES.get(line.source)}
        for line in lines
    ]


@router.get("/series")
def history(services: TheServices, person: Before = 0, before: Before = LARGEST_INTEGER) -> list[Json]:
    """Everyone's series, or one person's."""
    with services.database.transaction(write=False) as sql:
        if person:
            found = standings.series_of(sql, person_of(sql, person), before, PAGE_LENGTH)
        else:
            found = find_series(sql, "series.id < ?", [before], PAGE_LENGTH)
    return [
        asdict(each) | {"players": _names(each), "verdict": series_verdict(_names(each), each.winner, each.ending)}
        for each in found
    ]


@router.get("/series/{series_id}/games/{number}")
def replay(services: ReadyServices, visitor: TheVisitor, series_id: Id, number: Id) -> Json:
    """A player sees their own hand, and anyone else the public cards only."""
    series, record, player = _stored_game(services, visitor.person.id, series_id, number)
    return {
        "names": names_by_seat(_names(series), number),
        "played": series.played,
        "result": game_banner(record, _names(series), number, player),
        "verdict": series_verdict(_names(series), series.winner, series.ending),
        "scenes": replay_scenes(record, None if player is None else seat_in_game(player, number)),
    }


@router.post("/series/{series_id}/games/{number}/review")
async def review(services: ReadyServices, visitor: TheVisitor, series_id: Id, number: Id) -> Json:
    _, record, player = _stored_game(services, visitor.person.id, series_id, number)
    if player is None:
        raise ValueError("a review is of a game of your own")
    return await services.questions.ask(visitor.person.id, services.roster.review, record, seat_in_game(player, number))


@router.get("/tutorials/{game}")
def lesson(services: ReadyServices, game: str) -> list[Json]:
    return tutorial(game)


def _stored_game(
    services: Services, person: int, series_id: int, number: int
) -> tuple[StoredSeries, Record, int | None]:
    """The series, its game of that number, and which player the person was."""
    with services.database.transaction(write=False) as sql:
        series, record = stored_series(sql, series_id), series_game(sql, series_id, number)
    return series, record, series.people.index(person) if person in series.people else None


def _names(series: StoredSeries) -> list[str]:
    return told_apart([_shown(name, bot) for name, bot in zip(series.players, series.bots, strict=True)])


def _shown(name: str, bot: bool) -> str:
    return without_folders(name) if bot else name
