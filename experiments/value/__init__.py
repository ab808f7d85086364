"""Learn afterstate values by TD(λ) self-play: `peaktower train GAME --method value`.

Half a round's games are played in compiled code while the network learns from each move of the half before, once. So no
target is more than a round old; older ones make the values swing. Fresh games cost no more than a second pass, so
nothing is replayed.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from peaktower.agents.games import bots_of
from peaktower.agents.kernel_types import Structs
from peaktower.agents.loading import load
from peaktower.agents.networks.value import ValueBot, network_type, to_arrays
from peaktower.arena.referees.seeding import bot_seed
from peaktower.envs.arrays import Games
from peaktower.envs.batches.threads import side_by_side
from peaktower.envs.state import States
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import MAX_HAND_SIZE
from peaktower.experiments.runs.folder import Run
from peaktower.experiments.runs.methods import Method
from peaktower.experiments.runs.torch_state import restore_state, state_arrays
from peaktower.experiments.tower_correction import fit_correction
from peaktower.experiments.value.actor_critic import ActorCriticTrainer
from peaktower.experiments.value.models import MODELS, ValueModel
from peaktower.experiments.value.self_play import Trainer, ValueTrainer, joined
from peaktower.experiments.value.settings import Settings

# The games are shared out in so many parts, so that the learner's core can join in when it is done.
_PARTS = 16
# The hints' correction is fitted on more games the longer the run was, so that it adds little to its time.
_STEPS_FOR_A_GAME, _MOST_GAMES = 4000, 1000


def train(settings: Settings, run: Run) -> None:
    model = MODELS[settings.game](network_type(settings.game, settings.width, settings.actor_width))
    optimizer = _optimizer(model, settings)
    if run.saved:
        restore_state(model, optimizer, run.saved)
    else:
        model.take_over(settings.first_layers())
    if settings.prior:
        model.network["prior"] = settings.prior
    rng = np.random.default_rng(run.seed)
    opponent = load(settings.game, settings.opponent, bot_seed(run.seed)) if settings.opponent else None
    trainer: Trainer[Any] = (
        ActorCriticTrainer(settings.noise, settings.actor_trace, opponent)
        if settings.actor_width
        else ValueTrainer(settings.game, settings.noise)
    )
    # Only a stateless bot may be asked from several threads.
    parts = 1 if opponent and not opponent.stateless else min(_PARTS, settings.games_at_once)

    def next_games() -> list[Callable[[], Any]]:
        td_lambda = settings.first_trace + run.progress * (settings.last_trace - settings.first_trace)
        networks, games = _players(model.network, settings), _deal(settings, rng)
        keys = rng.integers(1 << 63, size=len(games))
        shares = zip(np.array_split(games, parts), np.array_split(keys, parts), strict=True)
        return [partial(trainer.play, networks, *share, td_lambda) for share in shares]

    def learn(moves: Any, order: Any) -> dict[str, float]:
        figures = defaultdict(list)
        for rows in np.array_split(order, max(len(order) // settings.batch_size, 1)):
            losses = trainer.losses(model, moves, rows)
            optimizer.zero_grad()
            torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            for name, loss in losses.items():
                figures[f"train/{name}"].append(loss.item())
        return {name: float(np.mean(values)) for name, values in figures.items()}

    played = side_by_side(next_games(), settings.cores)
    while not run.finished:
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * (1 - run.progress)
        moves = type(played[0])(*map(joined, zip(*played, strict=True)))
        order = rng.permutation(len(moves.views))
        playing = next_games() if run.steps + len(order) < settings.steps else []
        figures, *played = side_by_side([partial(learn, moves, order), *playing], settings.cores)
        run.advance(len(order), figures)
        run.check_weights(model.parameters())
        if run.checkpoint_due:
            policy = to_arrays(settings.game, model.network, trainer.network)
            bot = ValueBot(settings.game, model.network, network_name=trainer.network)
            games = min(settings.steps // _STEPS_FOR_A_GAME + 8, _MOST_GAMES)
            correction = fit_correction(bot, settings.games, games) if run.finished and settings.has_opponent else None
            run.checkpoint(policy, state_arrays(model, optimizer), trainer.network, correction=correction)


METHOD = Method(Settings, train)


def _optimizer(model: ValueModel, settings: Settings) -> torch.optim.Optimizer:
    values = bots_of(settings.game).value.layers(settings.width).names or ()
    groups = [
        {
            "params": [each for name, each in model.named_parameters() if (name in values) == decays],
            "weight_decay": decay,
        }
        for decays, decay in ((True, settings.weight_decay), (False, 0.0))
    ]
    return torch.optim.AdamW([group for group in groups if group["params"]], fused=True)


def _deal(settings: Settings, rng: np.random.Generator) -> States:
    """The next games. Tower poker is played to a full board, so that every tower has a winner to learn."""
    if not settings.has_opponent:
        return Games.deal(settings.game, settings.games_at_once, seed=int(rng.integers(1 << 63))).states
    games = []
    first_mode = int(rng.integers(len(settings.games))) if settings.games_at_once % len(settings.games) else 0
    for row, seed in enumerate(rng.integers(1 << 63, size=settings.games_at_once)):
        unusual = rng.random() < settings.other_hand_sizes
        hands: dict[str, Any] = {"hand_size": int(rng.integers(MAX_HAND_SIZE)) + 1} if unusual else {}
        games.append(
            TowerPoker(seed=seed, full_board=True, **settings.games[(first_mode + row) % len(settings.games)] | hands)
        )
    return Games.of(games).states


def _players(network: Structs, settings: Settings) -> Structs:
    """Copies that learning leaves alone. A third of the games go without any prior, so that other styles are known."""
    copies = network.repeat(3 if settings.prior else 1)
    if settings.prior:
        copies["prior"][0] = 0
    return copies
