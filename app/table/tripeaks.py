"""The three TriPeaks tables: free play, the Daily Challenge, and a bot to watch."""

from collections.abc import Sequence
from dataclasses import asdict

from peaktower.app.scenes import Json, scene
from peaktower.app.table.base import BotTurn, Commands, Table
from peaktower.app.table.house import House
from peaktower.arena.players import shown_name
from peaktower.arena.practice import TimedGame, count_game, own_record
from peaktower.arena.referees.referee import Referee
from peaktower.envs.records import UNDO, Record
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView


class TriPeaksTable(Table):
    def __init__(self, house: House, player: str, timed: TimedGame, pause: float = 0) -> None:
        super().__init__(house, pause)
        self._player, self._timed = player, timed

    @property
    def finished(self) -> bool:
        return self._timed.game.over

    def _describe(self, host: bool) -> Json:
        return {
            "scene": scene(self._timed.game.view(), playable=host and self._own_view() is not None),
            "names": [self._player],
            "clocks": [{"seconds": self._timed.seconds, "rate": 0 if self.finished else 1}],
        }

    def _commands(self) -> Commands:
        commands: Commands = {} if self.finished else {"move": lambda move: self._play(self._timed.game.check(move))}
        return commands | ({"undo": lambda _: self._play(UNDO)} if self._timed.game.history else {})

    def _play(self, move: int | str) -> None:
        self._timed.play(move)

    def _own_view(self) -> TriPeaksView | None:
        return None if self.finished else self._timed.game.view()

    def _finished_game(self) -> tuple[Record, int] | None:
        return (self._timed.record(self._player), 0) if self.finished else None


class PracticeTable(TriPeaksTable):
    kind = "tripeaks"

    def __init__(self, house: House, player: str, deck: Sequence[int] | None = None) -> None:
        super().__init__(house, shown_name(player), TimedGame(deck, house.now))
        self._record = own_record(house.database, player)

    def bot_table(self, bot: str, pause: float) -> "BotTable":
        """A table at which a bot plays this deal."""
        return BotTable(self.house, bot, self._timed.game.deck, pause)

    def _describe(self, host: bool) -> Json:
        return super()._describe(host) | ({"record": asdict(self._record)} if host else {})

    def _commands(self) -> Commands:
        deals: Commands = {"new-game": lambda _: self._deal(), "restart": lambda _: self._deal(self._timed.game.deck)}
        return super()._commands() | deals

    def _deal(self, deck: Sequence[int] | None = None) -> None:
        self._timed = TimedGame(deck, self.house.now)

    def _play(self, move: int | str) -> None:
        super()._play(move)
        if self.finished or len(self._timed.moves) == 1:
            count_game(self.house.database, self._player, self._timed)
            self._record = own_record(self.house.database, self._player)


class DailyTable(TriPeaksTable):
    """It hands the game in as it ends. There is no restart, bot or spectator: each would show the day's cards."""

    kind = "daily"
    idle_seconds = 24 * 60 * 60
    open_to_spectators = False

    def __init__(self, house: House, player: str) -> None:
        self._attempt = house.daily.start(player)
        super().__init__(house, shown_name(player), self._attempt.timed)
        self._hints = 0
        self._verdict: Json = {}

    def _describe(self, host: bool) -> Json:
        counts = {"undos": self._timed.moves.count(UNDO), "hints": self._hints}
        return super()._describe(host) | {"daily": {"day": self._attempt.day, **counts, **self._verdict}}

    def _commands(self) -> Commands:
        return {} if self.finished else super()._commands()

    def _count_hint(self) -> None:
        self._hints += 1

    def _play(self, move: int | str) -> None:
        super()._play(move)
        if self.finished:
            try:
                self._verdict = {"rank": self.house.daily.finish(self._attempt, self._hints).rank}
            except (ValueError, OSError) as refusal:
                self._verdict = {"refusal": str(refusal)}


class BotTable(TriPeaksTable):
    kind = "tripeaks-bot"

    def __init__(self, house: House, bot: str, deck: Sequence[int], pause: float) -> None:
        self._bot, self._failed = Referee(house.bot(TriPeaks.name, bot)), False
        super().__init__(house, bot, TimedGame(deck, house.now), pause)

    @property
    def finished(self) -> bool:
        return self._failed or super().finished

    def _describe(self, host: bool) -> Json:
        return super()._describe(host) | {"clocks": None, "failed": self._failed}

    def _commands(self) -> Commands:
        return {}

    def _own_view(self) -> None:
        return None

    def _finished_game(self) -> None:
        return None

    def _bot_turn(self) -> BotTurn | None:
        return None if self.finished else (self._bot, self._timed.game.view())

    def _bot_moved(self, action: int | None) -> None:
        if action is None:
            self._failed = True
        else:
            self._play(action)
