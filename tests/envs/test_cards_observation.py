"""The observation `cards`, against a plain model that watches the cards move."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from peaktower.agents import load
from peaktower.envs import Games, TowerPoker, TowerPokerBatch, TriPeaks, TriPeaksBatch
from peaktower.envs.games import GAMES
from peaktower.envs.tripeaks.rules import COVERED_BY
from peaktower.envs.typed import parse_view

POKER = [{"mode": "classic"}, {"mode": "random", "hand_size": 7, "full_board": True}]
POKER += [{"mode": "wild", "open_hands": 1, "towers": 3, "ranks": 9}, {"variant": "tiny", "open_hands": "both"}]


def tokens(view):
    return view.layout(cards=True).decode(view.observe(cards=True))


def poker_places(view):
    me = view.seat or 0
    places = [0 if (view.variant.cards >> card) & 1 else 15 for card in range(52)] + [15, 15]
    piles = {1: [view.face_up] * (view.face_up is not None), 2: view.hands[me]}
    for player in 0, 1:
        piles[3 + player] = view.known[player ^ me] + [52 + player] * view.jokers_in_reserve[player ^ me]
    for player, tower in np.ndindex(2, view.variant.towers):
        piles[5 + 5 * player + tower] = [card if card < 52 else 52 + player for card in view.side(player ^ me, tower)]
    for place, cards in piles.items():
        for card in cards:
            places[card] = place
    return np.array(places)


@pytest.mark.parametrize("viewer", [0, 1, "spectator"])
@pytest.mark.parametrize("settings", POKER)
def test_tower_poker_shows_each_cards_place_and_when_it_came(settings, viewer):
    game, bot = TowerPoker(seed=3, **settings), load("tower-poker", "random")
    places, came = poker_places(game.view(viewer)), np.zeros(54)
    while not game.over:
        game.play(bot.act(game.view()))
        view, before = game.view(viewer), places
        places, seen, plain = poker_places(view), tokens(view), view.layout().decode(view.observation)
        came[places != before] = len(game.history)
        assert seen["place"].tolist() == places.tolist() and seen["came"].tolist() == came.tolist()
        for name in "half_points", "hand_count", "hidden_left", "placing", "to_move", "seat":
            assert np.array_equal(seen[name], plain[name])
        assert np.array_equal(seen["joker"], plain["joker_red"] + 2 * plain["joker_black"])
        assert (seen["tower_count"], seen["full_height"]) == (view.variant.towers, view.variant.side_size)


@pytest.mark.parametrize("all_open", [False, True])
def test_tripeaks_shows_every_fact_of_the_plain_observation(all_open):
    game, bot, came = TriPeaks(4, all_open=all_open), load("tripeaks", "greedy"), np.zeros(52)
    while not game.over:
        game.play(bot.act(game.view()))
        view, came[game.open_card] = game.view(), len(game.history)
        seen, plain = tokens(view), view.layout().decode(view.observation)
        places = np.full(52, 2)
        places[view.unseen], places[view.open_card] = 0, 1
        for place, card in [*((3 + slot, card) for slot, card in view.board.items()), *enumerate(view.stock[::-1], 31)]:
            if card is not None:
                places[card] = place
        assert seen["place"].tolist() == places.tolist() and seen["came"].tolist() == came.tolist()
        board = 0
        for slot in reversed(range(28)):
            board |= bool(3 + slot in places or COVERED_BY[slot] & board) << slot
        assert board == view.state["board"] and seen["open_card"] == view.open_card
        for name in "stock_left", "streak", "score_hundreds", "score_rest":
            assert seen[name] == plain[name]


@pytest.mark.parametrize(
    "batch",
    [
        *(lambda own=own: TowerPokerBatch(6, seed=1, cards=True, **own) for own in POKER),
        lambda: TowerPokerBatch(6, "split", seed=1, cards=True, history=True, opponent="random", autoreset="next-step"),
        lambda: TriPeaksBatch(6, seed=1, cards=True),
        lambda: TriPeaksBatch(6, seed=1, cards=True, all_open=True, lookahead=True),
    ],
)
def test_a_batch_shows_what_the_views_do_and_so_no_hidden_card(batch):
    batch, bot = batch(), load("tripeaks", "random")
    options = {name: True for name in ("cards", "history", "lookahead") if batch.settings.get(name)}
    now, saved = batch.reset(), None
    for step in range(150):
        for row, seat in enumerate(now.to_move):
            assert np.array_equal(now.observation[row], batch.game(row).view(seat).observe(**options))
        assert (now.observation >= 0).all() and (now.observation <= batch.layout.high).all()
        if step == 5:
            saved = batch.save()
        if step == 20:
            now = batch.restore(saved)
        elif step == 30:
            now = batch.reset(games=saved.games)
        else:
            now = batch.step(batch.ask(bot))


@pytest.mark.parametrize("game", GAMES)
def test_other_hidden_cards_give_the_same_observation(game):
    games, bot = Games.deal(game, 4, seed=2), load(game, "greedy")
    for _ in range(15):
        games.play(bot.act_batch(games.views(), None))
    worlds = games.views().sample(5, seed=0)
    assert np.array_equal(worlds.observe(cards=True), games.observe(cards=True).repeat(5, axis=0))


def test_a_typed_position_has_its_places_but_no_times():
    view = parse_view("tower-poker", "hand: As Ks Qs Js 9d\nface up: 2c\ntower 1: 3h | 4h")
    assert tokens(view)["place"].tolist() == poker_places(view).tolist() and not tokens(view)["came"].any()


@pytest.mark.parametrize(("game", "env_id"), [("tripeaks", "TriPeaks"), ("tower-poker", "TowerPoker")])
def test_it_is_small_and_told_by_its_size_and_in_the_manual(game, env_id):
    spec, env = GAMES[game], gymnasium.make(f"peaktower/{env_id}-v0", cards=True)
    assert env.reset(seed=0)[0] in env.observation_space and env.observation_space.shape[0] <= 128
    layouts = [spec.layout(**options) for options in spec.option_choices]
    assert len({layout.size for layout in layouts}) == len({layout.fingerprint for layout in layouts})
    manual = (Path(__file__).parents[2] / "docs" / f"{game}.md").read_text("utf-8")
    assert spec.layout(cards=True).blocks[0].table() in manual
