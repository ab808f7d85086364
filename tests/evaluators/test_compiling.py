"""The disk cache, tried in fresh processes on a small package that has the real decorator."""

import contextlib
import os
import shutil
import subprocess
import sys
import time

import numba
import numpy as np
import psutil
import pytest

from peaktower.evaluators import compile_ahead, compiling, kernel, linking, sealing

DECORATOR = "from peaktower.evaluators.compiling import kernel\n"
RULE = DECORATOR + "@kernel\ndef points():\n    return {}\n"
CALLER = DECORATOR + "from peaktower.envs.rule import points\n@kernel\ndef doubled():\n    return 2 * points()\n"
REPORT = "from {} import doubled; print(doubled(), len(doubled.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    root = tmp_path / "peaktower"
    for folder in (root, root / "evaluators", root / "envs"):
        folder.mkdir()
        (folder / "__init__.py").touch()
    for module in (compiling, linking, sealing):
        shutil.copy(module.__file__, root / "evaluators")
    (root / "envs/rule.py").write_text(RULE.format(10))
    (root / "envs/caller.py").write_text(CALLER)
    return root


def start(package, module="peaktower.envs.caller", errors=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(package.parent), str(package)]), **variables}
    command = [sys.executable, "-B", "-c", REPORT.format(module)]
    return subprocess.Popen(
        command, env=environment, cwd=package.parent, stdout=subprocess.PIPE, stderr=errors, text=True
    )


def result_and_hits(process):
    return tuple(map(int, process.communicate()[0].split()))


def test_the_cache_serves_until_a_callee_in_another_file_changes(package):
    workers = [start(package) for _ in range(2)]
    assert [result_and_hits(worker)[0] for worker in workers] == [20, 20]
    assert result_and_hits(start(package, "envs.caller")) == (20, 0), "a stray import has no share in the cache"
    assert result_and_hits(start(package)) == (20, 1)
    (package / "envs/rule.py").write_text(RULE.format(11))
    assert result_and_hits(start(package)) == (22, 0)
    entries = list(package.rglob("*.nbc"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:50])
    assert result_and_hits(start(package)) == (22, 0), "a damaged entry is compiled again"


def test_kernels_run_where_no_cache_can_be_written(package):
    # A file where each folder should be stops root too, which permissions do not.
    blocked = package / "envs/__pycache__"
    blocked.touch()
    assert result_and_hits(start(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))) == (20, 0)
    assert not list(package.parent.rglob("*.nbc"))


def test_a_cached_callee_is_linked_into_a_new_caller_and_can_print(package):
    (package / "envs/rule.py").write_text(DECORATOR + "@kernel\ndef points():\n    print(7)\n    return 10\n")
    assert result_and_hits(start(package)) == (7, 20, 0)
    assert result_and_hits(start(package)) == (7, 20, 1)
    (package / "envs/caller.py").write_text(CALLER.replace("2 *", "3 *"))
    assert result_and_hits(start(package)) == (7, 30, 0)


def test_constants_and_small_integers_share_one_compilation_of_a_callee():
    @kernel
    def square(number):
        return number * number

    @kernel
    def total(numbers):
        return square(3) + square(numbers[0])

    assert total(np.array([100], np.int8)) == 10_009
    assert (len(square.callee.signatures), square.signatures) == (1, [])


@kernel
def factorial(number):
    return 1 if number == 0 else number * factorial(np.int8(number - 1))


def test_a_kernel_may_call_itself():
    assert factorial(5) == 120


def test_a_kernel_may_allocate_only_if_it_says_so():
    def total(size):
        return np.ones(size).sum()

    assert kernel(allocates=True)(total)(3) == 3
    with pytest.raises(numba.TypingError, match="Only accept returning of array"):
        kernel(total)(3)


def test_a_kernel_may_enclose_one_that_a_worker_has_unpickled():
    sent = kernel(lambda: 21)
    inner = type(sent)._rebuild(**sent._reduce_states() | {"uuid": "another process"})
    assert kernel(lambda: 2 * inner())() == 42


def test_a_relative_import_is_watched_too(package):
    (package / "envs/caller.py").write_text(CALLER.replace("peaktower.envs.rule", ".rule"))
    assert result_and_hits(start(package)) == (20, 0)
    (package / "envs/rule.py").write_text(RULE.format(11))
    assert result_and_hits(start(package)) == (22, 0)


def test_code_with_bounds_checks_has_a_cache_of_its_own(package):
    runs = [result_and_hits(start(package, **variables)) for variables in ({}, {"NUMBA_BOUNDSCHECK": "1"}, {})]
    assert runs == [(20, 0), (20, 0), (20, 1)]


def test_disabling_the_compiler_gets_one_clear_line():
    command = [sys.executable, "-m", "peaktower.app", "solve", "--seed", "0"]
    ended = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1) and "NUMBA_DISABLE_JIT" in ended.stderr


@pytest.mark.parametrize("patch", ["points.POINTS = 1000", "vars(points)['POINTS'] = 1000"])
def test_a_patched_constant_is_refused_on_a_cold_cache_and_on_a_warm_one(package, patch):
    """It is patched before the kernel's module copies it."""
    (package / "envs/points.py").write_text("import peaktower.evaluators.compiling\nPOINTS = 10\n")
    (package / "envs/rule.py").write_text("from peaktower.envs.points import POINTS\n" + RULE.format("POINTS"))
    (package / "envs/patched.py").write_text(f"from . import points\n{patch}\nfrom .caller import doubled\n")
    for hits in (0, 1):
        output, errors = start(package, "peaktower.envs.patched", subprocess.PIPE).communicate()
        assert not output and "peaktower.envs.points.POINTS cannot be changed" in errors
        assert result_and_hits(start(package)) == (20, hits)


CHAIN = (
    DECORATOR
    + """
@kernel({})
def base(number: int) -> int:
    {}
    return number + 1
@kernel({})
def middle(number: int) -> tuple[int, float]:
    return base(number), 0.5
@kernel
def points() -> int:
    whole, half = middle(4)
    return int(whole / half)
"""
)


@pytest.mark.manual
@pytest.mark.parametrize(
    ("options", "statement", "printed"), [("apart=True", "pass", ()), ("", "print(7)", (7,))], ids=["apart", "print"]
)
def test_an_entry_holds_all_that_its_kernel_reaches(package, options, statement, printed):
    (package / "envs/rule.py").write_text(CHAIN.format(options, statement, options))
    assert result_and_hits(start(package)) == (*printed, 20, 0)
    (package / "envs/caller.py").write_text(CALLER.replace("2 *", "3 *"))
    assert result_and_hits(start(package)) == (*printed, 30, 0)
    assert result_and_hits(start(package)) == (*printed, 30, 1)


def test_a_kernel_compiled_apart_is_shared_and_plain_numba_can_call_it():
    @kernel(apart=True)
    def square(number):
        return number * number

    @kernel
    def cube(number):
        return number * square(number)

    @kernel
    def total(number):
        return square(number) + cube(number)

    assert (total(3), numba.njit(lambda: cube(2))()) == (36, 8)
    mentions = [line for line in total.inspect_llvm().popitem()[1].splitlines() if "6square" in line]
    assert {line.split()[0] for line in mentions if line.startswith("de")} == {"declare"}


@pytest.mark.manual
def test_kernels_that_enclose_other_kernels_are_cached_each_for_itself(package):
    (package / "envs/rule.py").write_text(RULE.format(10) + "@kernel\ndef more():\n    return 100\n")
    (package / "envs/caller.py").write_text(
        DECORATOR + "import pkgutil\n"
        "def doubling(inner):\n    return kernel(lambda: 2 * inner())\n"
        "other, doubled = (doubling(pkgutil.resolve_name(f'peaktower.envs.rule:{n}')) for n in ('more', 'points'))\n"
        "assert other() == 200\n"
    )
    assert [result_and_hits(start(package)) for _ in range(2)] == [(20, 0), (20, 1)]
    (package / "envs/rule.py").write_text((package / "envs/rule.py").read_text().replace("10\n", "11\n"))
    assert result_and_hits(start(package)) == (22, 0)


@pytest.mark.manual
@pytest.mark.skipif(not compile_ahead.has_spare_core(), reason="this process may not use a second core")
def test_a_helper_compiles_the_last_callees_meanwhile_and_ends_with_its_parent(package):
    """The parent is held up in its first callee until the helper has compiled the others."""
    shutil.copy(compile_ahead.__file__, package / "evaluators")
    (package / "envs/rule.py").write_text(CHAIN.format("", "pass", ""))
    (package / "envs/caller.py").write_text(
        CALLER.replace("2 * points()", "first() * points()")
        + """
import os, psutil, time
from numba import types
from numba.extending import intrinsic
import peaktower.evaluators.compile_ahead
from peaktower.envs.rule import base
@intrinsic
def two(context):
    for _ in range(600 * ("OMP_NUM_THREADS" not in os.environ)):
        if points.callee._cache.holds((), points.targetctx.codegen()):
            break
        time.sleep(0.1)
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 2)
@kernel
def first() -> int:
    return two()
"""
    )
    (package / "envs/report.py").write_text(
        "from peaktower.envs.caller import *\ndoubled()\n"
        "print(len(points.callee.stats.cache_hits), len(base.callee.signatures), psutil.Process().children()[0].pid)\n"
    )
    hits, compiled, helper, result, _ = result_and_hits(start(package, "peaktower.envs.report"))
    assert (hits, compiled, result) == (1, 0, 20)
    with contextlib.suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 30
        while psutil.Process(helper).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
