"""A reference network on the observation `cards`, in plain PyTorch.

It counts which cards share a rank, a suit or a place, or are neighbours. It is told no odds, no hand's category and no
bot's opinion.
"""

from typing import ClassVar

from torch import Tensor, nn

from peaktower.envs.games import game_spec
from peaktower.experiments.card_network.tower_poker import TowerPokerNetwork
from peaktower.experiments.card_network.tripeaks import TriPeaksNetwork


class CardNetwork(nn.Module):
    """An actor and a critic for either game. In tower poker, one set of weights plays every mode and variant.

    Args:
        game: "tripeaks" or "tower-poker".
        width: The number of units in its layers. TriPeaks gets twice as many.
    """

    observation: ClassVar = {"cards": True}
    #: Its values are returns as they stand, so the trainer need not scale them.
    value_unit = 1

    def __init__(self, game: str, width: int = 64) -> None:
        super().__init__()
        self.layers = TowerPokerNetwork(width) if game_spec(game).seats > 1 else TriPeaksNetwork(2 * width)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """(N, actions) logits, which mean nothing for illegal actions, and the mover's (N,) returns still to come."""
        logits, values, *_ = self.layers(observations, masks)
        return logits, values

    def with_towers(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Tower poker only: the same, and the (N, 5) results that the mover expects at the towers, from -1 to 1."""
        return self.layers(observations, masks)
