"""The `afterstates` observation, and the bots that were trained on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peaktower.agents import load, read_afterstates
from peaktower.agents.networks.sparse import INPUTS
from peaktower.agents.tower_poker import heuristic
from peaktower.agents.tower_poker.afterstates import RECORD
from peaktower.agents.tripeaks import value
from peaktower.envs import Games, TowerPoker, TowerPokerBatch, TriPeaksBatch

GAMES = ["tripeaks", "tower-poker"]


def steps(game, count=100, **options):
    """Each step of a few games between random and skilled moves, with the games as they stood."""
    kind = TriPeaksBatch if game == "tripeaks" else TowerPokerBatch
    batch, bots = kind(4, seed=0, afterstates=True, **options), [load(game, "heuristic")] * 3 + [load(game, "random")]
    now = batch.reset()
    for move in range(count):
        yield now, batch.games()
        now = batch.step(batch.ask(bots[move % 4]))


def by_name(game):
    return game.view().observe(afterstates=True)[-RECORD.itemsize :].view(RECORD)[0]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("tripeaks", {}),
        ("tripeaks", {"all_open": True, "history": True}),
        ("tower-poker", {"mode": "split", "hand_size": 7, "full_board": True}),
        ("tower-poker", {"recall": True, "open_hands": "both", "hand_size": 1}),
    ],
)
def test_the_rows_are_the_legal_moves_and_stay_within_the_space(game, options):
    for now, games in steps(game, **options):
        found = read_afterstates(game, now.observation)
        assert_array_equal((found.position, found.action), now.action_mask.nonzero())
        shown = {name: True for name in ("history", "recall") if name in options}
        layout = games[0].view().layout(afterstates=True, **shown)
        assert ((now.observation >= 0) & (now.observation <= layout.high)).all()
        assert_array_equal(games.observe(afterstates=True, **shown), now.observation)


@pytest.mark.parametrize("game", GAMES)
def test_hidden_cards_change_nothing(game):
    for now, games in steps(game):
        assert_array_equal(games.views().sample(seed=1).observe(afterstates=True), now.observation)


def test_a_seat_that_waits_is_shown_no_moves():
    game = TowerPoker(seed=0)
    assert not game.view(1).observe(afterstates=True)[-RECORD.itemsize :].any()


def test_tripeaks_lists_the_value_networks_inputs_and_the_points():
    work, part = np.zeros(1, value.workspace(value.layers(128)))[0], np.zeros(1, INPUTS)
    for now, games in steps("tripeaks", 45):
        found, views = read_afterstates("tripeaks", now.observation), games.views()
        for row, action, inputs in zip(*found, strict=True):
            points = value.describe(part, work, views.states[row], action) - views.states["score"][row]
            count = part[0]["count"]
            assert inputs["count"] == count + (points > 0)
            assert_array_equal(inputs["index"][:count], part[0]["index"][:count])
            assert_allclose(inputs["value"][: count + 1], [*part[0]["value"][:count], points / 100], atol=1e-3)


def test_tower_poker_describes_a_placement_by_name():
    game = TowerPoker(deck=[0, 13, 26, *range(1, 13), *range(14, 26), *range(27, 52)])
    for move in ("draw", "2c>1", "draw", "5c>1", "draw"):
        game.play(move)
    moves = dict(zip(map(game.action_name, game.legal_actions()), by_name(game)["move"], strict=False))
    here, elsewhere = moves["2d>1"], moves["2d>2"]
    assert (here["twins_here"], here["card"]["twins_collected"], here["card"]["twins_held"]) == (42, 0, 42)
    assert (elsewhere["twins_here"], elsewhere["card"]["twins_collected"]) == (0, 42)
    assert here["ours"]["cards_come"][0] == 127  # three of a kind are sure, with the last two in the hand
    assert here["majority"] > elsewhere["majority"] and here["behind"] < elsewhere["behind"]


def test_a_towers_chance_is_that_of_the_heuristics_model():
    heuristic_work = np.zeros(1, heuristic.WORKSPACE)[0]
    for _, games in steps("tower-poker", mode="wild"):
        view = games[0].view().state
        heuristic.prepare(view, heuristic.V1_WEIGHTS, 0, 0, heuristic_work)
        chances = [heuristic.tower_chance(view, heuristic_work, tower, 0) for tower in range(5)]
        assert_allclose(by_name(games[0])["tower"]["contest"]["chance"] / 127, chances, atol=0.5 / 127 + 1e-6)


def test_a_small_variant_and_other_observations_are_refused():
    with pytest.raises(ValueError, match="afterstates needs the full board"):
        TowerPokerBatch(2, variant="tiny", afterstates=True)
    with pytest.raises(ValueError, match="afterstates needs the full board"):
        TowerPoker(variant="tiny", seed=0).view().observe(afterstates=True)
    for game in GAMES:
        games = Games.deal(game, 2, seed=0)
        with pytest.raises(ValueError, match="with afterstates=True"):
            read_afterstates(game, games.observe())
        with pytest.raises(ValueError, match="were altered"):
            read_afterstates(game, games.observe(afterstates=True) / 2)
    with pytest.raises(ValueError, match="do not end in the afterstates"):
        read_afterstates("tripeaks", np.full_like(Games.deal("tripeaks", 2, seed=0).observe(afterstates=True), 127))


def test_sampling_follows_the_policy():
    games = Games.deal("tower-poker", 1, seed=1)
    games.play([0])
    views, bot = games[np.zeros(4000, int)].views(), load("tower-poker", "ppo", temperature=3)
    shares = np.bincount(bot.act_batch(views, np.arange(4000)), minlength=267) / 4000
    assert_allclose(shares, bot.policy(views[:1])[0], atol=0.025)
    assert 0.05 < shares.max() < 0.9


def test_the_value_bots_move_is_the_one_that_it_rates_highest():
    bot = load("tower-poker", "value")
    for _, games in steps("tower-poker", mode="random"):
        views = games.views()
        assert_array_equal(bot.act_batch(views, None), np.nanargmax(bot.action_values(views), axis=1))
