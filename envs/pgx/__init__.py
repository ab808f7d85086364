"""Both games as Pgx environments, whose pure functions work under `jit`, `vmap` and `scan`."""

from peaktower.evaluators.extras import install_advice

try:
    import pgx  # noqa: F401
except ImportError as error:
    raise ImportError(f"JAX and Pgx are an optional extra: {install_advice('jax')}") from error

from peaktower.envs.pgx.env import Env, make
from peaktower.envs.pgx.state import State

__all__ = ["Env", "State", "make"]
