"""Bots by name, from run folders, and from users' own code."""

import ast
import functools
import hashlib
import inspect
import operator
import os
import pkgutil
import re
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peaktower.agents import user_code, versions
from peaktower.agents.adapters import adapt
from peaktower.agents.compiled import RandomBot, ScriptedBot, built_in_script
from peaktower.agents.versions import VERSIONED
from peaktower.envs.bots import Bot
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import user_path

# Each name's factory, `factory(game, seed=..., **options)`, is imported on first use.
_FACTORIES = {
    "random": "peaktower.agents.loading:_random",
    "greedy": "peaktower.agents.loading:_greedy",
    "heuristic": "peaktower.agents.loading:_heuristic",
    "search": "peaktower.agents.search:SearchBot",
    "tree-search": "peaktower.agents.tree.search:TreeSearchBot",
    "best-v1": "peaktower.agents.best:version_1",
    "best-v2": "peaktower.agents.best:version_2",
}
# Each is a folder of shipped weights.
_SHIPPED = ("ppo-v1", "ppo-v2", "value-v1", "value-v2")
#: The built-in bots of both games.
NAMES = (*_FACTORIES, *_SHIPPED, *VERSIONED)
# The first plays only small variants of tower poker, and the second needs to be told its opponent.
_FACTORIES["nash"] = "peaktower.agents.exact.nash:NashBot"
_FACTORIES["response-search"] = "peaktower.agents.tower_poker.response:ResponseSearch"


def load(game: str, bot: Any, seed: int | None = 0, **options: Any) -> Bot:
    """A bot for "tripeaks" or "tower-poker".

    Args:
        game: The game's name.
        bot: A built-in name, a run folder or `module:factory`, each perhaps with options, as in `search@samples=500`.
            Or a `Bot`, another object with `act(view)`, a function of a view, a function of observation and mask,
            or an SB3 model.
        seed: For the randomness of `act`, and for a factory that takes one.
        **options: The bot's own. For a function of observation and mask they are the observation's options, and
            `batched=True` if it takes (N, size) observations and (N, actions) masks and returns (N,) actions.
            With `policy=True` it takes the same and returns (N, actions) chances, from which its moves are drawn.

    Raises:
        ValueError: The bot is unknown, fails to load, refuses an option, or plays the other game.
    """
    game_spec(game)
    try:
        if is_name(bot):
            source, written = _split(bot)
            made = user_code.made_afresh(os.fspath(bot), lambda: _from_name(game, source, seed, written | options))
        else:
            made = _from_code(game, bot, seed, options) if isinstance(bot, type) else adapt(game, bot, seed, **options)
    except TypeError as error:  # above all, an option that the bot does not take
        raise ValueError(f"cannot load the bot {label(bot)}: {error}") from error
    made.check_game(game)
    if type(made).act is Bot.act and type(made).act_batch is Bot.act_batch:
        raise ValueError(f"{type(made).__name__} must define act or act_batch")
    return made


def seeded_factory(game: str, bot: Any) -> Callable[[int], Bot] | None:
    """What makes a user's bot again from another seed, if its factory or class takes one. The bot must load."""
    source, options = _split(bot) if is_name(bot) else ("", {})
    if isinstance(source, str) and ":" in source and not user_path(source).is_dir():
        bot = _named_code(source)
    if _is_factory(bot) and "seed" in inspect.signature(bot).parameters and "seed" not in options:
        return lambda seed: _from_code(game, bot, seed, options)
    return None


def is_name(bot: Any) -> bool:
    return isinstance(bot, str | os.PathLike)


def names_code(name: str | os.PathLike[str]) -> bool:
    """Whether loading this name runs a user's code, be it only as an option. No stored file may make that happen."""
    source, options = _split(name)
    is_code = isinstance(source, str) and ":" in source and not user_path(source).is_dir()
    return is_code or any(
        ":" in option and names_code(option) for option in options.values() if isinstance(option, str)
    )


def pinned(bot: Any) -> Any:
    """A name with the version of each built-in bot in it, so that it keeps its meaning when stored. Others stay."""
    if not isinstance(bot, str):
        return bot
    source, at, options = bot.partition("@")
    if source in _FACTORIES:
        options = re.sub(r"(?<==)[^,]+", lambda value: versions.pinned(value[0].strip()), options)
    return f"{versions.pinned(source)}{at}{options}"


def label(bot: Any) -> str:
    """What reports call a bot that was given no name."""
    return os.fspath(bot) if is_name(bot) else getattr(bot, "__name__", type(bot).__name__)


def fingerprint(bot: Any) -> str:
    """A digest of the one file that a name points to, which tells apart the same name in two folders."""
    source = _split(bot)[0] if is_name(bot) else "random"
    if source in (*_FACTORIES, *NAMES):
        files = []
    elif Path(source).is_dir():
        files = list(Path(source).glob("policy.npz"))
    else:
        files = [file] if (file := user_code.python_file(str(source).rpartition(":")[0])) else []
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _split(name: str | os.PathLike[str]) -> tuple[str | Path, dict[str, Any]]:
    """Part `search@samples=500,...` into the bot and its options."""
    if not isinstance(name, str):
        return Path(name), {}
    if "@" not in name or Path(name).is_dir():
        return name, {}
    source, _, written = name.rpartition("@")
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


def _from_name(game: str, source: str | Path, seed: int | None, options: dict[str, Any]) -> Bot:
    source = versions.pinned(source)
    if isinstance(source, str) and source in _FACTORIES:
        return pkgutil.resolve_name(_FACTORIES[source])(game, seed=seed, **options)
    if source in _SHIPPED or isinstance(source, Path) or (source and user_path(source).is_dir()):
        from peaktower.agents import weights

        folder = weights.SHIPPED / game / source if source in _SHIPPED else user_path(source)
        return weights.SavedWeights.load(game, folder).bot(seed, **options)
    if not (module := source.rpartition(":")[0]):
        raise ValueError(
            f"unknown bot {source!r}; the known ones are {', '.join([*_FACTORIES, *VERSIONED, *_SHIPPED])}; "
            "a run folder or module:factory works too"
        )
    try:
        return _from_code(game, _named_code(source), seed, options)
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename, module)]
        where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise ValueError(f"cannot load the bot {source}: {type(error).__name__}: {error}{where}") from error


def _named_code(name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    return operator.attrgetter(attribute)(user_code.import_module(module))


def _is_factory(target: Any) -> bool:
    return isinstance(target, type) or (
        callable(target) and not hasattr(target, "act") and not hasattr(target, "predict")
    )


def _is_users(filename: str, module: str) -> bool:
    return Path(filename).stem == Path(module.removesuffix(".py").replace(".", "/")).name


def _from_code(game: str, target: Any, seed: int | None, options: dict[str, Any]) -> Bot:
    """Call a factory with whichever of the game, the seed and the options it names. Adapt anything else."""
    if _is_factory(target):
        parameters = inspect.signature(target).parameters
        kinds = {parameter.kind for parameter in parameters.values()}
        given = {name: value for name, value in {"game": game, "seed": seed}.items() if name in parameters}
        given |= {
            name: value
            for name, value in options.items()
            if name in parameters or inspect.Parameter.VAR_KEYWORD in kinds
        }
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
    return adapt(game, target, seed, **options)


def _random(game: str, seed: int | None) -> Bot:
    return RandomBot(seed)


def _scripted(script: str, game: str, seed: int | None) -> Bot:
    return ScriptedBot(game, built_in_script(game, script), seed)


_greedy, _heuristic = functools.partial(_scripted, "greedy"), functools.partial(_scripted, "heuristic")
