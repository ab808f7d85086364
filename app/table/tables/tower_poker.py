"""A series of tower poker between any two of people and bots."""

from collections import Counter, defaultdict

from peaktower.agents.calls import Usage
from peaktower.app.people.finisher import finish_series, rewards
from peaktower.app.scenes import Json, public_towers, scene
from peaktower.app.table.tables.base import DAY_SECONDS, BotTurn, Event, Setup, Storage, Table
from peaktower.app.table.verdicts import game_banner, game_summary, score_words, series_banner, series_verdict
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import Sql
from peaktower.arena.history import find_series
from peaktower.arena.series import Series, why_unrated
from peaktower.envs.records import Record
from peaktower.envs.tower_poker.game import TowerPokerView

#: How long a person may leave a ready opponent waiting between games.
ABSENCE_SECONDS = 5 * 60


class SeriesTable(Table):
    """The series has a time of its own, which moves only with events, and on a bot's turn only by its thinking."""

    kind = "tower-poker"

    def __init__(self, setup: Setup, storage: Storage) -> None:
        super().__init__(setup, storage)
        settings, self._seconds = setup.settings, 0.0
        control = PRESETS.get(settings["clock"])
        self._series = Series(
            setup.players, settings["games"], settings["mode"], control, deals=setup.deals, now=lambda: self._seconds
        )
        self._series.token = settings["token"]
        self._between_people = not any(player.bot for player in setup.players)
        #: By game, the `hints` and a model's `random_moves`, for its record's notes.
        self._notes = defaultdict[int, Counter[str]](Counter)
        self._towers: list[Json] = []
        self._towers_of: object = None
        self._series.ready(0)
        self._series.ready(1)
        self._note_turn(setup.opened)

    @property
    def unfinished(self) -> bool:
        return self._phase != "over"

    def commands(self, person: int) -> list[str]:
        phase, player = self._phase, self.player_of(person)
        if player is None:
            # Two bots go on at the word of the host who watches them.
            by_phase = {"waiting": ["ready", "abandon"], "playing": ["abandon"], "over": []}
            return by_phase[phase] if person == self.setup.host else []
        allowed = {
            "move": self._mover == player,
            "ready": phase == "waiting" and not self._series.is_ready[player],
            "resign-game": phase == "playing",
            "resign-series": phase != "over",
        }
        return [name for name, is_allowed in allowed.items() if is_allowed]

    def own_view(self, person: int) -> TowerPokerView | None:
        player = self.player_of(person)
        return self._series.view(player) if player is not None and self._mover == player else None

    def may_hint(self, person: int) -> bool:
        return not self._between_people and self.player_of(person) is not None and self._phase == "playing"

    def game_to_review(self, person: int) -> tuple[Record, int] | None:
        series, player = self._series, self.player_of(person)
        if player is None or (self._between_people and self.unfinished) or len(series.records) < series.game_number:
            return None
        return series.records[-1], series.seat_of(player)

    def bot_turn(self) -> BotTurn | None:
        player = self._mover
        return BotTurn(player, self._series.view(player)) if player is not None and self._is_bot(player) else None

    def awaits(self, person: int, now: float) -> Json | None:
        player, deadline = self.player_of(person), self.deadline()
        if player is None or deadline is None:
            return None
        if deadline.player == player:
            command = "ready" if deadline.name == "absent" else "move"
            return {"command": command, "clock": {"seconds": deadline.at - now, "rate": -1}}
        return {"command": "move", "clock": None} if self._between_people and self._mover == player else None

    def score(self, person: int) -> str:
        series, player = self._series, self.player_of(person) or 0
        towers = f"{score_words(series.view('spectator').points, series.seat_of(player))} in towers"
        games = f"{score_words(series.points, player)} in games"
        return games if self._phase != "playing" else towers if series.games == 1 else f"{games}, {towers}"

    def deadline(self) -> Event | None:
        return self._deadline

    def write_results(self, sql: Sql) -> None:
        if not self.unfinished:
            records = [self._with_notes(record, number) for number, record in enumerate(self._series.records, 1)]
            finish_series(self.storage.database, self._series, records, self.storage.now())

    def describe(self, sql: Sql, person: int, now: float) -> Json:
        series, player = self._series, self.player_of(person)
        phase, running, deadline = self._phase, self._person_on_the_clock(), self.deadline()
        by_seat = [series.seat_of(seat) for seat in (0, 1)]
        left = deadline.at - now if deadline else 0
        clocks = [
            {"seconds": left, "rate": -1} if each == running else {"seconds": series.time_left(each), "rate": 0}
            for each in by_seat
        ]
        stored = find_series(sql, "token = ?", [series.token], 1)[0] if phase == "over" else None
        is_paid = stored and self._between_people and player is not None
        return {
            "scene": self._scene(player, playable=phase == "playing"),
            "names": [self.names[each] for each in by_seat],
            "near": series.seat_of(player or 0),
            "clocks": series.control and clocks,
            "result": None if phase == "playing" else self._banner(player),
            "rewards": rewards(sql, person, series.token) if is_paid else None,
            "series": {
                "players": [
                    {"name": name, "bot": each.bot, "id": each.person}
                    for name, each in zip(self.names, series.players, strict=True)
                ],
                "you": player,
                **{name: self.setup.settings[name] for name in ("mode", "clock", "games", "stake")},
                "unrated": why_unrated(series.players, series.mode, series.control),
                "game": series.game_number,
                "phase": phase,
                "points": series.points,
                "ready": series.is_ready,
                "absent_in": left if any(series.is_ready) and phase == "waiting" else None,
                "winner": stored and series.winner,
                "verdict": stored and series_verdict(self.names, series.winner, series.ending),
                "results": [game_summary(each, self.names, number) for number, each in enumerate(series.records, 1)],
                "stored": stored and stored.id,
                "rating_changes": stored and stored.rating_changes,
            },
        }

    @property
    def _stage(self) -> object:
        return self._series.game_number, self._phase

    def _apply(self, event: Event) -> None:
        self._advance(event)
        self._note_turn(event.at)

    def _note_turn(self, at: float) -> None:
        """The series looks at its clock whenever it is asked, but here the answers change only with an event."""
        self._phase, self._mover = self._series.phase, self._series.to_move
        self._deadline = self._deadline_after(at) if self.unfinished else None

    def _deadline_after(self, at: float) -> Event:
        series = self._series
        if (mover := self._person_on_the_clock()) is not None:
            return Event(at + (series.time_left(mover) or 0), "out-of-time", mover)
        if any(series.is_ready):
            return Event(at + ABSENCE_SECONDS, "absent", series.is_ready.index(False))
        return Event(at + DAY_SECONDS, "abandon")

    def _advance(self, event: Event) -> None:
        series, mover = self._series, self._mover
        if event.name == "out-of-time":
            self._seconds += DAY_SECONDS  # more than any bank, whatever the rounding
            return
        self._seconds += event.thinking if mover is not None and self._is_bot(mover) else event.at - self.last_at
        if mover is not None and series.phase != "playing":
            return  # the time ran out first
        match event.name, event.player:
            case "move", int(player):
                series.play(player, event.argument)
            case "ready", _:
                for each in (0, 1):
                    if each == event.player or self._is_bot(each):
                        series.ready(each)
            case "hint", _:
                self._notes[series.game_number]["hints"] += 1
            case "fault", int(player):
                series.forfeit(player, event.argument)
            case "resign-game", int(player):
                series.resign_game(player)
            case "resign-series", int(player):
                series.resign_series(player)
            case "absent", int(player):
                series.lose_by_absence(player)
            case "abandon", _:
                series.lapse()

    def _scene(self, player: int | None, *, playable: bool) -> Json:
        view = self._series.view("spectator" if player is None else player)
        if (placed := (view.game_id, view.field("side"))) != self._towers_of:
            self._towers, self._towers_of = public_towers(view), placed
        return scene(view, playable=playable, towers=self._towers)

    def _count(self, player: int, usage: Usage) -> None:
        super()._count(player, usage)
        self._notes[self._series.game_number] += Counter(random_moves=usage.random_moves)

    def _with_notes(self, record: Record, number: int) -> Record:
        return record.model_copy(update={"notes": record.notes | self._notes[number]})

    def _is_bot(self, player: int) -> bool:
        return self.setup.players[player].bot

    def _person_on_the_clock(self) -> int | None:
        mover = self._mover
        return mover if self._series.control and mover is not None and not self._is_bot(mover) else None

    def _banner(self, player: int | None) -> Json:
        series = self._series
        if series.over and (series.games > 1 or series.ending != "played"):
            return series_banner(self.names, series.winner, series.ending, series.points, player)
        return game_banner(series.records[-1], self.names, series.game_number, player)
