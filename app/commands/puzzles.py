"""`peaktower puzzles`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import track

from peaktower.app.commands.shared.console import JsonOption, errors, print_json, results
from peaktower.app.commands.shared.contests import GameArgument, with_shared_options
from peaktower.app.commands.shared.variants import VariantFlags

if TYPE_CHECKING:
    from peaktower.arena.puzzles import Puzzle


@with_shared_options
def puzzles(
    variant: VariantFlags,
    game: GameArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="The file to write.")],
    count: Annotated[int, typer.Option(help="How many puzzles, up to 100,000.")] = 1000,
    deal_set: Annotated[str, typer.Option(help="seeded for training, or the fixed validation or test.")] = "seeded",
    seed: Annotated[int, typer.Option(help="Picks the seeded puzzles.")] = 0,
    difficulty: Annotated[str | None, typer.Option(help="Only easy, medium or hard ones.")] = None,
    mode: Annotated[str | None, typer.Option(help="classic (the default), wild, split or random.")] = None,
    all_open: Annotated[bool, typer.Option("--all-open", help="TriPeaks with every card visible.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write positions from played games in which the moves differ, with each move's exact value."""
    from peaktower.arena.puzzles import make_puzzles, write_puzzles
    from peaktower.arena.puzzles.puzzle import DIFFICULTIES

    settings = variant.given() | ({"mode": mode} if mode else {}) | ({"all_open": True} if all_open else {})
    made = make_puzzles(game, count, deal_set=deal_set, seed=seed, difficulty=difficulty, **settings)
    grades = Counter[str | None](dict.fromkeys(DIFFICULTIES, 0))

    def counted() -> Iterator["Puzzle"]:
        for puzzle in track(made, "puzzles", count, console=errors, transient=True, disable=not errors.is_terminal):
            grades[puzzle.difficulty] += 1
            yield puzzle

    write_puzzles(counted(), out)
    if grades.total() < count:
        errors.print(
            f"These settings seem to have only {grades.total():,} such puzzles, not {count:,}.", soft_wrap=True
        )
    if as_json:
        print_json({"file": str(out), "puzzles": grades.total(), "by_difficulty": grades})
    else:
        shares = ", ".join(f"{number:,} {grade}" for grade, number in grades.items())
        results.print(f"{out} has {grades.total():,} {deal_set} puzzles: {shares}.", soft_wrap=True)
