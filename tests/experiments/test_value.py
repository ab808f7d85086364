import numpy as np
import pytest
import torch

from peaktower.agents import load
from peaktower.agents.tripeaks.value import POINTS_UNIT
from peaktower.agents.value import ValueBot
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.experiments.runs.training import Training
from peaktower.experiments.value.models import MODELS
from peaktower.experiments.value.self_play import SelfPlay


@pytest.mark.parametrize("game", [TriPeaks(0), TowerPoker("split", seed=0, full_board=True)], ids=lambda g: g.name)
def test_the_compiled_network_and_the_trained_one_agree(game):
    model, self_play = MODELS[game.name](), SelfPlay(game.name)
    model.network[:] = load(game.name, "value").network
    moves = self_play.play([model.network], game.states, np.array([0]), noise=0.0, td_lambda=1.0)
    parts, targets = self_play.examples(moves, np.arange(len(moves.actions)))
    outputs, bot = model(parts).detach(), ValueBot(game.name, model.network)
    # The last moves are left out, since the compiled network knows a finished game's true result.
    for row in range(len(moves.actions) // 2):
        action, estimate = bot.rate(game.view_type(moves.views[row : row + 1]), 0)[0]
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
    model, self_play = MODELS["tripeaks"](), SelfPlay("tripeaks")
    moves = self_play.play([model.network], TriPeaks(1).states, np.array([0]), noise=0.0, td_lambda=1.0)
    parts, _ = self_play.examples(moves, np.arange(8))
    dense = np.zeros((8, len(model.position)), np.float32)
    for row, part in enumerate(parts[:, 0]):
        np.add.at(dense[row], part["index"][: part["count"]], part["value"][: part["count"]])
    sparse_sums, dense_sums = model.sparse("position", parts)[:, 0], model.dense("position", torch.from_numpy(dense))
    gradients = [torch.autograd.grad(sums.square().sum(), model.position)[0] for sums in (sparse_sums, dense_sums)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_short_run_learns_to_beat_greedy(tmp_path):
    from peaktower.arena import measure

    settings = {"game": "tripeaks", "steps": 200_000, "games_per_round": 64, "checkpoints": 1, "validation_deals": 50}
    Training.new(tmp_path, settings, "value", "quick").run()
    assert measure("tripeaks", load("tripeaks", tmp_path), deals=1000).low > 850
    assert load("tripeaks", "best", values=tmp_path).act(TriPeaks(0).view()) in TriPeaks(0).legal_actions()
