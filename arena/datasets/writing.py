"""`write_dataset`: from a bot or a folder of records to a Minari dataset."""

import re
import warnings
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium

from peaktower.agents.calls import TRANSCRIPTS, Usage
from peaktower.agents.loading import label, names_code, pinned
from peaktower.agents.registry import BOTS
from peaktower.arena.contests.blocks import Forfeit
from peaktower.arena.contests.contest import DEFAULT_TIME_LIMIT
from peaktower.arena.contests.deals import MAX_DEALS
from peaktower.arena.contests.meter import Meter
from peaktower.arena.datasets.converting import Converter, chunks, holds_records, record_files
from peaktower.arena.datasets.episodes import EpisodeForm
from peaktower.arena.datasets.playing import Collection
from peaktower.arena.datasets.storage import Draft, dataset_folder, drafting, require_minari
from peaktower.arena.referees.referee import ForfeitWarning
from peaktower.arena.workers.pool import Workers
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import flags, user_path, whole_number
from peaktower.evaluators.keys import seed_key

DEFAULT_GAMES = 1000
#: That of the "peaktower" entry in a dataset's metadata, and of the episodes' own entries.
VERSION = 2


class LeftOutWarning(UserWarning):
    """Some records of a folder are not in its dataset."""


@dataclass
class DatasetSummary:
    """What `write_dataset` wrote.

    Attributes:
        id: What `minari.load_dataset` takes.
        folder: Where the dataset lies.
        seed: Given as `seed`, it plays the same games again. `None` for records.
        games: The number of games that gave episodes.
        episodes, steps: Their numbers.
        action_values: Whether each episode has `infos["action_values"]`.
        left_out: The numbers of the other games, by the reason.
        forfeits: The first 1,000 games that were left out because a bot forfeited them.
        usage: By a language model's name, its calls. Their transcripts are in the dataset's folder.
    """

    id: str
    folder: Path
    games: int = 0
    episodes: int = 0
    steps: int = 0
    action_values: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    forfeits: list[Forfeit] = field(default_factory=list)
    seed: int | None = None
    usage: dict[str, Usage] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = {"episode": self.episodes, "step": self.steps, "game": self.games}
        episodes, steps, games = (f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
        values = "with" if self.action_values else "without"
        calls = "".join(f"\n{name}: {usage}" for name, usage in self.usage.items())
        return f"{self.id}: {episodes} and {steps} from {games}, {values} action values, in {self.folder}{calls}"

    @property
    def omissions(self) -> str:
        """Which games were left out and why, or nothing."""
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        first = f" The first: {self.forfeits[0]}\n{self.forfeits[0].traceback}" if self.forfeits else ""
        return reasons and f"Games left out: {reasons}.{first}".rstrip()

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"folder": str(self.folder), "left_out": dict(self.left_out)}


def write_dataset(
    game: str,
    source: Any,
    out: str,
    *,
    games: int | None = None,
    opponent: Any = None,
    seed: int | None = None,
    action_values: bool = True,
    player: str | None = None,
    workers: int | Workers | None = None,
    cluster: Any = None,
    block_size: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    progress: bool = True,
    **keywords: Any,
) -> DatasetSummary:
    """Write a bot's games, or a folder of records, as a Minari dataset on this machine.

    An episode is one seat's part of a game, as the Gymnasium environment shows and pays it. One of T moves has
    `observations` (T + 1, size), `actions` (T,) and `rewards` (T,). Its `infos` are `action_mask` (T + 1, actions),
    `seat` (T + 1,) and, from a bot that rates moves, `action_values` (T + 1, actions), which is NaN where a move is
    illegal. One seed gives one dataset on any number of workers, on deals that no match or environment uses.

    Args:
        game: "tripeaks" or "tower-poker".
        source: Any bot that `load` takes, a folder of game records, or one record's file.
        out: The dataset's id, such as "tripeaks/heuristic-v0". MINARI_DATASETS_PATH chooses Minari's folder.
        games: How many to play; 1,000 by default. Of a folder, how many records to read; all by default.
        opponent: Tower poker: the bot in the other seat, whose moves are no episodes. By default the bot plays itself,
            and both seats are episodes.
        seed: Picks the deals and the bots' luck. By default it follows from the id, so that datasets share no deals.
        action_values: False saves the time of asking the bot for them.
        player: Of records, keep only the seats of the player of this name.
        workers: As in `match`, a number of processes or a pool of them.
        cluster: A Dask scheduler's address, or a client.
        block_size: Deals per block.
        time_limit: Seconds for one move, after which a bot is taken to hang.
        progress: Whether to show the progress.
        **keywords: The environment's: the game's settings such as `mode`, the observation's options such as `history`,
            and `reward`. Records that were played with other settings are left out.

    Returns:
        What was written, and what was left out.

    Raises:
        ImportError: The `datasets` extra is not installed.
        ValueError: The id is malformed or taken, an option is unknown or does not fit the source, a bot cannot be
            loaded, a record is damaged, or every game was left out. Nothing is then written.

    Warns:
        ForfeitWarning: Games were left out because a bot raised, played an illegal move, crashed or hung.
        LeftOutWarning: Records were left out, as all are whose notes place them on validation or test deals.
    """
    require_minari()
    form, summary = EpisodeForm.of(game, keywords), DatasetSummary(out, dataset_folder(out))
    flags({"action_values": action_values, "progress": progress})
    games = None if games is None else whole_number(games, 1, MAX_DEALS, "the number of games")
    if opponent is not None and game_spec(game).seats == 1:
        raise ValueError(f"{game_spec(game).title} has no opponent")
    if from_records := holds_records(source):
        if opponent is not None or seed or block_size is not None:
            raise ValueError(
                f"{source} holds games that were already played, so it takes no opponent, seed or block size"
            )
        origin: dict[str, Any] = {"player": player}
    else:
        if player is not None:
            raise ValueError(f"`player` picks seats from a folder of records, but {label(source)} is a bot")
        # A number that JSON holds exactly.
        seed = seed_key(0, out) % (1 << 53) if seed is None else whole_number(seed, 0, 1 << 256, "the seed")
        source, opponent, summary.seed = pinned(source), pinned(opponent), seed
        origin = {"bot": label(source), "opponent": None if opponent is None else label(opponent), "seed": seed}
    with ExitStack() as stack:
        spaces = stack.enter_context(gymnasium.make(form.env_spec()))
        draft = stack.enter_context(drafting(out, form.env_spec(_built_in(opponent)), spaces))
        if not isinstance(workers, Workers):
            workers = stack.enter_context(Workers(workers, cluster))
        if from_records:
            _convert(Converter(form, player), user_path(source), games, workers, progress, draft, summary)
        else:
            assert seed is not None
            options = {"workers": workers, "block_size": block_size, "time_limit": time_limit}
            collection = Collection(form, source, opponent, games or DEFAULT_GAMES, seed, action_values, **options)
            collection.keep_transcripts_beside(summary.folder)
            _play(collection, progress, draft, summary)
        if not draft.episodes:
            raise ValueError(f"no game is left to write. {summary.omissions}")
        summary.episodes, summary.steps = draft.episodes, draft.steps
        metadata = _metadata(form, summary, origin)
        # Minari combines only datasets whose `env_spec` is the same, so that of self-play cannot name the bot.
        if game_spec(game).seats > 1 and opponent is None and _built_in(source):
            metadata["eval_env_spec"] = form.env_spec(source).to_json()
        draft.finish(metadata)
    if summary.usage and (home := collection.transcripts_home):
        (home / TRANSCRIPTS).rename(summary.folder / TRANSCRIPTS)
        home.rmdir()
    if summary.left_out:
        warnings.warn(summary.omissions, LeftOutWarning if from_records else ForfeitWarning, stacklevel=2)
    return summary


def _play(collection: Collection, progress: bool, draft: Draft, summary: DatasetSummary) -> None:
    done, incidents = 0, collection.incidents
    with closing(Meter(collection.deals.count, progress)) as meter, closing(collection.packed_blocks()) as blocks:
        for block in blocks:
            for part in block.parts:
                draft.add(part)
            summary.action_values |= block.has_values
            meter.show(done := done + len(block.outcomes), incidents.counts.total())
    summary.games, summary.forfeits = done - incidents.counts.total(), incidents.forfeits
    summary.usage = {name: usage for name, usage in zip(collection.names, collection.usage, strict=True) if usage}
    summary.left_out.update({f"forfeited by {name}": count for name, count in incidents.counts.items()})


def _convert(
    converter: Converter,
    source: Path,
    most: int | None,
    workers: Workers,
    progress: bool,
    draft: Draft,
    summary: DatasetSummary,
) -> None:
    folder, names = record_files(source)
    done, names = 0, names[:most]
    with (
        closing(Meter(len(names), progress)) as meter,
        closing(workers.map(converter, chunks(folder, names))) as parts,
    ):
        for part in parts:
            draft.add(part.packed)
            summary.left_out.update(part.left_out)
            meter.show(done := done + part.records)
    summary.games = done - summary.left_out.total()


def _built_in(bot: Any) -> str | None:
    """Only such a name means the same on another machine, and runs no code of the dataset's author."""
    if not isinstance(bot, str) or bot.partition("@")[0] not in BOTS or names_code(bot):
        return None
    named = (value.strip(" '\"") for value in re.findall("=([^,]+)", bot))
    return None if any(value not in BOTS and user_path(value).is_dir() for value in named) else bot


def _metadata(form: EpisodeForm, summary: DatasetSummary, origin: dict[str, Any]) -> dict[str, Any]:
    maker = origin.get("bot", "game records")
    against = f" against {origin['opponent']}" if origin.get("opponent") else ""
    return {
        "dataset_id": summary.id,
        "algorithm_name": maker,
        "description": f"{game_spec(form.game).title} from {maker}{against}. An episode is one seat's part of a game.",
        "peaktower": {
            "version": VERSION,
            # Not under Minari's "requirements", whose warnings would send people to a name on PyPI that is not ours.
            "release": version("peaktower"),
            **asdict(form),
            **origin,
            "rules": rules_fingerprint(form.game),
            "games": summary.games,
            "action_values": summary.action_values,
            "left_out": dict(summary.left_out),
        },
    }
