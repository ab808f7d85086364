"""Opening each kind of table. Every deck comes from the operating system's generator."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date

from peaktower.app.people import coins, rooms
from peaktower.app.people.challenges import Terms
from peaktower.app.people.identities import Person, Visitor, new_token
from peaktower.app.people.rooms import Place
from peaktower.app.table.services import Services
from peaktower.app.table.tables.base import Table
from peaktower.app.table.tables.dealer import StaleError
from peaktower.app.table.tables.log import unfinished_tables
from peaktower.arena.database import Sql
from peaktower.arena.practice import shuffled_deck
from peaktower.arena.series import Player
from peaktower.envs.tower_poker.game import JOKER_PAIRS

MAX_UNFINISHED = 100


def open_practice(services: Services, person: Person, day: date | None) -> str:
    """Free play on a fresh deal or on that of a past Daily Challenge. Like the other openings, it returns the room."""
    deck = services.daily.deck(day) if day else shuffled_deck()
    with services.database.transaction() as sql:
        table = _practice(services, sql, _new_room(sql, person), person, deck, repeated=day is not None)
    return _announced(services, table)


def deal_again(services: Services, place: Place, person: Person, table_id: int, *, same_deal: bool) -> str:
    """New Game and Restart deal. The room stays, and so do its spectators."""
    old = _own_practice(services, place)
    if old.setup.id != table_id:
        raise StaleError
    if "abandon" in old.commands(person.id):
        services.dealer.happen(old, "abandon", 0)
    deck = old.setup.deals[0]["deck"] if same_deal else shuffled_deck()
    with services.database.transaction() as sql:
        table = _practice(services, sql, place.room, person, deck, repeated=same_deal)
    return _announced(services, table)


def open_bot_table(services: Services, place: Place, bot: str, pause: float) -> str:
    """A room of its own, in which a bot plays the deal of a table of free play."""
    deals, player = _own_practice(services, place).setup.deals, services.roster.player("tripeaks", bot)
    with services.database.transaction() as sql:
        room, settings = rooms.open_room(sql, place.person), {"pause": pause, "back": place.room}
        table = services.log.open(sql, room, "tripeaks-bot", [player], settings, deals, services.uptime())
    return _announced(services, table)


def open_daily(services: Services, visitor: Visitor) -> str:
    """Starting again leads back to the attempt, so a reply that gets lost costs nothing."""
    person = visitor.person
    if room := services.daily.room_of(person.id):
        return room
    with services.database.transaction() as sql:
        room = rooms.open_room(sql, person.id)
        attempt = services.daily.start_in_room(person.name, person.id, visitor.browser, room, person.former_key)
        settings, deals = {"token": attempt.token, "day": attempt.day.isoformat()}, [attempt.timed.game.deal]
        table = services.log.open(sql, room, "daily", [person.player], settings, deals, services.uptime())
    return _announced(services, table)


def open_bot_series(services: Services, person: Person, bots: Sequence[str | None], terms: Terms, pause: float) -> str:
    """`bots` has the name of each player that is a bot, and `None` for the person."""
    players = [services.roster.player("tower-poker", bot) if bot else person.player for bot in bots]
    with services.database.transaction() as sql:
        table = open_series(services, sql, _new_room(sql, person), players, terms, pause)
    return _announced(services, table)


def open_series(
    services: Services, sql: Sql, room: str, players: Sequence[Player], terms: Terms, pause: float = 0
) -> Table:
    """Start the first game and set the stakes aside, in the caller's transaction."""
    token = new_token()
    coins.set_aside(sql, [player.person for player in players if player.person], terms.stake, token, services.now())
    deals = [{"deck": shuffled_deck(), "jokers": secrets.choice(JOKER_PAIRS[terms.mode])} for _ in range(terms.games)]
    settings = asdict(terms) | {"token": token, "pause": pause}
    return services.log.open(sql, room, "tower-poker", players, settings, deals, services.uptime())


def _practice(services: Services, sql: Sql, room: str, person: Person, deck: list[int], *, repeated: bool) -> Table:
    settings = {"token": new_token(), "repeated": repeated}
    return services.log.open(sql, room, "tripeaks", [person.player], settings, [{"deck": deck}], services.uptime())


def _own_practice(services: Services, place: Place) -> Table:
    place.require_host()
    if (table := services.dealer.table_at(place)).kind != "tripeaks":
        raise ValueError("that can be done only in free play of TriPeaks")
    return table


def _new_room(sql: Sql, person: Person) -> str:
    if len(unfinished_tables(sql, person.id)) >= MAX_UNFINISHED:
        raise ValueError(f"you have {MAX_UNFINISHED} unfinished games, which is the most; finish one or put one away")
    return rooms.open_room(sql, person.id)


def _announced(services: Services, table: Table) -> str:
    services.dealer.announce(table)
    return table.setup.room
