"""`random` and `greedy` against their definitions. They must never change."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import chi2

from peaktower.agents import load
from peaktower.envs import TowerPoker, TriPeaks, Views
from peaktower.evaluators.keys import fold_many


def greedy_in_tripeaks(view):
    return [action for action in view.legal_actions() if action != 28] or [28]


def greedy_in_tower_poker(view):
    sides, legal = [view.side(view.seat, tower) for tower in range(5)], view.legal_actions()
    ranks = [[card % 13 for card in side if card < 52] for side in sides]
    if not view.placing:
        wanted = [card % 13 for card in view.hand]
        wanted += [rank for side, on_side in zip(sides, ranks, strict=True) if len(side) < 5 for rank in on_side]
        return [1] if view.face_up % 13 in wanted or 0 not in legal else [0]

    def worth(action):
        card, tower = divmod(action - 2, 5)
        if card == 52:
            return 5 - len(set(ranks[tower])) if len(sides[tower]) == 4 else -9
        return 10 * ranks[tower].count(card % 13) - len(sides[tower]) + Fraction(card % 13, 100)

    most = max(map(worth, legal))
    return [action for action in legal if worth(action) == most]


CASES = [
    ("random", TriPeaks, lambda view: view.legal_actions()),
    ("random", lambda seed: TowerPoker("wild", seed=seed, hand_size=3), lambda view: view.legal_actions()),
    ("greedy", TriPeaks, greedy_in_tripeaks),
    ("greedy", lambda seed: TowerPoker(seed=seed), greedy_in_tower_poker),
    ("greedy", lambda seed: TowerPoker("random", seed=seed, hand_size=1 + seed % 7), greedy_in_tower_poker),
]


@pytest.mark.parametrize(("name", "make", "choices"), CASES)
def test_a_yardstick_is_uniform_over_the_moves_that_its_definition_allows(name, make, choices):
    tries, statistic, freedom = 600, 0, 0
    for seed in range(7):
        game = make(seed)
        bot = load(game.name, name, seed=seed)
        while not game.over:
            view = game.view()
            views = Views(type(view), np.repeat(view.states, tries), np.arange(tries))
            keys = fold_many(100 * seed + len(game.history), np.arange(tries))
            counts = Counter(bot.act_batch(views, keys).tolist())
            assert sorted(counts) == choices(view)
            statistic += sum((count * len(counts) / tries - 1) ** 2 for count in counts.values()) * tries / len(counts)
            freedom += len(counts) - 1
            game.play(bot.act(view))
    assert chi2.sf(statistic, freedom) > 0.001


def test_a_bot_refuses_the_game_itself_and_a_view_off_turn():
    game, bot = TowerPoker(seed=0), load("tower-poker", "greedy")
    with pytest.raises(TypeError, match="takes a view"):
        bot.act(game)
    with pytest.raises(ValueError, match="not the viewer's turn"):
        bot.act(game.view(1))
    with pytest.raises(ValueError, match="plays tower-poker"):
        bot.act(TriPeaks(0).view())
