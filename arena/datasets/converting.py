"""Game records as episodes."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from peaktower.agents.loading import is_name, pinned
from peaktower.agents.networks.weights import ARRAYS_FILE, DESCRIPTION_FILE
from peaktower.agents.registry import BOTS
from peaktower.arena.datasets.episodes import Episode, EpisodeForm, Replayer
from peaktower.arena.datasets.storage import pack_episodes
from peaktower.envs.game import Game
from peaktower.envs.games import game_spec
from peaktower.envs.records import Record, read_record, record_bytes
from peaktower.evaluators.checks import user_path

#: Records by their paths in the folder. Their bytes travel, since a cluster need not share this machine's disk.
Chunk = dict[str, bytes]

_CHUNK_SIZE = 64
_HELD_OUT = ("validation", "test")
_RUN_FILES = (ARRAYS_FILE, DESCRIPTION_FILE, "run.json")
# A match writes this beside its records, if both go to one folder.
_RESULTS_FILE = "results.json"


class Converted(NamedTuple):
    packed: bytes
    records: int
    #: The records that gave no episode, by the reason.
    left_out: Counter[str]


def holds_records(source: Any) -> bool:
    """Whether it names a folder that is not a bot's, or a JSON file."""
    if not is_name(source) or not source or pinned(source) in BOTS:
        return False
    if (path := user_path(source)).is_dir():
        return not any((path / name).exists() for name in _RUN_FILES)
    return path.suffix.lower() == ".json" and (path.exists() or "@" not in str(source))


def record_files(folder: Path) -> tuple[Path, list[str]]:
    """A folder and the records' paths within it, in an order that is the same on every system."""
    if folder.is_file():
        return folder.parent, [folder.name]
    if not folder.exists():
        raise ValueError(f"there is no record {folder}")
    if not (names := sorted(_json_files(folder))):
        raise ValueError(f"{folder} holds neither game records nor a bot's {DESCRIPTION_FILE}")
    return folder, names


def _json_files(folder: Path) -> Iterator[str]:
    """At any depth, but for hidden ones and a match's results."""
    with os.scandir(folder) as entries:
        for entry in (each for each in entries if not each.name.startswith(".")):
            if entry.is_dir(follow_symlinks=False):
                yield from (f"{entry.name}/{name}" for name in _json_files(folder / entry.name))
            elif entry.name.lower().endswith(".json") and entry.name != _RESULTS_FILE and entry.is_file():
                yield entry.name


def chunks(folder: Path, names: list[str]) -> Iterator[Chunk]:
    for start in range(0, len(names), _CHUNK_SIZE):
        yield {name: record_bytes(folder / name) for name in names[start : start + _CHUNK_SIZE]}


@dataclass(frozen=True)
class Converter:
    form: EpisodeForm
    #: Only the seats of the player of this name become episodes; with `None`, all do.
    player: str | None

    def __call__(self, chunk: Chunk) -> Converted:
        replayer, episodes, left_out = Replayer(self.form), list[Episode](), Counter[str]()
        for name, content in chunk.items():
            record, game = read_record(content, name)
            if reason := self._reason_to_skip(record):
                left_out[reason] += 1
            elif own := self._episodes(replayer, record, game, name):
                episodes += own
            else:
                left_out["stopped too early for a whole step"] += 1
        return Converted(pack_episodes(episodes), len(chunk), left_out)

    def _reason_to_skip(self, record: Record) -> str:
        """Why the record does not belong in the dataset, or nothing."""
        if record.game != self.form.game:
            return f"of {record.game}"
        if (deal_set := record.notes.get("deal_set")) in _HELD_OUT:
            return f"on {deal_set} deals, which are kept for measuring"
        settings = game_spec(record.game).settings(**record.settings)
        if other := [f"{name}={value}" for name, value in settings.items() if value != self.form.settings[name]]:
            return f"played with {', '.join(other)}"
        return "" if self.player in (None, *record.players) else f"without the player {self.player}"

    def _episodes(self, replayer: Replayer, record: Record, game: Game[Any], name: str) -> list[Episode]:
        metadata = {"record": _storable(name), "ending": record.result.ending, "undos": record.undos}
        episodes = (
            replayer.episode(game, seat, None, player=_storable(player), **metadata)
            for seat, player in enumerate(record.players)
            if self.player in (None, player)
        )
        return [episode for episode in episodes if episode.metadata["total_steps"]]


def _storable(text: str) -> str:
    """HDF5 holds only true UTF-8, without zero bytes."""
    return text.encode(errors="replace").decode().replace("\0", "?")
