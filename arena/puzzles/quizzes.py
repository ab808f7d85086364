"""Grading a bot on puzzles, at one move each."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from peaktower.agents.calls import UnavailableError, Usage, digest
from peaktower.agents.loading import is_name, label, pinned
from peaktower.arena.contests.reports import Sheet, Tables
from peaktower.arena.puzzles.files import read_puzzles
from peaktower.arena.puzzles.puzzle import DIFFICULTIES, Puzzle
from peaktower.arena.referees import transcripts
from peaktower.arena.referees.contents import digest_of
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import BOT_ERRORS, Fault
from peaktower.arena.statistics.intervals import Estimate, Mean
from peaktower.envs.arrays import Views
from peaktower.envs.bots import new_games
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.checks import flag, user_path
from peaktower.evaluators.files import write_whole
from peaktower.evaluators.keys import fold, fold_many, seed_key

VERSION = 1

_AT_A_TIME, _PLAN_FILE = 512, "quiz.json"
# A mean takes whole numbers, so regrets are counted in such parts of the largest that is possible.
_PARTS = 10**6


@dataclass(frozen=True)
class Marks:
    """A bot's marks on some puzzles, each with its 95% interval."""

    puzzles: int
    #: The share of the puzzles in which it played a best move.
    accuracy: Estimate
    #: The mean of the best move's value less its own move's: points in TriPeaks, and shares of a win in tower poker.
    regret: Estimate

    @classmethod
    def of(cls, right: NDArray[np.bool_], regrets: NDArray[np.float64], most: float) -> Self:
        unit = (most or 1) / _PARTS
        regret = Mean(0, _PARTS).add(np.rint(regrets / unit)).estimate().scaled(unit)
        mean = float(np.clip(regrets.mean(), *regret.interval))
        return cls(len(right), Mean(0, 1).add(right).estimate(), replace(regret, value=mean))

    def as_json(self) -> dict[str, Any]:
        return {"puzzles": self.puzzles, "accuracy": self.accuracy.as_json(), "regret": self.regret.as_json()}


class Quiz(Tables):
    """The result of `quiz`. Printing it gives its table, and so does a notebook.

    Attributes:
        accuracy, regret: The `Marks` over all the puzzles.
        by_difficulty: The `Marks` for each difficulty that occurs.
        chance: The accuracy to expect of random moves.
        moves, regrets: For each puzzle, the bot's move or `None` for no legal one, and its regret.
        usage: The calls that a language model took.
    """

    def __init__(self, bot: Any, puzzles: Sequence[Puzzle], actions: Integers, usage: Usage, seed: int) -> None:
        self.name, self.source = label(bot), pinned(label(bot)) if is_name(bot) else None
        self.game, self.seed, self.usage = puzzles[0].game, seed, usage
        chosen = list(zip(puzzles, actions.tolist(), strict=True))
        self.moves = [dict(zip(each.action_values, each.values, strict=True)).get(action) for each, action in chosen]
        self.regrets = np.array([each.regret(action) for each, action in chosen])
        right = (self.regrets == 0) & [move is not None for move in self.moves]
        spreads, grades = np.array([each.spread for each in puzzles]), np.array([each.difficulty for each in puzzles])
        self._marks = Marks.of(right, self.regrets, spreads.max())
        self.accuracy, self.regret = self._marks.accuracy, self._marks.regret
        self.by_difficulty = {
            grade: Marks.of(right[rows], self.regrets[rows], spreads[rows].max())
            for grade in DIFFICULTIES
            if (rows := grades == grade).any()
        }
        shares = [sum(not each.regret(action) for action in each.action_values) / len(each.values) for each in puzzles]
        self.chance = float(np.mean(shares))

    @property
    def title(self) -> str:
        return f"{game_spec(self.game).title}: {self.name} on {len(self.moves):,} puzzle{'s' * (len(self.moves) > 1)}"

    def sheets(self, *, timings: bool = True, runs: bool = True) -> list[Sheet]:
        spec = game_spec(self.game).score_format
        rows = [
            [name, f"{marks.puzzles:,}", f"{marks.accuracy:.1%}", f"{marks.regret:{spec}}"]
            for name, marks in {"all": self._marks, **self.by_difficulty}.items()
        ]
        return [Sheet(["difficulty", "puzzles", "accuracy", "mean regret"], rows)]

    @property
    def footnotes(self) -> list[str]:
        notes = [f"In brackets: 95% intervals. Random moves would have an accuracy of {self.chance:.1%}."]
        notes += [f"Here {self.name} is {self.source}."] if self.source not in (None, self.name) else []
        return notes + [f"{self.name}: {self.usage}"] * bool(self.usage)

    @property
    def forfeit_notice(self) -> str:
        missed = self.moves.count(None)
        return f"NO LEGAL MOVE in {missed:,} of the puzzles. Each counts as its worst move." if missed else ""

    def warning(self) -> str:
        return self.forfeit_notice

    def as_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "game": self.game,
            "name": self.name,
            "source": self.source,
            "seed": self.seed,
            **self._marks.as_json(),
            "by_difficulty": {grade: marks.as_json() for grade, marks in self.by_difficulty.items()},
            "chance": self.chance,
            "no_move": self.moves.count(None),
            "usage": asdict(self.usage) if self.usage else None,
            "moves": self.moves,
            "regrets": self.regrets.tolist(),
        }


def quiz(
    bot: Any,
    puzzles: str | os.PathLike[str] | Iterable[Puzzle],
    *,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Quiz:
    """Ask a bot for one move in each puzzle, in this process. To a bot with memory, each puzzle is a new game.

    Args:
        bot: Anything that `load` takes.
        puzzles: A file of puzzles of one game, or the puzzles themselves.
        seed: Chooses the bot's luck.
        out: A folder for `results.json`, a language model's transcripts, and `quiz.json`, which says whose they are.
        resume: Take the answers that are in `out` already, and call the model only for the others.
        progress: Whether to show a progress bar, and to say how many calls a model will get.

    Raises:
        ValueError: The puzzles cannot be read, the bot cannot be loaded or raises an error, or `out` holds files that
            are not those of this quiz.
        UnavailableError: A model's server gave no answer.
    """
    given = read_puzzles(puzzles) if isinstance(puzzles, str | os.PathLike) else list(puzzles)
    if len({puzzle.game for puzzle in given}) != 1:
        raise ValueError("a quiz takes one or more puzzles, all of the same game")
    folder, key, console = None if out is None else user_path(out), seed_key(seed, "quiz"), Console(stderr=True)
    if flag(resume, "resume") and not folder:
        raise ValueError("to resume, name the folder of the stopped quiz as `out`")
    entrant, actions = Entrant(given[0].game, bot, key), np.zeros(len(given), np.int64)
    if folder:
        code = sorted(entrant.files.values()) if is_name(bot) else digest_of(entrant.bot)
        positions = digest([puzzle.position for puzzle in given])
        _take_folder(folder, {"bot": [label(bot), code], "set of puzzles": positions, "seed": key}, resume)
    with (
        transcripts.kept(folder) as kept,
        entrant.playing(key, afresh=False),
        new_games(entrant.bot, len(given)) as ids,
    ):
        if flag(progress, "progress") and entrant.makes_calls:
            transcripts.announce(label(bot), len(given), at_most=resume)
            transcripts.announce_folder(kept)
        entrant.keep_ledger(kept, lambda row: f"puzzle-{row:0{len(str(len(given) - 1))}}")
        starts = range(0, len(given), _AT_A_TIME)
        is_shown = progress and console.is_terminal
        for start in track(starts, "puzzles", console=console, transient=True, disable=not is_shown):
            views = [puzzle.view() for puzzle in given[start : start + _AT_A_TIME]]
            # Views with every card open have another observation, and cannot share a call with the rest.
            are_open = np.array([view.settings.get("all_open", False) for view in views])
            for rows in filter(len, map(np.flatnonzero, (are_open, ~are_open))):
                batch = replace(Views.of([views[row] for row in rows]), game_ids=ids[start + rows])
                try:
                    actions[start + rows] = entrant.ask(batch, fold_many(fold(key, 0), start + rows))
                except UnavailableError:
                    raise
                except BOT_ERRORS as error:
                    fault = Fault.of_error(error)
                    raise ValueError(f"{label(bot)} failed: {fault.reason}\n{fault.traceback.rstrip()}") from error
    result = Quiz(bot, given, actions, entrant.usage, seed)
    if folder:
        write_whole(folder / "results.json", json.dumps(result.as_json(), indent=2) + "\n")
    return result


def _take_folder(folder: Path, plan: dict[str, Any], resume: bool) -> None:
    """Keep the plan with the answers, so that they never count for another bot. A plan alone is in nobody's way."""
    file = folder / _PLAN_FILE
    if not transcripts.holds_files(folder, apart_from=_PLAN_FILE):
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(file, json.dumps({"version": VERSION, **plan}))
    elif not (resume and file.exists()):
        hint = ", or resume the quiz in it" * file.exists()
        raise ValueError(f"{folder} already holds files: choose another folder{hint}")
    elif changed := [name for name, value in plan.items() if json.loads(file.read_bytes()).get(name) != value]:
        raise ValueError(f"cannot resume the quiz in {folder}: it had another {' and another '.join(changed)}")
