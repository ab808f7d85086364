"""Importing users' files as they are now, and keeping track of the files that a bot was made from."""

import ast
import builtins
import functools
import hashlib
import importlib
import importlib.util
import io
import os
import py_compile
import re
import sys
import sysconfig
import threading
import types
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from peaktower.evaluators.checks import user_path

#: The digest of each file's content.
Files = dict[Path, str]

_LAYERS = ("evaluators", "envs", "agents", "arena", "experiments", "app")
_NOT_USERS = {
    *(Path(__file__).resolve().parents[2] / layer for layer in _LAYERS),
    *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")),
    *map(Path, ["/dev", "/etc", "/proc", "/sys"]),
}
# Folders and endings of the files that Python, numba and torch keep for themselves.
_CACHES = re.compile(r"(^|/)(\.cache/|__pycache__/|torchinductor_)|\.nb[ic]$")

_recordings: ContextVar[tuple[Files, ...]] = ContextVar("recordings", default=())
# By a module's file, the sources and the data that it was imported from, as they were then.
_imported: dict[Path, Files] = {}
_open_is_wrapped = threading.RLock()


@functools.cache
def is_users(file: str | Path | None) -> bool:
    """False for the files of Python, of installed libraries and of the system."""
    if not file:
        return False
    folders = Path(file).resolve().parents
    return not any(folder in _NOT_USERS or folder.name in ("site-packages", "dist-packages") for folder in folders)


def digest(file: Path) -> str:
    """That of a missing file is empty."""
    if not file.is_file():
        return ""
    with io.FileIO(file) as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def portable(files: Files) -> dict[str, str]:
    """To store. Paths are relative where they can be, so that a project can move between a stop and its resumption."""
    here = Path.cwd()
    return {(file.relative_to(here) if file.is_relative_to(here) else file).as_posix(): files[file] for file in files}


@contextmanager
def recording() -> Iterator[Files]:
    """Collects the user's files that the bots loaded in the block are made from."""
    files: Files = {}
    token = _recordings.set((*_recordings.get(), files))
    try:
        yield files
    finally:
        _recordings.reset(token)


def note_files(files: Iterable[Path]) -> None:
    if recordings := _recordings.get():
        digests = {file.resolve(): digest(file) for file in files}
        for recorded in recordings:
            recorded.update(digests)


@contextmanager
def noting_reads() -> Iterator[None]:
    """Note the user's files that the block opens and does not write, such as weights. It wraps `open` meanwhile."""
    opened: list[tuple[Path, bool]] = []
    thread = threading.get_ident()

    def noting_open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        if isinstance(file, str | os.PathLike) and threading.get_ident() == thread:
            opened.append((Path(os.fsdecode(file)).resolve(), not set(mode).isdisjoint("wax+")))
        return plain_open(file, mode, *arguments, **keywords)

    with _open_is_wrapped:
        plain_open, io.open, builtins.open = builtins.open, noting_open, noting_open
        try:
            yield
        finally:
            io.open, builtins.open, thread = plain_open, plain_open, 0
    read = {file for file, _ in opened} - {file for file, writes in opened if writes}
    note_files(file for file in read if is_users(file) and file.is_file() and not _CACHES.search(file.as_posix()))


def import_module(name: str) -> types.ModuleType:
    """A module by its name or by its file's path. Whatever an edit has affected is imported anew."""
    if name.startswith("peaktower."):
        return importlib.import_module(name)
    _forget_what_has_changed()
    file = user_path(name if name.endswith(".py") else f"{name}.py").resolve()
    if name.endswith(".py") and not file.is_file():
        raise FileNotFoundError(f"there is no file {name}")
    # Last on the path, so that the file finds its neighbours and they shadow no library.
    if (folder := str(file.parent if file.is_file() else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    with recording() as read, noting_reads():
        module = _run_file(file) if file.is_file() else importlib.import_module(name)
    if (file := Path(getattr(module, "__file__", None) or "").resolve()).is_file():
        note_files(_imported.setdefault(file, read | {source: digest(source) for source in _sources(file)}))
    return module


@contextmanager
def running_again(files: Collection[Path]) -> Iterator[None]:
    """These files run once more if the block imports them. Afterwards their first modules are back."""
    first = {name: sys.modules.pop(name) for name in _modules_of(files)}
    try:
        yield
    finally:
        sys.modules.update(first)
        for name, module in first.items():
            package, _, own_name = name.rpartition(".")
            if package in sys.modules and package not in first:
                setattr(sys.modules[package], own_name, module)


def _modules_of(files: Collection[Path]) -> dict[str, str]:
    """The file of each by its name. The running script is left out."""
    found = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    own = {name: str(file) for name, file in found.items() if name != "__main__" and is_users(file)}
    return {name: file for name, file in own.items() if Path(file).resolve() in files}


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


def _sources(file: Path) -> set[Path]:
    """A module's file and those of the user's modules that it imports at any depth, be it only inside a function."""
    found, waiting = {file}, [file]
    while waiting:
        fresh = {each.resolve() for each in _imports(waiting.pop()) if each.is_file() and is_users(each)} - found
        found |= fresh
        waiting += fresh
    return found


def _imports(file: Path) -> Iterator[Path]:
    """Every place where a module that this file imports could lie."""
    with suppress(OSError, SyntaxError, ValueError):  # importing it will say what is wrong
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
                for name in (origin, *(f"{origin}.{alias.name}".lstrip(".") for alias in node.names)):
                    if not level and (loaded := getattr(sys.modules.get(name), "__file__", None)):
                        yield Path(loaded)
                    elif level or name:
                        for folder in file.parents[level - 1 : level] if level else sys.path:
                            stem = Path(folder, *name.split("."))
                            yield from (stem / "__init__.py", Path(f"{stem}.py"))


def _forget_what_has_changed() -> None:
    """Drop the edited modules, and those that import them. The running script stays."""
    stale: set[Path] = set()
    for root, files in list(_imported.items()):
        if changed := {file for file, then in files.items() if digest(file) != then}:
            del _imported[root]
            # Any of the modules may hold data that was read on import.
            has_new_data = any(file.suffix != ".py" for file in changed)
            stale |= {file for file in files if file.suffix == ".py" and (has_new_data or changed & _sources(file))}
    importlib.invalidate_caches()
    if not stale:
        return
    for name, source in _modules_of(stale).items():
        del sys.modules[name]
        package, _, own_name = name.rpartition(".")
        getattr(sys.modules.get(package), "__dict__", {}).pop(own_name, None)
        # Python tells an edit by the file's size and by its time in whole seconds, which can miss one.
        if Path(importlib.util.cache_from_source(source)).exists():
            with suppress(OSError):
                py_compile.compile(source, quiet=2)
