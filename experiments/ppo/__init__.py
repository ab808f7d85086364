"""`peaktower train GAME --method ppo`: sb3-contrib's MaskablePPO on the compiled batches.

One copy of the model plays the next rollout while another learns from the last. In tower poker the learner plays one
seat, and each mode's batch gets a new opponent for each rollout.
"""

import pkgutil
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger

from peaktower.agents import registry
from peaktower.agents.loading import load
from peaktower.arena.referees.seeding import bot_seed
from peaktower.envs.batches.threads import side_by_side
from peaktower.envs.sb3 import make_vec_env
from peaktower.experiments.policy import LegalMovePolicy, PolicyNetwork
from peaktower.experiments.ppo.envs import JoinedEnv, OpponentPool
from peaktower.experiments.ppo.networks import NETWORKS
from peaktower.experiments.ppo.settings import Settings
from peaktower.experiments.runs.folder import Run
from peaktower.experiments.runs.methods import Method
from peaktower.experiments.runs.torch_state import load_arrays, network_arrays, restore_state, state_arrays


def train(settings: Settings, run: Run) -> None:
    observation: dict[str, Any] = settings.observation
    threads = max(settings.cores // len(settings.games), 1)
    options = {"reward": "points", "on_illegal": "raise", "threads": threads} | observation
    envs = [
        make_vec_env(settings.game, settings.envs // len(settings.games), run.seed + number, **game, **options)
        for number, game in enumerate(settings.games)
    ]
    joined = JoinedEnv(envs, settings.point_reward, settings.win_reward, settings.cores)
    learner, player = _model(MaskablePPO, settings, joined, run), _model(_Player, settings, joined, run)
    network, optimizer = learner.policy.network, learner.policy.optimizer
    assert isinstance(network, PolicyNetwork)
    if run.saved:
        restore_state(network, optimizer, run.saved)
    elif start := settings.first_layers():
        load_arrays(network, start)

    fixed = [load(settings.game, name, bot_seed(run.seed)) for name in settings.trained_against]
    bot_type = pkgutil.resolve_name(registry.NETWORKS[settings.network])
    # Sampling, so that the learner sees varied play.
    as_bot = partial(bot_type, settings.game, observation=observation, temperature=1)
    pool = OpponentPool(fixed, settings.self_play, settings.snapshots, run.saved, run.seed, as_bot)
    rollout = joined.num_envs * settings.rollout_steps

    def update_players() -> None:
        player.policy.load_state_dict(learner.policy.state_dict())
        if settings.has_opponent:
            for env in envs:
                env.opponent = pool.draw(network_arrays(network))

    # Each call would make a callback of its own, whose reference cycle keeps a step's observations in memory.
    callback = ConvertCallback(None)

    def play() -> None:
        player.learn(rollout, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]

    update_players()
    play()
    while not run.finished:
        learner.rollout_buffer, player.rollout_buffer = player.rollout_buffer, learner.rollout_buffer
        learner.ent_coef = _falling(settings.entropy, run)(0)
        points = [episode["r"] for episode in player.ep_info_buffer or ()]
        update_players()
        is_last = run.steps + rollout >= settings.steps
        side_by_side([learner.train] if is_last else [play, learner.train], settings.cores)

        run.advance(rollout, learner.logger.name_to_value | ({"rollout/points": np.mean(points)} if points else {}))
        run.check_weights(network.parameters())
        if settings.self_play and run.steps // rollout % settings.snapshot_every == 0:
            pool.snapshots.append(network_arrays(network))
        if run.checkpoint_due:
            state = state_arrays(network, optimizer) | pool.arrays()
            run.checkpoint(network_arrays(network), state, settings.network, **observation)


METHOD = Method(Settings, train)


class _Player(MaskablePPO):
    def train(self) -> None:
        """It only fills its buffer."""


class _Rollout(MaskableRolloutBuffer):
    """It shuffles with a generator of its own, since an opponent on the other thread may draw on NumPy's global one."""

    def __init__(self, *arguments: Any, rng: np.random.Generator, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.rng = rng

    def reset(self) -> None:
        """The observations keep their memory, since the system would have to clear each page of a new array."""
        kept = getattr(self, "observations", None)
        super().reset()
        if kept is not None:
            self.observations = kept

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples, None, None]:  # type: ignore[override]
        count = self.buffer_size * self.n_envs
        figures = (array.reshape(count) for array in (self.values, self.log_probs, self.advantages, self.returns))
        arrays = [self.observations.reshape(count, -1), self.actions.reshape(count, -1), *figures]
        arrays.append(self.action_masks.reshape(count, -1))
        for rows in np.split(self.rng.permutation(count), range(batch_size or count, count, batch_size or count)):
            yield MaskableRolloutBufferSamples(*(self.to_torch(array[rows], copy=False) for array in arrays))


def _model(kind: type[MaskablePPO], settings: Settings, env: JoinedEnv, run: Run) -> MaskablePPO:
    model = kind(
        LegalMovePolicy,
        env,
        learning_rate=_falling(settings.learning_rate, run),
        n_steps=settings.rollout_steps,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        vf_coef=settings.value_weight,
        rollout_buffer_class=_Rollout,
        rollout_buffer_kwargs={"rng": np.random.default_rng([run.seed, kind is _Player])},
        stats_window_size=settings.envs,
        policy_kwargs={"network": NETWORKS[settings.network].make(settings.game, settings.observation, settings.width)},
        device=settings.device,
    )
    model.set_logger(Logger(None, []))
    return model


def _falling(initial: float, run: Run) -> Callable[[float], float]:
    """A schedule that follows the whole run. SB3's own progress would begin again with each rollout."""
    return lambda _: initial * (1 - run.progress)
