"""Inferring the opponent's hand: from the learned tells, and from a model of the opponent."""

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.tower_poker import tells
from peaktower.arena import exploitability, measure
from peaktower.envs import Games, TowerPoker, Views
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.decks import has_whole_history, restore_deck
from peaktower.envs.typed import parse_view
from peaktower.evaluators.cards import cards_in


def after(moves, bot, count=200, **settings):
    games, player = Games.deal("tower-poker", count, seed=3, **settings), load("tower-poker", bot)
    for move in range(moves):
        games.play(player.act_batch(games.views(), np.arange(count) + count * move))
    return games[~games.over]


@pytest.mark.parametrize(
    ("moves", "settings"),
    [(3, {}), (41, {"mode": "split"}), (86, {"full_board": True}), (30, {"open_hands": 1}), (5, {"variant": "small"})],
)
def test_a_sampled_world_can_be_dealt_again_and_played_to_the_same_position(moves, settings):
    worlds = after(moves, "random", 20, **settings).views().sample(seed=0)
    assert len(worlds)
    for world in worlds.states:
        game = world.copy()
        assert has_whole_history(game)
        restore_deck(game)
        rules.start(game)
        for action in world["history"][:moves].tolist():
            assert rules.is_legal(game, action)
            rules.play(game, action)
        for field in "hand", "known", "side", "face_up", "hidden_left", "drawn":
            assert (game[field] == world[field]).all()


def test_a_model_of_the_opponent_guesses_its_hand_better_than_chance():
    games, search = after(70, "greedy", 100), load("tower-poker", "response-search", target="greedy", guide="greedy")
    views, rows = games.views(), np.arange(len(games)).repeat(search.samples)

    def cards_guessed(worlds):
        other = 1 - games.to_move[rows]
        return np.bitwise_count(
            worlds.states["hand"][np.arange(len(rows)), other] & games.states["hand"][rows, other]
        ).mean()

    inferred = search.likely_worlds(views, np.arange(len(games)))
    assert (inferred.observe() == views.observation[rows]).all()
    assert cards_guessed(inferred) > cards_guessed(views.sample(search.samples, seed=0)) + 0.1


def test_the_tells_guess_the_hand_better_than_chance():
    games, weights, beliefs = after(66, "heuristic"), load("tower-poker", "value").network["tells"][0], np.zeros(52)
    held, others = [], []
    for game, view in zip(games.states, games.views().states, strict=True):
        tells.fill_belief(weights, view, beliefs)
        for card in cards_in(rules.unseen_cards(view)):
            (held if game["hand"][1 - game["to_move"]] >> card & 1 else others).append(np.log(beliefs[card]))
    assert np.mean(held) > np.mean(others) + 0.15


@pytest.mark.manual
def test_the_search_finds_most_of_what_a_best_response_would():
    search = load("tower-poker", "response-search", target="random", guide="greedy")
    found = measure("tower-poker", search, "random", deals=1500, variant="tiny")
    most = 0.5 + exploitability("random", variant="tiny") / 2
    assert found.low < most and found.value > most - 0.04
    assert found.low > measure("tower-poker", "greedy", "random", deals=1500, variant="tiny").high


def test_its_move_depends_on_the_view_alone_and_not_on_the_batch():
    games, search = after(72, "heuristic", 12), load("tower-poker", "response-search", target="greedy", samples=4)
    keys = np.arange(len(games))
    together = search.act_batch(games.views(), keys).tolist()
    twins = games.views().sample(seed=5).views()
    assert [search.act_batch(twins[row : row + 1], keys[row : row + 1])[0] for row in keys] == together


def test_a_typed_position_has_no_past_to_explain():
    view = parse_view("tower-poker", "hand: Kc 7h 7c 2s 3s Ah; face up: 9h; tower 1: Kd Ks | 2h 5d")
    search = load("tower-poker", "response-search", target="greedy", samples=2)
    assert len(search.likely_worlds(Views.of([view]), np.array([0]))) == 2
    with pytest.raises(ValueError, match="needs the full board"):
        search.act(TowerPoker(variant="tiny", seed=0).view())
    with pytest.raises(ValueError, match="target"):
        load("tower-poker", "response-search")
