"""What a page is told, in parts that change independently. Each is made for one person, from what they may know."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict

from peaktower.app.people import challenges, chat, coins, rooms
from peaktower.app.people.challenges import Challenge
from peaktower.app.people.identities import person_of
from peaktower.app.people.rooms import Place
from peaktower.app.scenes import Json
from peaktower.app.table.services import Services
from peaktower.app.table.streams import LOBBY, ROOM_PARTS, Part
from peaktower.app.table.tables.base import Table
from peaktower.app.table.tables.log import unfinished_tables
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import Sql
from peaktower.arena.players import without_folders
from peaktower.arena.series import Player, why_unrated
from peaktower.envs.tower_poker.rules import MODES

MAX_SPECTATORS = 20
_LISTED_REPORTS = 100


def parts_for(services: Services, person: int, watching: str | None, wanted: Collection[Part]) -> Json:
    """Those of the wanted parts that go with what the page is watching.

    Raises:
        NoPlaceError: It is watching a room in which the person has no place.
    """
    parts: Json = {}
    if "server" in wanted:
        parts["server"] = _server(services)
    if watching == LOBBY and LOBBY in wanted:
        parts[LOBBY] = services.lobby
    if "me" in wanted:
        with services.database.transaction(write=False) as sql:
            parts["me"] = _me(services, sql, person)
    if watching and watching != LOBBY and any(part in wanted for part in ROOM_PARTS):
        parts |= _room_parts(services, person, watching, wanted)
    return parts


def challenge_json(sql: Sql, challenge: Challenge, person: int) -> Json:
    """For someone who has its link, it reads as if they had accepted it."""
    rival_id = challenge.rival or (None if person == challenge.challenger else person)
    challenger, rival = person_of(sql, challenge.challenger), rival_id and person_of(sql, rival_id)
    players = [challenger.player, rival.player if rival else Player("whoever accepts", account=True)]
    return {
        "room": challenge.room if person in challenge.people else None,
        "challenger": challenger.public(),
        "rival": rival and rival.public(),
        "link": challenge.link if person == challenge.challenger else None,
        "terms": vars(challenge.terms),
        "unrated": why_unrated(players, challenge.terms.mode, challenge.terms.control),
        "state": challenge.state,
        "version": challenge.version,
        "confirmed_by": challenge.confirmed_by,
    }


def require_free_place(services: Services, sql: Sql, room: str, person: int) -> None:
    """Only spectators whose page is open take up a place."""
    present = services.streams.people_in(room)
    players = {player.id for player in rooms.people_in(sql, room, "player")}
    if person not in present | players and len(present - players) >= MAX_SPECTATORS:
        raise rooms.NoPlaceError(f"this table already has {MAX_SPECTATORS} spectators")


def _server(services: Services) -> Json:
    return services.roster.menu() | {
        "ready": services.is_ready.is_set(),
        "today": services.daily.today.isoformat(),
        "modes": MODES,
        "clocks": {name: asdict(control) for name, control in PRESETS.items()},
    }


def _me(services: Services, sql: Sql, person: int) -> Json:
    return person_of(sql, person).public() | {
        "coins": vars(coins.balance(sql, person)),
        "games": [_game(services, row, person) for row in unfinished_tables(sql, person)],
        "challenges": [challenge_json(sql, challenge, person) for challenge in challenges.open_for(sql, person)],
        "news": [challenge_json(sql, challenge, person) for challenge in challenges.news_for(sql, person)],
        "daily": services.daily.room_of(person),
        "muted": [sender.public() for sender in chat.muted_by(sql, person)],
    }


def _game(services: Services, row: Json, person: int) -> Json:
    others = [player for player in row["players"] if player.person != person]
    game = {
        "table": row["id"],
        **{name: row[name] for name in ("room", "kind", "began")},
        "others": [without_folders(player.name) if player.bot else player.name for player in others],
        "against_person": any(player.person for player in others),
        "terms": {name: row["settings"].get(name) for name in ("mode", "clock", "games", "stake", "day")},
    }
    if services.is_ready.is_set():
        # A table whose events no longer replay, as after an edit to the rules, must not take the whole page with it.
        with suppress(ValueError, LookupError):
            table = services.log.table(row["id"])
            game |= {"score": table.score(person), "awaits": table.awaits(person, services.dealer.now(table))}
    return game


def _room_parts(services: Services, person: int, room: str, wanted: Collection[Part]) -> Json:
    with services.database.transaction(write=False) as sql:
        place = rooms.place_in(sql, room, person)
    # This may let a deadline pass, which is a write, so it comes between the two readings.
    table = services.dealer.table_at(place) if place.table and services.is_ready.is_set() else None
    parts: Json = {}
    with services.database.transaction(write=False) as sql:
        if "room" in wanted:
            parts["room"] = _room(services, sql, place)
        if "table" in wanted and services.is_ready.is_set():
            parts["table"] = table and _table(services, sql, table, person)
        if "chat" in wanted:
            parts["chat"] = [vars(message) for message in chat.messages(sql, place)]
    return parts


def _room(services: Services, sql: Sql, place: Place) -> Json:
    present, challenge = services.streams.people_in(place.room), challenges.in_room(sql, place.room)
    spectators = rooms.people_in(sql, place.room, "spectator")
    # The host also sees the latest of those who have left, since they could come back unless they are removed.
    away = [each for each in spectators if each.id not in present][-MAX_SPECTATORS:] if place.is_host else []
    here = [each for each in spectators if each.id in present]
    shown: Json = {
        "role": place.role,
        "host": place.host,
        "players": [
            each.public() | {"here": each.id in present} for each in rooms.people_in(sql, place.room, "player")
        ],
        "spectators": [each.public() | {"here": each.id in present} for each in here + away],
        "challenge": challenge and challenge_json(sql, challenge, place.person),
    }
    if place.is_host:
        reports = chat.room_reports(sql, place)[:_LISTED_REPORTS]
        shown["link"] = rooms.link_of(sql, place.room)
        shown["reports"] = [
            {name: getattr(each, name) for name in ("message", "sender", "name", "text", "at")} for each in reports
        ]
    return shown


def _table(services: Services, sql: Sql, table: Table, person: int) -> Json:
    advice = {"hint": table.may_hint(person), "review": table.game_to_review(person) is not None}
    now, waiting_for = services.dealer.now(table), None
    shown = table.describe(sql, person, now)
    if turn := table.bot_turn():
        offer = services.roster.offer_of(turn.view.name, table.setup.players[turn.player].name)
        state = "stalled" if table.setup.id in services.dealer.stalled else offer.state
        waiting_for = {"name": offer.label, "state": state, "why": offer.why}
        if shown["clocks"] and not offer.makes_calls and (thinking := services.dealer.thinking(table)) is not None:
            clock = shown["clocks"][turn.view.to_move]
            clock |= {"seconds": clock["seconds"] - thinking, "rate": -1}
    usage = {player: own.without_tokens() if table.unfinished else own for player, own in table.usage.items()}
    return shown | {
        "id": table.setup.id,
        "kind": table.kind,
        "number": table.number,
        "can": [*table.commands(person), *(name for name, is_allowed in advice.items() if is_allowed)],
        "unfinished": table.unfinished,
        "awaits": table.awaits(person, now),
        "hinted": table.hinted and advice["hint"],
        "bot": waiting_for,
        "usage": [f"{table.names[each]}: {own}" for each, own in usage.items()],
        "pause": table.setup.settings["pause"] if any(player.bot for player in table.setup.players) else None,
    }
