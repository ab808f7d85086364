"""A series of tower poker at the table: a person against a bot, or two bots."""

from collections.abc import Sequence

from peaktower.app.scenes import Json, scene
from peaktower.app.table.base import BotTurn, Commands, Table
from peaktower.app.table.house import House
from peaktower.arena.clocks import TimeControl
from peaktower.arena.history import save_series
from peaktower.arena.referees.referee import Referee
from peaktower.arena.series import Player, Series
from peaktower.envs.records import Record
from peaktower.envs.tower_poker.game import TowerPokerView

#: The host's place among the players, unless a bot has it.
HOST = 0


class SeriesTable(Table):
    kind = "tower-poker"

    def __init__(
        self, house: House, players: Sequence[Player], mode: str, control: TimeControl | None, games: int, pause: float
    ) -> None:
        super().__init__(house, pause)
        self._bots = [Referee(house.bot(self.kind, player.name)) if player.bot else None for player in players]
        self._series = Series(players, games, mode, control, now=self._time)
        self._seated = not players[HOST].bot
        self._stored: int | None = None
        self._ready()

    @property
    def finished(self) -> bool:
        return self._series.over

    def _describe(self, host: bool) -> Json:
        series = self._series
        self._store()
        to_move, playing = series.to_move, series.phase == "playing"
        by_seat = [series.seat_of(seat) for seat in (0, 1)]
        # A bot's clock is shown standing, since the pause before its move is not charged.
        clocks = [
            {"seconds": series.time_left(player), "rate": -(player == to_move and not self._bots[player])}
            for player in by_seat
        ]
        return {
            "scene": scene(series.view(HOST if host and self._seated else "spectator"), playable=playing),
            "names": [series.players[player].name for player in by_seat],
            "near": series.seat_of(HOST),
            "clocks": series.control and clocks,
            "series": {
                "players": [vars(player) for player in series.players],
                "mode": series.mode,
                "clock": series.control and str(series.control),
                "games": series.games,
                "game": series.game_number,
                "phase": series.phase,
                "points": series.points,
                "winner": series.winner,
                "resigned": series.resigned,
                "results": [record.summary() for record in series.records],
                "stored": self._stored,
            },
        }

    def _commands(self) -> Commands:
        series, phase = self._series, self._series.phase
        commands: Commands = {"ready": lambda _: self._ready()} if phase == "waiting" else {}
        if self._seated and phase != "over":
            commands["resign-series"] = lambda _: series.resign_series(HOST)
        if self._seated and phase == "playing":
            commands["resign-game"] = lambda _: series.resign_game(HOST)
            commands["move"] = lambda move: series.play(HOST, move)
        return commands

    def _ready(self) -> None:
        """Bots are always ready, so the host's word starts the game."""
        for player in (0, 1):
            self._series.ready(player)

    def _store(self) -> None:
        if self._stored is None and self._series.over:
            self._stored = save_series(self.house.database, self._series)

    def _own_view(self) -> TowerPokerView | None:
        return self._series.view(HOST) if self._seated and self._series.to_move == HOST else None

    def _finished_game(self) -> tuple[Record, int] | None:
        series = self._series
        return (series.records[-1], series.seat_of(HOST)) if self._seated and series.phase != "playing" else None

    def _bot_turn(self) -> BotTurn | None:
        player = self._series.to_move
        return None if player is None or not (bot := self._bots[player]) else (bot, self._series.view(player))

    def _bot_moved(self, action: int | None) -> None:
        if (player := self._series.to_move) is None:
            return
        if action is None:
            self._series.forfeit(player, "the bot raised an error or chose an illegal move")
        else:
            self._series.play(player, action)
        self._store()
