"""The variants of tower poker in every place that takes a game's settings, and perfect recall."""

import random
from collections import Counter

import gymnasium
import numpy as np
import pettingzoo
import pytest

from peaktower.envs import Games, IllegalActionError, TowerPoker, TowerPokerBatch, TriPeaks, pictures
from peaktower.envs.records import Record
from peaktower.envs.tower_poker.decks import restore_deck
from peaktower.envs.typed import parse_view
from peaktower.evaluators.cards import CARD_NAMES

MEDIUM = {"towers": 3, "side_size": 3, "ranks": 7, "suits": 3, "hand_size": 2}


def played(moves=1000, seed=0, **settings):
    game, rng = TowerPoker(seed=seed, **settings), random.Random(seed)
    while not game.over and len(game.history) < moves:
        game.play(rng.choice(game.legal_actions()))
    return game


def test_a_preset_is_changed_by_the_other_keywords():
    tiny = {"towers": 1, "side_size": 2, "ranks": 3, "suits": 2, "hand_size": 1, "open_hands": "neither"}
    assert TowerPoker(variant="tiny").variant.settings == tiny
    assert TowerPoker(variant="tiny", ranks=4, open_hands=1).variant.settings == tiny | {
        "ranks": 4,
        "open_hands": "second",
    }
    assert [TowerPoker(open_hands=given).variant.open_hands for given in (False, 0, "1", True)] == [
        "neither",
        "first",
        "second",
        "both",
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"variant": "huge"}, "the known ones are full, tiny, small"),
        ({"tower": 2}, "unknown setting 'tower'"),
        ({"ranks": 1}, "ranks must be a whole number from 2 to 13"),
        ({"ranks": 12}, "the second gets 24 of the 48, but has 25 places"),
        ({"variant": "tiny", "hand_size": 3}, "leave no face-up card"),
        ({"variant": "small", "mode": "split"}, "at least two suits"),
        ({"open_hands": 2}, "from 0 to 1"),
        ({"variant": "tiny", "deck": "Qc Kc Ac Qd Kd Ah"}, "has no Ah"),
        ({"variant": "tiny", "deck": "Qc Kc Ac Qd Kd"}, "a deck has 6 cards, not 5; missing: Ad"),
    ],
)
def test_a_bad_variant_names_the_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        TowerPoker(**settings)


def test_a_missing_tower_takes_no_card():
    game = TowerPoker(variant="tiny", deck="Qc Kc Ac Qd Kd Ad")
    game.play("take")
    with pytest.raises(IllegalActionError, match="has no tower 2"):
        game.play("Ac>2")


def test_environments_keep_their_spaces_and_play_the_variant():
    full = gymnasium.make("peaktower/TowerPoker-v0")
    env = gymnasium.make("peaktower/TowerPoker-v0", variant="tiny", opponent="greedy", seat=0)
    assert (env.observation_space, env.action_space) == (full.observation_space, full.action_space)
    _, info = env.reset(options={"deck": "Qc Kc Ac Qd Kd Ad"})
    assert (env.unwrapped.game.hands, env.unwrapped.towers) == (([10], [11]), 1)
    for _ in range(4):
        observation, _, over, _, info = env.step(info["action_mask"].argmax())
    assert over and observation in env.observation_space
    aec = pettingzoo.make("aec", "peaktower/TowerPoker-v0", **MEDIUM)
    aec.reset(seed=0)
    assert len(aec.unwrapped.game.deck) == 21 and aec.unwrapped.state() in aec.unwrapped.state_space


@pytest.mark.parametrize(
    ("towers", "full_board", "loss"), [(1, False, -1), (2, False, -2), (3, False, -2), (3, True, -3)]
)
def test_a_forfeit_costs_the_heaviest_loss_of_the_variant(towers, full_board, loss):
    batch = TowerPokerBatch(1, seed=0, towers=towers, full_board=full_board, reward="points")
    batch.reset()
    assert batch.step([2]).rewards.tolist() == [[loss, -loss]]


def test_batches_and_arrays_agree_with_single_games():
    decks = [TowerPoker(seed=seed, **MEDIUM).deck for seed in range(8)]
    settings = MEDIUM | {"open_hands": "first", "mode": "wild"}
    batch = TowerPokerBatch(8, recall=True, autoreset="disabled", **settings)
    games, singles = (
        Games.deal("tower-poker", decks=np.array(decks), **settings),
        [TowerPoker(deck=deck, **settings) for deck in decks],
    )
    step, rng = batch.reset(decks=decks), np.random.default_rng(0)
    while not games.over.all():
        assert (step.observation == [game.view().observe(recall=True) for game in singles]).all()
        assert (games.observe(recall=True) == step.observation).all() and (step.observation <= batch.layout.high).all()
        actions = (rng.random(step.action_mask.shape) * step.action_mask).argmax(axis=1)
        for game, action in zip(singles, actions, strict=True):
            game.over or game.play(action)
        games.play(actions)
        step = batch.step(actions)
    games[0].undo()
    with pytest.raises(ValueError, match="this batch has ranks=7"):
        batch.reset(games=Games.deal("tower-poker", 8, seed=0, **settings | {"ranks": 8}))


def test_a_record_holds_its_variant():
    game = played(mode="split", open_hands="both", **MEDIUM)
    again = Record.from_json(Record.of(game).to_json()).final()
    assert (again.settings, again.deck, again.points) == (game.settings, game.deck, game.points)


def test_pictures_show_only_the_variants_board():
    game = TowerPoker(variant="tiny", deck="Qc Kc Ac Ad Kd Qd")
    for move in ["take", "Ac>1", "draw", "Kc>1", "draw", "Qd>1"]:
        game.play(move)
    assert [" ".join(line.split()) for line in game.text().splitlines()[1:3]] == ["1 Ac Qd high card | Kc ..", ""]
    assert pictures.image(game).shape == pictures.image(TowerPoker(seed=0)).shape


@pytest.mark.parametrize("open_hands", ["neither", "yours", "theirs", "both"])
def test_a_typed_variant_gives_the_games_observation(open_hands):
    def names(cards):
        return " ".join(map(CARD_NAMES.__getitem__, cards)) or "-"

    for moves in range(31):
        seat = played(moves, **MEDIUM).to_move
        view = played(
            moves, **MEDIUM, open_hands={"yours": seat, "theirs": 1 - seat}.get(open_hands, open_hands)
        ).view()
        lines = [f"{name}: {size}" for name, size in MEDIUM.items()]
        lines += [f"open hands: {open_hands}", f"hand: {names(view.hand)}", f"known: {names(view.known[1 - seat])}"]
        lines += [f"shown: {names(view.known[seat])}", f"face up: {names([view.face_up] * (view.face_up is not None))}"]
        lines += [f"tower {n + 1}: {names(view.side(seat, n))} | {names(view.side(1 - seat, n))}" for n in range(3)]
        assert (parse_view("tower-poker", "\n".join(lines)).observation == view.observation).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("variant: tiny; hand: 2c; face up: Ac", "has no 2c"),
        ("variant: tiny; hand: Qc; face up: Ac; tower 2: Kc | Kd", "has no tower 2"),
        ("variant: small; hand: Qc; face up: Ac; tower 1: Kc Jc | 9c 8c", "holds one card, not 2"),
        ("variant: tiny; open hands: theirs; hand: Qc; face up: Ac", "name all its 1 cards"),
    ],
)
def test_a_typed_position_must_fit_its_variant(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_view("tower-poker", text)


def test_recall_tells_a_dealt_card_from_the_first_draw():
    deck, views = list(range(52)), []
    for order in (deck, [11, *deck[1:11], 0, *deck[12:]]):
        game = TowerPoker(deck=order)
        game.play("draw")
        views.append((game.view(0), game.view(1)))
    (first, first_rival), (second, second_rival) = views
    assert (first.observe(history=True) == second.observe(history=True)).all()
    assert first.information_state() != second.information_state() and first != second
    assert (first.observe(recall=True) != second.observe(recall=True)).any()
    assert first_rival == second_rival and first_rival.drawn == ([None], []) and first.drawn == ([11], [])


@pytest.mark.parametrize("settings", [{}, {"open_hands": "first", "mode": "split"}])
def test_an_information_state_is_the_whole_series_of_a_seats_observations(settings):
    """So are the observation with recall and the view itself: all four tell the same positions apart."""
    rng, seen = random.Random(0), set()
    for seed in range(250):
        game, series = TowerPoker(seed=seed, variant="tiny", **settings), [b"", b""]
        while not game.over:
            for seat in (0, 1):
                view = game.view(seat)
                series[seat] += view.observe(history=True).tobytes()
                seen.add((series[seat], view.information_state(), view.observe(recall=True).tobytes(), view))
            game.play(rng.choice(game.legal_actions()))
    assert {len(set(column)) for column in zip(*seen, strict=True)} == {len(seen)} and len(seen) < 250 * 16


def test_tripeaks_has_an_information_state_that_hides_its_stock():
    game = TriPeaks(seed=0)
    states = {game.view().sample(seed).view().information_state() for seed in range(5)}
    game.play("draw")
    assert len(states) == 1 and game.view().information_state() not in states


@pytest.mark.parametrize("settings", [{"mode": "wild"}, MEDIUM, MEDIUM | {"open_hands": "second"}])
def test_a_sample_has_a_past_that_could_have_happened(settings):
    for seed in range(30):
        game = played(3 * seed, seed, **settings)
        view = game.view([0, 1, "spectator"][seed % 3])
        world = (
            view.sample(seed)
            if seed % 2
            else Games.of([game]).views([0, 1, "spectator"][seed % 3]).sample(seed=seed)[0]
        )
        assert world.view([0, 1, "spectator"][seed % 3]) == view
        restore_deck(world.state)
        again = TowerPoker(**world.deal, **world.settings)
        for action in game.history:
            again.play(action)
        assert (again.view(0), again.view(1)) == (world.view(0), world.view(1))


def test_the_sampled_order_of_the_opponents_cards_is_uniform():
    game = TowerPoker(variant="tiny", deck="Qc Kc Ac Qd Kd Ad")
    for move in ["draw", "Qc>1"]:
        game.play(move)
    worlds = Games.of([game]).views().sample(3000, seed=0)
    drawn = Counter(worlds.states["drawn"][:, 0, 0].tolist())
    # The placed queen was drawn half the time, and else the card that is still held, which is one of three.
    assert drawn == {10: pytest.approx(1500, abs=100)} | dict.fromkeys((23, 24, 25), pytest.approx(500, abs=80))
