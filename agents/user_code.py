"""Importing users' files as they are now, and keeping track of all the files that a bot was made from."""

import ast
import functools
import hashlib
import importlib
import importlib.util
import os
import re
import site
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from peaktower.evaluators.checks import user_path

#: The digest of each file's content.
Files = dict[Path, str]
Made = TypeVar("Made")

_LAYERS = ("evaluators", "envs", "agents", "arena", "experiments", "app")
_NOT_USERS = {
    *(Path(__file__).resolve().parents[1] / layer for layer in _LAYERS),
    *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *map(Path, [*site.getsitepackages(), site.getusersitepackages(), "/dev", "/etc", "/proc", "/sys"]),
}

# Folders and endings of the files that Python, Numba and torch keep for themselves.
_CACHES = re.compile(r"(^|/)(\.cache/|__pycache__/|torchinductor_)|\.nb[ic]$")


class _Source(NamedTuple):
    """A user's module, as it was when a bot first used it."""

    digest: str
    imports: set[Path]


_sources: dict[Path, _Source] = {}
# Each file that was opened, and whether it was for writing.
_opened: ContextVar[set[tuple[str, bool]] | None] = ContextVar("opened", default=None)
_recorded: ContextVar[Files | None] = ContextVar("recorded", default=None)
# By the name of a bot, the files that it was made from. A module reads its files only when it is first imported.
_made_from: dict[str, Files] = {}


def is_users(file: str | Path | None) -> bool:
    """False for the files of Python, of installed libraries and of the system."""
    return file is not None and _is_users(os.fspath(file))


@functools.cache
def _is_users(file: str) -> bool:
    return _NOT_USERS.isdisjoint(Path(file).resolve().parents)


def digest(file: Path) -> str:
    """That of a missing file is empty."""
    if not file.is_file():
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def portable(files: Files) -> dict[str, str]:
    """To store. Paths are relative where they can be, so that a project can move between a stop and its resumption."""
    here = Path.cwd()
    return {(file.relative_to(here) if file.is_relative_to(here) else file).as_posix(): files[file] for file in files}


@contextmanager
def recording() -> Iterator[Files]:
    """Collects, by the end of the block, the user's files that it read and did not write."""
    _listen()
    files: Files = {}
    opened: set[tuple[str, bool]] = set()
    tokens = _recorded.set(files), _opened.set(opened)
    try:
        yield files
    finally:
        _recorded.reset(tokens[0])
        _opened.reset(tokens[1])
    read, written = ({_original(name) for name, writes in opened if writes == wanted} for wanted in (False, True))
    for file in read - written:
        if is_users(file) and file.is_file() and not _CACHES.search(file.as_posix()):
            files.setdefault(file, digest(file))
    if (outer := _recorded.get()) is not None:
        outer.update(files)


def _original(name: str) -> Path:
    """Python reads only the bytecode of a module that it has imported before."""
    with suppress(ValueError):
        name = importlib.util.source_from_cache(name) if name.endswith(".pyc") else name
    return Path(name).resolve()


def made_afresh(name: str, make: Callable[[], Made]) -> Made:
    """Make the bot of this name from its files as they are now, importing anew only what a change affects."""
    _forget({file for file, source in _sources.items() if digest(file) != source.digest})
    with recording() as files:
        made = make()
    held = {file: then for file, then in _made_from.pop(name, {}).items() if file not in files and file.is_file()}
    # A file that has changed and was not read again lives on in some module, as it was.
    if any(digest(file) != then for file, then in held.items()):
        _forget({file for file in held | files if file.suffix == ".py"})
        return made_afresh(name, make)
    if (outer := _recorded.get()) is not None:
        outer.update(held)
    _made_from[name] = held | files
    return made


def python_file(module: str) -> Path | None:
    file = user_path(module if module.endswith(".py") else f"{module}.py")
    return file.resolve() if file.is_file() else None


def import_module(module: str) -> types.ModuleType:
    """A module by its name or by its file's path. Call it inside `made_afresh`."""
    file = python_file(module)
    if not file and module.endswith(".py"):
        raise FileNotFoundError(f"there is no file {module}")
    # Last on the path, so that the file finds its neighbours and they shadow no library.
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    imported = _run_file(file) if file else importlib.import_module(module)
    if (files := _recorded.get()) is not None and not module.startswith("peaktower."):
        _add_sources(Path(getattr(imported, "__file__", None) or ""), imported.__package__ or "", files)
    return imported


def _run_file(file: Path) -> types.ModuleType:
    # Named by path and content, so that `v1/bot.py` and `v2/bot.py` are two bots.
    source = file.read_bytes()
    name = f"{file.stem.replace('.', '_')}_{hashlib.sha256(bytes(file) + source).hexdigest()[:8]}"
    if name not in sys.modules:
        sys.modules[name] = loaded = types.ModuleType(name)
        loaded.__file__ = str(file)
        try:
            exec(compile(source, file, "exec"), vars(loaded))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _add_sources(file: Path, package: str, files: Files) -> None:
    """Add a module's file and those of the user's modules that it imports, be it only inside a function."""
    waiting, seen = [(file.resolve(), package)], set()
    while waiting:
        file, package = waiting.pop()
        if file.suffix != ".py" or file in seen or not file.is_file():
            continue
        seen.add(file)
        files.setdefault(file, digest(file))
        source = _sources.setdefault(file, _Source(files[file], set()))
        for name in _imported_names(file, package):
            if (found := _file_of(name)) and is_users(found):
                source.imports.add(found.resolve())
                waiting.append((found.resolve(), name if found.stem == "__init__" else name.rpartition(".")[0]))


def _imported_names(file: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def _file_of(module: str) -> Path | None:
    """Found without importing it."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file)
    stems = (Path(folder, *module.split(".")) for folder in sys.path)
    return next((file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")) if file.is_file()), None)


def _forget(sources: set[Path]) -> None:
    """Have these modules imported anew, and those that import them. The running script stays."""
    if not sources:
        return
    while importers := {file for file, source in _sources.items() if source.imports & sources} - sources:
        sources = sources | importers
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name != "__main__" and is_users(file) and Path(file).resolve() in sources:  # type: ignore[arg-type]
            del sys.modules[name]
            package, _, own_name = name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(own_name, None)
    for source in sources:
        _sources.pop(source, None)
        # Python tells an edit by the file's size and by its time in whole seconds, which can miss one.
        Path(importlib.util.cache_from_source(str(source))).unlink(missing_ok=True)
    importlib.invalidate_caches()


@functools.cache
def _listen() -> None:
    def note_opening(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _opened.get()) is not None:
            path, _, flags = arguments
            if not isinstance(path, int):
                opened.add((os.fsdecode(path), bool(flags & (os.O_WRONLY | os.O_RDWR))))

    sys.addaudithook(note_opening)
