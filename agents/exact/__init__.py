"""Exact answers for the small variants of tower poker: best responses, equilibria, and the bots that play them."""

from peaktower.agents.exact.table import TableBot
from peaktower.agents.networks.weights import SavedWeights


def from_weights(weights: SavedWeights, seed: int | None = 0) -> TableBot:
    return TableBot.from_weights(weights, seed)
