"""The numbered versions of the learned bots. A plain name stands for the newest."""

from typing import Any

VERSIONED = ("ppo", "value", "best")
#: What the plain names meant in the first release, whose files name no version, and what they mean now.
FIRST, NEWEST = 1, 2


def pinned(bot: Any, version: int = NEWEST) -> Any:
    """A plain name as the numbered one, with its options, so that what is stored keeps its meaning. Others stay."""
    if not isinstance(bot, str):
        return bot
    name, at, options = bot.partition("@")
    return f"{name}-v{version}{at}{options}" if name in VERSIONED else bot
