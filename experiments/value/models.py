"""The value networks in PyTorch, for training. Their parameters share memory with the compiled network."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from peaktower.agents.kernel_types import Structs
from peaktower.agents.tower_poker import value as tower_poker
from peaktower.agents.tripeaks import value as tripeaks
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.experiments.layers import RecordModule


class ValueModel(RecordModule):
    def loss(self, parts: Structs, targets: Tensor) -> Tensor:
        raise NotImplementedError


class TriPeaksModel(ValueModel):
    def forward(self, parts: Structs) -> Tensor:
        """(N, 1): the points to come, in `POINTS_UNIT`s."""
        return self.dense("points", self.dense("head", self.sparse("position", parts)[:, 0].relu()).relu())

    def loss(self, parts: Structs, targets: Tensor) -> Tensor:
        return mse_loss(self(parts), targets / tripeaks.POINTS_UNIT)


class TowerPokerModel(ValueModel):
    def forward(self, parts: Structs) -> Tensor:
        """(N, 6): the logits of the result and of each tower."""
        summaries = self.dense("summary", self.sparse("tower", parts[:, :TOWERS]).relu()).relu()
        towers = self.dense("chance", summaries)[..., 0]
        # No gradient flows back from the head, so that the towers' chances do not become whatever suits it.
        ranked = towers.detach().sort().values.clamp(-tower_poker.LOGIT_LIMIT, tower_poker.LOGIT_LIMIT)
        pooled = torch.cat([summaries.sum(1), ranked / tower_poker.LOGIT_SCALE], 1)
        pooled_weights = self.get_parameter("whole")[tower_poker.POOLED : tower_poker.WHOLE_INPUTS]
        whole = self.sparse("whole", parts[:, TOWERS:])[:, 0] + pooled @ pooled_weights
        return torch.cat([self.dense("result", self.dense("head", whole.relu()).relu()), towers], 1)

    def loss(self, parts: Structs, targets: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(self(parts), targets, reduction="none")
        return losses[:, 0].mean() + losses[:, 1:].mean()


MODELS = {"tripeaks": TriPeaksModel, "tower-poker": TowerPokerModel}
