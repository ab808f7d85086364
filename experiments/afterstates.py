"""A policy on the `afterstates` observation, for MaskablePPO or for your own loop."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor

from peaktower.agents.games import bots_of
from peaktower.agents.networks.afterstates import afterstate_sizes, read_afterstates
from peaktower.agents.networks.sparse import MAX_WIDTH
from peaktower.envs.games import game_spec
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.evaluators.checks import whole_number
from peaktower.experiments.layers import RecordModule
from peaktower.experiments.policy import LegalMovePolicy, LegalMoves, PolicyNetwork, Rows, log_softmax_by_position


class AfterstateNetwork(PolicyNetwork, RecordModule):
    """An actor and a critic that give each legal move a logit and a value, from the position after it.

    The value of a position is the policy's mean of its moves' values.

    Args:
        game: "tripeaks" or "tower-poker".
        width: The number of units in the layers, up to 1,024.
    """

    name, reads = "afterstates", "the afterstates of an environment with afterstates=True"

    def __init__(self, game: str, width: int = 64) -> None:
        self.game, self.width = game_spec(game).game.name, whole_number(width, 2, MAX_WIDTH, "width")
        super().__init__(bots_of(game).actor.layers(width))
        with torch.no_grad():  # The first policy is nearly uniform.
            self.get_parameter("logit").mul_(0.01)
            self.get_parameter("value").mul_(0.1)

    @classmethod
    def observation_sizes(cls, game: str) -> Collection[int]:
        return afterstate_sizes(game)

    def state_values(self, observations: Rows) -> Tensor:
        return self.legal_moves(observations)[-1]

    def legal_moves(self, observations: Rows, masks: Rows | None = None) -> LegalMoves:
        found = read_afterstates(self.game, torch.as_tensor(observations).cpu().numpy())
        logits, move_values = logits_and_values(self, self.game, found)
        position, action = found.position, found.action
        if masks is not None and not (allowed := torch.as_tensor(masks).cpu().numpy()[position, action] != 0).all():
            logits, move_values, position, action = (each[allowed] for each in (logits, move_values, position, action))
        position, action, values = self.tensor(position), self.tensor(action), logits.new_zeros(len(observations))
        log_probabilities = log_softmax_by_position(logits, position, values)
        values = values.index_add(0, position, log_probabilities.detach().exp() * move_values)
        return log_probabilities, position, action, values


def _tripeaks_moves(network: RecordModule, found: Any) -> Tensor:
    return network.sparse("move", found.inputs[:, None])[:, 0]


def _tower_poker_moves(network: RecordModule, found: Any) -> Tensor:
    parts = network.dense("part", network.tensor(found.towers)).relu_()
    overview = network.dense("overview", torch.cat([parts.mean(1), network.tensor(found.whole)], 1)).relu()
    shared = network.dense("overview_context", overview) + network.get_parameter("move_bias")
    context = (network.dense("part_context", parts) + shared[:, None]).flatten(0, 1)
    embeddings = context.index_select(0, network.tensor(TOWERS * found.position + found.tower))
    return embeddings.addmm_(network.tensor(found.moves), network.get_parameter("move"))


_MOVE_EMBEDDINGS = {"tripeaks": _tripeaks_moves, "tower-poker": _tower_poker_moves}


def logits_and_values(network: RecordModule, game: str, found: Any) -> tuple[Tensor, Tensor]:
    """The (M,) logits and (M,) values that an actor's layers give to what `read_afterstates` found."""
    layer = network.get_parameter
    hidden = network.dense("judgement", _MOVE_EMBEDDINGS[game](network, found).relu_()).relu_()
    weights, biases = (torch.cat([layer(f"logit{part}"), layer(f"value{part}")], -1) for part in ("", "_bias"))
    logits, values = torch.addmm(biases, hidden, weights).unbind(1)
    return logits, values


class AfterstatePolicy(LegalMovePolicy):
    """An `AfterstateNetwork` as a policy for either game: `MaskablePPO(AfterstatePolicy, env)`.

    `policy_kwargs={"width": 64}` sets the number of units in its layers.

    Raises:
        ValueError: The environment was made without `afterstates=True`.
    """

    network_type = AfterstateNetwork
