"""`peaktower train GAME --network module:Class`: PPO for any torch module that gives logits and values.

Each rollout is a set of whole games. In self-play the module learns from both seats.
"""

import contextlib
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from peaktower.agents.adapters.modules import ModuleBot, playing
from peaktower.agents.loading import load
from peaktower.agents.networks.weights import Arrays
from peaktower.arena.referees.seeding import bot_seed
from peaktower.envs.arrays import Games
from peaktower.envs.bots import Bot
from peaktower.envs.games import game_spec
from peaktower.envs.tower_poker.rules import MAX_HAND_SIZE, MODES, SIDE_SIZE, TOWERS
from peaktower.envs.tower_poker.variants import OPEN_HANDS
from peaktower.evaluators.cards import RANKS, SUITS
from peaktower.experiments.module.checking import InReturns, answers_of, copied, exported, some_positions
from peaktower.experiments.module.settings import RETURN_UNITS, Settings
from peaktower.experiments.module.soap import Soap
from peaktower.experiments.module.whole_games import Learner, Moves, joined
from peaktower.experiments.policy import log_softmax_by_position
from peaktower.experiments.ppo.envs import OpponentPool
from peaktower.experiments.runs.folder import Run
from peaktower.experiments.runs.methods import Method
from peaktower.experiments.runs.torch_state import load_arrays, network_arrays, restore_state, state_arrays

_GAMES_OF_A_VARIANT = 8


def train(settings: Settings, run: Run) -> None:
    network, rng = settings.new_network().to(settings.device), np.random.default_rng(run.seed)
    module, positions = network.module, some_positions(settings.game, settings.games[-1])
    optimizer_type: Any = Soap if settings.optimizer == "soap" else partial(torch.optim.Adam, eps=1e-5)
    optimizer = optimizer_type(module.parameters(), settings.learning_rate)
    answers_of(network, settings.game, positions)  # lazy layers take their shapes from a first call
    if run.saved:
        restore_state(module, optimizer, run.saved)
    elif start := settings.first_layers():
        load_arrays(module, start)

    def judge(*arrays: Any) -> Any:
        with playing(module):
            answer = _judged(network, settings, *(torch.as_tensor(array, device=settings.device) for array in arrays))
        return [part.float().cpu().numpy() for part in answer]

    def as_bot(arrays: Arrays) -> Bot:
        if arrays is present:
            return learner
        load_arrays(past := copied(module), arrays)
        return ModuleBot(settings.game, past, temperature=1)

    learner = Learner(judge, network.observation, settings.gae_lambda, settings.td_lambda)
    present: Arrays = {}  # stands in the pool for the learner itself
    fixed = [load(settings.game, name, bot_seed(run.seed)) for name in settings.trained_against]
    pool = OpponentPool(fixed, settings.self_play, settings.snapshots, run.saved, run.seed, as_bot)
    # A short run still gets a rollout for each of its checkpoints.
    longest = game_spec(settings.game).game.engine.rules.MAX_MOVES
    count, rollouts = min(settings.envs, max(settings.steps // settings.checkpoints // longest, 4)), 0
    while not run.finished:
        games = _dealt(settings, count, rng, full_board=_learns_towers(network, settings))
        keys = rng.integers(1 << 62, size=len(games))
        opponent = pool.draw(present) if settings.has_opponent else learner
        if opponent is learner:
            moves = learner.play(games, keys, [learner])
        else:
            seatings = enumerate([[learner, opponent], [opponent, learner]])
            moves = joined([learner.play(games[seat::2], keys[seat::2], seats) for seat, seats in seatings])
        run.advance(len(moves.actions), _learn(network, optimizer, moves, settings, 1 - run.progress, rng))
        run.check_weights(module.parameters())
        if settings.self_play and (rollouts := rollouts + 1) % settings.snapshot_every == 0:
            pool.snapshots.append(network_arrays(module))
        if run.checkpoint_due:
            graph = exported(copied(network).cpu(), settings.game, positions)
            state = state_arrays(module, optimizer) | pool.arrays()
            answers = answers_of(network, settings.game, positions)
            state |= {f"answers/{name}": array for name, array in answers.items()}
            run.checkpoint(network_arrays(module), state, "onnx", graph=graph, **network.observation)


METHOD = Method(Settings, train)


def _learns_towers(network: InReturns, settings: Settings) -> bool:
    return settings.has_opponent and hasattr(network.module, "with_towers")


def _judged(network: InReturns, settings: Settings, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Logits and (N, estimates): the return still to come, and then any towers' results."""
    forward: Any = network.module.with_towers if _learns_towers(network, settings) else network
    logits, values, *towers = forward(observations, masks)
    return logits, torch.cat([values.reshape(-1, 1), *towers], 1)


def _dealt(settings: Settings, count: int, rng: np.random.Generator, *, full_board: bool) -> Games:
    """New games in a random order. With a full board, each tower has a result to learn."""
    others = round(count * settings.other_variants / _GAMES_OF_A_VARIANT)
    each = math.ceil(max(count - others * _GAMES_OF_A_VARIANT, 1) / len(settings.games))
    kinds = [(each, keywords) for keywords in settings.games]
    kinds += [(_GAMES_OF_A_VARIANT, _some_variant(rng)) for _ in range(others)]
    board = {"full_board": True} if full_board else {}
    parts = [Games.deal(settings.game, size, seed=int(rng.integers(1 << 62)), **own, **board) for size, own in kinds]
    games = Games(parts[0].game_type, np.concatenate([part.states for part in parts]))
    return games[rng.permutation(len(games))]


def _some_variant(rng: np.random.Generator) -> dict[str, Any]:
    """Half are the full game in some mode, and the rest have any sizes."""
    if rng.random() < 0.5:
        return {"mode": str(rng.choice(MODES))}
    most = {"towers": TOWERS, "side_size": SIDE_SIZE, "ranks": RANKS, "suits": SUITS, "hand_size": MAX_HAND_SIZE}
    while True:
        sizes: dict[str, Any] = {name: int(rng.integers(size)) + 1 for name, size in most.items()}
        sizes |= {"mode": str(rng.choice(MODES)), "open_hands": str(rng.choice(OPEN_HANDS, p=[0.7, 0.1, 0.1, 0.1]))}
        with contextlib.suppress(ValueError):  # the rules refuse these sizes
            game_spec("tower-poker").new(**sizes)
            return sizes


def _learn(
    network: InReturns, optimizer: Any, moves: Moves, settings: Settings, left: float, rng: np.random.Generator
) -> dict[str, float]:
    """PPO's clipped update. The rate, the entropy and the towers' weight fall with the run's share `left`."""
    optimizer.param_groups[0]["lr"] = settings.learning_rate * left
    advantages = moves.advantages[:, 0] + settings.tower_weight * left * moves.advantages[:, 1:].sum(axis=1)
    moves, figures = moves._replace(advantages=(advantages - advantages.mean()) / (advantages.std() + 1e-8)), []
    for batch in _batches(moves, settings, rng):
        logits, estimates = _judged(network, settings, batch.observations, batch.masks)
        position, action = batch.masks.nonzero().unbind(1)
        legal = log_softmax_by_position(logits[position, action], position, estimates[:, 0])
        ratios = (legal[action == batch.actions[position]] - batch.log_probabilities).exp()
        clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        gain = torch.minimum(ratios * batch.advantages, clipped * batch.advantages).mean()
        entropy = -(legal * legal.exp()).sum() / len(ratios)
        error = ((estimates - batch.targets) / RETURN_UNITS[settings.game]).square().mean(0).sum()
        optimizer.zero_grad()
        (settings.value_weight * error - gain - settings.entropy * left * entropy).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        figures.append(torch.stack([entropy, error, (ratios != clipped).float().mean()]).tolist())
    names = "train/entropy", "train/value_loss", "train/clip_fraction"
    return dict(zip(names, np.mean(figures, axis=0), strict=True))


def _batches(moves: Moves, settings: Settings, rng: np.random.Generator) -> Iterator[Moves]:
    count = len(moves.actions)
    for _ in range(settings.epochs):
        for rows in np.array_split(rng.permutation(count), math.ceil(count / settings.batch_size)):
            yield Moves(*(torch.as_tensor(column[rows], device=settings.device) for column in moves))
