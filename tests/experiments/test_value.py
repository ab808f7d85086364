import shutil

import numpy as np
import pytest
import torch

from peaktower.agents import load
from peaktower.agents.networks.value import ValueBot, model_of, network_type, to_arrays
from peaktower.agents.networks.weights import read_arrays
from peaktower.agents.tripeaks.value import POINTS_UNIT
from peaktower.envs import Games, TowerPoker, TriPeaks
from peaktower.experiments.layers import bagged_product
from peaktower.experiments.runs.training import Training
from peaktower.experiments.value.actor_critic import ActorCriticTrainer, shortlist_policy
from peaktower.experiments.value.models import MODELS
from peaktower.experiments.value.self_play import ValueTrainer


@pytest.mark.parametrize("game", [TriPeaks(0), TowerPoker("split", seed=0, full_board=True)], ids=lambda g: g.name)
def test_the_compiled_network_and_the_trained_one_agree(game):
    model, trainer = MODELS[game.name](network_type(game.name, 128)), ValueTrainer(game.name, 0)
    model.network[:] = load(game.name, "value-v1").network
    moves = trainer.play(model.network, game.states, np.array([0]), td_lambda=1.0)
    parts, targets = trainer.examples(model, moves, np.arange(len(moves.actions)))
    outputs, bot = model(parts).detach(), ValueBot(game.name, model.network)
    # The last moves are left out, since the compiled network knows a finished game's true result.
    for row in range(len(moves.actions) // 2):
        action, estimate = bot.rate(game.view_type(moves.views[row : row + 1]), 0).moves[0]
        assert action == moves.actions[row]
        if game.name == "tripeaks":
            won = game.score - targets[row, 0]
            assert estimate[0] == pytest.approx(won + POINTS_UNIT * outputs[row, 0].item(), abs=0.01)
        else:
            assert estimate == pytest.approx(outputs[row].sigmoid().tolist(), abs=1e-4)
            # With λ = 1 and no exploration, a target is the outcome.
            seat = moves.views[row]["to_move"]
            assert targets[row, 1:] == pytest.approx([game.tower_points(t)[seat] for t in range(5)], abs=1e-4)


def test_the_sparse_layer_has_the_gradient_of_a_dense_one():
    model, trainer = MODELS["tripeaks"](network_type("tripeaks", 128)), ValueTrainer("tripeaks", 0)
    moves = trainer.play(model.network, TriPeaks(1).states, np.array([0]), td_lambda=1.0)
    parts, _ = trainer.examples(model, moves, np.arange(8))
    dense = np.zeros((8, len(model.position)), np.float32)
    for row, part in enumerate(parts[:, 0]):
        np.add.at(dense[row], part["index"][: part["count"]], part["value"][: part["count"]])
    sparse_sums, dense_sums = model.sparse("position", parts)[:, 0], model.dense("position", torch.from_numpy(dense))
    gradients = [torch.autograd.grad(sums.square().sum(), model.position)[0] for sums in (sparse_sums, dense_sums)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    # Other devices than the CPU take this way.
    torch.testing.assert_close(bagged_product(model.position, parts)[:, 0], dense_sums, atol=1e-4, rtol=1e-4)


def test_a_short_run_learns_to_beat_greedy(tmp_path):
    from peaktower.arena import measure

    settings = {"game": "tripeaks", "steps": 200_000, "games_per_round": 64, "checkpoints": 1, "validation_deals": 50}
    Training.new(tmp_path, settings, "value", "quick").run()
    assert measure("tripeaks", load("tripeaks", tmp_path), deals=1000).low > 850
    assert load("tripeaks", "best", values=tmp_path).act(TriPeaks(0).view()) in TriPeaks(0).legal_actions()


def test_a_wider_network_begins_with_the_values_of_the_one_that_it_takes_over():
    narrow, model = load("tripeaks", "value-v1"), MODELS["tripeaks"](network_type("tripeaks", 256))
    model.take_over(to_arrays("tripeaks", narrow.network))
    views = Games.deal("tripeaks", 20, seed=0).views()
    np.testing.assert_allclose(
        ValueBot("tripeaks", model.network).action_values(views), narrow.action_values(views), atol=0.01
    )
    assert model.position[:, 128:].abs().min() > 0  # or the new units could never learn


@pytest.fixture(scope="module")
def actor_critic():
    network = load("tower-poker", "value-v2").network
    model = MODELS["tower-poker"](network.dtype)
    model.network[:] = network
    return model


def test_the_compiled_actor_and_critic_agree_with_the_trained_ones(actor_critic):
    trainer, games = ActorCriticTrainer(0.003, 1.0), Games.deal("tower-poker", 2, seed=0, mode="split", full_board=True)
    moves = trainer.play(actor_critic.network, games.states, np.arange(2), td_lambda=1.0)
    assert len(moves.views) == games.states["moves"].sum()
    played = moves.shortlists["moves"].cumsum() - moves.shortlists["moves"] + moves.steps["place"]
    log_probabilities = shortlist_policy(actor_critic, moves.shortlists, moves.steps).detach().numpy()
    np.testing.assert_allclose(log_probabilities[played], moves.steps["log_probability"], atol=2e-3)
    outputs = actor_critic(trainer.examples(actor_critic, moves, np.arange(60))).detach().sigmoid()
    model = model_of("tower-poker", "actor-critic")
    work = np.zeros(1, model.workspace(actor_critic.network.dtype))[0]
    for row, expected in enumerate(outputs.tolist()):
        count = model.rate_moves(actor_critic.network[0], work, moves.views[row])
        estimates = dict(zip(work["action"][:count].tolist(), work["estimate"][:count].tolist(), strict=True))
        assert estimates[moves.steps["played"][row]] == pytest.approx(expected, abs=1e-4)


def test_against_an_opponent_only_the_networks_own_moves_are_learned_from(actor_critic):
    games, keys = Games.deal("tower-poker", 40, seed=0, full_board=True), np.arange(40)
    trainer = ActorCriticTrainer(0.003, 1.0, load("tower-poker", "greedy"))
    moves = trainer.play(actor_critic.network, games.states, keys, td_lambda=1.0)
    assert games.over.all() and len(moves.views) == games.states["moves"].sum() / 2
    assert moves.views["to_move"].tolist() == np.repeat(keys % 2, len(moves.views) // 40).tolist()
    assert (moves.steps["kind"] == -1).all()
    # The values were learned against a far stronger opponent, so the games go better than they expect.
    assert moves.steps["advantage"].mean() > 0.1


@pytest.mark.parametrize(
    ("game", "changes"),
    [
        ("tripeaks", {"start_from": "value"}),
        ("tower-poker", {"actor_width": 64, "actor_from": "ppo"}),
        pytest.param("tower-poker", {"actor_width": 64, "opponent": "greedy"}, marks=pytest.mark.manual),
    ],
)
def test_one_seed_gives_one_result_on_any_number_of_threads(tmp_path, game, changes):
    settings = {"game": game, "steps": 1200, "games_per_round": 12, "checkpoints": 1, "validation_deals": 4} | changes
    for threads in 1, 3:
        Training.new(tmp_path / str(threads), settings | {"threads": threads}, "value").run()
    alone, shared = (read_arrays(tmp_path / name / "policy.npz") for name in "13")
    assert all((alone[name] == shared[name]).all() for name in alone)
    if game == "tower-poker":
        assert alone["trust"].any() and alone["tells"].any() == ("opponent" not in changes)
        first, second = (load(game, tmp_path / name).correction for name in "13")
        assert first == second and first.scale != 1


@pytest.mark.parametrize(
    ("game", "changes", "widths"),
    [
        ("tripeaks", {"start_from": "value-v2"}, (192, 0)),
        ("tripeaks", {"start_from": "value-v2", "width": 200}, (200, 0)),
        ("tower-poker", {"start_from": "value-v1", "actor_from": "ppo-v2"}, (128, 64)),
    ],
)
def test_a_run_has_the_widths_of_what_it_begins_from(tmp_path, game, changes, widths):
    settings = Training.new(tmp_path, {"game": game} | changes, "value").settings
    assert (settings.width, settings.actor_width) == widths


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": "tripeaks", "actor_width": 8}, "only tower poker has"),
        ({"actor_width": 8, "prior": 0.2}, "only one of the two"),
        ({"actor_width": 8, "actor_from": "ppo"}, "actor_width must be 64"),
        ({"actor_width": 64, "actor_from": "ppo-v1"}, "reads the afterstates"),
        ({"start_from": "value", "actor_width": 0}, "actor_width must be 64"),
        ({"start_from": "value-v1", "width": 64}, "at least 128"),
        ({"start_from": "greedy"}, "no learned values"),
        ({"opponent": "greedy"}, "give an actor_width"),
        ({"actor_trace": 0.5}, "no effect"),
    ],
)
def test_settings_that_do_not_fit_together_are_named(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        Training.new(tmp_path, {"game": "tower-poker"} | changes, "value")


def test_a_run_resumes_after_the_one_that_it_began_from_is_gone(tmp_path):
    settings = {"game": "tripeaks", "steps": 100, "games_per_round": 2, "checkpoints": 1, "validation_deals": 4}
    Training.new(tmp_path / "first", settings, "value").run()
    steps = Training.new(tmp_path / "second", settings | {"start_from": str(tmp_path / "first")}, "value").run().steps
    shutil.rmtree(tmp_path / "first")
    assert Training.resumed(tmp_path / "second", {"steps": steps + 1}).run().steps > steps


def test_no_game_is_learned_from_later_than_a_round_after_its_network_was_copied(tmp_path):
    # With a whole round played ahead, the quick config's score fell by up to 150 points in mid-run.
    steps = []
    settings = {"game": "tripeaks", "steps": 3000, "games_per_round": 20, "checkpoints": 1, "validation_deals": 4}
    Training.new(tmp_path, settings, "value").run(watch=lambda run: steps.append(run.steps))
    assert 0 < np.diff(steps).max() <= 10 * TriPeaks.engine.rules.MAX_MOVES
