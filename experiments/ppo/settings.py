"""The settings of the method `ppo`."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from peaktower.agents.afterstates import AfterstateBot
from peaktower.agents.flat import FlatBot
from peaktower.agents.loading import load
from peaktower.agents.ppo import TrainedPolicy
from peaktower.agents.sparse import MAX_WIDTH
from peaktower.envs.games import game_spec
from peaktower.experiments.runs.settings import RunSettings

#: A move takes about 2 kB in tower poker, and 6 kB with the afterstates. Two rollouts are held at once.
MAX_ROLLOUT = 1 << 22


class Settings(RunSettings):
    #: "afterstates" scores each move from the observation of that name, and is what the configs choose. "moves" works
    #: out simpler features from the plain observation. "flat" is a plain network on it, and alone plays small variants.
    network: Literal["afterstates", "moves", "flat"] = "moves"
    #: Units in the network's layers.
    width: int = Field(default=48, ge=2, le=4096)
    #: TriPeaks, with the other two networks: add chain lengths and cards turned up to the observation.
    lookahead: bool = False
    #: Tower poker, with the flat network: give the observation perfect recall.
    recall: bool = False
    #: A `ppo` bot or run folder whose network, with its kind and width, to begin from.
    start_from: str = ""

    #: Games played at once, and the moves of each in a rollout.
    envs: int = Field(default=512, ge=4)
    rollout_steps: int = Field(default=32, ge=2)
    batch_size: int = Field(default=1024, ge=2)
    epochs: int = Field(default=1, gt=0, le=1000)
    #: Both fall in a straight line to 0 at the end of the run.
    learning_rate: float = Field(default=0.003, gt=0)
    entropy: float = Field(default=0.01, ge=0)
    gamma: float = Field(default=1, ge=0, le=1)
    gae_lambda: float = Field(default=0.7, ge=0, le=1)
    clip_range: float = Field(default=0.2, gt=0)
    value_weight: float = Field(default=0.5, ge=0)
    #: The reward for a point (in tower poker, of difference in tower points), and for a win or a loss.
    point_reward: float = Field(ge=0)
    win_reward: float = Field(default=0, ge=0)

    #: Tower poker: the share of rollouts against the learner or its snapshots. The rest meet `opponents`.
    self_play: float = Field(default=0, ge=0, le=1)
    opponents: list[str] = Field(default=["greedy"], min_length=1)
    #: Rollouts between snapshots, and how many of the latest are kept.
    snapshot_every: int = Field(default=10, gt=0)
    snapshots: int = Field(default=10, gt=0, le=1000)

    @property
    def bots(self) -> list[str]:
        return [*super().bots, *self.opponents]

    @property
    def idle(self) -> dict[str, str]:
        idle = super().idle
        if not self.has_opponent or self.self_play == 1:
            idle["opponents"] = "no fixed opponent is played"
        if not self.self_play:
            idle |= dict.fromkeys(("snapshot_every", "snapshots"), "there is no self_play")
        shape = self.shape()
        own = [name for name in shape if shape[name] != getattr(self, name)]
        return idle | dict.fromkeys(own, "the network of start_from has its own")

    @property
    def observation(self) -> dict[str, bool]:
        if self.shape()["network"] == "afterstates":
            return {"afterstates": True}
        return {name: True for name in ("lookahead", "recall") if getattr(self, name)}

    def start(self) -> TrainedPolicy | None:
        bot = load(self.game, self.start_from) if self.start_from else None
        if not isinstance(bot, TrainedPolicy | None):
            raise ValueError(f"{self.start_from} is not a ppo bot")
        return bot

    def shape(self) -> dict[str, Any]:
        """The `network` and the `width` that are trained."""
        if not (start := self.start()):
            return {"network": self.network, "width": self.width}
        if isinstance(start, AfterstateBot):
            return {"network": "afterstates", "width": start.width}
        return {
            "network": "flat" if isinstance(start, FlatBot) else "moves",
            "width": start.arrays["value.weight"].size,
        }

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not self.has_opponent and (self.self_play or self.win_reward):
            raise ValueError("self_play and win_reward belong to tower poker")
        if self.lookahead and "lookahead" not in game_spec(self.game).observation_options:
            raise ValueError("lookahead belongs to TriPeaks")
        rollout = self.envs // len(self.games) * len(self.games) * self.rollout_steps
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps is at most {MAX_ROLLOUT:,}, not {rollout:,}")
        if rollout % self.batch_size == 1:
            raise ValueError(f"a rollout of {rollout:,} would end in a batch of one move; change batch_size")
        (network, width), start = self.shape().values(), self.start()
        is_flat = network == "flat"
        if network == "afterstates" and self.lookahead:
            raise ValueError('the afterstates hold all that lookahead adds; it belongs to network = "moves" or "flat"')
        if network == "afterstates" and width > MAX_WIDTH:
            raise ValueError(f'the "afterstates" network has a width of at most {MAX_WIDTH:,}')
        if self.recall and not (is_flat and self.has_opponent):
            raise ValueError('recall belongs to tower poker with network = "flat"')
        if self.is_resized and not is_flat:
            raise ValueError(f'the "{network}" network needs the full board and deck, so a variant takes a "flat" one')
        if start and is_flat and start.observation != self.observation:
            raise ValueError(f"{self.start_from} reads another observation: give it the same recall and lookahead")
        return self
