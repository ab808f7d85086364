"""The games that frames are made from: those that a contest kept, or a folder's records."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.contests.blocks import DealBlock, Played
from peaktower.arena.contests.deals import Deals
from peaktower.arena.datasets.converting import Chunk, chunks, record_files
from peaktower.arena.workers.pool import Workers
from peaktower.envs.arrays import Games
from peaktower.envs.engine import put_states
from peaktower.envs.game import Game
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.records import Record, read_record, record_bytes
from peaktower.envs.state import Integers
from peaktower.evaluators.checks import flag, known_name, user_path, whole_number

if TYPE_CHECKING:
    from peaktower.agents.judging.judge import Judge
    from peaktower.arena.frames.frames import Frames

#: The most games in one pair of frames. The moves of so many games of tower poker take about 1.5 GB.
MAX_GAMES = 200_000
# Worker processes take a second to start, in which about so many records are read.
_READ_ALONE = 8_000
ENDINGS = ("played", "unfinished", "forfeit", "time", "resignation")


@dataclass(frozen=True)
class Source:
    games: Games
    names: list[str]
    #: (N, seats) places in `names`.
    players: Integers
    #: (N,) places in `ENDINGS`, and the seat that lost a game before its end, or -1.
    endings: Integers
    losers: Integers
    #: The columns that say where each game came from.
    facts: dict[str, Any]
    #: (N, most moves) the time that each move took, if any game was timed.
    seconds: NDArray[np.float32] | None = None

    def frames(self, judge: Any, luck: bool) -> "Frames":
        from peaktower.arena.frames.building import build  # pandas is slow to import

        return build(self, checked_judge(judge, self.games), flag(luck, "luck"))


def refuse_too_many(games: int, remedy: str) -> None:
    if games > MAX_GAMES:
        raise ValueError(f"frames hold at most {MAX_GAMES:,} games, not {games:,}: {remedy}")


def refuse_long_contest(deals: int, games_a_deal: int) -> None:
    most = MAX_GAMES // games_a_deal
    refuse_too_many(deals * games_a_deal, f"play at most {most:,} deals, or several such runs with different seeds")


def checked_judge(judge: Any, games: Games) -> "Judge | None":
    """From a bot or a judge, which must be able to play these games."""
    if judge is None:
        return None
    from peaktower.agents.judging.judge import Judge

    found = judge if isinstance(judge, Judge) else Judge(games.game_type.name, judge)
    found.bot.check_game(games.game_type.name)
    found.check_variant(games.states)
    return found


def from_contest(deals: Deals, names: list[str], blocks: Sequence[tuple[DealBlock, Played]]) -> Source:
    game_type, counts = game_spec(deals.game).game, [len(block.numbers) for block, _ in blocks]
    states = np.empty(sum(counts), game_type.engine.rules.STATE)
    endings, losers, first = np.zeros(len(states), np.int64), np.full(len(states), -1), 0
    for block, played in blocks:
        if played.histories is None:
            raise ValueError("an earlier release began this run and did not keep its moves: play it again")
        own = deals.states(block.numbers)
        for actions in played.histories.T.astype(np.int64, order="C"):
            game_type.engine.play_rows(own, rows := np.flatnonzero(actions >= 0), actions[rows])
        put_states(states, np.arange(first, first + len(own)), own)
        for forfeit in played.forfeits:
            row = first + forfeit.deal - block.numbers.start
            endings[row], losers[row] = ENDINGS.index("time" if forfeit.cause == "time" else "forfeit"), forfeit.seat
        first += len(own)
    numbers = np.concatenate([np.arange(block.numbers.start, block.numbers.stop) for block, _ in blocks])
    # By deal, so that the order does not depend on the size of the blocks.
    players, order = np.repeat([block.lineup for block, _ in blocks], counts, axis=0), numbers.argsort(kind="stable")
    games = Games(game_type, states)[order]
    return Source(games, names, players[order], endings[order], losers[order], {"deal": numbers[order]})


def read_frames(
    records: str | os.PathLike[str] | Iterable[Record | str | os.PathLike[str]] | Games,
    game: str | None = None,
    *,
    judge: Any = None,
    luck: bool = True,
) -> "Frames":
    """The tables of recorded games. Moves that were taken back are left out.

    Args:
        records: A folder with records at any depth, such as a match's `records` or the table's export. Or one record's
            file, a list of records or files, or `Games` that were played from their deals.
        game: "tripeaks" or "tower-poker", where there are records of both.
        judge: A bot or a `Judge` that adds each move's value, cost and luck.
        luck: `False` leaves out the luck, which takes most of a judge's time.

    Raises:
        ValueError: There are no records or more than 200,000, one is damaged, or they are of both games.
    """
    if isinstance(records, Games):
        return _from_games(records).frames(judge, luck)
    wanted = GAMES if game is None else [known_name(game, GAMES, "game")]
    if isinstance(records, str | os.PathLike):
        folder, files = record_files(user_path(records))
        refuse_too_many(len(files), "read the folder's records in parts, as lists of their files")
        with Workers(0 if len(files) <= _READ_ALONE else None) as workers:
            found = list(chain.from_iterable(workers.map(partial(_read_rows, folder), chunks(folder, files))))
    else:
        listed = list(records) if isinstance(records, Iterable) and not isinstance(records, Record) else [records]
        refuse_too_many(len(listed), "read the records in parts")
        found = list(map(_row_of, listed))
    rows = [row for row in found if row.game in wanted]
    if len(kinds := {row.game for row in rows}) != 1:
        raise ValueError(
            "these are records of both games: name one, or its own folder" if kinds else "there is no such record"
        )
    return _from_rows(rows).frames(judge, luck)


def _from_games(games: Games) -> Source:
    count, seats = whole_number(len(games), 1, MAX_GAMES, "the number of games in frames"), games.returns.shape[1]
    names, players = [f"player {seat}" for seat in range(seats)], np.tile(np.arange(seats), (count, 1))
    endings = np.where(games.over, ENDINGS.index("played"), ENDINGS.index("unfinished"))
    return Source(games.copy(), names, players, endings, np.full(count, -1), {})


def _row_of(record: object) -> "_Row":
    if isinstance(record, str | os.PathLike):
        return _Row(*read_record(record_bytes(user_path(record)), record), os.fspath(record))
    if not isinstance(record, Record):
        raise ValueError(
            f"frames are read from a folder, from records or from `Games`, not from a {type(record).__name__}"
        )
    return _Row(record, record.final(), None)


class _Row:
    """The little that is kept of a record, since all of them would not fit in memory."""

    def __init__(self, record: Record, final: Game[Any], file: str | None) -> None:
        self.game, self.players, self.state = record.game, record.players, final.states.tobytes()
        self.ending, self.loser = ENDINGS.index(record.result.ending), record.result.loser
        deal, hints = (record.notes.get(name) for name in ("deal", "hints"))
        self.facts = {"file": file, "deal": _count(deal), "undos": record.undos, "hints": _count(hints) or 0}
        self.facts["random_moves"] = _count(record.notes.get("random_moves"))
        self.seconds = record.times and np.diff(record.times, prepend=0)[record.standing_moves()]


def _read_rows(folder: Path, chunk: Chunk) -> list[_Row]:
    return [_Row(*read_record(content, f"{folder}{os.sep}{name}"), name) for name, content in chunk.items()]


def _count(note: object) -> int | None:
    """A record's notes may hold anything."""
    return note if type(note) is int and 0 <= note < 1 << 63 else None


def _from_rows(rows: list[_Row]) -> Source:
    game_type, seconds = game_spec(rows[0].game).game, None
    states = np.frombuffer(bytearray().join(row.state for row in rows), game_type.engine.rules.STATE)
    numbers: dict[str, int] = {}
    players = np.array([[numbers.setdefault(name, len(numbers)) for name in row.players] for row in rows])
    if timed := [(number, row.seconds) for number, row in enumerate(rows) if isinstance(row.seconds, np.ndarray)]:
        seconds = np.full(states["history"].shape, np.nan, np.float32)
        for number, own in timed:
            seconds[number, : len(own)] = own
    columns = {name: [row.facts[name] for row in rows] for name in rows[0].facts}
    facts = {name: column for name, column in columns.items() if any(each is not None for each in column)}
    endings, losers = np.array([(row.ending, -1 if row.loser is None else row.loser) for row in rows]).T
    return Source(Games(game_type, states), list(numbers), players, endings, losers, facts, seconds)
