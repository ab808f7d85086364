"""Game records: one versioned JSON format for both games, verified by playing it again."""

import functools
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, SupportsIndex

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from peaktower.envs.engine import copy_states
from peaktower.envs.game import Game
from peaktower.envs.games import game_spec
from peaktower.envs.state import States
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.cards import NO_CARD, card_names
from peaktower.evaluators.checks import known_name, user_path
from peaktower.evaluators.files import write_whole

FORMAT, VERSION = "peaktower-record", 1
UNDO = "undo"
MAX_BYTES, MAX_MOVES, MAX_NAME_LENGTH, MAX_REASON_LENGTH = 1_000_000, 10_000, 200, 2_000

#: The ways in which one seat loses a game before its end.
Stop = Literal["forfeit", "time", "resignation"]
_STOP_PHRASES = {"forfeit": "forfeited", "time": "ran out of time", "resignation": "resigned"}
# Not `bool` or `float`, whose values a dictionary would take for numbers.
_PLAIN_TYPES = (str, int)
_IMPLIED_SETTINGS = {name: value for name, value in Variant().settings.items() if name != "hand_size"}


class RecordError(ValueError):
    """A record that cannot be read, or that does not hold a true game."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Result(_Part):
    """How a recorded game ended, or how it stood when it was recorded."""

    ending: Literal["played", "unfinished", Stop]
    #: TriPeaks only.
    score: int | None = None
    #: Tower poker only: each seat's tower points, and the seat that won, if one did.
    points: tuple[float, float] | None = None
    winner: int | None = None
    #: The seat that forfeited, resigned or ran out of time, and any more that is known about why.
    loser: int | None = None
    reason: str = Field("", max_length=MAX_REASON_LENGTH)


class Record(_Part):
    """A deal and all that happened in it. Make one with `of`, `load` or `from_json`, which verify it.

    A record holds the whole deck. To keep the hidden cards from someone, show them only views of its positions.
    """

    game: str
    #: Checked with the deal, since each has a type of its own.
    settings: dict[str, Any] = {}
    #: By seat.
    players: tuple[Annotated[str, Field(max_length=MAX_NAME_LENGTH)], ...]
    deck: str
    jokers: tuple[str, str] | None = None
    #: The actions by name, with `UNDO` for each one taken back.
    moves: tuple[str, ...] = Field(max_length=MAX_MOVES)
    #: Seconds from the start to each entry of `moves`.
    times: tuple[Annotated[float, Field(ge=0)], ...] | None = None
    result: Result
    notes: dict[str, Any] = {}

    @classmethod
    def of(
        cls,
        game: Game[Any],
        players: Sequence[str] | None = None,
        *,
        moves: Iterable[SupportsIndex | str] | None = None,
        times: Iterable[float] | None = None,
        ending: Stop | None = None,
        loser: int | None = None,
        reason: str = "",
        notes: Mapping[str, Any] | None = None,
    ) -> Self:
        """The record of a game so far.

        Args:
            game: A game that was played from its deal.
            players: A name for each seat.
            moves: Every move, with "undo" for each one taken back. By default the game's history, which has no undos.
            times: The seconds from the start to each of those moves.
            ending: "forfeit", "time" or "resignation", if a seat lost before the game's end.
            loser: That seat.
            reason: More about that ending, such as a traceback.
            notes: Anything else to keep, as values that JSON can hold.

        Raises:
            RecordError: It is a view or a sampled game, or the other arguments do not fit the game.
        """
        if not isinstance(game, Game) or NO_CARD in game.deck:
            raise RecordError("a record needs a game with its whole deal, not a view or a sample of one")
        fields = {
            "game": game.name,
            "settings": _stored_settings(game),
            "players": [f"player {seat}" for seat in range(game.engine.rules.SEATS)] if players is None else players,
            "deck": card_names(game.deck),
            "jokers": game.deal.get("jokers"),
            "moves": (),
            "times": None if times is None else [round(float(seconds), 3) for seconds in times],
            "result": _outcome(game, ending, loser) | {"reason": reason[:MAX_REASON_LENGTH]},
            "notes": notes or {},
        }
        draft = cls._parsed(fields)
        record, final = draft._verified(game.history if moves is None else moves)
        if final.history != game.history:
            raise RecordError("the moves do not lead to the game's position")
        return record

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read a record, and verify it by playing the game again.

        Raises:
            RecordError: The text is damaged, too long or of a newer version, or the game or its checksum is wrong.
        """
        return cls._read(text)[0]

    @classmethod
    def _read(cls, text: str | bytes) -> tuple[Self, Game[Any]]:
        if len(text) > MAX_BYTES:
            raise RecordError(f"a record has at most {MAX_BYTES:,} bytes")
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise RecordError(f"the record is damaged, or is not JSON: {error}") from None
        if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
            raise RecordError(f'this is not a game record: it lacks "format": "{FORMAT}"')
        if (version := fields.pop("version", None)) != VERSION:
            if isinstance(version, int) and version > VERSION:
                raise RecordError(f"the record has version {version}, newer than {VERSION}: upgrade peaktower")
            raise RecordError(f"the record's version must be {VERSION}, not {version!r:.20}")
        checksum = fields.pop("checksum", None)
        draft = cls._parsed(fields)
        record, final = draft._verified(draft.moves)
        if checksum is None or checksum == record.checksum:
            return record, final
        # A file may leave out a setting that has its default. Verifying filled that in, but the checksum omits it.
        if checksum != record.model_copy(update={"settings": draft.settings}).checksum:
            raise RecordError('the record was altered after it was saved; if that was meant, delete its "checksum"')
        return record, final

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read and verify a record's file.

        Raises:
            RecordError: As for `from_json`.
            OSError: The file cannot be read.
        """
        return cls._read_file(record_bytes(user_path(path)), path)[0]

    @classmethod
    def _read_file(cls, content: bytes, name: object) -> tuple[Self, Game[Any]]:
        try:
            return cls._read(content)
        except RecordError as error:
            raise RecordError(f"{name}: {error}") from None

    def to_json(self) -> str:
        """One field to a line, in ASCII, which every editor saves back unharmed."""
        content = self.model_dump(mode="json", exclude_defaults=True)
        fields = {"format": FORMAT, "version": VERSION, **content, "checksum": self.checksum}
        text = "{\n" + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in fields.items()) + "\n}\n"
        if len(text) > MAX_BYTES:
            raise RecordError(f"a record has at most {MAX_BYTES:,} bytes, so this one could not be loaded again")
        return text

    def save(self, path: str | PathLike[str]) -> None:
        """Write the record as JSON, replacing any file at that path. An interruption never leaves half a file.

        Raises:
            RecordError: It would be larger than 1 MB.
            OSError: The file cannot be written.
        """
        target = user_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, self.to_json())

    @property
    def checksum(self) -> str:
        """A hash of all but the notes. It reveals edits that leave a legal game, but anyone can compute it again."""
        content = self.model_dump(mode="json", exclude_defaults=True, exclude={"notes"})
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def undos(self) -> int:
        """The number of moves that were taken back."""
        return self.moves.count(UNDO)

    def standing_moves(self) -> list[int]:
        """The places in `moves` of those that were not taken back."""
        places: list[int] = []
        for place, name in enumerate(self.moves):
            if name == UNDO:
                places.pop()
            else:
                places.append(place)
        return places

    def positions(self) -> list[Game[Any]]:
        """The deal, then the game after each entry of `moves`."""
        game = self._deal()
        _, line = _play(game, self.moves)
        return [game.from_states(states) for states in line[:, None]]

    def final(self) -> Game[Any]:
        """The game after the last move."""
        game = self._deal()
        _play(game, self.moves)
        return game

    def summary(self) -> str:
        """The result in a sentence."""
        result = self.result
        if result.points is None:
            standing = f"{self.players[0]} scored {result.score:,}"
        elif result.winner is None:
            verb = "drew" if result.ending == "played" else "stand at"
            standing = f"{self.players[0]} and {self.players[1]} {verb} {result.points[0]:g}-{result.points[1]:g}"
        else:
            won, lost = result.winner, 1 - result.winner
            standing = f"{self.players[won]} beat {self.players[lost]}"
            standing += f" {result.points[won]:g}-{result.points[lost]:g}" if result.loser is None else ""
        if result.loser is not None:
            return f"{standing}: {self.players[result.loser]} {_STOP_PHRASES[result.ending]}"
        return f"{standing} (unfinished)" if result.ending == "unfinished" else standing

    @classmethod
    def _parsed(cls, fields: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            given = "" if first["type"] in ("missing", "extra_forbidden") else f"; it is {first['input']!r:.40}"
            field = ".".join(map(str, first["loc"]))
            raise RecordError(f"the record's field {field!r:.60}: {first['msg']}{given}") from None

    def _deal(self) -> Game[Any]:
        spec, known = game_spec(self.game), _default_settings(self.game)
        for name, value in self.settings.items():
            if type(value) is not type(default := known[known_name(name, known, "setting")]):
                raise ValueError(f"the setting {name} takes a value such as {json.dumps(default)}, not {value!r:.20}")
        if self.jokers and not spec.modes:
            raise ValueError(f"{self.game} has no jokers")
        jokers = {"jokers": self.jokers or (None, None)} if spec.modes else {}
        return spec.new(deck=self.deck, **jokers, **self.settings)

    def _verified(self, moves: Iterable[SupportsIndex | str]) -> tuple[Self, Game[Any]]:
        """This record with those moves, and with cards and settings spelt the standard way; and the game after them."""
        try:
            game = self._deal()
        except ValueError as error:
            raise RecordError(f"the record's deal is wrong: {error}") from None
        if len(self.players) != (seats := game.engine.rules.SEATS):
            raise RecordError(f"{self.game} has {seats} player(s), but the record names {len(self.players)}")
        names, _ = _play(game, moves)
        if self.times is not None:
            _check_times(self.times, len(names))
        _check_result(self.result, game)
        standard = {"moves": tuple(names), "deck": card_names(game.deck), "settings": _stored_settings(game)}
        return self.model_copy(update=standard), game


def record_bytes(path: Path) -> bytes:
    """A file's content, or enough of it to show that it is too long."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def read_record(content: bytes, name: object) -> tuple[Record, Game[Any]]:
    """The record in a file of that name, with the final position that verifying it reached."""
    return Record._read_file(content, name)


@functools.cache
def _default_settings(game: str) -> dict[str, Any]:
    return game_spec(game).new().settings


def _stored_settings(game: Game[Any]) -> dict[str, Any]:
    """A variant's settings are left out where they are the full game's."""
    return {name: value for name, value in game.settings.items() if value != _IMPLIED_SETTINGS.get(name)}


def _play(game: Game[Any], moves: Iterable[SupportsIndex | str]) -> tuple[list[str], States]:
    """Make the moves. Returns their names, and the states before the first and after each.

    One compiled call plays them. It stops only at an undo, an unusual spelling or a mistake, which the game takes.
    """
    given, spellings = list(islice(moves, MAX_MOVES + 1)), game.action_names
    numbers = _action_numbers(spellings)
    actions = [numbers.get(move, -1) if type(move) in _PLAIN_TYPES else -1 for move in given[:MAX_MOVES]]
    names, queue = [spellings[action] for action in actions], np.array(actions, np.int64)
    line, index = np.empty(len(actions) + 1, game.states.dtype), -1
    while True:
        line[index + 1] = game.state
        if (index := game.engine.play_line(line, queue, index + 1)) < 0:
            break
        game.states = copy_states(line[index, None])
        names[index] = _play_one(game, given[index], index + 1)
    if len(given) > MAX_MOVES:
        raise RecordError(f"a record has at most {MAX_MOVES:,} moves")
    game.states = copy_states(line[-1:])
    return names, line


def _play_one(game: Game[Any], move: SupportsIndex | str, number: int) -> str:
    try:
        if isinstance(move, str) and move.strip().lower() == UNDO:
            game.undo()
            return UNDO
        game.play(action := game.check(move))
    except ValueError as error:
        raise RecordError(f"move {number} ({move!r:.20}): {error}") from None
    return game.action_name(action)


@functools.lru_cache(maxsize=8)
def _action_numbers(names: tuple[str, ...]) -> dict[object, int]:
    """By an action's name, and by its number."""
    return {key: action for action, name in enumerate(names) for key in (name, action)}


def _outcome(game: Game[Any], stop: str | None, loser: int | None) -> dict[str, Any]:
    return {"ending": stop or ("played" if game.over else "unfinished"), "loser": loser, **game.standing(loser)}


def _check_times(times: Sequence[float], moves: int) -> None:
    if len(times) != moves:
        raise RecordError(f"the record has {moves} moves but {len(times)} times")
    for number, (earlier, later) in enumerate(pairwise(times), 2):
        if later < earlier:
            raise RecordError(f"move {number}: its time, {later:g} s, is before that of the move before it")


def _check_result(result: Result, game: Game[Any]) -> None:
    stop = result.ending if result.ending in _STOP_PHRASES else None
    if stop and game.over:
        raise RecordError(f"the game was played to its end, so it cannot have ended by {stop}")
    if stop and result.loser not in range(game.engine.rules.SEATS):
        raise RecordError(f"an ending by {stop} needs the loser's seat, not {result.loser}")
    true = {"score": None, "points": None, "winner": None} | _outcome(game, stop, result.loser if stop else None)
    for name, value in true.items():
        if (claimed := getattr(result, name)) != value:
            raise RecordError(f"the result's {name} is given as {claimed}, but the moves give {value}")
