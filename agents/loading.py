"""Bots by name, from run folders, and from users' own code."""

import ast
import contextlib
import inspect
import operator
import os
import pkgutil
import re
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from peaktower.agents.adapters import user_code
from peaktower.agents.adapters.adapting import adapt
from peaktower.agents.adapters.modules import is_module
from peaktower.agents.compiled import ScriptedBot, built_in_script
from peaktower.agents.noise import NoisyBot
from peaktower.agents.registry import BOTS, NETWORKS, NEWEST, BuiltIn
from peaktower.envs.bots import Bot
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Layout
from peaktower.evaluators.checks import known_name, user_path

if TYPE_CHECKING:
    from peaktower.agents.networks.weights import SavedWeights


def load(game: str, bot: Any, seed: int | None = 0, **options: Any) -> Bot:
    """A bot for "tripeaks" or "tower-poker".

    Args:
        game: The game's name.
        bot: A built-in name, a run folder, an `.onnx` file or `module:factory`, each perhaps with options, as in
            `search@samples=500`. Or a `Bot`, another object with `act(view)`, a function of a view, a function of
            observation and mask, a torch module that gives logits and values, or an SB3 model. A factory is passed
            `game`, `seed` and the options, as far as it names them.
        seed: For the randomness of `act`, and for a factory that takes one.
        **options: `noise`, the share of its moves that any bot makes uniformly at random, and the bot's own.
            For a function of observation and mask they are the observation's options, and
            `batched=True` if it takes (N, size) observations and (N, actions) masks and returns (N,) actions.
            With `policy=True` it takes the same and returns (N, actions) chances, from which its moves are drawn.
            A run folder whose network is a user's code needs that code named, as in `network="my_method:MyBot"`.

    Raises:
        ValueError: The bot is unknown, fails to load, refuses an option, or plays the other game.
    """
    game_spec(game)
    try:
        source, written = split_options(bot) if is_name(bot) else (bot, {})
        options = written | options
        noise = options.pop("noise") if _adds_noise(source, options) else None
        if is_name(bot):
            made = _from_name(game, source, seed, options)
        else:
            made = _from_code(game, bot, seed, options) if isinstance(bot, type) else adapt(game, bot, seed, **options)
    except TypeError as error:  # above all, an option that the bot does not take
        raise ValueError(f"cannot load the bot {label(bot)}: {error}") from error
    made.check_game(game)
    if type(made).act is Bot.act and type(made).act_batch is Bot.act_batch:
        raise ValueError(f"{type(made).__name__} must define act or act_batch")
    return made if noise is None else NoisyBot(made, noise, seed)


def from_weights(weights: "SavedWeights", seed: int | None = 0, *, network: Any = "", **options: Any) -> Bot:
    """The bot of stored weights. A user's code plays them only if `network` names it, since a file may be anyone's."""
    stored = weights.description.network
    if ":" in stored and not network:
        raise ValueError(
            f"these weights are played by the code {stored}, and no stored file may run code. "
            f"If you trust it, name it after the folder, as in FOLDER@network={stored}"
        )
    offered = {"weights": weights, "arrays": weights.arrays, "observation": weights.description.observation}
    if callable(network):
        return _from_code(weights.game, network, seed, options, **offered)
    if ":" in network:
        return _from_users_code(weights.game, network, seed, options, **offered)
    factory = pkgutil.resolve_name(NETWORKS[known_name(network or stored, NETWORKS, "network")])
    return _from_code(weights.game, factory, seed, options, **offered)


def seeded_factory(game: str, bot: Any) -> Callable[[int], Bot] | None:
    """What makes a user's bot again from another seed, if its factory or class takes one. The bot must load."""
    source, options = split_options(bot) if is_name(bot) else ("", {})
    target = named_code(str(source)) if _is_code(source) else bot
    if _is_factory(target) and "seed" in inspect.signature(target).parameters and "seed" not in options:
        is_noisy = _adds_noise(target, options)
        return partial(load, game, bot) if is_noisy else partial(_from_code, game, target, options=options)
    return None


def reads_its_seed(bot: Any) -> bool:
    """Whether the `seeded_factory` hands the seed to a user's own code, and not only to `Bot`."""
    source = split_options(bot)[0] if is_name(bot) else ""
    target = named_code(str(source)) if _is_code(source) else bot
    return not isinstance(target, type) or target.__init__ is not Bot.__init__  # type: ignore[misc]


def is_name(bot: Any) -> bool:
    return isinstance(bot, str | os.PathLike)


def names_code(name: str | os.PathLike[str]) -> bool:
    """Whether this name runs a user's code or calls a server, be it only as an option. No stored file may do either."""
    source, options = split_options(name)
    named = (option for option in options.values() if isinstance(option, str) and re.search("[:@]", option))
    return _is_code(source) or bool(_incidental(source)) or any(map(names_code, named))


def pinned(bot: Any, versions: Mapping[str, str] = NEWEST) -> Any:
    """A name with the version of each built-in bot in it, so that it keeps its meaning when stored. Others stay."""
    if not isinstance(bot, str):
        return bot
    source, at, options = bot.partition("@")
    if (source := versions.get(source, source)) in BOTS:
        options = re.sub(r"(?<==)[^,]+", lambda value: versions.get(value[0].strip(), value[0]), options)
    return f"{source}{at}{options}"


def label(bot: Any) -> str:
    """What reports call a bot that was given no name."""
    if isinstance(bot, list | tuple) and bot:  # one for each seat
        return label(bot[0])
    if not is_name(bot):
        return getattr(bot, "__name__", type(bot).__name__)
    source, _, written = os.fspath(bot).partition("@")
    if not (incidental := _incidental(source)):
        return os.fspath(bot)
    options = [option for option in written.split(",") if option.partition("=")[0].strip() not in incidental]
    return f"{source}@{','.join(options)}".removesuffix("@")


def split_options(name: str | os.PathLike[str]) -> tuple[str | Path, dict[str, Any]]:
    """Part `search@samples=500,...` into the bot and its options."""
    if not isinstance(name, str):
        return Path(name), {}
    if "@" not in name or Path(name).exists():
        return name, {}
    # A path may have an @ in it, and so may the name of a model.
    source, _, written = name.partition("@") if _incidental(name.partition("@")[0]) else name.rpartition("@")
    options = {}
    for option in written.split(","):
        key, equals, text = (part.strip() for part in option.partition("="))
        if not (key.isidentifier() and equals):
            raise ValueError(f"cannot read the options of {name!r}: write them as in search@samples=500")
        try:
            options[key] = ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # a bare word, or no value at all
            options[key] = text
    return source, options


def _incidental(source: str | Path) -> tuple[str, ...]:
    return BOTS[source].incidental if isinstance(source, str) and source in BOTS else ()


def _is_code(source: str | Path) -> bool:
    is_named = isinstance(source, str) and bool(source.rpartition(":")[0])
    return is_named and not user_path(source).exists()


def _adds_noise(source: Any, options: Mapping[str, Any]) -> bool:
    """A user's code that names a `noise` of its own is given the option."""
    if "noise" not in options:
        return False
    with contextlib.suppress(Exception):  # loading it will say what is wrong
        target = named_code(source) if _is_code(source) else source
        return "noise" not in inspect.signature(target).parameters
    return True


def _from_name(game: str, source: str | Path, seed: int | None, options: dict[str, Any]) -> Bot:
    if (name := pinned(source)) in BOTS:
        return _built_in(game, name, BOTS[name], seed, options)
    if _is_code(source):
        return _from_users_code(game, str(source), seed, options)
    if Path(source).suffix.lower() == ".onnx" and not user_path(source).is_dir():
        from peaktower.agents.networks.portable import OnnxBot

        return OnnxBot.from_file(game, user_path(source), seed, **options)
    if isinstance(source, Path) or (source and user_path(source).is_dir()):
        return from_weights(weights_of(game, source), seed, **options)
    raise ValueError(
        f"unknown bot {source!r}; the known ones are {', '.join([*BOTS, *NEWEST])}; "
        "a run folder, an .onnx file or module:factory works too"
    )


def _built_in(game: str, name: str, row: BuiltIn, seed: int | None, options: dict[str, Any]) -> Bot:
    if row.script:
        return adapt(game, ScriptedBot(game, built_in_script(game, row.script), seed), **options)
    if row.factory:
        return _from_code(game, pkgutil.resolve_name(row.factory), seed, options)
    if not row.searches:
        return from_weights(weights_of(game, row.weights), seed, **options)
    from peaktower.agents.searches.best import BestBot

    weights = weights_of(game, values := options.pop("values", None) or row.weights)
    if not (search := row.searches.get((game, network := weights.description.network))):
        usable = " or ".join(repr(own) for played, own in row.searches if played == game)
        raise ValueError(f"{name} searches with learned values, a network {usable}, and {values} holds {network!r}")
    return BestBot(weights, search, seed, **options)


def weights_of(game: str, source: str | Path) -> "SavedWeights":
    """Those of a run folder or of a built-in name. Imported here, so that a scripted opponent starts quickly."""
    from peaktower.agents.networks.weights import ARRAYS_FILE, DESCRIPTION_FILE, GRAPH_FILE, SHIPPED, SavedWeights

    if (row := BOTS.get(pinned(source))) and row.weights:
        return SavedWeights.load(game, SHIPPED / game / row.weights)
    weights = SavedWeights.load(game, source)
    files = ARRAYS_FILE, DESCRIPTION_FILE, *[GRAPH_FILE] * bool(weights.graph)
    user_code.note_files(user_path(source) / file for file in files)
    return weights


def _from_users_code(game: str, name: str, seed: int | None, options: dict[str, Any], **offered: Any) -> Bot:
    try:
        target = named_code(name)
        with user_code.noting_reads():
            return _from_code(game, target, seed, options, **offered)
    except (Exception, SystemExit) as error:
        stem = Path(name.rpartition(":")[0].removesuffix(".py").replace(".", "/")).name
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).stem == stem]
        where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise ValueError(f"cannot load the bot {name}: {type(error).__name__}: {error}{where}") from error


def named_code(name: str) -> Any:
    if user_path(name).exists():  # `names_code` has taken it for that file, and let it pass
        raise ValueError(f"{name} is the name of a file, so it is not run as code")
    module, _, attribute = name.rpartition(":")
    return operator.attrgetter(attribute)(user_code.import_module(module))


def _is_factory(target: Any) -> bool:
    return isinstance(target, type) or (
        callable(target) and not hasattr(target, "act") and not hasattr(target, "predict") and not is_module(target)
    )


def _from_code(game: str, target: Any, seed: int | None, options: dict[str, Any], **offered: Any) -> Bot:
    player, unused = call_factory(game, target, seed, options, **offered)
    return adapt(game, player, seed, **unused)


def _layout_for(game: str, reader: Any) -> Layout:
    return game_spec(game).new().view().layout(**getattr(reader, "observation", {}))


def call_factory(
    game: str, target: Any, seed: int | None, options: dict[str, Any], **offered: Any
) -> tuple[Any, dict[str, Any]]:
    """What a factory makes of the arguments that it names, or else the target itself, and the unused options."""
    if _is_factory(target):
        parameters, spec = inspect.signature(target).parameters, game_spec(game)
        if {"layout", "actions"} & parameters.keys():
            layout = _layout_for(game, target)
            offered |= {"layout": layout, "actions": spec.game.engine.rules.ACTIONS}
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        given = {name: value for name, value in {"game": game, "seed": seed, **offered}.items() if name in parameters}
        given |= {name: value for name, value in options.items() if name in parameters or takes_any}
        missing = [
            name
            for name, parameter in parameters.items()
            if name not in given
            and parameter.default is parameter.empty
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        # With a view or an observation still to fill, it is the player itself.
        if isinstance(target, type) or not missing:
            target, options = target(**given), {name: value for name, value in options.items() if name not in given}
            if "layout" in given and is_module(target) and _layout_for(game, target).size != layout.size:
                raise ValueError("set `observation` on the class, since its `layout` is made before __init__ runs")
    return target, options
