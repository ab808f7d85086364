"""The simulator's speed beside its peers, its scaling, its memory and its start-up time.

Everything is measured in fresh processes that are pinned to their cores before any library starts a thread.
"""

import importlib.metadata
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium

from peaktower.agents.compiled import RandomBot
from peaktower.envs.batches.threads import usable_cores
from peaktower.evaluators.checks import whole_number
from peaktower.experiments.speed import in_jax, searching
from peaktower.experiments.speed import workloads as work
from peaktower.experiments.speed.workloads import Trial

VERSION = 2
ROUND_SECONDS = 0.05
SMALL_BATCH, LARGE_BATCH, HUGE_BATCH = 1024, 16_384, 100_000
TRIPEAKS, TOWER_POKER = "peaktower/TriPeaks-v0", "peaktower/TowerPoker-v0"
GAMES = {"TriPeaks": TRIPEAKS, "tower poker": TOWER_POKER}
#: Whether a process can be held to chosen cores here.
CAN_PIN = hasattr(os, "sched_setaffinity")


@dataclass(frozen=True)
class Workload:
    prepare: Callable[[int], Trial]
    unit: str
    #: The workload to compare with on one core.
    peer: str | None = None
    #: False where the GIL leaves nothing for more cores to do.
    parallel: bool = True
    #: An optional package that it needs.
    needs: str | None = None


TREYS, PGX, BLACKJACK = "treys", "Pgx Leduc, 1,024 envs", "Gymnasium Blackjack"
WIDE_PGX, MCTX = "Pgx Leduc, 4,096 envs", "mctx on Pgx Leduc"
SCANNED_PGX, PPO_ON_PGX = "Pgx Leduc in lax.scan", "PPO on Pgx Leduc"
_leduc = partial(in_jax.stepping, game=in_jax.LEDUC)
_branching = partial(searching.branching, count=4096)
_small_batch = partial(work.vector_env, num_envs=SMALL_BATCH)


def _scanning(game: str, peer: str | None = SCANNED_PGX, **settings: Any) -> Workload:
    prepare = partial(in_jax.stepping, game=game, num_envs=SMALL_BATCH, scanned=True, **settings)
    return Workload(prepare, "steps", peer, parallel=False, needs="pgx")


def _training(game: str, peer: str | None = PPO_ON_PGX, **settings: Any) -> Workload:
    return Workload(partial(in_jax.training, game=game, **settings), "steps", peer, parallel=False, needs="optax")


def _searching(game: str, **observation: bool) -> Workload:
    return Workload(partial(searching.gumbel_search, game=game, **observation), "simulations", MCTX, parallel=False)


WORKLOADS = {
    TREYS: Workload(work.treys_hands, "hands", parallel=False, needs="treys"),
    "evaluate_many": Workload(work.checked_hands, "hands", TREYS),
    "evaluate_many, with jokers": Workload(partial(work.checked_hands, joker=True), "hands", TREYS),
    "evaluator on bitmasks": Workload(work.hand_masks, "hands", TREYS),
    PGX: Workload(partial(_leduc, num_envs=SMALL_BATCH), "steps", needs="pgx"),
    "TriPeaks, 1,024 envs": Workload(partial(_small_batch, env_id=TRIPEAKS), "steps", PGX),
    "tower poker, 1,024 envs": Workload(partial(_small_batch, env_id=TOWER_POKER), "steps", PGX),
    "TriPeaks, cards": Workload(partial(_small_batch, env_id=TRIPEAKS, cards=True), "steps", PGX),
    "tower poker, cards": Workload(partial(_small_batch, env_id=TOWER_POKER, cards=True), "steps", PGX),
    "both seats, cards": Workload(partial(work.two_seat_batch, num_envs=SMALL_BATCH, cards=True), "steps", PGX),
    "TriPeaks playouts": Workload(partial(work.playouts, game="tripeaks"), "moves", PGX),
    "tower poker playouts": Workload(partial(work.playouts, game="tower-poker"), "moves", PGX),
    SCANNED_PGX: _scanning(in_jax.LEDUC, peer=None),
    "TriPeaks in lax.scan": _scanning("tripeaks"),
    "tower poker in lax.scan": _scanning("tower-poker"),
    "TriPeaks in lax.scan, cards": _scanning("tripeaks", cards=True),
    "tower poker in lax.scan, cards": _scanning("tower-poker", cards=True),
    PPO_ON_PGX: _training(in_jax.LEDUC, peer=None),
    "PPO on TriPeaks, cards": _training("tripeaks", cards=True),
    WIDE_PGX: Workload(partial(_leduc, num_envs=4096), "steps", parallel=False, needs="pgx"),
    "TriPeaks, 4,096 Games": Workload(partial(_branching, game="tripeaks"), "steps", WIDE_PGX, False),
    "tower poker, 4,096 Games": Workload(partial(_branching, game="tower-poker"), "steps", WIDE_PGX, False),
    MCTX: Workload(searching.mctx_leduc, "simulations", parallel=False, needs="mctx"),
    "TriPeaks tree_search": _searching("tripeaks"),
    "tower poker tree_search": _searching("tower-poker"),
    "TriPeaks tree_search, cards": _searching("tripeaks", cards=True),
    "tower poker tree_search, cards": _searching("tower-poker", cards=True),
    BLACKJACK: Workload(partial(work.single_env, env_id="Blackjack-v1"), "steps", parallel=False),
    "TriPeaks, one env": Workload(partial(work.single_env, env_id=TRIPEAKS), "steps", BLACKJACK, False),
    "tower poker, one env": Workload(partial(work.single_env, env_id=TOWER_POKER), "steps", BLACKJACK, False),
    "tower poker, PettingZoo": Workload(partial(work.aec_env, env_id=TOWER_POKER), "steps", BLACKJACK, False),
}


@dataclass(frozen=True)
class Rate:
    """Units a second; `None` where it was not measured."""

    name: str
    unit: str
    one_core: float | None
    all_cores: float | None
    peer: str | None
    ratio: float | None


@dataclass(frozen=True)
class Footprint:
    """One game's scaling on the large batch, its peak memory on the huge one, and its start-up."""

    game: str
    one_thread: float
    two_threads: float | None
    megabytes: float | None
    first_start_seconds: float
    later_start_seconds: float


def measure(rounds: int = 20, announce: Callable[[str], object] = print) -> dict[str, Any]:
    """All the figures, as plain data. Each rate is the median of the trials that fit in `rounds` short rounds."""
    rounds, cores = whole_number(rounds, 1, 1000, "rounds"), usable_cores()
    needed = dict.fromkeys(workload.needs for workload in WORKLOADS.values() if workload.needs)
    missing = [package for package in needed if not find_spec(package)]
    names = [name for name, workload in WORKLOADS.items() if workload.needs not in missing]
    announce("One core")
    one = in_process(1, throughput, names, 1, rounds)
    announce("All cores")
    parallel = [name for name in names if WORKLOADS[name].parallel]
    every = in_process(cores, throughput, parallel, cores, rounds) if cores > 1 else {}
    rates = []
    for name, workload in WORKLOADS.items():
        ratio = one[name] / one[workload.peer] if workload.peer in one else None
        rates.append(Rate(name, workload.unit, one.get(name), every.get(name), workload.peer, ratio))
    footprints = []
    for game, env_id in GAMES.items():
        announce(f"Scaling, memory and start-up of {game}")
        scaled = in_process(min(cores, 2), scaling, env_id, min(cores, 2), rounds)
        megabytes = in_process(cores, peak_megabytes, env_id) if find_spec("resource") else None
        footprints.append(Footprint(game, scaled["1"], scaled.get("2"), megabytes, *start_up_seconds(env_id)))
    packages = ["peaktower", "numba", "numpy", "gymnasium", "pettingzoo"]
    packages += [package for package in needed if package not in missing]
    return {
        "version": VERSION,
        "machine": {"system": platform.system(), "processor": platform.machine(), "cores": cores, "pinned": CAN_PIN},
        "versions": {"Python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in packages},
        "missing": missing,
        "rounds": rounds,
        "rates": list(map(asdict, rates)),
        "footprints": list(map(asdict, footprints)),
    }


def median_rates(trials: dict[str, Trial], rounds: int) -> dict[str, float]:
    """Workloads take turns, so that a busy spell on the machine hits the peers and ours alike."""
    rates: dict[str, list[float]] = {name: [] for name in trials}
    for trial in trials.values():
        trial()  # compiles
    for _ in range(rounds):
        for name, trial in trials.items():
            end = time.perf_counter() + ROUND_SECONDS
            while time.perf_counter() < end:
                units, seconds = trial()
                rates[name].append(units / seconds)
    return {name: statistics.median(found) for name, found in rates.items()}


def throughput(names: Sequence[str], threads: int, rounds: int) -> dict[str, float]:
    return median_rates({name: WORKLOADS[name].prepare(threads) for name in names}, rounds)


def scaling(env_id: str, most_threads: int, rounds: int) -> dict[str, float]:
    counts = range(1, most_threads + 1)
    return median_rates({str(threads): work.vector_env(threads, env_id, LARGE_BATCH) for threads in counts}, rounds)


def peak_megabytes(env_id: str, num_envs: int = HUGE_BATCH) -> float:
    """Of this whole process, after it has stepped a huge batch whose observation space was asked for too."""
    import resource  # Unix only

    envs: Any = gymnasium.make_vec(env_id, num_envs)
    kept = [envs.observation_space, envs.reset(seed=0)]
    for _ in range(10):
        kept[1] = envs.step(envs.batch.ask(RandomBot()))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def start_up_seconds(env_id: str) -> tuple[float, float]:
    """From launching Python to its exit after a first step: on an empty cache, and then the best of three."""
    program = (
        f"import gymnasium; env = gymnasium.make('peaktower.envs:{env_id}'); "
        "env.step(env.reset(seed=0)[1]['action_mask'].argmax())"
    )
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(4):
            start = time.perf_counter()
            _python(program, NUMBA_CACHE_DIR=cache)
            seconds.append(time.perf_counter() - start)
    return seconds[0], min(seconds[1:])


def in_process(cores: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call one of this module's functions in a fresh process that has only so many cores."""
    pin = f"os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-{cores}:])" if CAN_PIN else "pass"
    call = f"from {function.__module__} import {function.__name__} as job; print(json.dumps(job(*{arguments!r})))"
    return json.loads(_python(f"import json, os; {pin}; {call}", JAX_PLATFORMS="cpu").splitlines()[-1])


def _python(program: str, **variables: str) -> str:
    # -P keeps the working folder off the path, where a file of the user's could shadow a package.
    command = [sys.executable, "-P", "-c", program]
    finished = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if finished.returncode:
        raise ChildProcessError(f"a measurement ended with status {finished.returncode}\n{finished.stderr}")
    return finished.stdout
