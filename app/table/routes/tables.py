"""Opening tables and playing at them."""

from typing import Annotated

from fastapi import APIRouter, Body

from peaktower.agents.advice.hints import basic_hint
from peaktower.app.scenes import Json
from peaktower.app.table import rate_limits, requests
from peaktower.app.table.routes.visitors import ReadyServices, ThePlace, TheServices, TheVisitor
from peaktower.app.table.tables import openings
from peaktower.app.table.tables.dealer import StaleError
from peaktower.envs.tripeaks.game import TriPeaksView

router = APIRouter()


@router.post("/tables")
async def open_table(services: ReadyServices, visitor: TheVisitor, body: Annotated[requests.NewTable, Body()]) -> Json:
    services.limits.count(rate_limits.TABLES, visitor.person.id)
    if body.kind == "tripeaks":
        return {"room": openings.open_practice(services, visitor.person, body.day)}
    if body.kind == "daily":
        return {"room": openings.open_daily(services, visitor)}
    bots = [body.player, body.opponent]
    return {"room": openings.open_bot_series(services, visitor.person, bots, body.terms(), body.pause)}


@router.post("/rooms/{room}/commands")
async def command(services: TheServices, place: ThePlace, body: requests.Command) -> Json:
    """The answer, which is the event's number, is sent once the event is stored."""
    return {"number": services.dealer.command(place, body.table, body.seen, body.name, body.argument).number}


@router.post("/rooms/{room}/deal")
async def deal_again(services: TheServices, place: ThePlace, visitor: TheVisitor, body: requests.NewDeal) -> None:
    services.limits.count(rate_limits.TABLES, place.person)
    openings.deal_again(services, place, visitor.person, body.table, same_deal=body.same_deal)


@router.post("/rooms/{room}/bot-table")
async def watch_bot(services: TheServices, place: ThePlace, body: requests.WatchBot) -> Json:
    services.limits.count(rate_limits.TABLES, place.person)
    return {"room": openings.open_bot_table(services, place, body.bot, body.pause)}


@router.post("/rooms/{room}/pace")
async def change_pace(services: TheServices, place: ThePlace, body: requests.Pace) -> None:
    place.require_host()
    services.dealer.set_pause(services.dealer.table_at(place), body.pause)


@router.post("/rooms/{room}/hint")
async def hint(services: TheServices, place: ThePlace, body: requests.Question) -> list[Json]:
    """Rated moves, or the basic hint where the game has one. A hint counts once, when it is there to be given."""
    place.require_player()
    table = services.dealer.table_at(place)
    if (view := table.own_view(place.person)) is None:
        raise StaleError
    if not table.may_hint(place.person):
        raise ValueError("there are no hints in a series between two people")
    if body.basic and isinstance(view, TriPeaksView):
        advice = [{"move": view.action_name(basic_hint(view))}]
    else:
        advice = await services.questions.ask(place.person, services.roster.hint, view)
        if (table := services.dealer.table_at(place)).own_view(place.person) != view:
            raise StaleError
    if not table.hinted:
        services.dealer.happen(table, "hint", table.player_of(place.person))
    return advice


@router.post("/rooms/{room}/review")
async def review(services: TheServices, place: ThePlace) -> Json:
    place.require_player()
    if (finished := services.dealer.table_at(place).game_to_review(place.person)) is None:
        raise ValueError(
            "a review is of a game that you have finished, and between two people it waits for the series' end"
        )
    return await services.questions.ask(place.person, services.roster.review, *finished)
