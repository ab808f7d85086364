"""The exact measure of a bot, where the game is small enough for one."""

from typing import Any


def exploitability(bot: Any, **settings: Any) -> float:
    """How much a best response wins from a bot in a small variant of tower poker, computed exactly.

    It is the mean over both seats of the response's return, with +1 for a win and -1 for a loss. So it is 0 for an
    equilibrium, and 1 for a bot that can always be beaten. `peaktower.agents.best_response` gives the response too.

    Args:
        bot: Anything that `load` takes. One that plays at random must state its chances in `policy`.
        **settings: The game's keywords, such as `variant`, `towers` and `mode`.

    Raises:
        ValueError: The game has over 60,000,000 endings, a setting is wrong, or the bot cannot play the variant, keeps
            memory between moves, or plays at random without stating its chances.
    """
    from peaktower.agents.exact.responses import best_response  # slow to import

    return best_response(bot, **settings).exploitability
