"""The training methods: the built-in ones by name, and a user's own as `module:attribute`."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from peaktower.agents.adapters import user_code

if TYPE_CHECKING:
    from peaktower.experiments.runs.folder import Run
    from peaktower.experiments.runs.settings import RunSettings

#: Each is imported on first use. Its configs are `configs/<name>-*.toml`.
METHODS = {name: f"peaktower.experiments.{name}:METHOD" for name in ("ppo", "value", "module")}
#: The `network` that stands for `CardNetwork`.
CARD_NETWORK = "cards"


@dataclass(frozen=True)
class Method:
    """A way to train, which `--method module:attribute` names.

    Args:
        settings: A subclass of `RunSettings`, with the method's own settings and their defaults.
        train: Called as `train(settings, run)`. It learns until the `Run` is finished.
        bot: A class or function of the same module that makes a bot of a checkpoint. It is passed whichever of `game`,
            `arrays`, `observation`, `weights` and `seed` it names. A method that trains a built-in network needs none.
    """

    settings: "type[RunSettings]"
    train: "Callable[[Any, Run], None]"
    bot: Callable[..., Any] | None = None
    #: What the method and its bot are stored as. They follow from the name that the method is found by.
    name: str = field(default="", kw_only=True)
    network: str = field(default="", kw_only=True)


def method_named(name: str) -> Method:
    if name in METHODS:
        built_in: Method = pkgutil.resolve_name(METHODS[name])
        return replace(built_in, name=name)
    module, _, attribute = name.rpartition(":")
    if not module:
        raise ValueError(f"unknown method {name!r}; the known ones are {', '.join(METHODS)}, or your module:attribute")
    names = vars(user_code.import_module(module))
    if not isinstance(method := names.get(attribute), Method):
        raise ValueError(f"{name} is no method: in {module}, write {attribute} = Method(Settings, train, bot=MyBot)")
    if method.bot is None:
        return replace(method, name=name)
    if not (bot := next((own for own, value in names.items() if value is method.bot), None)):
        raise ValueError(f"the bot of {name} needs a name of its own in {module}, by which its runs can be played")
    return replace(method, name=name, network=f"{module}:{bot}")


def names_module(network: object) -> bool:
    return isinstance(network, str) and (":" in network or network.partition("@")[0] == CARD_NETWORK)


def method_for(name: str, settings: Mapping[str, Any]) -> str:
    """PPO trains a torch module with a loop and settings of its own."""
    return "module" if name == "ppo" and names_module(settings.get("network")) else name


def short_name(name: str) -> str:
    """`climbing:METHOD` for `lab/climbing.py:METHOD` or `lab.climbing:METHOD`, so that a user's file may move."""
    module, colon, attribute = name.rpartition(":")
    return Path(module.removesuffix(".py")).name.rpartition(".")[2] + colon + attribute
