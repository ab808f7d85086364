"""The work that `peaktower speed` times inside JAX. The same code runs our environments and Pgx's Leduc.

Each function imports JAX for itself, since it is optional.
"""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from peaktower.experiments.speed.workloads import WARM_UP_STEPS, Trial, timed

LEDUC = "leduc_holdem"
_SCANNED_STEPS, _TRAINED_STEPS = 64, 8192


def _resetting(game: str, **settings: Any) -> tuple[Any, Callable[..., Any]]:
    """An environment, and its step with a reset in the same step."""
    import pgx
    from pgx.experimental import auto_reset

    from peaktower.envs.pgx import make

    if game == LEDUC:
        env = pgx.make(LEDUC)
        return env, auto_reset(env.step, env.init)
    env = make(game, autoreset="same-step", **settings)
    return env, env.step


def stepping(threads: int, game: str, num_envs: int, *, scanned: bool = False, **settings: Any) -> Trial:
    """Random legal actions and the keys are made beforehand, so that only the steps are timed."""
    import jax
    from pgx.experimental import act_randomly

    env, one_step = _resetting(game, **settings)
    step, key = jax.jit(jax.vmap(one_step)), jax.random.PRNGKey(0)
    state, moves = jax.jit(jax.vmap(env.init))(jax.random.split(key, num_envs)), deque[Any](maxlen=_SCANNED_STEPS)

    @jax.jit
    def choose(key: Any, masks: Any) -> Any:
        key, for_actions, for_step = jax.random.split(key, 3)
        return key, act_randomly(for_actions, masks), jax.random.split(for_step, num_envs)

    def single_step() -> tuple[int, float]:
        nonlocal key, state
        key, *move = jax.block_until_ready(choose(key, state.legal_action_mask))
        moves.extend([move] * scanned)
        began = time.perf_counter()
        state = jax.block_until_ready(step(state, *move))
        return num_envs, time.perf_counter() - began

    @jax.jit
    def scan(state: Any, moves: Any) -> Any:
        return jax.lax.scan(lambda state, move: (step(state, *move), None), state, moves)[0]

    for _ in range(WARM_UP_STEPS):
        single_step()
    if not scanned:
        return single_step
    start = state
    for _ in range(_SCANNED_STEPS):
        single_step()
    stacked = jax.device_put(jax.tree.map(lambda *each: np.stack(each), *moves))
    return lambda: timed(lambda: len(jax.block_until_ready(scan(start, stacked)).rewards) * _SCANNED_STEPS)


def training(threads: int, game: str, **settings: Any) -> Trial:
    import jax

    from peaktower.experiments.jax_example import Args, train

    env, step = _resetting(game, **settings)
    args, high = Args(steps=_TRAINED_STEPS), np.ones(env.observation_shape, np.float32)
    compiled, key = jax.jit(partial(train, args, env.init, step, high)), jax.random.key(0)

    def work() -> int:
        jax.block_until_ready(compiled(key))
        return args.steps

    return lambda: timed(work)
