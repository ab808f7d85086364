import math
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from peaktower.agents import load, solve, solve_endgame, tower_poker
from peaktower.agents.games import bots_of
from peaktower.agents.networks.sparse import FeatureTable, fingerprint
from peaktower.agents.networks.value import from_arrays
from peaktower.agents.networks.weights import SHIPPED, SavedWeights
from peaktower.agents.tower_poker.value import odds
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.typed import parse_view
from peaktower.evaluators import Category, evaluate, parse_cards
from peaktower.evaluators.cards import mask_of


def assessed(side, held="", pool="", draws=0):
    supply, out = np.zeros(1, odds.SUPPLY)[0], np.zeros(1, odds.PROSPECTS)[0]
    odds.set_supply(supply, mask_of(parse_cards(held)), mask_of(parse_cards(pool)), draws)
    odds.assess(out, mask_of(parse_cards(side)), supply)
    return out


def test_a_full_side_is_certain_of_its_own_category():
    rng = np.random.default_rng(0)
    for _ in range(3000):
        # Few ranks and suits, so that the rare categories come up.
        ranks, suits = (rng.integers(13) + np.arange(rng.integers(2, 7))) % 13, rng.permutation(4)[: rng.integers(1, 5)]
        cards = rng.permutation([13 * suit + rank for suit in suits for rank in ranks])[:5].tolist()
        if len(cards) == 5:
            cards[0] = rng.choice([cards[0], cards[0], 52, 53, 54])
            assert assessed(cards)["certain"] == evaluate(cards).category


def test_the_chance_of_four_of_a_kind_is_hypergeometric():
    out = assessed("7c 7d", pool="7h 7s 2c 3c 4c 5d 9d Jh", draws=3)
    assert out["chance"][Category.FOUR_OF_A_KIND] == pytest.approx(math.comb(6, 1) / math.comb(8, 3))
    assert assessed("7c 7d", held="7h 7s")["certain"] == Category.FOUR_OF_A_KIND


@pytest.mark.parametrize("name", ["value-v1", "value-v2"])
@pytest.mark.parametrize("mode", ["classic", "wild"])
def test_values_ignore_the_names_of_suits_and_towers(mode, name):
    bot, game = load("tower-poker", name), TowerPoker(mode, seed=1)
    twin = TowerPoker(mode, deck=[(card + 26) % 52 for card in game.deck])
    while not game.over:
        (action, estimate), twins = bot.rate(game.view(), 0).moves[0], bot.rate(twin.view(), 0).moves
        card, tower = divmod(action - 2, 5)
        twin_action = action if action < 2 else 2 + 5 * (card if card == 52 else (card + 26) % 52) + 4 - tower
        assert dict(twins)[twin_action][0] == pytest.approx(estimate[0], abs=0.01)
        # An actor's inputs break ties between suits and between towers, so only the values alone choose alike.
        assert name == "value-v2" or twins[0][1][0] == pytest.approx(estimate[0], abs=0.01)
        game.play(action)
        twin.play(twin_action)


def test_weights_for_other_inputs_are_refused():
    arrays = SavedWeights.load("tripeaks", SHIPPED / "tripeaks" / "value-v1").arrays
    with pytest.raises(ValueError, match="another layout"):
        from_arrays("tower-poker", arrays)
    with pytest.raises(ValueError, match="lack a layer 'head'"):
        from_arrays("tripeaks", arrays | {"head": arrays["head"][1:]})


def tables_after(game, edit):
    """The tables of inputs that a game's network would have if the source of its features were edited."""
    model, edited = bots_of(game).value, {"__name__": "edited"}
    source = Path(model.features.__file__).read_text(encoding="utf-8")
    assert edit(source) != source
    exec(edit(source), edited)
    return [table for table in edited.values() if isinstance(table, FeatureTable)]


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_rewording_the_features_keeps_stored_weights_valid(game):
    stored = SavedWeights.load(game, SHIPPED / game / "value-v1").arrays["inputs_fingerprint"].tobytes().decode()
    tables = tables_after(game, lambda source: re.sub(r"(\.add\(.*  # ).*", r"\1other words", source))
    assert fingerprint(bots_of(game).value.layers(128), *tables) == stored


@pytest.mark.parametrize(
    ("game", "pattern", "replacement"),
    [
        # Each edit keeps the number of inputs, so the layers' shapes do not give it away.
        ("tripeaks", r'"streak", 16(.*\n.*)"turning", 3', r'"streak", 15\1"turning", 4'),
        ("tower-poker", r"(_CHANCE = SIDE.*\n)(_CERTAIN = SIDE.*\n)", r"\2\1"),
    ],
    ids=["sizes", "order"],
)
def test_weights_are_refused_once_the_inputs_change(game, pattern, replacement, monkeypatch):
    changed = tables_after(game, lambda source: re.sub(pattern, replacement, source))
    model = SimpleNamespace(TABLES=changed, FIRST_LAYERS=bots_of(game).value.FIRST_LAYERS)
    monkeypatch.setattr("peaktower.agents.networks.value.model_of", lambda game, network_name: model)
    with pytest.raises(ValueError, match="another layout"):
        from_arrays(game, SavedWeights.load(game, SHIPPED / game / "value-v1").arrays)


def test_no_numbered_version_follows_a_retuned_heuristic():
    # Kernels freeze their globals when they are compiled, so `WEIGHTS` cannot be changed within a test.
    folder = Path(tower_poker.__file__).parent
    for file in (
        *folder.glob("best*.py"),
        *folder.glob("actor*.py"),
        *folder.glob("value/*.py"),
        *folder.glob("afterstates/*.py"),
    ):
        assert not re.search(r"\b(WEIGHTS|choose|rollouts)\b", file.read_text(encoding="utf-8")), file


def test_best_plays_the_tower_poker_endgame_perfectly():
    best, value, mattered = load("tower-poker", "best"), load("tower-poker", "value"), 0
    for seed in range(12):
        game = TowerPoker("wild" if seed % 2 else "classic", seed=seed)
        while not game.over:
            action = (value if game.hidden_left else best).act(game.view())
            if not game.hidden_left:
                results = solve_endgame(game)
                assert results[action] == max(results.values())
                mattered += len(set(results.values())) > 1
            game.play(action)
    assert mattered > 10


def test_best_finds_the_highest_score_once_no_card_is_hidden():
    view = parse_view("tripeaks", "board: 5c 6d 7h " + "- " * 25 + "; open: 6s; stock: 0; score: 500")
    action, (estimate,) = load("tripeaks", "best").rate(view, 0).moves[0]
    assert estimate == solve(view.sample(0)).score == 500 + 110 + 115 + 120 + 250
    assert view.action_name(action) in ("5c", "7h")


@pytest.mark.parametrize("game", [TriPeaks(1), TowerPoker(seed=1)], ids=lambda game: game.name)
def test_best_thinks_within_a_small_share_of_its_clock(game):
    bot, ticks = load(game.name, "best"), iter(range(10**6))
    bot.budget = type(bot.budget)(bot.budget.default_samples, now=lambda: next(ticks) * 0.01)
    game.play(game.legal_actions()[-1])
    view = game.view()
    view.time_left = 2.5
    assert bot.act(view) in game.legal_actions()
    assert next(ticks) <= 2
