"""Older `run.json` and `sweep.json` files in today's form. No other module knows what they looked like."""

import re
from typing import Any

_LEARNED = "(ppo|value|best)"
_BOT_SETTINGS = ("validation_opponent", "opponents", "opponent", "start_from", "actor_from")
#: The release 0.1.0 had only these networks, and so no settings for them.
_FIRST_NETWORKS: dict[str, dict[str, Any]] = {"ppo": {"network": "moves"}, "value": {"width": 128, "actor_width": 0}}


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """A run has `settings`, and a sweep has such for each of its `trials`."""
    method, trials = fields.get("method"), fields.get("trials")
    if isinstance(method, str) and method not in _FIRST_NETWORKS and ":" not in method:
        fields = fields | {"method": f"{method}:METHOD"}  # a user's own, which was a module inside the package
    if isinstance(trials, list):
        return fields | {"trials": [_settings(method, trial) for trial in trials]}
    return fields | {"settings": _settings(method, fields.get("settings"))}


def _settings(method: object, settings: object) -> object:
    """What is malformed is left for validation to name."""
    if not isinstance(method, str) or not isinstance(settings, dict):
        return settings
    settings = _FIRST_NETWORKS.get(method, {}) | settings
    if method == "ppo" and settings.get("start_from"):
        # These were the config's, though the start's were trained. Left out, they are taken from the start.
        settings = {name: value for name, value in settings.items() if name not in ("network", "width")}
    return settings | {name: _numbered(settings[name]) for name in _BOT_SETTINGS if name in settings}


def _numbered(bot: object) -> object:
    """Only 0.1.0 stored a plain name as the bot, and only 0.2.0 had searches that take one as an option."""
    if isinstance(bot, list):
        return [_numbered(each) for each in bot]
    if not isinstance(bot, str):
        return bot
    if bot.startswith(("tree-search@", "response-search@")):
        return re.sub(rf"=\s*{_LEARNED}\s*(?=,|$)", r"=\1-v2", bot)
    return re.sub(rf"^{_LEARNED}(?=@|$)", r"\1-v1", bot)
