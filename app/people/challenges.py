"""Challenges to a series, from the invitation to both players' confirmation of its terms.

A room has one challenge at a time, and a rematch is a new one in the same room.
"""

from dataclasses import astuple, dataclass
from typing import Literal

from peaktower.app.people import coins, rooms
from peaktower.app.people.identities import find_people, new_token
from peaktower.app.people.rooms import Place
from peaktower.arena.clocks import PRESETS, TimeControl
from peaktower.arena.database import Sql
from peaktower.envs.tower_poker.rules import MODES
from peaktower.evaluators.checks import known_name, whole_number

State = Literal["sent", "accepted", "started", "declined", "withdrawn", "expired"]

MAX_GAMES = 15
MAX_STAKE = 1_000_000
MAX_OPEN_CHALLENGES = 10
EXPIRY_SECONDS = 24 * 60 * 60

_IS_OPEN = "state IN ('sent', 'accepted')"
_IS_MUTED = "challenger IN (SELECT sender FROM mutes WHERE person = ?1)"


@dataclass(frozen=True)
class Terms:
    mode: str = "classic"
    #: A preset's name, or `None` for no clock.
    clock: str | None = None
    games: int = 1
    stake: int = 0

    def __post_init__(self) -> None:
        known_name(self.mode, MODES, "mode")
        whole_number(self.games, 1, MAX_GAMES, "the number of games")
        whole_number(self.stake, 0, MAX_STAKE, "the stake")
        if self.clock is not None:
            known_name(self.clock, PRESETS, "clock")
        elif self.stake:
            raise ValueError("a stake needs a clock")

    @property
    def control(self) -> TimeControl | None:
        return PRESETS[self.clock] if self.clock else None


@dataclass(frozen=True)
class Challenge:
    room: str
    challenger: int
    #: `None` until someone accepts by the link.
    rival: int | None
    link: str | None
    terms: Terms
    state: State
    #: Rises with each change of terms. A confirmation names the version that it is for.
    version: int
    #: The one who has confirmed. The second confirmation starts the series.
    confirmed_by: int | None

    @property
    def is_open(self) -> bool:
        return self.state in ("sent", "accepted")

    @property
    def people(self) -> list[int]:
        return [self.challenger] if self.rival is None else [self.challenger, self.rival]


def in_room(sql: Sql, room: str) -> Challenge | None:
    return next(iter(_find(sql, "room = ?", room)), None)


def behind(sql: Sql, link: str, person: int) -> Challenge:
    """The challenge of a link. Once someone has accepted it, the link is good only for its two people."""
    if not (
        found := _find(sql, f"link = ?1 AND {_IS_OPEN} AND (rival IS NULL OR ?2 IN (challenger, rival))", link, person)
    ):
        raise rooms.NoPlaceError("this challenge is no longer open")
    return found[0]


def open_for(sql: Sql, person: int) -> list[Challenge]:
    """The open challenges from and to a person, but for those from senders whom they have muted."""
    return _find(sql, f"(challenger = ?1 OR rival = ?1) AND {_IS_OPEN} AND NOT {_IS_MUTED}", person)


def news_for(sql: Sql, person: int) -> list[Challenge]:
    """The challenges that the person was waiting on and that came to nothing, until they `dismiss` the news."""
    return _find(sql, f"news_for = ?1 AND NOT {_IS_MUTED}", person)


def dismiss(sql: Sql, room: str, person: int) -> None:
    sql.execute("UPDATE challenges SET news_for = NULL WHERE room = ? AND news_for = ?", [room, person])


def send(sql: Sql, challenger: int, rival: int | None, terms: Terms, now: float) -> Challenge:
    """Open a room with a challenge to the rival, or without one to whoever gets its link."""
    if rival == challenger:
        raise ValueError("you cannot challenge yourself")
    if rival is not None:
        _require_present(sql, rival)
        if _find(sql, "challenger = ? AND rival = ? AND state = 'sent'", challenger, rival):
            raise ValueError("your last challenge to this player is still waiting for an answer")
    if len(_find(sql, f"challenger = ? AND {_IS_OPEN}", challenger)) >= MAX_OPEN_CHALLENGES:
        raise ValueError(f"you have {MAX_OPEN_CHALLENGES} open challenges, which is the most; withdraw one first")
    link = new_token() if rival is None else None
    return _store(
        sql, Challenge(rooms.open_room(sql, challenger), challenger, rival, link, terms, "sent", 1, None), now
    )


def rematch(sql: Sql, place: Place, terms: Terms, now: float) -> Challenge:
    """Offer the room's other player a new series. The caller sees to it that none is under way."""
    place.require_player()
    last, players = in_room(sql, place.room), rooms.people_in(sql, place.room, "player")
    if last is None or len(players) < 2:
        raise ValueError("a rematch is between two people who have played here")
    if last.is_open:
        return last  # both have asked for it at once
    [rival] = [player.id for player in players if player.id != place.person]
    _require_present(sql, rival)
    return _store(sql, Challenge(place.room, place.person, rival, None, terms, "accepted", last.version + 1, None), now)


def accept(sql: Sql, challenge: Challenge, person: int) -> None:
    """Join the room, which commits no coins. The caller has the challenge from `behind` or `addressed_to`."""
    if person != challenge.challenger:
        sql.execute("UPDATE challenges SET rival = ?, state = 'accepted' WHERE room = ?", [person, challenge.room])
        rooms.seat(sql, challenge.room, person)


def addressed_to(sql: Sql, room: str, person: int) -> Challenge:
    """The room's open challenge, for one of its two people."""
    challenge = in_room(sql, room)
    if challenge is None or person not in challenge.people or not challenge.is_open:
        raise rooms.NoPlaceError("this challenge is no longer open")
    return challenge


def call_off(sql: Sql, challenge: Challenge, person: int) -> None:
    """The challenger withdraws it, or the rival declines it."""
    if person == challenge.challenger:
        _set_state(sql, challenge.room, "withdrawn", challenge.rival if challenge.state == "accepted" else None)
    else:
        _set_state(sql, challenge.room, "declined", challenge.challenger)


def change_terms(sql: Sql, challenge: Challenge, terms: Terms) -> None:
    _check_stake(sql, challenge, terms)
    update = "UPDATE challenges SET mode = ?, clock = ?, games = ?, stake = ? WHERE room = ?"
    sql.execute(update, [*astuple(terms), challenge.room])
    ask_again(sql, challenge.room)


def ask_again(sql: Sql, room: str) -> None:
    """Clear both confirmations, even one that is still on its way."""
    sql.execute("UPDATE challenges SET version = version + 1, confirmed_by = NULL WHERE room = ?", [room])


def ask_all_again(sql: Sql, person: int) -> None:
    """In each open challenge of a person's, even one from a sender whom they have muted."""
    for challenge in _all_open(sql, person):
        ask_again(sql, challenge.room)


def confirm(sql: Sql, challenge: Challenge, person: int, version: int) -> bool:
    """Returns whether both have now confirmed. The caller then starts the series in the same transaction."""
    if challenge.state != "accepted":
        raise ValueError("the challenge has not been accepted yet")
    if version != challenge.version:
        raise ValueError("the terms have changed; look at them again before you confirm")
    _check_stake(sql, challenge, challenge.terms)
    if challenge.confirmed_by in (None, person):
        sql.execute("UPDATE challenges SET confirmed_by = ? WHERE room = ?", [person, challenge.room])
        return False
    _set_state(sql, challenge.room, "started")
    return True


def seating(sql: Sql, challenge: Challenge) -> list[int]:
    """The two people in the order of play. The host begins the first series, and then they take it in turns."""
    players = [player.id for player in rooms.people_in(sql, challenge.room, "player")]
    return players[::-1] if _series_played(sql, challenge.room) % 2 else players


def drop_confirmation(sql: Sql, room: str, person: int) -> None:
    sql.execute("UPDATE challenges SET confirmed_by = NULL WHERE room = ? AND confirmed_by = ?", [room, person])


def drop_all_confirmations(sql: Sql) -> None:
    sql.execute(f"UPDATE challenges SET confirmed_by = NULL WHERE {_IS_OPEN}")


def expire(sql: Sql, now: float) -> list[Challenge]:
    """Close the challenges that have been open for a day, and return them."""
    old = _find(sql, f"{_IS_OPEN} AND made <= ?", now - EXPIRY_SECONDS)
    for challenge in old:
        _set_state(sql, challenge.room, "expired", challenge.challenger)
    return old


def call_off_all(sql: Sql, person: int) -> list[Challenge]:
    """Withdraw or decline each open challenge of a person's, and return them."""
    found = _all_open(sql, person)
    for challenge in found:
        call_off(sql, challenge, person)
    return found


def hand_over(sql: Sql, guest: int, account: int) -> list[Challenge]:
    """Give a guest's open challenges to the account that the guest has signed in to, and return them as they were.

    One is called off instead if the account is its other party, or if it is a rematch, whose room is the guest's.
    """
    found = _all_open(sql, guest)
    for challenge in found:
        if account in challenge.people or _series_played(sql, challenge.room):
            call_off(sql, challenge, guest)
        else:
            role = "challenger" if guest == challenge.challenger else "rival"
            sql.execute(f"UPDATE challenges SET {role} = ? WHERE room = ?", [account, challenge.room])
            rooms.hand_over(sql, challenge.room, guest, account)
            ask_again(sql, challenge.room)
    return found


def _series_played(sql: Sql, room: str) -> int:
    return sql.execute("SELECT count(*) FROM tables WHERE room = ?", [room]).fetchone()[0]


def _all_open(sql: Sql, person: int) -> list[Challenge]:
    return _find(sql, f"(challenger = ?1 OR rival = ?1) AND {_IS_OPEN}", person)


def _require_present(sql: Sql, rival: int) -> None:
    if not find_people(sql, "WHERE id = ? AND NOT deleted", rival):
        raise ValueError("there is no such player")


def _check_stake(sql: Sql, challenge: Challenge, terms: Terms) -> None:
    """A rival's coins are looked at only once they have accepted, or a challenge could be used to count them."""
    coins.require_stake(sql, challenge.people if challenge.state == "accepted" else [challenge.challenger], terms.stake)


def _store(sql: Sql, challenge: Challenge, now: float) -> Challenge:
    _check_stake(sql, challenge, challenge.terms)
    row = [challenge.room, challenge.challenger, challenge.rival, challenge.link, *astuple(challenge.terms)]
    row += [challenge.state, challenge.version, challenge.confirmed_by, now]
    sql.execute(f"REPLACE INTO challenges VALUES (?{', ?' * (len(row) - 1)}, NULL)", row)
    return challenge


def _set_state(sql: Sql, room: str, state: State, news_for: int | None = None) -> None:
    update = "UPDATE challenges SET state = ?, confirmed_by = NULL, news_for = ? WHERE room = ?"
    sql.execute(update, [state, news_for, room])


def _find(sql: Sql, condition: str, *values: object) -> list[Challenge]:
    plain = "room", "challenger", "rival", "link", "state", "version", "confirmed_by"
    return [
        Challenge(
            terms=Terms(row["mode"], row["clock"], row["games"], row["stake"]), **{key: row[key] for key in plain}
        )
        for row in sql.execute(f"SELECT * FROM challenges WHERE {condition} ORDER BY made", values)
    ]
