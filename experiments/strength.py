"""The manual's strength tables: `python -m peaktower.experiments.strength`. It prints Markdown.

Every figure is from a match of fixed length on the `test` deals, which nothing was trained or tuned on.
"""

import functools
import warnings
from collections.abc import Sequence

import numpy as np
import typer

from peaktower.agents import load
from peaktower.arena import ForfeitWarning, Workers, match
from peaktower.arena.contests.deals import Deals
from peaktower.arena.statistics.intervals import Mean
from peaktower.envs import Games, TowerPoker
from peaktower.envs.state import Integers
from peaktower.envs.tower_poker.rules import MODES

BOTS = ("random", "greedy", "heuristic", "search", "ppo-v1", "ppo-v2", "value-v1", "value-v2", "best-v1", "best-v2")
REFERENCE = "best-v1"
#: Each bot of tower poker with its opponent. Those that search play fewer deals.
QUICK_PAIRS = (
    *((bot, "heuristic") for bot in ("greedy", "ppo-v1", "ppo-v2", "value-v1", "value-v2")),
    ("ppo-v2", "ppo-v1"),
    ("value-v2", "value-v1"),
)
SEARCHING_PAIRS = (("search", "heuristic"), ("best-v2", "best-v1"))
#: These two play almost alike until a draw leaves so many hidden cards, so `value-v2` plays for both until then.
LATE_PAIR, LATE_HIDDEN = ("best-v3", "best-v2"), 12
_LATE_BLOCK = 25


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def tripeaks_table(deals: int, workers: Workers) -> None:
    bots = (REFERENCE, *(bot for bot in BOTS if bot != REFERENCE))
    result = match("tripeaks", *bots, deals=deals, deal_set="test", workers=workers)
    print_heading("bot", "mean score", "boards cleared", f"points above `{REFERENCE}`")
    for bot in sorted(result.bots, key=lambda bot: BOTS.index(bot.name)):
        lead = "" if bot.name == REFERENCE else f"{bot.difference:+.1f}"
        print_row(f"`{bot.name}`", f"{bot.score:.0f}", f"{bot.cleared:.1%}", lead)


def tower_poker_table(pairs: Sequence[tuple[str, str]], modes: Sequence[str], deals: int, workers: Workers) -> None:
    print_heading("bot", "against", *(f"`{mode}`" for mode in modes))
    for pair in pairs:
        results = (
            match("tower-poker", *pair, deals=deals, deal_set="test", mode=mode, workers=workers) for mode in modes
        )
        print_row(*(f"`{bot}`" for bot in pair), *(f"{result.mean:.1%}" for result in results))


def late_quarter_points(mode: str, numbers: range) -> Integers:
    """For each of these deals, what the first of `LATE_PAIR` gets from its late position in both seats, from 0 to 4."""
    deals, opener = Deals("tower-poker", numbers.stop, "test", settings={"mode": mode}), load("tower-poker", "value-v2")
    games, keys = Games(TowerPoker, deals.states(numbers)), deals.bot_keys(numbers)
    while (early := ~games.over & (games.states["hidden_left"] > LATE_HIDDEN)).any():
        actions = np.zeros(len(games), np.int64)
        actions[early] = opener.act_batch(games[early].views(), keys[early])
        games.play(actions)
    first, second = (games[:].play_out(LATE_PAIR[::order], keys=keys)[:, 0] for order in (1, -1))
    return (2 + first - second).astype(np.int64)


def late_table(mode: str, deals: int, workers: Workers) -> None:
    blocks, score = [range(deals)[start : start + _LATE_BLOCK] for start in range(0, deals, _LATE_BLOCK)], Mean(0, 4)
    for points in workers.map(functools.partial(late_quarter_points, mode), blocks):
        score.add(points)
    print_heading("bot", "against", f"`{mode}`, from {LATE_HIDDEN} hidden cards")
    print_row(*(f"`{bot}`" for bot in LATE_PAIR), f"{score.estimate().scaled(1 / 4):.1%}")


def main(
    tripeaks_deals: int = 12_000,
    poker_deals: int = 3000,
    search_deals: int = 1000,
    late_deals: int = 800,
    late_mode: str = "classic",
    workers: int | None = None,
) -> None:
    """`search_deals` and `late_deals` are for tower poker's searching bots. Give a table 0 deals to leave it out."""
    with Workers(workers) as pool, warnings.catch_warnings(action="error", category=ForfeitWarning):
        if tripeaks_deals:
            tripeaks_table(tripeaks_deals, pool)
        if poker_deals:
            tower_poker_table(QUICK_PAIRS, MODES, poker_deals, pool)
        if search_deals:
            tower_poker_table(SEARCHING_PAIRS, MODES[:1], search_deals, pool)
        if late_deals:
            late_table(late_mode, late_deals, pool)


if __name__ == "__main__":
    typer.run(main)
