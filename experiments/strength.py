"""The manual's strength tables: `python -m peaktower.experiments.strength`. It prints Markdown.

Every figure is from a match of fixed length on the `test` deals, which nothing was trained or tuned on.
"""

import warnings
from collections.abc import Sequence

import typer

from peaktower.arena import ForfeitWarning, Workers, match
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


def main(
    tripeaks_deals: int = 12_000, poker_deals: int = 3000, search_deals: int = 1000, workers: int | None = None
) -> None:
    """`search_deals` are for tower poker's searching bots. Give a table 0 deals to leave it out."""
    with Workers(workers) as pool, warnings.catch_warnings(action="error", category=ForfeitWarning):
        if tripeaks_deals:
            tripeaks_table(tripeaks_deals, pool)
        if poker_deals:
            tower_poker_table(QUICK_PAIRS, MODES, poker_deals, pool)
        if search_deals:
            tower_poker_table(SEARCHING_PAIRS, MODES[:1], search_deals, pool)


if __name__ == "__main__":
    typer.run(main)
