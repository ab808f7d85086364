"""Self-play PPO for tower poker in one file of plain PyTorch. Copy it and make it yours.

    python -m peaktower.experiments.selfplay_example --steps 1000000 --mode wild

One `CardNetwork` plays both seats of a `TowerPokerBatch` and learns from both. Everything is seen from the side of
the seat to move, so a value changes sign whenever the turn passes. A seat moves twice running, to draw and
to place, which is why the sign follows `to_move` and does not simply alternate.
"""

import argparse
import time
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from peaktower.arena import Estimate, measure
from peaktower.envs import TowerPokerBatch
from peaktower.experiments.card_network import CardNetwork


@dataclass
class Args:
    #: classic, wild, split or random.
    mode: str = "classic"
    seed: int = 0
    device: str = "cpu"
    #: Moves in all, counting both seats.
    steps: int = 1_000_000
    #: Games played at once, and the moves of each between updates.
    envs: int = 256
    rollout_steps: int = 48
    #: Passes over a rollout, and the moves in a gradient step.
    epochs: int = 1
    batch_size: int = 512
    #: It falls to 0 over the run.
    learning_rate: float = 0.005
    gae_lambda: float = 0.85
    clip_range: float = 0.2
    entropy: float = 0.01
    value_weight: float = 0.5
    max_grad_norm: float = 0.5
    #: Deals of the closing match against `greedy`.
    test_deals: int = 500
    #: A new file for the network's `state_dict`, if it is to be kept.
    save: str = ""


def advantages_of(rewards: Tensor, values: Tensor, last_value: Tensor, carry: Tensor, gae_lambda: float) -> Tensor:
    """GAE for two seats. `carry` is 1 where the same seat moves next, -1 where the other does, and 0 at an ending."""
    advantages, following, next_value = torch.zeros_like(rewards), torch.zeros_like(last_value), last_value
    for step in reversed(range(len(rewards))):
        following = rewards[step] + carry[step] * (next_value + gae_lambda * following) - values[step]
        advantages[step], next_value = following, values[step]
    return advantages


def train(args: Args) -> Estimate:
    if args.save and Path(args.save).exists():
        raise ValueError(f"{args.save} already exists")
    torch.manual_seed(args.seed)
    batch = TowerPokerBatch(args.envs, mode=args.mode, seed=args.seed, cards=True, on_illegal="raise")
    network = CardNetwork("tower-poker").to(args.device)
    optimizer = torch.optim.Adam(network.parameters(), args.learning_rate, eps=1e-5)

    def tensors(*arrays: NDArray[np.generic]) -> list[Tensor]:
        return [torch.as_tensor(array, device=args.device) for array in arrays]

    def forward(observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 267) log-probabilities, hugely negative for illegal actions, and (N,) values for the seat to move."""
        logits, value = network(observation, mask)
        return logits.masked_fill(mask == 0, -1e8).log_softmax(1), value

    now, started = batch.reset(), time.perf_counter()
    rollout_size = args.envs * args.rollout_steps
    for steps in range(0, args.steps, rollout_size):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - steps / args.steps)

        # Play.
        rollout = []
        with torch.no_grad():
            for _ in range(args.rollout_steps):
                observation, mask = tensors(now.observation, now.action_mask)
                log_probs, value = forward(observation, mask)
                # The largest of log-probabilities with Gumbel noise is a sample.
                action = (log_probs - (-torch.rand_like(log_probs).clamp(min=1e-20).log()).log()).argmax(
                    1, keepdim=True
                )
                mover, now = now.to_move, batch.step(action[:, 0].cpu().numpy())
                carry = (np.where(now.to_move == mover, 1, -1) * ~now.done).astype(np.float32)
                outcome = tensors(now.mover_reward, carry)
                rollout.append((observation, mask, action, log_probs.gather(1, action), value, *outcome))
            last_value = network(*tensors(now.observation, now.action_mask))[1]
        *moves, values, rewards, carries = map(torch.stack, zip(*rollout, strict=True))
        advantages = advantages_of(rewards, values, last_value, carries, args.gae_lambda)
        samples = [column.flatten(0, 1) for column in (*moves, advantages, advantages + values)]

        # Learn.
        for _ in range(args.epochs):
            for rows in torch.split(torch.randperm(rollout_size), args.batch_size):
                observation, mask, action, old_log_prob, advantage, target = (column[rows] for column in samples)
                log_probs, value = forward(observation, mask)
                ratio = (log_probs.gather(1, action) - old_log_prob).exp()[:, 0]
                advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
                clipped = ratio.clamp(1 - args.clip_range, 1 + args.clip_range)
                policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
                value_loss, entropy = (value - target).square().mean(), -(log_probs * log_probs.exp()).sum(1).mean()
                optimizer.zero_grad()
                loss = policy_loss + args.value_weight * value_loss - args.entropy * entropy
                loss.backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(network.parameters(), args.max_grad_norm)
                optimizer.step()
        done = steps + rollout_size
        speed = done / (time.perf_counter() - started)
        print(f"{done:>11,} steps  value loss {value_loss:.3f}  entropy {entropy:.2f}  {speed:,.0f} steps a second")

    if args.save:
        Path(args.save).parent.mkdir(parents=True, exist_ok=True)
        torch.save(network.state_dict(), args.save)
    # A module is a bot as it stands, and plays its likeliest move.
    score = measure("tower-poker", network, "greedy", deals=args.test_deals, deal_set="test", mode=args.mode)
    print(f"Score against greedy on {args.test_deals:,} unseen deals: {score:.1%}")
    return score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for setting in fields(Args):
        name, default = setting.name.replace("_", "-"), setting.default
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default!r}")
    try:
        train(Args(**vars(parser.parse_args())))
    except ValueError as mistake:
        parser.error(str(mistake))
