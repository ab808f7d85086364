"""The sizes of the presets, and how long their exact answers take. It prints the table in docs/variants.md.

    python -m peaktower.experiments.exact_costs [--openspiel]

Each time is by the wall clock, includes building the tree, and leaves out compiling.
"""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
import typer
from torch import nn

from peaktower.agents import best_response, load, solve_equilibrium
from peaktower.agents.exact.tree import GameTree
from peaktower.envs.tower_poker import observation, rules

PRESETS = ("tiny", "small")
WIDTH = 128


def untrained_network() -> Any:
    """A user's torch network. It gives every legal move a chance, so it is asked at every information state."""
    sizes = observation.layout().size, WIDTH, WIDTH
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Linear(WIDTH, rules.ACTIONS))

    @torch.no_grad()
    def chances(observations: Any, masks: Any) -> torch.Tensor:
        logits = network(torch.as_tensor(observations).float())
        return logits.masked_fill(torch.as_tensor(masks) == 0, -torch.inf).softmax(1)

    return load("tower-poker", chances, policy=True)


def timed(work: Callable[[str], float]) -> Callable[[str], str]:
    def cell(variant: str) -> str:
        began = time.perf_counter()
        return f"{work(variant):.4f} in {time.perf_counter() - began:.3g} s"

    return cell


def by_openspiel(variant: str) -> float:
    import pyspiel

    import peaktower.envs.openspiel  # noqa: F401

    game = pyspiel.load_game("peaktower_tower_poker", {"variant": variant})
    return float(pyspiel.exploitability(game, pyspiel.UniformRandomPolicy(game)))


def main(openspiel: bool = False) -> None:
    """With --openspiel it also times OpenSpiel on tiny, which takes minutes."""
    torch.manual_seed(0)
    network = untrained_network()
    rows: dict[str, Callable[[str], str]] = {
        "endings": lambda name: f"{GameTree(symmetric=False, variant=name).endings:,}",
        "information states with a choice": lambda name: f"{len(GameTree(symmetric=False, variant=name).infostates):,}",
        "seat 0's value, solved to 0.001": timed(lambda name: solve_equilibrium(variant=name).value),
        "exploitability of `random`": timed(lambda name: best_response("random", variant=name).exploitability),
        "of `greedy`": timed(lambda name: best_response("greedy", variant=name).exploitability),
        f"of an untrained torch network with two layers of {WIDTH}": timed(
            lambda name: best_response(network, variant=name).exploitability
        ),
    }
    print("| |", " | ".join(f"`{name}`" for name in PRESETS), "|\n| --- | ---: | ---: |")
    for label, cell in rows.items():
        cell("tiny")  # compiles
        print(f"| {label} |", " | ".join(map(cell, PRESETS)), "|", flush=True)
    if openspiel:
        print(f"| of uniform play, by OpenSpiel through the adapter | {timed(by_openspiel)('tiny')} | |")


if __name__ == "__main__":
    typer.run(main)
