"""What every built-in bot must do. A new bot joins by its name in `BOTS`."""

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.envs import TowerPoker, TriPeaks, Views
from peaktower.evaluators.keys import fold_many

# Searching bots get a small budget, to keep the tests quick.
BOTS = ["random", "greedy", "heuristic", "search@samples=3", "cards", "ppo", "value", "best@samples=8"]
GAMES = ["tripeaks", "tower-poker"]
MODES = ["classic", "wild", "split", "random"]

pytestmark = pytest.mark.parametrize("name", BOTS)


def positions(game, count):
    """Unfinished games from the first move to the last few."""
    greedy = load(game, "greedy")
    for seed in range(count):
        played = TriPeaks(seed) if game == "tripeaks" else TowerPoker("split", seed=seed)
        while not played.over:
            if len(played.history) % count == seed:
                yield played.clone()
            played.play(greedy.act(played.view()))


def play_to_the_end(game, bot):
    while not game.over:
        action = bot.act(game.view())
        assert action in game.legal_actions()
        game.play(action)


@pytest.mark.parametrize("mode", MODES)
def test_it_plays_tower_poker_legally_with_every_hand_size(name, mode):
    bot = load("tower-poker", name)
    for hand_size in range(1, 8):
        play_to_the_end(TowerPoker(mode, seed=hand_size, hand_size=hand_size, full_board=hand_size % 2), bot)


@pytest.mark.parametrize("all_open", [False, True])
def test_it_plays_tripeaks_legally(name, all_open):
    bot = load("tripeaks", name)
    for seed in range(5):
        play_to_the_end(TriPeaks(seed, all_open=all_open), bot)


@pytest.mark.parametrize("game", GAMES)
def test_its_move_is_the_same_when_the_unseen_cards_are_reshuffled(name, game):
    reshuffled, one, other = 0, load(game, name, 1), load(game, name, 1)
    for number, position in enumerate(positions(game, 7)):
        twin = position.view().sample(number)
        reshuffled += twin.deck[-1] != position.deck[-1]
        assert one.act(twin.view()) == other.act(position.view())
    assert reshuffled > 20


@pytest.mark.parametrize("game", GAMES)
def test_it_moves_alike_singly_and_in_batches_and_leaves_its_views_alone(name, game):
    views, bot = [position.view() for position in positions(game, 7)], load(game, name)
    keys, batch = fold_many(1, np.arange(len(views))), Views.of(views)
    together = bot.act_batch(batch, keys).tolist()
    assert list(batch) == views
    # In another order, so that nothing can be carried from one move to the next.
    singly = [bot.act_batch(Views.of([views[row]]), keys[row, None])[0] for row in reversed(range(len(views)))]
    assert singly[::-1] == together
