"""Networks that give a logit only to each legal move, and their policy for MaskablePPO."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from peaktower.agents.loading import load
from peaktower.agents.networks.policy import NetworkBot
from peaktower.agents.v1.network import FEATURES, layer_sizes
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.layout import Layout, Observations
from peaktower.experiments.runs.torch_state import load_arrays

Rows = Tensor | NDArray[Any]
_FORBIDDEN = -1e8
#: Three (M,) tensors with each legal move's log-probability, row and action, and then the (N,) values.
LegalMoves = tuple[Tensor, Tensor, Tensor, Tensor]


class PolicyNetwork(nn.Module):
    """An actor and a critic. A subclass defines `legal_moves`."""

    #: Its name in `policy.json`, and what it reads, for messages.
    name: ClassVar[str]
    reads: ClassVar[str]
    game: str
    width: int

    @classmethod
    def observation_sizes(cls, game: str) -> Collection[int]:
        """Those that it can read, if it is made from a game and a width alone."""
        return ()

    @classmethod
    def load(cls, game: str, bot: str | Path) -> Self:
        """The network of a trained bot, critic included.

        Args:
            game: "tripeaks" or "tower-poker".
            bot: A PPO run's folder or a built-in name. "ppo" has an `AfterstateNetwork`, and "ppo-v1" a `MoveNetwork`.

        Raises:
            ValueError: It cannot be loaded, or has another network.
        """
        if not isinstance(player := load(game, bot), NetworkBot) or player.network_name != cls.name:
            raise ValueError(f'{bot} is not a ppo bot with the network "{cls.name}", which reads {cls.reads}')
        with torch.random.fork_rng(devices=[]):
            network = cls(game, player.width)
        load_arrays(network, player.arrays)
        return network

    def forward(self, observations: Rows, masks: Rows | None = None) -> tuple[Tensor, Tensor]:
        """The policy and the value of N positions.

        Args:
            observations: (N, size) observations of the kind that the network reads.
            masks: (N, actions) action masks. The afterstates need them only to forbid moves that are legal.

        Returns:
            (N, actions) log-probabilities, which are -1e8 for illegal actions, and (N,) values.

        Raises:
            ValueError: The observations are of another kind, or were altered, as by normalising.
        """
        log_probabilities, position, action, values = self.legal_moves(observations, masks)
        return by_action(log_probabilities, position, action, (len(values), self.actions)), values

    def legal_moves(self, observations: Rows, masks: Any) -> LegalMoves:
        """Like `forward`, but it lists only the M legal moves of all the positions, which is far less work.

        Returns:
            Three (M,) tensors with each move's log-probability, row and action, and then the (N,) values.
        """
        raise NotImplementedError

    def state_values(self, observations: Rows) -> Tensor:
        """The (N,) values alone."""
        return self.legal_moves(observations, torch.zeros(len(observations), self.actions))[-1]

    @property
    def actions(self) -> int:
        return int(game_spec(self.game).game.engine.rules.ACTIONS)


@functools.cache
def _readable_layouts(game: str) -> dict[int, Layout]:
    spec = game_spec(game)
    layouts = [spec.layout()]
    if "lookahead" in spec.observation_options:
        layouts.append(spec.layout(lookahead=True))
    return {layout.size: layout for layout in layouts}


class MoveNetwork(PolicyNetwork, nn.ModuleDict):
    """An actor and a critic that score each legal move from its features, with the same layers for every move.

    One layer embeds each part of the position, which is a tower or TriPeaks' board. The mean of these embeddings
    stands for the whole position, and the critic reads that. A move's logit comes from its own features, its part's
    embedding and the whole's. All towers and cards share their weights, so permuting them only permutes the logits.

    Args:
        game: "tripeaks" or "tower-poker".
        width: The number of units in the layers.
    """

    name, reads = "moves", "the plain observation of either game, or TriPeaks' with lookahead"

    def __init__(self, game: str, width: int = 64) -> None:
        super().__init__({name: nn.Linear(*sizes) for name, sizes in layer_sizes(game, width).items()})
        self.game, self.width = game, width
        initialise(self)

    @classmethod
    def observation_sizes(cls, game: str) -> Collection[int]:
        return _readable_layouts(game)

    def legal_moves(self, observations: Rows, masks: Rows | None) -> LegalMoves:
        if masks is None:
            raise ValueError("this network needs the action masks")
        moves = FEATURES[self.game].describe(self._plain(observations), torch.as_tensor(masks).cpu().numpy())
        device = next(self.parameters()).device
        parts, features, position, action, part = (torch.as_tensor(array, device=device) for array in moves)

        parts = self["part"](parts).relu()
        whole = self["whole"](parts.mean(1)).relu()
        values = self["value"](self["critic"](whole).relu())[:, 0]
        context = nn.functional.pad(self["part_context"](parts), (0, 0, 0, 1)) + self["whole_context"](whole)[:, None]
        context = context.flatten(0, 1).index_select(0, position * context.shape[1] + part)
        logits = self["logit"](self["hidden"]((self["move"](features) + context).relu()).relu())[:, 0]
        return log_softmax_by_position(logits, position, values), position, action, values

    def _plain(self, observations: Rows) -> Observations:
        """The features are looked up by the observation's own numbers, so anything else would give nonsense."""
        given = torch.as_tensor(observations).cpu().numpy()
        layouts = _readable_layouts(self.game)
        if given.ndim != 2 or given.shape[1] not in layouts:
            raise ValueError(f"this network reads {self.reads}, not an array of shape {given.shape}")
        plain = given.astype(np.int8, copy=False)
        if (plain.view(np.uint8) > layouts[given.shape[1]].high.view(np.uint8)).any() or (
            plain is not given and (plain != given).any()
        ):
            raise ValueError(
                f"this network reads {self.reads}, and these were altered. Give VecNormalize norm_obs=False"
            )
        return plain


def initialise(network: nn.ModuleDict) -> None:
    """Orthogonal weights, small in the last layers, so that the first policy is nearly uniform."""
    for name, layer in network.named_children():
        assert isinstance(layer, nn.Linear)
        nn.init.orthogonal_(layer.weight, {"logit": 0.01, "value": 0.1}.get(name, 1))
        nn.init.zeros_(layer.bias)


def log_softmax_by_position(logits: Tensor, position: Tensor, values: Tensor) -> Tensor:
    """For (M,) legal moves of the positions that the (N,) values belong to."""
    zeros = torch.zeros_like(values)
    logits = logits - zeros.scatter_reduce(0, position, logits.detach(), "amax", include_self=False)[position]
    return logits - zeros.index_add(0, position, logits.exp()).index_select(0, position).log()


def by_action(numbers: Tensor, position: Tensor, action: Tensor, shape: Sequence[int]) -> Tensor:
    return numbers.new_full(tuple(shape), _FORBIDDEN).index_put((position, action), numbers)


class LegalMovePolicy(MaskableActorCriticPolicy):
    """A policy for MaskablePPO over the given `network`, or else over a new one of a subclass's `network_type`."""

    network_type: ClassVar[type[PolicyNetwork]]

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        network: PolicyNetwork | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule)
        self._actions = spaces.flatdim(action_space)
        self.network = self.network_type(self._game(), width) if network is None else network
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def _game(self) -> str:
        for game in GAMES:
            if self.observation_space.shape in [(size,) for size in self.network_type.observation_sizes(game)]:
                return game
        raise ValueError(f"this policy reads {self.network_type.reads}, with the mask outside the observation")

    def _build(self, lr_schedule: Schedule) -> None:
        """SB3's own layers are not needed."""

    def _get_constructor_parameters(self) -> dict[str, Any]:
        both = {"observation_space": self.observation_space, "action_space": self.action_space}
        return both | {"lr_schedule": self._dummy_schedule, "width": self.network.width}

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probabilities, position, action, values = self.network.legal_moves(obs, self._allowed(obs, action_masks))
        # The Gumbel-max trick: adding this noise and taking the largest entry samples from the policy.
        noise = 0 if deterministic else -torch.empty_like(log_probabilities).exponential_().log()
        actions = by_action(log_probabilities + noise, position, action, (len(obs), self._actions)).argmax(1)
        return actions, values[:, None], log_probabilities[action == actions[position]]

    def evaluate_actions(self, obs: Tensor, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        log_probabilities, position, action, values = self.network.legal_moves(obs, self._allowed(obs, action_masks))
        entropy = torch.zeros_like(values).index_add(0, position, -log_probabilities * log_probabilities.exp())
        return values[:, None], log_probabilities[action == actions[position]], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.network.state_values(obs)[:, None]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        log_probabilities, position, action, _ = self.network.legal_moves(obs, self._allowed(obs, action_masks))
        logits = by_action(log_probabilities, position, action, (len(obs), self._actions))
        return self.action_dist.proba_distribution(action_logits=logits)

    def _allowed(self, obs: Tensor, masks: Rows | None) -> Tensor:
        """As in SB3, every action is allowed without masks."""
        return torch.ones(len(obs), self._actions) if masks is None else torch.as_tensor(masks).reshape(len(obs), -1)


class MovePolicy(LegalMovePolicy):
    """A `MoveNetwork` as a policy for either game: `MaskablePPO(MovePolicy, env, policy_kwargs={"width": 64})`.

    Raises:
        ValueError: The network cannot read the environment's observations.
    """

    network_type = MoveNetwork
