"""What both games promise alike: undo, copies, names of moves, views and samples."""

import copy
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from peaktower.envs import TowerPoker, TriPeaks, pictures

MAKERS = {
    "tripeaks": TriPeaks,
    "classic": lambda seed: TowerPoker(seed=seed),
    "split": lambda seed: TowerPoker("split", seed=seed, hand_size=3),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def played(game, moves=100, seed=0):
    rng = random.Random(seed)
    while len(game.history) < moves and not game.over:
        game.play(rng.choice(game.legal_actions()))
    return game


def viewers(game):
    return [0, "spectator"] if game.name == "tripeaks" else [0, 1, "spectator"]


def test_undo_retraces_a_whole_game_back_to_the_deal(make):
    game, states = make(1), []
    for action in played(make(1)).history:
        states.append(game.states.tobytes())
        game.play(action)
    for state in reversed(states):
        game.undo()
        assert game.states.tobytes() == state
    with pytest.raises(ValueError, match="no move to undo"):
        game.undo()


@pytest.mark.parametrize(
    "duplicate", [lambda game: game.clone(), copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_has_the_same_future_and_is_independent(make, duplicate):
    game = played(make(2), 11)
    twin, view = duplicate(game), game.view()
    assert {twin.view()} == {view}
    played(twin)
    assert game.view() == view
    assert played(game).view() == twin.view() != view
    twin.undo()
    assert game.over and not twin.over


@pytest.mark.parametrize("action", [-1, 267, 2**70, 1.0, True, None, "", np.array([0, 1])])
def test_what_is_no_action_changes_nothing(make, action):
    game = make(0)
    with pytest.raises(ValueError):
        game.play(action)
    with pytest.raises(ValueError, match="an action must"):
        game.action_name(action)
    assert game.states.tobytes() == make(0).states.tobytes()


def test_actions_may_be_numpy_integers_or_names(make):
    game = make(3)
    for move, action in enumerate(played(make(3)).history):
        name = game.view().action_name(action)
        game.play([np.uint16(action), np.array(action), name, f" {name.upper()} "][move % 4])
        assert game.history[-1] == action
    with pytest.raises(ValueError, match="the game is over"):
        game.play(0)


@pytest.mark.parametrize("seat", [-1, 2, "dealer"])
def test_an_unknown_seat_has_no_view(make, seat):
    with pytest.raises(ValueError, match="a seat must"):
        make(0).view(seat)


def hidden_places(game, viewer):
    """The places in the deck of the cards that the viewer has not seen, worked out from the whole game."""
    if game.name == "tripeaks":
        return [slot for slot in game.board if slot not in game.face_up_slots] + list(range(52 - game.stock_left, 52))
    taken = {card for card, action in zip(game.face_up_history, game.history, strict=True) if action == 1}
    held = [card for seat in (0, 1) if seat != viewer for card in game.hands[seat] if card not in taken]
    return [game.deck.index(card) for card in held + game.hidden_deck]


def with_hidden_cards_reshuffled(game, viewer, rng):
    deck, places = game.deck, hidden_places(game, viewer)
    for place, card in zip(places, rng.sample([deck[place] for place in places], len(places)), strict=True):
        deck[place] = card
    twin = type(game)(deck=deck, **game.settings, **({"jokers": game.jokers} if game.name == "tower-poker" else {}))
    for action in game.history:
        twin.play(action)
    return twin


def test_nothing_in_a_view_depends_on_a_hidden_card(make):
    rng = random.Random(0)
    for moves in range(0, 100, 3):
        game = played(make(moves), moves, seed=moves)
        for viewer in viewers(game):
            view, other = game.view(viewer), with_hidden_cards_reshuffled(game, viewer, rng).view(viewer)
            assert pickle.dumps(view) == pickle.dumps(other)
            assert not np.shares_memory(view.states, game.states)
            assert np.array_equal(view.observe(history=True), other.observe(history=True))


def test_a_game_shows_its_hidden_cards_only_on_request(make):
    game = played(make(0), 15)
    twin = with_hidden_cards_reshuffled(game, game.to_move, random.Random(0))
    assert (str(game), repr(game), game._repr_png_()) == (str(twin), repr(twin), twin._repr_png_())
    assert pictures.text(game, reveal=True) != pictures.text(twin, reveal=True)
    assert not np.array_equal(pictures.image(game, reveal=True), pictures.image(twin, reveal=True))


def test_a_sample_fits_the_view_and_plays_to_the_end(make):
    for moves in range(0, 100, 7):
        game = played(make(moves), moves, seed=moves)
        for viewer in viewers(game):
            view = game.view(viewer)
            sample = view.sample(np.random.default_rng(moves))
            assert sample.view(viewer) == view == game.view(viewer)
            assert sorted(hidden_cards(sample, view)) == view.unseen
            played(sample)
            while sample.history != game.history:
                sample.undo()
            assert sample.view(viewer) == view


def hidden_cards(sample, view):
    """The cards that a sample put where the view shows none: those in play, and then the pile."""
    if view.name == "tripeaks":
        return [sample.board[slot] for slot, card in view.board.items() if card is None] + sample.stock
    return [card for seat in (0, 1) for card in sample.hands[seat] if card not in view.hands[seat]] + sample.hidden_deck


def test_tripeaks_samples_are_uniform():
    view, rng = played(TriPeaks(0), 12).view(), np.random.default_rng(0)
    counts = Counter(pair for _ in range(3000) for pair in enumerate(hidden_cards(view.sample(rng), view)))
    size = len(view.unseen)
    assert len(counts) == size**2
    assert chisquare(list(counts.values()), ddof=2 * size - 2).pvalue > 0.001


def test_every_tower_poker_game_that_fits_a_view_is_sampled_equally_often():
    game, rng = TowerPoker(seed=0, hand_size=2, full_board=True), np.random.default_rng(0)
    while game.hidden_left > 3 or game.placing:
        game.play(game.legal_actions()[0])
    view = game.view()
    counts = Counter(tuple(hidden_cards(view.sample(rng), view)) for _ in range(3000))
    # Five unseen cards: ten hands of two, and six orders of the rest.
    assert len(counts) == 60
    assert chisquare(list(counts.values())).pvalue > 0.001
