"""The manual's strength tables: `python -m peaktower.experiments.strength`. It prints Markdown.

Every figure is from a match of fixed length on the `test` deals, which nothing was trained or tuned on.
"""

import warnings

import typer

from peaktower.arena import ForfeitWarning, TowerPokerMatch, TriPeaksMatch, Workers, match
from peaktower.envs.tower_poker.rules import MODES

BOTS = ("random", "greedy", "heuristic", "search", "ppo", "value", "best")
#: Each opponent, and the bots that meet it. A search against `greedy` would cost much and say little.
PAIRINGS = {
    "greedy": ("random", "heuristic", "ppo", "value"),
    "value": ("heuristic", "ppo", "search", "best"),
}


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def tripeaks_table(deals: int, workers: Workers) -> None:
    bots = ("value", *(bot for bot in BOTS if bot != "value"))
    result = match("tripeaks", *bots, deals=deals, deal_set="test", workers=workers)
    assert isinstance(result, TriPeaksMatch)
    print_heading("bot", "mean score", "boards cleared", "points above `value`")
    for bot in sorted(result.bots, key=lambda bot: BOTS.index(bot.name)):
        lead = "" if bot.name == "value" else f"{bot.difference:+.1f}"
        print_row(f"`{bot.name}`", f"{bot.score:.0f}", f"{bot.cleared:.1%}", lead)


def tower_poker_table(opponent: str, quick_deals: int, search_deals: int, workers: Workers) -> None:
    print_heading(f"against `{opponent}`", *(f"`{mode}`" for mode in MODES), "deals")
    for bot in PAIRINGS[opponent]:
        scores, deals = [], search_deals if bot in ("search", "best") else quick_deals
        for mode in MODES:
            result = match("tower-poker", bot, opponent, deals=deals, deal_set="test", mode=mode, workers=workers)
            assert isinstance(result, TowerPokerMatch)
            scores.append(f"{result.mean:.1%}")
        print_row(f"`{bot}`", *scores, f"{deals:,}")


def main(
    tripeaks_deals: int = 20_000, poker_deals: int = 1000, search_deals: int = 300, workers: int | None = None
) -> None:
    """`search_deals` are for tower poker's searching bots. Give a game 0 deals to leave it out."""
    with Workers(workers) as pool, warnings.catch_warnings(action="error", category=ForfeitWarning):
        if tripeaks_deals:
            tripeaks_table(tripeaks_deals, pool)
        for opponent in PAIRINGS if poker_deals else ():
            tower_poker_table(opponent, poker_deals, search_deals, pool)


if __name__ == "__main__":
    typer.run(main)
