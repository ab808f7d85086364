"""PPO for TriPeaks in one file of JAX. Copy it and make it yours.

    python -m peaktower.experiments.jax_example --seeds 2 --steps 2000000

All of training is one compiled function, the games included, and `vmap` runs it for several seeds at once. It trains
in any Pgx environment that resets by itself. With two players it is self-play: everything is seen from the side of the
player to move, so a value changes sign whenever the turn passes.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from peaktower.agents import load
from peaktower.arena import TriPeaksMatch, match
from peaktower.envs.pgx import make
from peaktower.evaluators.checks import whole_number

#: The weights and biases of each layer.
Network = list[tuple[Array, Array]]
OBSERVATION = {"lookahead": True}


@dataclass(frozen=True)
class Args:
    #: Networks that are trained side by side, and the seed of them all.
    seeds: int = 2
    seed: int = 0
    #: Moves for each network.
    steps: int = 2_000_000
    #: Games played at once, and the moves of each between updates.
    envs: int = 256
    rollout_steps: int = 16
    #: Gradient steps in the one pass over a rollout.
    minibatches: int = 8
    width: int = 64
    #: It falls to 0 over the run.
    learning_rate: float = 0.003
    gae_lambda: float = 0.8
    clip_range: float = 0.2
    entropy: float = 0.01
    value_weight: float = 0.5
    max_grad_norm: float = 0.5
    reward_scale: float = 0.004
    #: Deals of the closing match.
    test_deals: int = 10_000

    @property
    def updates(self) -> int:
        return -(-self.steps // (self.envs * self.rollout_steps))


class Move(NamedTuple):
    observation: Array
    mask: Array
    action: Array
    log_prob: Array
    value: Array
    reward: Array
    #: 1 where the same player moves next, -1 where the other does, and 0 at an ending.
    carry: Array


def new_network(key: Array, inputs: int, width: int, actions: int) -> Network:
    """Its last output is the value."""
    # The weights are not orthogonal: under `vmap`, JAX's QR decompositions can wait for each other's threads for ever.
    sizes, gains = pairwise([inputs, width, width, actions + 1]), [2**0.5, 2**0.5, 0.01]
    return [
        (jax.random.normal(own_key, size) * gain / size[0] ** 0.5, jnp.zeros(size[1]))
        for own_key, size, gain in zip(jax.random.split(key, len(gains)), sizes, gains, strict=True)
    ]


def evaluate(network: Network, high: Any, observation: Any, mask: Any) -> tuple[Array, Array]:
    """The actions' log-probabilities, and the value. Each input is divided by its highest value."""
    (weights, biases), *later = network
    outputs = observation.astype(jnp.float32) @ (weights / high[:, None]) + biases
    for weights, biases in later:
        outputs = jax.nn.relu(outputs) @ weights + biases
    return jax.nn.log_softmax(jnp.where(mask, outputs[..., :-1], -1e9)), outputs[..., -1]


def train(
    args: Args, init: Callable[..., Any], step: Callable[..., Any], high: Any, key: Array
) -> tuple[Network, Array]:
    """A trained network, and for each update the rewards that it saw and the games that ended."""
    schedule = optax.linear_schedule(args.learning_rate, 0, args.updates * args.minibatches)
    optimizer = optax.chain(optax.clip_by_global_norm(args.max_grad_norm), optax.adam(schedule, eps=1e-5))
    rows = jnp.arange(args.envs)

    def play(network: Network, state: Any, key: Array) -> tuple[Any, Move]:
        keys = jax.random.split(key, args.envs + 1)
        log_probs, value = evaluate(network, high, state.observation, state.legal_action_mask)
        # One random number for each game, where `jax.random.categorical` would draw one for each action.
        bounds = jnp.exp(log_probs).cumsum(axis=1)
        action = (bounds > jax.random.uniform(keys[0], (args.envs, 1)) * bounds[:, -1:]).argmax(axis=1)
        after = jax.vmap(step)(state, action, keys[1:])
        carry = jnp.where(after.current_player == state.current_player, 1.0, -1.0) * ~after.terminated
        reward, log_prob = after.rewards[rows, state.current_player], log_probs[rows, action]
        return after, Move(state.observation, state.legal_action_mask, action, log_prob, value, reward, carry)

    def look_back(following: tuple[Array, Array], move: Move) -> tuple[tuple[Array, Array], Array]:
        """Generalised advantage estimation, with no discount."""
        value, advantage = following
        advantage = args.reward_scale * move.reward + move.carry * (value + args.gae_lambda * advantage) - move.value
        return (move.value, advantage), advantage

    def loss(network: Network, moves: Move, advantage: Array) -> Array:
        log_probs, value = evaluate(network, high, moves.observation, moves.mask)
        ratio = jnp.exp(jnp.take_along_axis(log_probs, moves.action[:, None], 1)[:, 0] - moves.log_prob)
        scaled = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        gain = jnp.minimum(ratio * scaled, ratio.clip(1 - args.clip_range, 1 + args.clip_range) * scaled)
        value_error, entropy = (value - moves.value - advantage) ** 2, -(log_probs * jnp.exp(log_probs)).sum(axis=1)
        return (args.value_weight * value_error - gain - args.entropy * entropy).mean()

    def learn(learner: tuple[Network, Any], minibatch: tuple[Move, Array]) -> tuple[tuple[Network, Any], None]:
        network, memory = learner
        changes, memory = optimizer.update(jax.grad(loss)(network, *minibatch), memory)
        return (optax.apply_updates(network, changes), memory), None

    def update(run: tuple[Any, Any], key: Array) -> tuple[tuple[Any, Any], Array]:
        (learner, state), keys = run, jax.random.split(key, args.rollout_steps + 1)
        state, moves = jax.lax.scan(partial(play, learner[0]), state, keys[1:])
        last_value = evaluate(learner[0], high, state.observation, state.legal_action_mask)[1]
        _, advantages = jax.lax.scan(look_back, (last_value, jnp.zeros(args.envs)), moves, reverse=True)
        order = jax.random.permutation(keys[0], advantages.size).reshape(args.minibatches, -1)
        minibatches = jax.tree.map(lambda each: each.reshape(-1, *each.shape[2:])[order], (moves, advantages))
        learner, _ = jax.lax.scan(learn, learner, minibatches)
        return (learner, state), jnp.array([moves.reward.sum(), (moves.carry == 0).sum()])

    for_games, for_network, for_updates = jax.random.split(key, 3)
    state = jax.vmap(init)(jax.random.split(for_games, args.envs))
    network = new_network(for_network, len(high), args.width, state.legal_action_mask.shape[1])
    start = (network, optimizer.init(network)), state
    ((network, _), _), totals = jax.lax.scan(update, start, jax.random.split(for_updates, args.updates))
    return network, totals


def main(args: Args) -> TriPeaksMatch:
    for name in ("seeds", "steps", "envs", "rollout_steps", "minibatches", "width", "test_deals"):
        whole_number(getattr(args, name), 1, 10**10, name)
    if args.envs * args.rollout_steps % args.minibatches:
        raise ValueError("the minibatches must divide a rollout's moves evenly")
    env, started = make("tripeaks", autoreset="same-step", **OBSERVATION), time.perf_counter()
    high, keys = env.layout.high.astype(np.float32), jax.random.split(jax.random.key(args.seed), args.seeds)
    networks, totals = jax.jit(jax.vmap(partial(train, args, env.init, env.step, high)))(keys)

    points, games = np.asarray(totals)[:, -max(args.updates // 10, 1) :].sum(axis=1).T
    scores, seconds = points / games.clip(1), time.perf_counter() - started
    print(f"Trained in {seconds:.0f} s. Each seed's mean score in its last tenth: {scores.round()}")
    network = jax.tree.map(lambda each: each[scores.argmax()], networks)

    @jax.jit
    def choose(observations: Array, masks: Array) -> Array:
        return evaluate(network, high, observations, masks)[0].argmax(axis=1)

    def policy(observations: Any, masks: Any) -> Any:
        """The rows are padded to a power of two, since JAX compiles again for each new size."""
        padding = ((0, (1 << (len(masks) - 1).bit_length()) - len(masks)), (0, 0))
        return np.asarray(choose(np.pad(observations, padding), np.pad(masks, padding)))[: len(masks)]

    bot = load("tripeaks", policy, batched=True, **OBSERVATION)
    result = match(
        "tripeaks", bot, "greedy", names=["jax", "greedy"], deals=args.test_deals, deal_set="test", workers=0
    )
    print(result)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for setting in fields(Args):
        name, default = setting.name.replace("_", "-"), setting.default
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default!r}")
    try:
        main(Args(**vars(parser.parse_args())))
    except ValueError as mistake:
        parser.error(str(mistake))
