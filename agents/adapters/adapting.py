"""Telling what kind of player a user has given."""

import inspect
from collections.abc import Callable
from typing import Any

from peaktower.agents.adapters import players
from peaktower.agents.adapters.modules import ModuleBot, is_module
from peaktower.agents.adapters.sb3 import ModelBot
from peaktower.envs.bots import Bot
from peaktower.evaluators.checks import flag


def adapt(game: str, player: Any, seed: int | None = 0, **options: Any) -> Bot:
    """Wrap a player as the bot that it should be."""
    if isinstance(player, Bot) or hasattr(player, "act"):
        if options:
            raise ValueError(f"this bot takes no options of the name {' or '.join(options)}")
        return player if isinstance(player, Bot) else players.ObjectBot(player, seed)
    seated = player if isinstance(player, list | tuple) and player else [player]
    if _is_openspiels(seated[0]):
        from peaktower.agents.openspiel import SpielBot, SpielPolicyBot  # an optional extra

        if hasattr(seated[0], "step"):
            return SpielBot(game, *seated, seed=seed, **options)
        return SpielPolicyBot(player, seed, **options)
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        return ModelBot(game, player, seed, **options)
    if is_module(player) and not options.keys() & {"batched", "policy"}:
        return ModuleBot(game, player, seed, **options)
    if not callable(player):
        raise ValueError(
            f"{player!r:.60} is not a bot: give a name, a run folder, module:factory, an object with act(view), "
            "a function of a view, a function of observation and mask, a torch module or an SB3 model"
        )
    gives_chances, is_batched = (flag(options.pop(name, False), name) for name in ("policy", "batched"))
    if gives_chances or is_batched:
        kind = players.PolicyFunctionBot if gives_chances else players.BatchedFunctionBot
        return kind(game, player, seed, **options)
    return (players.ViewFunctionBot if _takes_a_view(player) else players.FunctionBot)(game, player, seed, **options)


def is_group(entry: Any) -> bool:
    """Whether it lists several runs of one method, and not OpenSpiel's agents for the two seats."""
    if not isinstance(entry, list | tuple):
        return False
    return [seat_of(each) if _is_openspiels(each) else None for each in entry] not in ([0, 1], [1, 0])


def seat_of(agent: Any, default: int | None = None) -> Any:
    """That of one of OpenSpiel's agents."""
    return getattr(agent, "player_id", getattr(agent, "_player_id", default))


def _is_openspiels(player: Any) -> bool:
    return any(kind.__module__.startswith(("pyspiel", "open_spiel.")) for kind in type(player).__mro__)


def _takes_a_view(function: Callable[..., Any]) -> bool:
    """It needs one argument, and its parameters' names do not speak of an observation or a mask."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "rng"]
    needed = [each for each in parameters if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD]
    if parameters and parameters[0].name == "view":
        return True
    return len(needed) == 1 and not any(each.name.startswith("obs") or "mask" in each.name for each in parameters)
