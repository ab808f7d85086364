"""The page's API. The handlers are plain functions, so each runs on a worker thread and holds up no other."""

from dataclasses import asdict
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Header, HTTPException, status

from peaktower.app.scenes import Json, replay_scenes
from peaktower.app.table import requests
from peaktower.app.table.base import Table
from peaktower.app.table.house import House
from peaktower.app.table.lobby import Lobby
from peaktower.app.table.tower_poker import SeriesTable
from peaktower.app.table.tripeaks import DailyTable, PracticeTable
from peaktower.app.table.tutorial import tutorial
from peaktower.arena.clocks import PRESETS, TimeControl
from peaktower.arena.history import list_series, series_games
from peaktower.arena.players import shown_name
from peaktower.arena.series import Player
from peaktower.envs.tower_poker.rules import MODES
from peaktower.evaluators.checks import whole_number

LISTED_ENTRIES = 200


def table_routes(house: House) -> APIRouter:
    router, lobby = APIRouter(), Lobby()

    def visit(table_id: str, authorization: Annotated[str, Header()] = "") -> tuple[Table, bool]:
        return lobby.visit(table_id, authorization.removeprefix("Bearer "))

    def hosted(visited: Annotated[tuple[Table, bool], Depends(visit)]) -> Table:
        table, host = visited
        if not host:
            raise HTTPException(status.HTTP_403_FORBIDDEN, "a spectator can only watch")
        return table

    @router.post("/tables")
    def open_table(request: Annotated[requests.NewTable, Body()]) -> Json:
        return _keys(lobby.open(lambda: _new_table(house, request)))

    @router.get("/tables/{table_id}")
    def look(visited: Annotated[tuple[Table, bool], Depends(visit)]) -> Json:
        table, host = visited
        return table.snapshot(host=host)

    @router.post("/tables/{table_id}/commands")
    def command(table: Annotated[Table, Depends(hosted)], request: requests.Command) -> Json:
        return table.command(request.name, request.argument)

    @router.post("/tables/{table_id}/hint")
    def hint(table: Annotated[Table, Depends(hosted)], request: requests.Question) -> list[Json]:
        return table.hint(basic=request.basic)

    @router.post("/tables/{table_id}/review")
    def review(table: Annotated[Table, Depends(hosted)]) -> Json:
        return table.review()

    @router.post("/tables/{table_id}/bot-table")
    def watch_bot(table: Annotated[Table, Depends(hosted)], request: requests.WatchBot) -> Json:
        if not isinstance(table, PracticeTable):
            raise ValueError("a bot can be watched only on a deal of free play")
        return _keys(lobby.open(lambda: table.bot_table(request.bot, request.pause)))

    @router.post("/spectators")
    def join(request: requests.Guest) -> Json:
        table, token = lobby.admit(request.link, request.name)
        return {"id": table.id, "token": token}

    return router


def public_routes(house: House) -> APIRouter:
    """What anyone who can reach the server may read."""
    router = APIRouter()

    @router.get("/menu")
    def menu() -> Json:
        return {"bots": house.bots, "modes": MODES, "clocks": PRESETS, "today": house.daily.today}

    @router.get("/daily")
    def leaderboard(day: date | None = None) -> Json:
        today = house.daily.today
        entries = house.daily.leaderboard(day or today)
        return {"day": day or today, "today": today, "count": len(entries), "entries": entries[:LISTED_ENTRIES]}

    @router.get("/series")
    def history() -> list[Json]:
        return [asdict(series) for series in list_series(house.database)]

    @router.get("/series/{series_id}/games/{number}")
    def replay(series_id: int, number: int) -> Json:
        games = series_games(house.database, series_id)
        record = games[whole_number(number, 1, len(games), "the game's number") - 1]
        # Anyone may ask, so the players' hands stay hidden.
        return {"names": record.players, "result": record.summary(), "scenes": replay_scenes(record)}

    @router.get("/tutorials/{game}")
    def lesson(game: str) -> list[Json]:
        return tutorial(game)

    return router


def _new_table(house: House, request: requests.NewTable) -> Table:
    if request.kind == "tripeaks":
        return PracticeTable(house, request.player, house.daily.deck(request.day) if request.day else None)
    if request.kind == "daily":
        return DailyTable(house, request.player)
    seat = request.player
    players = [Player(seat.name if seat.bot else shown_name(seat.name), seat.bot), Player(request.opponent, bot=True)]
    control = TimeControl.parse(request.clock) if request.clock else None
    return SeriesTable(house, players, request.mode, control, request.games, request.pause)


def _keys(table: Table) -> Json:
    """The table's id and the host's token. The first look sets any bot going."""
    return {"id": table.snapshot(host=True)["id"], "token": table.token}
