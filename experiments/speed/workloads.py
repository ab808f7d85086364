"""The work that `peaktower speed` times, ours and the peers'.

Each function prepares one workload and returns a `Trial`. `threads` is how many it may use.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from numpy.typing import NDArray

from peaktower.agents.compiled import RandomBot
from peaktower.envs.batches.batch import Batch
from peaktower.envs.games import game_spec
from peaktower.envs.state import State
from peaktower.envs.tower_poker.batch import TowerPokerBatch
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE, JOKERS
from peaktower.evaluators.cards.hands import evaluate_many
from peaktower.evaluators.cards.ranking import HAND_SIZE
from peaktower.evaluators.cards.strength import rank_masks
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import fold

#: Does a little of the work, and returns how many units that was and the seconds that count.
Trial = Callable[[], tuple[int, float]]

_HANDS, _TREYS_HANDS, _PLAYOUTS, _SINGLE_STEPS = 1 << 17, 2000, 1000, 500
# Games that begin together stay in step for a while, which flatters the branch predictor.
WARM_UP_STEPS = 200


def timed(work: Callable[[], int]) -> tuple[int, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _side_by_side(work: Callable[[], int], threads: int) -> Trial:
    """The same work on every thread, several times over, so that handing it out costs little."""
    if threads == 1:
        return lambda: timed(work)
    pool = ThreadPoolExecutor(threads)
    return lambda: timed(lambda: sum(pool.map(lambda _: sum(work() for _ in range(16)), range(threads))))


def _random_hands(count: int, joker: bool = False) -> NDArray[np.uint8]:
    rng = np.random.default_rng(0)
    decks = rng.permuted(np.tile(np.arange(DECK_SIZE, dtype=np.uint8), (count, 1)), axis=1)
    if joker:
        decks[np.arange(count), rng.integers(HAND_SIZE, size=count)] = rng.choice(list(JOKERS.values()), count)
    return decks[:, :HAND_SIZE].copy()


def treys_hands(threads: int) -> Trial:
    import treys

    cards, evaluate = [treys.Card.new(name) for name in CARD_NAMES[:DECK_SIZE]], treys.Evaluator().evaluate
    hands = [[cards[card] for card in hand] for hand in _random_hands(_TREYS_HANDS).tolist()]
    split = [(hand[:2], hand[2:]) for hand in hands]
    return lambda: timed(lambda: len([evaluate(hole, board) for hole, board in split]))


def checked_hands(threads: int, joker: bool = False) -> Trial:
    hands = _random_hands(_HANDS, joker)
    return _side_by_side(lambda: len(evaluate_many(hands)), threads)


def hand_masks(threads: int) -> Trial:
    masks = (1 << _random_hands(_HANDS).astype(np.int64)).sum(axis=1)

    def work() -> int:
        rank_masks(masks, np.empty(_HANDS, np.int16))
        return _HANDS

    return _side_by_side(work, threads)


def vector_env(threads: int, env_id: str, num_envs: int, **options: Any) -> Trial:
    envs: Any = gymnasium.make_vec(env_id, num_envs, threads=threads, **options)
    return _stepping(envs, envs.batch)


def two_seat_batch(threads: int, num_envs: int, **options: Any) -> Trial:
    batch = TowerPokerBatch(num_envs, threads=threads, **options)
    return _stepping(batch, batch)


def _stepping(envs: Any, batch: Batch[Any]) -> Trial:
    envs.reset(seed=0)
    bot, last = RandomBot(), None

    def trial() -> tuple[int, float]:
        nonlocal last  # as in a training loop, one step's arrays live until the next step's arrive
        actions = batch.ask(bot)
        start = time.perf_counter()
        last = envs.step(actions)
        return batch.num_envs, time.perf_counter() - start

    for _ in range(WARM_UP_STEPS):
        trial()
    return trial


def single_env(threads: int, env_id: str) -> Trial:
    env = gymnasium.make(env_id)
    return _replayed(env, lambda action: env.step(action)[2])


def aec_env(threads: int, env_id: str) -> Trial:
    env = pettingzoo.make("aec", env_id)

    def step(action: int) -> bool:
        env.step(action)
        return env.last()[2]

    return _replayed(env, step)


def _replayed(env: Any, step: Callable[[int], bool]) -> Trial:
    """Random legal actions, chosen beforehand, so that only the steps and resets are timed."""
    batch, bot, rng = getattr(env.unwrapped, "batch", None), RandomBot(), np.random.default_rng(0)
    actions = []
    env.reset(seed=0)
    for _ in range(_SINGLE_STEPS):
        actions.append(int(batch.ask(bot)[0] if batch else rng.integers(env.action_space.n)))
        if step(actions[-1]):
            env.reset()

    def work() -> int:
        for action in actions:
            if step(action):
                env.reset()
        return len(actions)

    def trial() -> tuple[int, float]:
        env.reset(seed=0)
        return timed(work)

    return trial


def playouts(threads: int, game: str) -> Trial:
    new_game = game_spec(game).game
    rules = new_game.engine.rules

    @kernel
    def play_games(state: State) -> int:
        moves = 0
        for number in range(_PLAYOUTS):
            rules.deal(state, fold(0, number))
            key = fold(1, number)
            while not state.over:
                rules.play(state, rules.random_action(state, fold(key, state.moves)))
            moves += state.moves
        return moves

    return _side_by_side(lambda: play_games(new_game().state), threads)
