"""`peaktower train`."""

import operator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from peaktower.app.commands.shared import training as shared
from peaktower.app.commands.shared.console import JsonOption, errors, print_json, results
from peaktower.app.commands.shared.contests import with_shared_options
from peaktower.app.commands.shared.variants import VariantFlags

if TYPE_CHECKING:
    from peaktower.arena.contests import ladder
    from peaktower.arena.statistics.intervals import Estimate
    from peaktower.experiments.runs.settings import RunSettings

_SCRIPTED = ("heuristic", "greedy", "random")
# Starting a worker takes seconds, which a smaller test would not win back.
_DEALS_FOR_WORKERS = 500
_TEST_DEALS = {"tripeaks": 10_000, "tower-poker": 1000}


@with_shared_options
def train(
    variant: VariantFlags,
    game: Annotated[str, typer.Argument(help="tripeaks or tower-poker.")],
    method: shared.MethodOption = None,
    network: shared.NetworkOption = None,
    config: shared.ConfigOption = None,
    mode: shared.ModeOption = None,
    steps: shared.StepsOption = None,
    seed: shared.SeedOption = None,
    device: shared.DeviceOption = None,
    assignments: shared.SetOption = None,
    out: shared.OutOption = None,
    resume: shared.ResumeOption = False,
    seeds: Annotated[int | None, typer.Option(min=1, help="Train this many seeds, and plot their mean.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Seeds at a time.", show_default="all cores")] = None,
    cluster: Annotated[str | None, typer.Option(help="A Dask scheduler's address, for --seeds.")] = None,
    deals: Annotated[
        int | None, typer.Option(min=2, max=10**9, help="Test deals.", show_default="10,000; in tower poker 1,000")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train an agent, then measure it beside the scripted bots on unseen deals."""
    from peaktower.envs.games import game_spec
    from peaktower.experiments.runs.curves import exploitability_curve
    from peaktower.experiments.runs.methods import method_named, short_name
    from peaktower.experiments.runs.seeds import stored_seeds, train_seeds
    from peaktower.experiments.runs.training import Training

    given = {"network": network, "mode": mode, "steps": steps, "seed": seed, "device": device} | variant.given()
    changes = shared.changed_settings(assignments, **given)
    changes["game"] = game
    folder = shared.run_folder(out, f"{game}-{short_name(method or 'ppo').partition(':')[0]}", resume)
    if resume:
        training = Training.resumed(folder, changes, method, config)
    else:
        training = Training.new(folder, changes, method or "ppo", config or "quick")

    seeds = max(seeds or 1, stored_seeds(folder) if resume else 1)
    if seeds > 1:
        errors.print(f"Training {seeds} seeds of {training.method} on {game} in {folder}", soft_wrap=True)
        with shared.advice_if_stopped(folder):
            options: dict[str, Any] = {"workers": workers, "cluster": cluster, "watch": shared.report_finished}
            records = train_seeds(training, seeds, command=shared.command_line(), **options)
    elif workers or cluster:
        raise ValueError("--workers and --cluster share out several seeds, so they need --seeds")
    else:
        records = {folder: shared.run_with_progress(training)}

    deals = deals or _TEST_DEALS[game]
    code = method_named(training.method).network
    agents = [f"{run}@network={code}" if code else run for run in records]
    scores = _test(agents, training.settings, deals)
    placing = _placing(agents, training.settings, scores, deals)
    last = exploitability_curve([record.curve[-1:] for record in records.values()])
    exact = last[0].estimate if last else None
    met = training.settings.trained_against
    if as_json:
        figures = {row: {column: score.as_json() for column, score in cells.items()} for row, cells in scores.items()}
        runs = {str(run): record.model_dump(include={"steps", "cpu_seconds"}) for run, record in records.items()}
        figures_of_all = {"trained_against": met} | ({"exploitability": exact.as_json()} if exact else {})
        figures_of_all |= {"ladder": placing.as_json()} if placing else {}
        print_json({"folder": str(folder), "runs": runs, "deals": deals, "scores": figures} | figures_of_all)
        return
    seats = " from both seats" * training.settings.has_opponent
    over = f", as the mean of {seeds} seeds" if seeds > 1 else ""
    results.print(
        f"The agent on {deals:,} unseen deals{seats}{over}, with 95% intervals{' over seeds and deals' * (seeds > 1)}"
    )
    table = Table("", *next(iter(scores.values())), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row, cells in scores.items():
        table.add_row(row, *(format(score, game_spec(game).score_format) for score in cells.values()))
    results.print(table)
    if placing:
        results.print(f"On the ladder in {next(iter(scores))} mode, it scores {placing}.", soft_wrap=True)
    if met:
        advice = "so judge it by the bots that it never met"
        results.print(f"It was trained against {' and '.join(met)}, {advice}.", soft_wrap=True)
    if exact:
        results.print(f"Its exact exploitability is {exact if seeds > 1 else exact.value:.4f}; perfect play has 0.")
    elif training.settings.is_resized:
        results.print("The curve has no exploitability, which needs one mode and a game of at most 10 million endings.")
    results.print(f"The run, its log and its learning curve are in {folder}", soft_wrap=True)
    if code:
        results.print(f"As a bot, its name is {agents[0]}", soft_wrap=True)


def _placing(
    agents: list[str | Path], settings: "RunSettings", scores: "dict[str, dict[str, Estimate]]", deals: int
) -> "ladder.Placing | None":
    """For an agent that `greedy` beats, since it then has no near opponent in the table."""
    from peaktower.arena.contests import ladder

    if not settings.has_opponent or settings.is_resized or next(iter(scores.values()))["against greedy"].value >= 0.5:
        return None
    return ladder.place_on_ladder(agents, deals=min(deals, ladder.DEALS), **settings.games[0])


def _test(agents: list[str | Path], settings: "RunSettings", deals: int) -> "dict[str, dict[str, Estimate]]":
    """Scores by row and column. The agent's are means over the seeds, where there are several."""
    from peaktower.arena.contests.measuring import measure
    from peaktower.arena.workers.pool import Workers

    if not settings.has_opponent:
        players: dict[str, Any] = {"agent": agents} | {bot: bot for bot in _SCRIPTED}
        cells = {(row, "mean score"): partial(measure, settings.game, bot) for row, bot in players.items()}
    else:
        cells = {
            (game["mode"], f"against {bot}"): partial(measure, settings.game, agents, bot, **game)
            for game in settings.games
            for bot in _SCRIPTED[settings.is_resized :]  # The heuristic needs the full board and deck.
        }
    jobs = [partial(cell, deals=deals, deal_set="test") for cell in cells.values()]
    with Workers(0 if deals < _DEALS_FOR_WORKERS else settings.threads) as pool:
        scores: dict[str, dict[str, Estimate]] = {}
        for (row, column), score in zip(cells, pool.map(operator.call, jobs), strict=True):
            scores.setdefault(row, {})[column] = score
    return scores
