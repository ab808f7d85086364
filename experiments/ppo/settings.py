"""The settings of the method `ppo`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from peaktower.agents.loading import load
from peaktower.agents.networks.policy import NetworkBot
from peaktower.agents.networks.weights import Arrays
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import known_name
from peaktower.experiments.ppo.networks import NETWORKS
from peaktower.experiments.runs.methods import CARD_NETWORK
from peaktower.experiments.runs.settings import RunSettings

#: A move takes about 2 kB in tower poker, and 6 kB with the afterstates. Two rollouts are held at once.
MAX_ROLLOUT = 1 << 22


class PpoSettings(RunSettings):
    """Those that the trainer of modules has too."""

    BOT_SETTINGS: ClassVar[tuple[str, ...]] = (*RunSettings.BOT_SETTINGS, "opponents")

    batch_size: int = Field(default=1024, ge=2)
    epochs: int = Field(default=1, gt=0, le=1000)
    #: Both fall in a straight line to 0 at the end of the run.
    learning_rate: float = Field(default=0.003, gt=0)
    entropy: float = Field(default=0.01, ge=0)
    gae_lambda: float = Field(default=0.7, ge=0, le=1)
    clip_range: float = Field(default=0.2, gt=0)
    value_weight: float = Field(default=0.5, ge=0)

    #: Tower poker: the share of rollouts against the learner or its snapshots. The rest meet `opponents`.
    self_play: float = Field(default=0, ge=0, le=1)
    opponents: list[str] = Field(default=["greedy"], min_length=1)
    #: Rollouts between snapshots, and how many of the latest are kept.
    snapshot_every: int = Field(default=10, gt=0)
    snapshots: int = Field(default=10, ge=0, le=1000)

    @property
    def trained_against(self) -> list[str]:
        return self.opponents if self.has_opponent and self.self_play < 1 else []

    @property
    def idle(self) -> dict[str, str]:
        idle = super().idle | ({} if self.trained_against else {"opponents": "no fixed opponent is played"})
        return idle | dict.fromkeys(() if self.self_play else ("snapshot_every", "snapshots"), "there is no self_play")

    @model_validator(mode="after")
    def _check_self_play(self) -> Self:
        if self.self_play and not self.has_opponent:
            raise ValueError("self_play belongs to tower poker")
        return self


class Settings(PpoSettings):
    BOT_SETTINGS = (*PpoSettings.BOT_SETTINGS, "start_from")
    INHERITED = ("network", "width")

    #: "afterstates" scores each move from the observation of that name. "moves" works out simpler features from the
    #: plain observation. "flat" is a plain network on it, and alone plays small variants.
    network: str = "afterstates"
    #: Units in the network's layers.
    width: int = Field(default=64, ge=2)
    #: TriPeaks, with the other two networks: add chain lengths and cards turned up to the observation.
    lookahead: bool = False
    #: Tower poker, with the flat network: give the observation perfect recall.
    recall: bool = False
    #: A `ppo` bot or run folder to begin from. It decides the `network` and the `width`.
    start_from: str = ""

    #: Games played at once, and the moves of each in a rollout.
    envs: int = Field(default=512, ge=4)
    rollout_steps: int = Field(default=32, ge=2)
    gamma: float = Field(default=1, ge=0, le=1)
    #: The reward for a point (in tower poker, of difference in tower points), and for a win or a loss.
    point_reward: float = Field(ge=0)
    win_reward: float = Field(default=0, ge=0)

    @property
    def observation(self) -> dict[str, bool]:
        network = NETWORKS[self.network]
        return dict.fromkeys([*network.needs, *(name for name in network.takes if getattr(self, name))], True)

    def first_layers(self) -> Arrays:
        if not self.start_from:
            return {}
        start = _policy(self.game, self.start_from)
        for name, own in _shape(start).items():
            if getattr(self, name) != own:
                raise ValueError(f"the setting {name} would have no effect: that of {self.start_from} is {own!r}")
        if start.network_name == "flat" and start.observation != self.observation:
            raise ValueError(f"{self.start_from} reads another observation: give it the same recall and lookahead")
        return start.arrays

    @classmethod
    def _shape_of_start(cls, game: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        is_left = fields.get("start_from") and not fields.keys() >= {"network", "width"}
        return _shape(_policy(game, str(fields["start_from"]))) if is_left else {}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.win_reward and not self.has_opponent:
            raise ValueError("win_reward belongs to tower poker")
        rollout = self.envs // len(self.games) * len(self.games) * self.rollout_steps
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps is at most {MAX_ROLLOUT:,}, not {rollout:,}")
        if rollout % self.batch_size == 1:
            raise ValueError(f"a rollout of {rollout:,} would end in a batch of one move; change batch_size")
        known_name(self.network, [*NETWORKS, CARD_NETWORK, "module:Class"], "network")
        network, spec = NETWORKS[self.network], game_spec(self.game)
        for option in (name for name in ("lookahead", "recall") if getattr(self, name)):
            if option not in spec.observation_options:
                raise ValueError(f"{option} does not belong to {spec.title}")
            if option not in network.takes:
                takers = " or ".join(f'"{name}"' for name, other in NETWORKS.items() if option in other.takes)
                raise ValueError(f'{option} belongs to network = {takers}, not "{self.network}"')
        if self.width > network.max_width:
            raise ValueError(f'the "{self.network}" network has a width of at most {network.max_width:,}')
        if self.is_resized and network.needs_full_size:
            raise ValueError(f'the "{self.network}" network needs the full board and deck; a variant takes "flat"')
        return self


def _policy(game: str, name: str) -> NetworkBot:
    if not isinstance(bot := load(game, name), NetworkBot):
        raise ValueError(f"{name} is not a ppo bot")
    return bot


def _shape(bot: NetworkBot) -> dict[str, Any]:
    return {"network": bot.network_name, "width": bot.width}
