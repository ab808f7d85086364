"""Both games through OpenSpiel, whose own algorithms check ours."""

import pickle

import numpy as np
import pytest

from peaktower.agents import load, solve_equilibrium
from peaktower.arena import exploitability, match
from peaktower.envs.records import Record

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.algorithms import cfr, ismcts, mcts, outcome_sampling_mccfr  # noqa: E402
from open_spiel.python.algorithms.exploitability import exploitability as their_exploitability  # noqa: E402

from peaktower.agents.openspiel import SpielBot  # noqa: E402
from peaktower.envs.openspiel import BotPolicy  # noqa: E402

THREE_CARDS = {"towers": 1, "side_size": 1, "ranks": 3, "suits": 1, "hand_size": 1}


def tower_poker(**settings):
    return pyspiel.load_game("peaktower_tower_poker", settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("peaktower_tower_poker", {}),
        ("peaktower_tower_poker", {"mode": "split"}),
        ("peaktower_tower_poker", {"variant": "small", "open_hands": "first", "mode": "wild"}),
        ("peaktower_tripeaks", {}),
        ("peaktower_tripeaks", {"all_open": True}),
    ],
)
def test_openspiels_random_simulations_pass(name, settings):
    game = pyspiel.load_game(name, settings)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    assert game.new_initial_state().is_chance_node()


@pytest.mark.parametrize(
    "settings",
    [
        THREE_CARDS | {"ranks": 4},
        THREE_CARDS | {"mode": "wild"},
        THREE_CARDS | {"ranks": 2, "suits": 2, "side_size": 2},
        THREE_CARDS | {"ranks": 4, "towers": 2, "open_hands": "second"},
    ],
)
def test_openspiel_finds_the_same_exploitability(settings):
    game = tower_poker(**settings)
    for bot in ("random", solve_equilibrium(**settings).bot):
        assert their_exploitability(game, BotPolicy(game, bot)) == pytest.approx(
            exploitability(bot, **settings), abs=1e-6
        )


def test_the_policy_of_its_cfr_is_a_bot_with_the_same_exploitability():
    settings = THREE_CARDS | {"ranks": 4}
    solver = cfr.CFRPlusSolver(game := tower_poker(**settings))
    for _ in range(3):
        solver.evaluate_and_update_policy()
    theirs = their_exploitability(game, solver.average_policy())
    assert exploitability(solver.average_policy(), **settings) == pytest.approx(theirs, abs=1e-6)
    assert theirs < exploitability("random", **settings) / 2


def test_its_sampling_cfr_runs_on_tiny():
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(tower_poker(variant="tiny"))
    for _ in range(20):
        solver.iteration()
    assert not match("tower-poker", solver.average_policy(), "random", variant="tiny", deals=5, workers=0).forfeits


@pytest.mark.parametrize(
    ("name", "settings"), [("peaktower_tower_poker", {"mode": "random"}), ("peaktower_tripeaks", {})]
)
def test_a_resampled_state_differs_only_in_hidden_cards(name, settings):
    game, rng = pyspiel.load_game(name, settings), np.random.default_rng(0)
    state, differed = game.new_initial_state(), 0
    while not state.is_terminal():
        if not state.is_chance_node() and rng.random() < 0.15:
            for player in range(game.num_players()):
                other = state.resample_from_infostate(player, rng.random)
                assert other.information_state_string(player) == state.information_state_string(player)
                assert other.information_state_tensor(player) == state.information_state_tensor(player)
                assert (len(other.history()), other.returns()) == (len(state.history()), state.returns())
                differed += other.history() != state.history()
        state.apply_action(rng.choice(state.legal_actions()))
    assert bool(differed) == (game.num_players() > 1)


def test_its_search_bot_enters_a_match_and_one_seed_repeats_its_games(tmp_path):
    def games(folder):
        rng = np.random.RandomState(0)
        evaluator = mcts.RandomRolloutEvaluator(1, rng)
        bot = ismcts.ISMCTSBot(tower_poker(variant="tiny"), evaluator, 2.0, 6, random_state=rng)
        result = match("tower-poker", bot, "random", variant="tiny", deals=8, workers=0, records=folder)
        assert not result.forfeits and result.deals == 8
        return [Record.load(file).moves for file in sorted(folder.iterdir())]

    assert games(tmp_path / "first") == games(tmp_path / "second") != []


def test_a_bot_that_is_made_for_one_seat_needs_a_partner():
    first, second = (pyspiel.make_uniform_random_bot(seat, 1) for seat in (0, 1))
    with pytest.raises(ValueError, match="one for each seat"):
        load("tower-poker", first)
    assert not match(
        "tower-poker", SpielBot("tower-poker", first, second), "random", variant="tiny", deals=8, workers=0
    ).forfeits


def test_a_bot_that_hides_its_chances_is_no_policy():
    with pytest.raises(ValueError, match="does not state its chances"):
        BotPolicy(
            tower_poker(**THREE_CARDS | {"ranks": 4}), lambda observation, mask, rng: rng.choice(mask.nonzero()[0])
        )


def test_a_game_can_be_pickled():
    game = pickle.loads(pickle.dumps(tower_poker(variant="tiny")))
    assert len(game.new_initial_state().chance_outcomes()) == 6 and game.max_game_length() == 8


def test_bad_parameters_and_actions_name_the_cause():
    with pytest.raises(ValueError, match="run out of cards"):
        tower_poker(ranks=3)
    with pytest.raises(ValueError, match="not an outcome"):
        tower_poker(variant="tiny").new_initial_state().apply_action(0)
