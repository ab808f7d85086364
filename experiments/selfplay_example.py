"""Self-play PPO for tower poker in one file of plain PyTorch. Copy it and make it yours.

    python -m peaktower.experiments.selfplay_example --steps 1000000 --mode wild

One network plays both seats of a `TowerPokerBatch` and learns from both. Everything is seen from the side of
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
from peaktower.envs import Bot, TowerPokerBatch, Views
from peaktower.envs.tower_poker.observation import layout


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


class Network(nn.Module):
    """Scores each pair of a card and a tower with the same weights. A flat MLP learns next to nothing here."""

    # A hand of 5, the joker or the card kept in its place, and the card drawn or face up.
    CANDIDATES = 7

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.tower = nn.Sequential(nn.Linear(14, width), nn.ReLU(), nn.Linear(width, width))
        self.card = nn.Linear(8, width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))
        self.whole = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 267) log-probabilities, hugely negative for illegal actions, and (N,) values for the seat to move."""

        def field(name: str, *shape: int) -> Tensor:
            return observation[:, layout().slice_of(name)].float().view(len(observation), *shape)

        sides, height, hand = field("side", 2, 5, 4, 13), field("height", 2, 5), field("hand", 4, 13)
        ranks, suits = sides.sum(3), sides.sum(4)
        most, top_rank = (ranks + torch.arange(13, device=ranks.device) / 100).max(3)
        suited = suits.amax(3) == suits.sum(3)
        each_side = [height / 2, most, top_rank / 12, (ranks > 0).sum(3) / 2, suited, field("joker_on_side", 2, 5)]
        both = [field("hidden_left", 1, 1) / 20, field("joker_in_reserve", 2, 1)[:, :1]]
        towers = self.tower(torch.cat([*each_side, *(row.expand(-1, -1, 5) for row in both)], 1).mT)
        value, draw = self.whole(towers.mean(1)).unbind(1)

        # The cards that could be placed, now or after taking the face-up one. Card 52 is the joker.
        face_up = field("face_up", 52) * (1 - field("placing", 1))
        offered = torch.cat([hand.flatten(1) + 2 * face_up, field("joker_in_reserve", 2)[:, :1]], 1)
        cards = offered.topk(self.CANDIDATES).indices  # the face-up card comes first
        real = (cards < 52)[..., None]
        rank = nn.functional.one_hot(cards % 13, 13).float() * real
        suit = nn.functional.one_hot(cards // 13 % 4, 4).float() * real
        has_room = height[:, :1] < 5
        same_rank, same_suit = rank @ ranks[:, 0].mT * has_room, suit @ suits[:, 0].mT
        relations = torch.broadcast_tensors(  # type: ignore[no-untyped-call]
            same_rank,
            same_rank.sum(2, keepdim=True) - same_rank,
            same_suit * (same_suit == height[:, :1]) / 2,
            (same_suit < height[:, :1]).float(),
            rank @ hand.sum(1)[..., None],
            suit @ hand.sum(2)[..., None] / 2,
            cards[..., None] % 13 / 12,
            (~real).float(),
        )
        scores = self.score(self.card(torch.stack(relations, 3)) + towers[:, None])[..., 0]

        take = scores[:, 0].masked_fill(~has_room[:, 0], -1e8).amax(1)
        placements = scores.new_zeros(len(cards), 53, 5).scatter(1, cards[..., None].expand_as(scores), scores)
        logits = torch.cat([draw[:, None], take[:, None], placements.flatten(1)], 1)
        return logits.masked_fill(mask == 0, -1e8).log_softmax(1), value


class Player(Bot):
    """The network as a bot, for matches. It plays its likeliest move."""

    def __init__(self, network: nn.Module, device: str = "cpu") -> None:
        self.network, self.device = network, device

    @torch.no_grad()
    def act_batch(self, views: Views, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        inputs = (torch.as_tensor(array, device=self.device) for array in (views.observation, views.action_mask))
        return self.network(*inputs)[0].argmax(1).cpu().numpy()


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
    # Tower points arrive sooner than the win does, and so teach faster.
    batch = TowerPokerBatch(args.envs, mode=args.mode, seed=args.seed, reward="points", on_illegal="raise")
    network = Network().to(args.device)
    optimizer = torch.optim.Adam(network.parameters(), args.learning_rate, eps=1e-5)

    def tensors(*arrays: NDArray[np.generic]) -> list[Tensor]:
        return [torch.as_tensor(array, device=args.device) for array in arrays]

    now, started = batch.reset(), time.perf_counter()
    rollout_size = args.envs * args.rollout_steps
    for steps in range(0, args.steps, rollout_size):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - steps / args.steps)

        # Play.
        rollout = []
        with torch.no_grad():
            for _ in range(args.rollout_steps):
                observation, mask = tensors(now.observation, now.action_mask)
                log_probs, value = network(observation, mask)
                # The largest of log-probabilities with Gumbel noise is a sample.
                action = (log_probs - (-torch.rand_like(log_probs).clamp(min=1e-20).log()).log()).argmax(
                    1, keepdim=True
                )
                mover, now = now.to_move, batch.step(action[:, 0].cpu().numpy())
                carry = (np.where(now.to_move == mover, 1, -1) * ~now.done).astype(np.float32)
                outcome = tensors(now.mover_reward / 2, carry)
                rollout.append((observation, mask, action, log_probs.gather(1, action), value, *outcome))
            last_value = network(*tensors(now.observation, now.action_mask))[1]
        *moves, values, rewards, carries = map(torch.stack, zip(*rollout, strict=True))
        advantages = advantages_of(rewards, values, last_value, carries, args.gae_lambda)
        samples = [column.flatten(0, 1) for column in (*moves, advantages, advantages + values)]

        # Learn.
        for _ in range(args.epochs):
            for rows in torch.split(torch.randperm(rollout_size), args.batch_size):
                observation, mask, action, old_log_prob, advantage, target = (column[rows] for column in samples)
                log_probs, value = network(observation, mask)
                ratio = (log_probs.gather(1, action) - old_log_prob).exp()[:, 0]
                advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
                clipped = ratio.clamp(1 - args.clip_range, 1 + args.clip_range)
                policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
                value_loss, entropy = (value - target).square().mean(), -(log_probs * log_probs.exp()).sum(1).mean()
                optimizer.zero_grad()
                (policy_loss + args.value_weight * value_loss - args.entropy * entropy).backward()
                nn.utils.clip_grad_norm_(network.parameters(), args.max_grad_norm)
                optimizer.step()
        done = steps + rollout_size
        speed = done / (time.perf_counter() - started)
        print(f"{done:>11,} steps  value loss {value_loss:.3f}  entropy {entropy:.2f}  {speed:,.0f} steps a second")

    if args.save:
        Path(args.save).parent.mkdir(parents=True, exist_ok=True)
        torch.save(network.state_dict(), args.save)
    player = Player(network, args.device)
    score = measure("tower-poker", player, "greedy", deals=args.test_deals, deal_set="test", mode=args.mode)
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
