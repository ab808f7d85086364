"""`peaktower train GAME --method ppo`: sb3-contrib's MaskablePPO on the compiled batches.

In tower poker the learner plays one seat, and each mode's batch gets a new opponent for each rollout.
"""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from peaktower.agents.flat import FlatBot
from peaktower.agents.loading import load
from peaktower.agents.ppo import PPOBot
from peaktower.arena.referees.entrants import bot_seed
from peaktower.envs.games import game_spec
from peaktower.envs.sb3 import make_vec_env
from peaktower.experiments.flat import FlatPolicy
from peaktower.experiments.policy import MovePolicy
from peaktower.experiments.ppo.envs import JoinedEnv, OpponentPool
from peaktower.experiments.runs.folder import Run
from peaktower.experiments.runs.settings import RunSettings
from peaktower.experiments.runs.torch_state import network_arrays, restore_state, state_arrays

#: About 2 kB each in tower poker.
MAX_ROLLOUT = 1 << 22


class Settings(RunSettings):
    #: "moves" scores each move from features of the full-size game. "flat" is a plain network on the observation.
    network: Literal["moves", "flat"] = "moves"
    #: Units in the network's layers.
    width: int = Field(default=48, ge=2, le=4096)
    #: TriPeaks: add chain lengths and cards turned up to the observation.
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
        return {name: True for name in ("lookahead", "recall") if getattr(self, name)}

    def start(self) -> PPOBot | FlatBot | None:
        bot = load(self.game, self.start_from) if self.start_from else None
        if not isinstance(bot, PPOBot | FlatBot | None):
            raise ValueError(f"{self.start_from} is not a ppo bot")
        return bot

    def shape(self) -> dict[str, Any]:
        """The `network` and the `width` that are trained."""
        if not (start := self.start()):
            return {"network": self.network, "width": self.width}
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
        is_flat, start = self.shape()["network"] == "flat", self.start()
        if self.recall and not (is_flat and self.has_opponent):
            raise ValueError('recall belongs to tower poker with network = "flat"')
        if self.is_resized and not is_flat:
            raise ValueError('the "moves" network needs the full board and deck, so a variant takes a "flat" one')
        if start and is_flat and start.observation != self.observation:
            raise ValueError(f"{self.start_from} reads another observation: give it the same recall and lookahead")
        return self


def train(settings: Settings, run: Run) -> None:
    observation, shape, start = settings.observation, settings.shape(), settings.start()
    options: dict[str, Any] = {"reward": "points", "on_illegal": "raise", "threads": settings.threads} | observation
    envs = [
        make_vec_env(settings.game, settings.envs // len(settings.games), run.seed + number, **game, **options)
        for number, game in enumerate(settings.games)
    ]
    flat_options = {"game": settings.game, "observation": observation} if shape["network"] == "flat" else {}

    model = MaskablePPO(
        FlatPolicy if flat_options else MovePolicy,
        JoinedEnv(envs, settings.point_reward, settings.win_reward),
        learning_rate=_falling(settings.learning_rate, run),
        n_steps=settings.rollout_steps,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        vf_coef=settings.value_weight,
        stats_window_size=settings.envs,
        policy_kwargs={"width": shape["width"]} | flat_options,
        device=settings.device,
    )
    model.set_logger(Logger(None, []))
    network, optimizer = model.policy.network, model.policy.optimizer
    assert isinstance(network, torch.nn.Module)
    if run.saved:
        restore_state(network, optimizer, run.saved)
    elif start:
        network.load_state_dict({name: torch.tensor(array) for name, array in start.arrays.items()})

    fixed = [load(settings.game, name, bot_seed(run.seed)) for name in settings.opponents]
    pool = OpponentPool(fixed, settings.self_play, settings.snapshots, run.saved, run.seed, observation)
    rollout = model.n_envs * settings.rollout_steps
    while not run.finished:
        if settings.has_opponent:
            present = network_arrays(network)
            for env in envs:
                env.opponent = pool.draw(present)
        model.ent_coef = _falling(settings.entropy, run)(0)
        model.learn(rollout, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]

        figures = dict(model.logger.name_to_value)
        if model.ep_info_buffer:
            figures["rollout/points"] = float(np.mean([episode["r"] for episode in model.ep_info_buffer]))
        run.advance(rollout, figures)
        if settings.self_play and run.steps // rollout % settings.snapshot_every == 0:
            pool.snapshots.append(network_arrays(network))
        if run.checkpoint_due:
            run.checkpoint(network_arrays(network), state_arrays(network, optimizer) | pool.arrays(), **observation)


def _falling(initial: float, run: Run) -> Callable[[float], float]:
    """A schedule that follows the whole run. SB3's own progress would begin again with each rollout."""
    return lambda _: initial * (1 - run.progress)
