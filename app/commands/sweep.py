"""`peaktower sweep`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from peaktower.app.commands.shared import training as shared
from peaktower.app.commands.shared.console import JsonOption, print_json, results
from peaktower.app.commands.shared.contests import GameArgument, with_shared_options
from peaktower.app.commands.shared.variants import VariantFlags

if TYPE_CHECKING:
    from peaktower.experiments.runs.spaces import Between


@with_shared_options
def sweep(
    variant: VariantFlags,
    game: GameArgument,
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=VALUES", help="A list as in width=32,64. With --trials also 0..0.1 or log:1e-4..1e-2."
        ),
    ],
    trials: Annotated[int | None, typer.Option(help="Search at random.", show_default="the whole grid")] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each trial.")] = 1,
    method: shared.MethodOption = None,
    network: shared.NetworkOption = None,
    config: shared.ConfigOption = None,
    mode: shared.ModeOption = None,
    steps: shared.StepsOption = None,
    seed: shared.SeedOption = None,
    device: shared.DeviceOption = None,
    assignments: shared.SetOption = None,
    out: Annotated[Path | None, typer.Option(help="The sweep's folder.", show_default="a new one in runs/")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the sweep in --out.")] = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Runs at a time.", show_default="all cores")] = None,
    cluster: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Train with a grid or a random choice of settings, and rank them on the validation deals."""
    from peaktower.envs.games import game_spec
    from peaktower.experiments.runs import sweeps

    space = dict(map(_choices, vary))
    if len(space) < len(vary):
        raise ValueError("a setting is varied twice: give all its values in one list")
    folder = shared.run_folder(out, f"{game}-sweep", resume)
    with shared.advice_if_stopped(folder):
        ranked = sweeps.sweep(
            game,
            space,
            folder,
            trials=trials,
            seeds=seeds,
            method=method or "ppo",
            config=config or "quick",
            settings=shared.changed_settings(
                assignments, network=network, mode=mode, steps=steps, seed=seed, device=device, **variant.given()
            ),
            workers=workers,
            cluster=cluster,
            resume=resume,
            command=shared.command_line(),
            watch=shared.report_finished,
        )
    if as_json:
        rows = [
            {"trial": trial.number, "settings": trial.settings, "runs": list(map(str, trial.runs))}
            | {
                "diverged": trial.diverged,
                "score": trial.score and trial.score.as_json(),
                "exploitability": trial.exploitability and trial.exploitability.as_json(),
            }
            for trial in ranked
        ]
        print_json({"folder": str(folder), "seeds": seeds, "trials": rows})
        return
    is_exact = ranked[0].exploitability is not None
    header = ["trial", *space, "validation score", *["exploitability"] * is_exact]
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for trial in ranked:
        score = format(trial.score, game_spec(game).score_format) if trial.score else "diverged"
        cells = [trial.number, *trial.settings.values(), score]
        if trial.exploitability:
            cells.append(format(trial.exploitability if seeds > 1 else trial.exploitability.value, ".4f"))
        table.add_row(*(Text(str(cell)) for cell in cells))
    over = f"{seeds} seeds and the deals" if seeds > 1 else "the deals, but not over seeds"
    results.print(f"The trials from the best down, with 95% intervals over {over}", table)
    results.print(
        "The best of many scores is too high, so report the chosen trial from a match with --deal-set test.\n"
        f"The runs, {sweeps.TABLE_FILE} and {sweeps.FIGURE_FILE} are in {folder}",
        soft_wrap=True,
    )


def _choices(written: str) -> "tuple[str, list[Any] | Between]":
    from peaktower.experiments.runs.spaces import Between

    name, equals, text = (part.strip() for part in written.partition("="))
    if not (equals and text):
        raise ValueError(f"write --vary NAME=VALUES, as in width=32,64, not {written!r}")
    # Two dots beside a slash or within a list belong to a path.
    if span := re.fullmatch(r"(log:)?([^,/\\]*?)\.\.([^,/\\]*)", text):
        try:
            return name, Between(shared.typed_value(span[2]), shared.typed_value(span[3]), log=bool(span[1]))
        except ValueError as error:
            raise ValueError(f"--vary {written}: {error}. Write one as in 0.1..0.5") from None
    # As a TOML array, a value may itself be a list.
    listed = shared.typed_value(f"[{text}]")
    return name, listed if isinstance(listed, list) else list(map(shared.typed_value, text.split(",")))
