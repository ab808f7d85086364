"""The quick ways to name, place, replay and pick, each held against a plain one."""

import itertools
import random
import tracemalloc

import numpy as np
import pytest

from peaktower.envs import Games, TowerPoker, TriPeaks
from peaktower.envs.records import UNDO, Record, RecordError
from peaktower.envs.typed import parse_view
from peaktower.evaluators.cards import CARD_NAMES, JOKER_SUITS, RANKS, card_names, cards_in, mask_names, mask_of
from peaktower.evaluators.cards.ranking import rank_hand
from peaktower.evaluators.cards.sides import evaluate_side


def test_every_action_is_found_by_its_name():
    for game in TowerPoker(seed=0), TriPeaks(0, all_open=True):
        assert list(map(game.parse_action, game.action_names)) == list(range(len(game.action_mask)))


def test_a_mask_is_named_as_its_cards_are():
    rng = random.Random(0)
    for count in range(len(CARD_NAMES) + 1):
        cards = sorted(rng.sample(range(len(CARD_NAMES)), count))
        assert (cards_in(mask_of(cards)), mask_names(mask_of(cards))) == (cards, card_names(cards))


@pytest.mark.parametrize(("ranks", "suits"), [(13, 4), (13, 2), (12, 1), (12, 2), (5, 3), (4, 1), (4, 2), (2, 4)])
def test_a_joker_becomes_the_first_of_the_strongest_cards(ranks, suits):
    rng, deck = random.Random(0), [RANKS * suit + rank for suit in range(suits) for rank in range(RANKS - ranks, RANKS)]
    # Hands of one suit, or of neighbouring ranks, would be too rare by chance.
    pools = [deck, deck[:ranks], [card for card in deck if card % RANKS in (0, 1, 2, 3, 12)], deck[-ranks:][-6:]]
    for pool, size, _ in itertools.product(pools, (0, 1, 2, 3, 4, 4, 4), range(12)):
        others, joker = rng.sample(pool, min(size, len(pool))), rng.randrange(3 if suits > 1 else 1)

        def merit(card, others=others):
            hand = [*others, card]
            return rank_hand([each % RANKS for each in hand], len({each // RANKS for each in hand}) == 1), (
                card not in others
            )

        best = max((card for card in deck if JOKER_SUITS[joker] >> (card // RANKS) & 1), key=merit)
        assert evaluate_side([52 + joker, *others], mask_of(deck)).joker_became == best


def test_sides_keep_the_order_of_placing_after_a_typed_position():
    game = parse_view("tower-poker", "hand: As Kd 7h 7c 2s; face up: 9h; tower 1: Ah | Ks Kc").sample(0)
    for move in "draw", "As>1", "take", "9h>2", "draw", "7c>1":
        game.play(move)
    assert [card_names(game.side(seat, 0)) for seat in (0, 1)] == ["Kc Ks", "Ah As 7c"]


@pytest.mark.parametrize("game", [TowerPoker("split", seed=1), TriPeaks(1)], ids=repr)
def test_a_replay_passes_through_undos_and_any_spelling(game):
    rng, game = random.Random(0), game.clone()
    moves, states = [], [game.states.tobytes()]
    while not game.over:
        if game.history and rng.random() < 0.2:
            moves.append(rng.choice([UNDO, " Undo"]))
            game.undo()
        else:
            action = rng.choice(game.legal_actions())
            name = game.action_name(action)
            moves.append(rng.choice([action, np.int16(action), name, name.upper()]))
            game.play(action)
        states.append(game.states.tobytes())
    positions = Record.of(game, moves=moves).positions()
    positions[3].play(positions[3].legal_actions()[0])
    positions[3].undo()
    assert [position.states.tobytes() for position in positions] == states


@pytest.mark.parametrize("move", [True, 1.0, 10**30, [1], None])
def test_what_only_looks_like_an_action_is_refused(move):
    game = TowerPoker(seed=0)
    game.play(1)
    with pytest.raises(RecordError, match=r"move 1 .*must be a whole number"):
        Record.of(game, moves=[move])


def test_a_few_rows_are_picked_without_touching_the_others():
    games = Games.deal("tripeaks", 100_000, seed=0)
    views, game = games.views(), games[0]
    tracemalloc.start()
    try:
        for rows in 5, -1, slice(10, 20), [3, -3]:
            views[rows], games[rows]
            games[rows] = game
        assert tracemalloc.get_traced_memory()[1] < len(games)
    finally:
        tracemalloc.stop()


def test_a_slice_is_a_copy():
    games = Games.deal("tripeaks", 4, seed=0)
    views = games.views()
    assert not np.shares_memory(games[1:3].states, games.states)
    assert not np.shares_memory(views[:].game_ids, views.game_ids)
