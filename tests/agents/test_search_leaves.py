"""The search builds its leaves' cards and legal moves in ways of its own, which must agree with the games'."""

import numpy as np
import pytest

from peaktower.agents import load, tree_search
from peaktower.envs import Games, Views
from peaktower.envs.games import game_spec

TYPED = "board: ? ? ?  ? ? ? ? ? ?  9 ? ? ? 4 ? ? ? 3  7 8 K 2 5 J Q 9 - -; open: 6; stock: 9"


def at_all_stages(game, **settings):
    games, bot, views = Games.deal(game, 2, seed=4, **settings), load(game, "random"), []
    while not games.over.all():
        views += games[~games.over].views()
        games.play(bot.act_batch(games.views(), None))
    return Views.of(views)


ROOTS = {
    "tripeaks": lambda: at_all_stages("tripeaks"),
    "typed, with gone cards that nobody named": lambda: Views.of([game_spec("tripeaks").parse_view(TYPED)]),
    "jokers": lambda: at_all_stages("tower-poker", mode="random"),
    "an open hand": lambda: at_all_stages("tower-poker", open_hands=1, towers=2, side_size=3),
}


@pytest.mark.parametrize("roots", ROOTS.values(), ids=ROOTS)
def test_the_cards_of_each_leaf_are_those_that_its_game_shows(roots):
    views, given, expected = roots(), [], []

    def indifferent(masks):
        return np.zeros(masks.shape), np.zeros(len(masks))

    def by_cards(observations, masks):
        given.append(np.hstack([observations, masks]))
        return indifferent(masks)

    def by_games(games):
        expected.append(np.hstack([games.observe(cards=True), games.action_mask]))
        return indifferent(games.action_mask)

    found = tree_search(views, by_cards, 80, contenders=3, cards=True)
    tree_search(views, by_games, 80, contenders=3)
    np.testing.assert_array_equal(np.vstack(given), np.vstack(expected))
    np.testing.assert_array_equal(~np.isnan(found.action_values), views.action_mask)
