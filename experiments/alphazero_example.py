"""AlphaZero-style training for either game in one file of plain PyTorch. Copy it and make it yours.

    python -m peaktower.experiments.alphazero_example --game tower-poker --out runs/alphazero

Each round plays new games to their end, with a tree search at every move. The network then learns the search's
weights as its policy, and the returns still to come as its value. It sees no other bot's moves.
"""

import argparse
import json
import time
from collections import deque
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import nn

from peaktower.agents import TreeSearchBot, tree_search
from peaktower.arena import Estimate, measure
from peaktower.envs import Games
from peaktower.experiments.card_network import CardNetwork

Array = NDArray[Any]
#: The return that counts as 1 in the loss and in `value_range`.
UNITS = {"tripeaks": 500.0, "tower-poker": 1.0}


@dataclass
class Args:
    #: tripeaks or tower-poker.
    game: str = "tower-poker"
    seed: int = 0
    device: str = "cpu"
    #: The budget: rounds of playing and learning, and the games of each.
    rounds: int = 32
    games: int = 128
    #: Simulations for each move, and the most moves that a search tries.
    simulations: int = 16
    contenders: int = 8
    #: The difference in the network's values that counts in full. Without it, the search magnifies their noise.
    value_range: float = 0.25
    #: 1 learns the games' own returns. Less mixes in the search's later values, which carry less of the cards' luck.
    td_lambda: float = 0.8
    #: A round ends with one pass over the moves of so many latest rounds.
    window: int = 3
    batch_size: int = 256
    #: It falls to 0 over the run.
    learning_rate: float = 0.003
    value_weight: float = 2.0
    max_grad_norm: float = 1.0
    #: Validation deals of a measurement, and the rounds between measurements.
    deals: int = 1000
    measure_every: int = 4
    #: Simulations for each move in the closing measurement with search.
    final_simulations: int = 32
    #: A new folder for the curve and the network's `state_dict`, if they are to be kept.
    out: str = ""


def search_options(args: Args) -> dict[str, Any]:
    return {"contenders": args.contenders, "value_range": args.value_range * UNITS[args.game]}


def returns_to_come(rewards: Array, values: Array, movers: Array, live: Array, td_lambda: float) -> Array:
    """Each mover's TD(lambda) return. `rewards` are (moves, games, seats), and the rest (moves, games).

    A tower poker seat moves twice running, so a value's sign follows the mover and does not simply alternate.
    """
    targets, ahead = np.zeros_like(values), np.zeros(rewards.shape[1:])
    for step in reversed(range(len(rewards))):
        is_mover = movers[step, :, None] == np.arange(rewards.shape[2])
        ahead = ahead + rewards[step]
        targets[step] = (ahead * is_mover).sum(1)
        searched = np.where(is_mover, 1, -1) * values[step, :, None]
        ahead = (td_lambda * ahead + (1 - td_lambda) * searched) * live[step, :, None]
    return targets


def self_play(network: CardNetwork, args: Args, rng: np.random.Generator) -> list[Array]:
    """The observation, mask, search weights and value target of every move of some new games."""
    # Seeded deals come from another stream than the validation and test deals do.
    games, moves = Games.deal(args.game, args.games, seed=int(rng.integers(2**62))), []
    while not games.over.all():
        views, mover, live, before = games.views(), games.to_move.copy(), ~games.over, games.returns.copy()
        # With one seed throughout, a row would explore with the same noise at every move.
        seed = int(rng.integers(2**62))
        found = tree_search(views, network, args.simulations, seed=seed, **search_options(args))
        games.play(found.actions)
        reward = games.returns - before
        moves.append((views.observe(cards=True), views.action_mask, found.weights, reward, found.values, mover, live))
    *columns, rewards, values, movers, live = map(np.stack, zip(*moves, strict=True))
    targets = returns_to_come(rewards, values, movers, live, args.td_lambda)
    return [column[live] for column in (*columns, targets)]


def learn(network: CardNetwork, optimizer: torch.optim.Optimizer, samples: list[Array], args: Args) -> None:
    """One pass over the samples."""
    observations, masks, weights, targets = (torch.as_tensor(column, device=args.device) for column in samples)
    for rows in torch.split(torch.randperm(len(targets)), args.batch_size):
        logits, values = network(observations[rows], masks[rows])
        policy_loss = nn.functional.cross_entropy(logits.masked_fill(masks[rows] == 0, -1e8), weights[rows])
        value_loss = ((values - targets[rows]) / UNITS[args.game]).square().mean()
        optimizer.zero_grad()
        (policy_loss + args.value_weight * value_loss).backward()
        nn.utils.clip_grad_norm_(network.parameters(), args.max_grad_norm)
        optimizer.step()


def save(args: Args, network: CardNetwork, curve: dict[int, Estimate], searched: Estimate) -> None:
    out = Path(args.out)
    torch.save(network.state_dict(), out / "network.pt")
    points = [{"moves": moves, **score.as_json()} for moves, score in curve.items()]
    record = {"args": asdict(args), "curve": points, "with_search": searched.as_json()}
    (out / "curve.json").write_text(json.dumps(record, indent=1), "utf-8")

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    scores, low, high = np.transpose([(score.value, *score.interval) for score in curve.values()])
    axes.plot(list(curve), scores, "o-", markersize=4, label="the network alone")
    axes.fill_between(list(curve), low, high, alpha=0.2)
    error = [[searched.value - searched.low], [searched.high - searched.value]]
    label = f"with search, {args.final_simulations} simulations"
    axes.errorbar(max(curve), searched.value, error, fmt="s", color="C1", markersize=4, capsize=3, label=label)
    axes.set_title(f"{args.game}: mean and 95% interval over {args.deals:,} validation deals")
    axes.set(xlabel="moves of self-play", ylabel="points" if args.game == "tripeaks" else "score against greedy")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    if args.game == "tower-poker":
        axes.yaxis.set_major_formatter("{x:.0%}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(out / "curve.png", dpi=130)


def train(args: Args) -> tuple[dict[int, Estimate], Estimate]:
    """The network's scores by the moves that it has learned from, and its last score with search."""
    if args.game not in UNITS:
        raise ValueError(f"the game must be {' or '.join(UNITS)}, not {args.game!r}")
    for name in ("rounds", "window", "batch_size", "measure_every", "final_simulations"):
        if getattr(args, name) < 1:
            raise ValueError(f"{name} must be at least 1")
    if args.out:
        if Path(args.out).exists():
            raise ValueError(f"{args.out} already exists")
        Path(args.out).mkdir(parents=True)
    torch.manual_seed(args.seed)
    # The module serves as it stands, both as a bot and as the search's evaluator.
    rng, network = np.random.default_rng(args.seed), CardNetwork(args.game).to(args.device)
    optimizer = torch.optim.Adam(network.parameters(), args.learning_rate)
    style = ".0f" if args.game == "tripeaks" else ".1%"

    recent: deque[list[Array]] = deque(maxlen=args.window)
    curve, moves, started = {}, 0, time.perf_counter()
    for done in range(args.rounds + 1):
        if done % args.measure_every == 0 or done == args.rounds:
            curve[moves] = measure(args.game, network, deals=args.deals, deal_set="validation")
            seconds = time.perf_counter() - started
            print(f"{moves:>11,} moves  {seconds:5.0f} s  the network alone: {curve[moves]:{style}}", flush=True)
        if done < args.rounds:
            recent.append(self_play(network, args, rng))
            moves += len(recent[-1][0])
            optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - done / args.rounds)
            learn(network, optimizer, [np.concatenate(column) for column in zip(*recent, strict=True)], args)

    bot = TreeSearchBot(args.game, network, simulations=args.final_simulations, **search_options(args))
    searched = measure(args.game, bot, deals=args.deals, deal_set="validation")
    print(f"With {args.final_simulations:,} simulations a move: {searched:{style}}")
    if args.out:
        save(args, network, curve, searched)
    return curve, searched


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for setting in fields(Args):
        name, default = setting.name.replace("_", "-"), setting.default
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default!r}")
    try:
        train(Args(**vars(parser.parse_args())))
    except ValueError as mistake:
        parser.error(str(mistake))
