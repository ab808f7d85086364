"""Policies and action values for many views at once, and users' batched functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peaktower.agents import load
from peaktower.envs import Games
from peaktower.evaluators.keys import fold_many

RATING = ["heuristic", "search@samples=3", "value", "best@samples=8", "tree-search@simulations=4"]
BOTS = ["random", "greedy", "ppo", *RATING]
ROWS = np.arange(12)

pytestmark = pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])


def positions(game):
    """Games after 0, 3, 6 moves and so on. The last one is over."""
    games, bot = Games.deal(game, len(ROWS), seed=2), load(game, "random")
    for move in range(30):
        later = games[move < 3 * ROWS]
        later.play(bot.act_batch(later.views(), None))
        games[move < 3 * ROWS] = later
    (last := games[-1:]).play_out(bot)
    games[-1:] = last
    return games.views()


@pytest.mark.parametrize("name", BOTS)
def test_a_policy_is_spread_over_legal_moves_and_allows_the_move_played(game, name):
    views, bot = positions(game), load(game, name)
    policy = bot.policy(views, ROWS)
    assert (policy >= 0).all()
    assert not policy[views.action_mask == 0].any()
    assert_allclose(policy.sum(axis=1), views.can_move, atol=1e-5)
    assert_array_equal(policy[ROWS, bot.act_batch(views, ROWS)] > 0, views.can_move)
    assert_allclose(bot.policy(views[::-1])[::-1], bot.policy(views), atol=1e-5)
    assert bot.policy(views[:0]).shape == (0, policy.shape[1])


@pytest.mark.parametrize("name", ["random", "greedy", "heuristic"])
def test_a_policy_gives_how_often_each_move_is_played(game, name):
    views, bot = positions(game), load(game, name)
    views = views[views.can_move]
    rows = np.arange(len(views)).repeat(1000)
    counts = np.zeros(views.action_mask.shape)
    np.add.at(counts, (rows, bot.act_batch(views[rows], fold_many(0, np.arange(len(rows))))), 1)
    assert_allclose(counts / 1000, bot.policy(views), atol=0.06)


@pytest.mark.parametrize("name", RATING)
def test_action_values_rate_just_the_legal_moves_whatever_their_row(game, name):
    views, bot = positions(game), load(game, name)
    values = bot.action_values(views, ROWS)
    assert bot.rates_moves
    assert_array_equal(np.isfinite(values), views.action_mask)
    assert np.isnan(values[views.action_mask == 0]).all()
    assert_array_equal(bot.action_values(views[::-1], ROWS[::-1])[::-1], values)


@pytest.mark.parametrize("name", ["heuristic", "value"])
def test_the_move_played_has_the_highest_value(game, name):
    views, bot = positions(game), load(game, name)
    views = views[views.can_move]
    values, rows = bot.action_values(views), np.arange(len(views))
    assert_allclose(values[rows, bot.act_batch(views, rows)], np.nanmax(values, axis=1), atol=1e-5)


def test_what_cannot_be_answered_is_refused(game):
    views, bot = positions(game), load(game, "random")
    assert not bot.rates_moves
    with pytest.raises(ValueError, match="does not rate moves"):
        bot.action_values(views)
    with pytest.raises(ValueError, match="many views at once"):
        bot.policy(views[0])
    with pytest.raises(ValueError, match="as many whole numbers as keys"):
        bot.policy(views, ROWS[1:])
    with pytest.raises(ValueError, match="this bot plays"):
        load("tripeaks" if game == "tower-poker" else "tower-poker", "greedy").policy(views)


@pytest.mark.parametrize("options", [{}, {"history": True}])
def test_a_batched_function_plays_as_its_twin_does_row_by_row(game, options):
    shapes = []

    def choose(observations, masks):
        shapes.append(masks.shape[:-1])
        digest = observations.astype(int) @ np.arange(observations.shape[-1])
        return (masks * (1 + digest[..., None] * np.arange(masks.shape[-1]) % 101)).argmax(axis=-1)

    views, batched, twin = positions(game), load(game, choose, batched=True, **options), load(game, choose, **options)
    actions = batched.act_batch(views, ROWS)
    assert shapes == [(views.can_move.sum(),)]
    assert_array_equal(actions, twin.act_batch(views, ROWS))
    assert_array_equal(batched.policy(views), twin.policy(views))
    assert batched.act(views[3]) == twin.act(views[3]) == actions[3]


def test_a_batched_function_may_ask_for_keys_and_a_generator(game):
    given = []

    def choose(observations, masks, keys, rng):
        given.append(keys)
        return (masks * (1 + rng.random(masks.shape))).argmax(axis=1)

    views, bot = positions(game), load(game, choose, batched=True)
    assert_array_equal(bot.act_batch(views, ROWS), bot.act_batch(views, ROWS))
    assert_array_equal(given[0], ROWS[views.can_move])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda observations, masks: masks.argmax(), "whole numbers"),
        (lambda observations, masks: masks.argmax(axis=1) * 1.0, "whole numbers"),
        (lambda observations, masks: masks.argmin(axis=1), "illegal action for view 0"),
    ],
)
def test_a_bad_answer_from_a_batched_function_is_named(game, function, message):
    with pytest.raises(ValueError, match=message):
        load(game, function, batched=True).policy(positions(game))
