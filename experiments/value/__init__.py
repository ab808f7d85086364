"""Learn afterstate values by TD(λ) self-play: `peaktower train GAME --method value`.

Each round plays a few hundred games with the present network, in compiled code, and then learns from each
of their moves once. Fresh games cost no more than a second pass, so nothing is replayed.
"""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, model_validator

from peaktower.agents.value import to_arrays
from peaktower.envs.games import game_spec
from peaktower.envs.state import States
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import MAX_HAND_SIZE
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.experiments.runs.folder import Run
from peaktower.experiments.runs.settings import RunSettings
from peaktower.experiments.runs.torch_state import restore_state, state_arrays
from peaktower.experiments.value.models import MODELS
from peaktower.experiments.value.self_play import SelfPlay


class Settings(RunSettings):
    games_per_round: int = Field(default=256, gt=0, le=50_000)
    batch_size: int = Field(default=1024, gt=0, le=100_000)
    #: Adam's, at first. It falls to zero in a straight line.
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    #: λ at the start and at the end. A better network can lean more on its own estimates.
    first_trace: float = Field(default=0.85, ge=0, le=1)
    last_trace: float = Field(default=0.6, ge=0, le=1)
    #: The softmax temperature of self-play, in the unit of the values: points, or results from 0 to 1.
    noise: float = Field(ge=0)
    #: How much the tower poker `heuristic`'s opinion counts in the choice of a move. 0 is a pure learner.
    prior: float = Field(default=0, ge=0)
    #: The share of tower poker games whose hand size is drawn from 1 to 7.
    other_hand_sizes: float = Field(default=0.05, ge=0, le=1)

    @property
    def idle(self) -> dict[str, str]:
        return super().idle | ({} if self.has_opponent else {"other_hand_sizes": "TriPeaks has no hands"})

    @model_validator(mode="after")
    def _check_support(self) -> Self:
        if self.device != "cpu":
            raise ValueError("the value networks play in compiled code, and so train on the device 'cpu' only")
        if self.is_resized:
            raise ValueError("the value networks need the full board and deck; the method ppo trains on every variant")
        if self.prior and not self.has_opponent:
            raise ValueError("only tower poker has a prior")
        return self


def deal(settings: Settings, rng: np.random.Generator) -> States:
    """A round's games. Tower poker is played to a full board, so that every tower has a winner to learn."""
    games = np.zeros(settings.games_per_round, game_spec(settings.game).game.engine.rules.STATE)
    for row, seed in enumerate(rng.integers(1 << 63, size=len(games))):
        if not settings.has_opponent:
            games[row] = TriPeaks(seed).state
        else:
            unusual = rng.random() < settings.other_hand_sizes
            hands: dict[str, Any] = {"hand_size": int(rng.integers(MAX_HAND_SIZE)) + 1} if unusual else {}
            games[row] = TowerPoker(
                seed=seed, full_board=True, **settings.games[row % len(settings.games)] | hands
            ).state
    return games


def players(network: NDArray[Any], settings: Settings) -> list[NDArray[Any]]:
    """A third of the games are played without the prior, so that the network also knows other styles."""
    if not settings.prior:
        return [network]
    unguided = network.copy()
    network["prior"], unguided["prior"] = settings.prior, 0
    return [network, network, unguided]


def train(settings: Settings, run: Run) -> None:
    model, self_play = MODELS[settings.game](), SelfPlay(settings.game)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=settings.weight_decay, fused=True)
    if run.saved:
        restore_state(model, optimizer, run.saved)
    rng = np.random.default_rng(run.seed)

    while not run.finished:
        td_lambda = settings.first_trace + run.progress * (settings.last_trace - settings.first_trace)
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - run.progress)
        keys = rng.integers(1 << 63, size=settings.games_per_round)
        networks = players(model.network, settings)
        moves = self_play.play(networks, deal(settings, rng), keys, noise=settings.noise, td_lambda=td_lambda)

        count = len(moves.actions)
        losses = []
        for rows in np.array_split(rng.permutation(count), max(count // settings.batch_size, 1)):
            parts, targets = self_play.examples(moves, rows)
            loss = model.loss(parts, torch.from_numpy(targets))
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            losses.append(loss.item())

        run.advance(count, {"train/loss": float(np.mean(losses))})
        if run.checkpoint_due:
            run.checkpoint(to_arrays(settings.game, model.network), state_arrays(model, optimizer))
