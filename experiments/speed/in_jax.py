"""The work that `peaktower speed` times inside JAX. The same code runs our environments and Pgx's Leduc.

Each function imports JAX for itself, since it is optional.
"""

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

    env, one_step = _resetting(game, **settings)
    step, rng = jax.jit(jax.vmap(one_step)), np.random.default_rng(0)

    def new_keys() -> Any:
        return rng.integers(1 << 32, size=(num_envs, 2), dtype=np.uint32)

    def random_move(state: Any) -> tuple[Any, Any]:
        legal = np.asarray(state.legal_action_mask).cumsum(axis=1, dtype=np.int8)
        return (legal > rng.integers(legal[:, -1:], dtype=np.int8)).argmax(axis=1).astype(np.int32), new_keys()

    state = jax.jit(jax.vmap(env.init))(new_keys())
    for _ in range(WARM_UP_STEPS):
        state = step(state, *random_move(state))
    start, moves = state, []
    for _ in range(_SCANNED_STEPS):
        moves.append(jax.device_put(random_move(state)))
        state = step(state, *moves[-1])
    stacked = jax.device_put(jax.tree.map(lambda *each: np.stack(each), *moves))

    @jax.jit
    def scan(state: Any, moves: Any) -> Any:
        return jax.lax.scan(lambda state, move: (step(state, *move), None), state, moves)[0]

    def work() -> int:
        if scanned:
            jax.block_until_ready(scan(start, stacked))
        else:
            state = start
            for move in moves:
                state = jax.block_until_ready(step(state, *move))
        return num_envs * _SCANNED_STEPS

    return lambda: timed(work)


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
