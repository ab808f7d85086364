"""The work of a search that `peaktower speed` times: ours, and that of mctx on Pgx."""

from typing import Any

import numpy as np

from peaktower.agents import tree_search
from peaktower.envs import Games
from peaktower.experiments.speed.workloads import Trial, timed

ROOTS, SIMULATIONS = 256, 64


def _at_all_stages(game: str, count: int) -> tuple[Games, Any]:
    """Positions from all along random games, and a random legal action for each."""
    games, rng = Games.deal(game, count, seed=0), np.random.default_rng(0)
    kept, actions, seen = games[:], np.zeros(count, np.int64), np.zeros(count)
    while not (over := games.over).all():
        chosen = (rng.random(games.action_mask.shape) * games.action_mask).argmax(axis=1)
        seen += ~over
        # Reservoir sampling: each position of a game is as likely as any other to be the one that stays.
        rows = ~over & (rng.random(count) * seen < 1)
        kept[rows], actions[rows] = games[rows], chosen[rows]
        going = games[~over]
        going.play(chosen[~over])
        games[~over] = going
    return kept, actions


def branching(threads: int, game: str, count: int) -> Trial:
    games, actions = _at_all_stages(game, count)
    rows = np.random.default_rng(0).permutation(count)
    actions = actions[rows]

    def work() -> int:
        copies = games[rows]
        copies.play(actions)
        return len(copies.observe())

    return lambda: timed(work)


def gumbel_search(threads: int, game: str, **observation: bool) -> Trial:
    views = _at_all_stages(game, ROOTS)[0].views()

    def constant(observations: Any, masks: Any) -> tuple[Any, Any]:
        return np.zeros(masks.shape, np.float32), np.zeros(len(masks), np.float32)

    return lambda: timed(lambda: int(tree_search(views, constant, SIMULATIONS, **observation).visits.sum()))


def mctx_leduc(threads: int) -> Trial:
    import jax
    import mctx
    import pgx

    env, key, jnp = pgx.make("leduc_holdem"), jax.random.PRNGKey(0), jax.numpy
    roots = jax.jit(jax.vmap(env.init))(jax.random.split(key, ROOTS))

    def expand(parameters: None, key: Any, actions: Any, before: Any) -> Any:
        after = jax.vmap(env.step)(before, actions, jax.random.split(key, ROOTS))
        turn = jnp.where(after.current_player == before.current_player, 1.0, -1.0)
        leaves = mctx.RecurrentFnOutput(
            reward=after.rewards[jnp.arange(ROOTS), before.current_player],
            discount=jnp.where(after.terminated, 0.0, turn),
            prior_logits=jnp.where(after.legal_action_mask, 0.0, -1e9),
            value=jnp.zeros(ROOTS),
        )
        return leaves, after

    def search(key: Any, roots: Any) -> Any:
        masks = roots.legal_action_mask
        root = mctx.RootFnOutput(prior_logits=jnp.zeros(masks.shape), value=jnp.zeros(ROOTS), embedding=roots)
        found = mctx.gumbel_muzero_policy(None, key, root, expand, SIMULATIONS, invalid_actions=~masks)
        return found.action, found.action_weights

    compiled = jax.jit(search)
    return lambda: timed(lambda: len(jax.block_until_ready(compiled(key, roots))[0]) * SIMULATIONS)
