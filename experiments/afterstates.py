"""A policy on the `afterstates` observation, for MaskablePPO or for your own loop."""

from pathlib import Path
from typing import Any, Self

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from peaktower.agents.games import bots_of
from peaktower.agents.loading import load
from peaktower.agents.networks.afterstates import AfterstateBot, afterstate_sizes, read_afterstates
from peaktower.agents.networks.sparse import MAX_WIDTH
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.evaluators.checks import whole_number
from peaktower.experiments.layers import RecordModule
from peaktower.experiments.policy import LegalMovePolicy, Rows, by_action, log_softmax_by_position


class AfterstateNetwork(RecordModule):
    """An actor and a critic that give each legal move a logit and a value, from the position after it.

    The value of a position is the policy's mean of its moves' values.

    Args:
        game: "tripeaks" or "tower-poker".
        width: The number of units in the layers, up to 1,024.
    """

    def __init__(self, game: str, width: int = 64) -> None:
        self.game, self.width = game_spec(game).game.name, whole_number(width, 2, MAX_WIDTH, "width")
        super().__init__(bots_of(game).actor.layers(width))
        with torch.no_grad():  # The first policy is nearly uniform.
            self.get_parameter("logit").mul_(0.01)
            self.get_parameter("value").mul_(0.1)

    @classmethod
    def load(cls, game: str, bot: str | Path) -> Self:
        """The network of a trained bot, critic included.

        Args:
            game: "tripeaks" or "tower-poker".
            bot: "ppo", "ppo-v2" or the folder of a PPO run.

        Raises:
            ValueError: It cannot be loaded, or is another kind of bot.
        """
        if not isinstance(player := load(game, bot), AfterstateBot):
            raise ValueError(f"{bot} is not a ppo bot whose network reads the afterstates")
        with torch.random.fork_rng(devices=[]):
            network = cls(game, player.width)
        network.load_state_dict({name: torch.tensor(player.arrays[name]) for name in network.state_dict()})
        return network

    def forward(self, observations: Rows, masks: Rows | None = None) -> tuple[Tensor, Tensor]:
        """The policy and the value of N positions.

        Args:
            observations: (N, size) observations with `afterstates=True`.
            masks: (N, actions) action masks. They are needed only to forbid moves that are legal.

        Returns:
            (N, actions) log-probabilities, which are -1e8 for illegal actions, and (N,) values.

        Raises:
            ValueError: The observations lack the afterstates, or were altered, as by normalising.
        """
        log_probabilities, position, action, values = self.legal_moves(observations, masks)
        shape = len(values), game_spec(self.game).game.engine.rules.ACTIONS
        return by_action(log_probabilities, position, action, shape), values

    def legal_moves(self, observations: Rows, masks: Rows | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Like `forward`, but it lists only the M legal moves of all the positions, which is far less work.

        Returns:
            Three (M,) tensors with each move's log-probability, row and action, and then the (N,) values.
        """
        found = read_afterstates(self.game, torch.as_tensor(observations).cpu().numpy())
        (logits, move_values), position, action = score_moves(self, found), found.position, found.action
        if masks is not None and not (allowed := torch.as_tensor(masks).cpu().numpy()[position, action] != 0).all():
            logits, move_values, position, action = (each[allowed] for each in (logits, move_values, position, action))
        position, action, values = self.tensor(position), self.tensor(action), logits.new_zeros(len(observations))
        log_probabilities = log_softmax_by_position(logits, position, values)
        values = values.index_add(0, position, log_probabilities.detach().exp() * move_values)
        return log_probabilities, position, action, values


def score_moves(network: RecordModule, found: Any) -> tuple[Tensor, Tensor]:
    """The (M,) logits and (M,) values that an actor's layers give to what `read_afterstates` found."""
    layer = network.get_parameter
    if hasattr(found, "inputs"):
        hidden = network.sparse("move", found.inputs[:, None])[:, 0]
    else:
        parts = network.dense("part", network.tensor(found.towers)).relu()
        overview = network.dense("overview", torch.cat([parts.mean(1), network.tensor(found.whole)], 1)).relu()
        shared = network.dense("overview_context", overview) + layer("move_bias")
        context = (network.dense("part_context", parts) + shared[:, None]).flatten(0, 1)
        hidden = context.index_select(0, network.tensor(TOWERS * found.position + found.tower))
        hidden = hidden.addmm_(network.tensor(found.moves), layer("move"))
    judgement = network.dense("judgement", hidden.relu()).relu_()
    weights, biases = (torch.cat([layer(f"logit{part}"), layer(f"value{part}")], -1) for part in ("", "_bias"))
    logits, values = torch.addmm(biases, judgement, weights).unbind(1)
    return logits, values


class AfterstatePolicy(LegalMovePolicy):
    """An `AfterstateNetwork` as a policy for either game: `MaskablePPO(AfterstatePolicy, env)`.

    Args:
        observation_space: Supplied by SB3. Its size tells which game is played.
        action_space: Supplied by SB3.
        lr_schedule: Supplied by SB3.
        width: The number of units in the layers.

    Raises:
        ValueError: The environment was made without `afterstates=True`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
    ) -> None:
        games = [game for game in GAMES if observation_space.shape in [(size,) for size in afterstate_sizes(game)]]
        if not games:
            raise ValueError(
                "this policy needs an environment with afterstates=True, and the mask outside the observation"
            )
        self.game, self.width, self._network_options = games[0], width, {"width": width}
        super().__init__(observation_space, action_space, lr_schedule)

    def _new_network(self) -> AfterstateNetwork:
        return AfterstateNetwork(self.game, self.width)

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network.legal_moves(obs)[-1]
        return values[:, None]
