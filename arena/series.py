"""A series of tower poker games between two players, be they people or bots.

A player is 0 or 1 for the whole series, while the seats alternate from game to game.
"""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, Unpack

from peaktower.agents.calls import Usage
from peaktower.arena.clocks import Clock, TimeControl, TimeSource
from peaktower.arena.players import told_apart
from peaktower.envs.game import Viewer
from peaktower.envs.records import MAX_NAME_LENGTH, Record, Stop
from peaktower.envs.tower_poker.game import TowerPoker, TowerPokerView
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT
from peaktower.envs.tower_poker.variants import Variant, VariantOptions
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.keys import fold, seed_key

Phase = Literal["waiting", "playing", "over"]
#: How a series ended: by its games, by a resignation, by a player's absence between games, or scored as it stood.
Ending = Literal["played", "resigned", "absent", "lapsed"]

MAX_GAMES = 1_000
BOT_POOL, PEOPLE_POOL = "bots", "people"


@dataclass(frozen=True)
class Player:
    """A player's name, of 1 to 200 characters, and whether it is a bot. Any other length raises `ValueError`."""

    name: str
    bot: bool = False
    #: Who a person at the browser table is, whatever their name, and whether they have an account.
    person: int | None = None
    account: bool = False

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= MAX_NAME_LENGTH:
            raise ValueError(f"a player's name has 1 to {MAX_NAME_LENGTH} characters, not {len(self.name):,}")


def seat_in_game(player: int, number: int) -> int:
    """A player's seat in the game of this number, from 1. Given a seat, it is that seat's player."""
    return (player + number - 1) % 2


def why_unrated(players: Sequence[Player], mode: str, control: TimeControl | None) -> list[str]:
    """Each reason for which a series on these terms is not rated. A rated one has none."""
    first, second = players
    reasons = []
    if first.bot != second.bot:
        reasons.append("play against a bot is practice")
    elif first.bot and first == second:
        reasons.append("a bot plays itself")
    else:
        reasons += [f"{player.name} has no account" for player in players if not (player.bot or player.account)]
    if mode != "classic":
        reasons.append("it is played with jokers")
    if control is None or control.preset is None:
        reasons.append("it has no preset clock" if control else "it has no clock")
    return reasons


class Series:
    """Keeps the turns, clocks and points of a series. Its methods take a player as 0 or 1, whatever their present seat.

    A call that is out of turn, or made in the wrong phase, raises `ValueError` and changes nothing. No timer runs in
    the background. Instead, reading the series or acting on it first checks whether the game has been lost on time.
    Threads that share a series need a lock.

    Args:
        players: The two players. The first begins the first game.
        games: The most games to play, up to 1,000.
        mode: The joker mode.
        control: The clock, or `None` to play without one.
        seed: Repeats the deals. By default they are fresh.
        deals: In place of a seed, each game's `deck` and `jokers`, as `TowerPoker` takes them.
        now: A function that returns the time in seconds.
        **variant: `hand_size`, or any other variant as `TowerPoker` takes it. Only the full game is rated.

    Raises:
        ValueError: There are not two players, or another argument is out of range.
    """

    def __init__(
        self,
        players: Sequence[Player],
        games: int = 3,
        mode: str = "classic",
        control: TimeControl | None = None,
        *,
        seed: int | None = None,
        deals: Sequence[Mapping[str, Any]] | None = None,
        now: TimeSource = time.monotonic,
        **variant: Unpack[VariantOptions],
    ) -> None:
        if len(players) != 2:
            raise ValueError(f"a series has two players, not {len(players)}")
        self.players, self.mode, self.control, self.variant = tuple(players), mode, control, Variant.of(**variant)
        self.games = whole_number(games, 1, MAX_GAMES, "the number of games")
        if deals is not None and len(deals) < games:
            raise ValueError(f"{games} games need as many deals, not {len(deals)}")
        #: Tells this series from every other, so that it is stored and rated once.
        self.token = uuid.uuid4().hex
        #: From 1: the present game or, between games, the last one. It is 0 before the first.
        self.game_number = 0
        #: It is "played" unless the series was cut short.
        self.ending: Ending = "played"
        #: By player, the calls that a language model took in `play_series`.
        self.usage = [Usage(), Usage()]
        self._loser: int | None = None
        self._key, self._deals, self._now = seed_key(seed, "series"), deals, now
        self._game = self._deal()  # a bad mode is refused here, not when both are ready
        self._clock = Clock(control, now) if control else None
        self._ready = [False, False]
        self._records: list[Record] = []
        self._started = 0.0
        self._times: list[float] = []

    @property
    def records(self) -> tuple[Record, ...]:
        """The finished games."""
        if self._clock and len(self._records) < self.game_number and (seat := self._clock.flagged) is not None:
            self._finish_game("time", seat)
        return tuple(self._records)

    @property
    def points(self) -> tuple[float, float]:
        """Each player's points: 1 for each game won, and 0.5 for each draw."""
        winners = [record.result.winner for record in self.records]
        first = sum(0.5 if seat is None else float(seat == game % 2) for game, seat in enumerate(winners))
        return float(first), float(len(winners) - first)

    @property
    def phase(self) -> Phase:
        """It is "waiting" for both players to be `ready`, "playing" a game, or "over"."""
        if self.ending != "played":
            return "over"
        if (finished := len(self.records)) < self.game_number:
            return "playing"
        first, second = self.points
        decided = finished == self.games or abs(first - second) > self.games - finished
        return "over" if decided else "waiting"

    @property
    def over(self) -> bool:
        return self.phase == "over"

    @property
    def resigned(self) -> int | None:
        """The player who resigned the series."""
        return self._loser if self.ending == "resigned" else None

    @property
    def winner(self) -> int | None:
        """The player who won; `None` for a drawn series and until the end."""
        if self._loser is not None:
            return 1 - self._loser
        first, second = self.points
        return int(second > first) if self.over and first != second else None

    @property
    def pool(self) -> str | None:
        """The pool of ratings that the series counts in; `None` if it is unrated."""
        if self.variant != Variant() or why_unrated(self.players, self.mode, self.control):
            return None
        return BOT_POOL if self.players[0].bot else PEOPLE_POOL

    @property
    def to_move(self) -> int | None:
        """The player whose turn it is, while a game is on."""
        return self.seat_of(self._game.to_move) if self.phase == "playing" else None

    def seat_of(self, player: int) -> int:
        """The player's seat in game `game_number`. Given a seat, it is that seat's player."""
        return seat_in_game(_checked(player), max(self.game_number, 1))

    def time_left(self, player: int) -> float | None:
        """The seconds on the player's clock, or `None` without a clock."""
        return self._clock.left(self.seat_of(player)) if self._clock else None

    def view(self, player: Viewer) -> TowerPokerView:
        """What a player or a "spectator" may know of game `game_number`."""
        if not self.game_number:
            raise ValueError("no game has begun")
        view = self._game.view(player if player == "spectator" else self.seat_of(player))
        view.game_id = self.game_number
        if self.control and player != "spectator":
            view.time_left, view.increment = self.time_left(player), self.control.increment
        return view

    @property
    def is_ready(self) -> tuple[bool, ...]:
        """Whether each player has declared themselves ready for the next game."""
        return tuple(self._ready)

    def ready(self, player: int) -> None:
        """Declare a player ready. The next game, and its clock, start when both are."""
        self._require("waiting")
        self._ready[_checked(player)] = True
        if all(self._ready):
            self._game, self._ready, self._times = self._deal(), [False, False], []
            self.game_number += 1
            self._started = self._now()
            if self.control:
                self._clock = Clock(self.control, self._now)
                self._clock.start(self._game.to_move)

    def play(self, player: int, action: SupportsIndex | str) -> None:
        """Make the player's move, by number or by name. It also raises what `Game.play` does."""
        self._require("playing")
        if self.seat_of(player) != self._game.to_move:
            raise ValueError(f"it is not {self.players[player].name}'s turn")
        self._game.play(action)
        self._times.append(self._now() - self._started)
        if self._clock and self._game.history[-1] >= FIRST_PLACEMENT:
            self._clock.end_turn()
        if self._game.over:
            self._finish_game()

    def resign_game(self, player: int) -> None:
        """The player loses the game in progress, and the series goes on."""
        self._require("playing")
        self._finish_game("resignation", self.seat_of(player))

    def forfeit(self, player: int, reason: str) -> None:
        """The player loses this game for a fault, such as a bot's error."""
        self._require("playing")
        self._finish_game("forfeit", self.seat_of(player), reason)

    def resign_series(self, player: int) -> None:
        """The player loses any game in progress and the series, whatever the points."""
        if self._require("waiting", "playing") == "playing":
            self._finish_game("resignation", self.seat_of(player))
        self.ending, self._loser = "resigned", _checked(player)

    def lose_by_absence(self, player: int) -> None:
        """The player has not come back for the next game, and loses the series, whatever the points."""
        self._require("waiting")
        self.ending, self._loser = "absent", _checked(player)

    def lapse(self) -> None:
        """End the series on the points of its finished games. A game in progress does not count."""
        self._require("waiting", "playing")
        if self._clock:
            self._clock.stop()
        self.ending = "lapsed"

    def _require(self, *allowed: Phase) -> Phase:
        if (phase := self.phase) not in allowed:
            causes = {"waiting": "no game is on", "playing": "a game is on", "over": "the series is over"}
            raise ValueError(causes[phase])
        return phase

    def _deal(self) -> TowerPoker:
        if self._deals:
            return TowerPoker(self.mode, **self.variant.settings, **self._deals[self.game_number])
        return TowerPoker(self.mode, seed=fold(self._key, self.game_number) % (1 << 64), **self.variant.settings)

    def _finish_game(self, ending: Stop | None = None, loser: int | None = None, reason: str = "") -> None:
        if self._clock:
            self._clock.stop()
        by_player = told_apart([player.name for player in self.players])
        names = [by_player[self.seat_of(seat)][-MAX_NAME_LENGTH:] for seat in (0, 1)]
        notes = {"clock": str(self.control)} if self.control else None
        self._records.append(
            Record.of(self._game, names, times=self._times, ending=ending, loser=loser, reason=reason, notes=notes)
        )


def _checked(player: int) -> int:
    return whole_number(player, 0, 1, "a player")
