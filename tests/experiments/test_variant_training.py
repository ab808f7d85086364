"""Training on tower poker's variants, with curves in exact exploitability."""

import json

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from peaktower.agents import load
from peaktower.app.cli import build_app
from peaktower.arena import exploitability
from peaktower.envs import Games, TowerPoker
from peaktower.experiments import plot_curves
from peaktower.experiments.flat import FlatNetwork
from peaktower.experiments.runs.folder import read_record
from peaktower.experiments.runs.training import Training

BRIEF = {"game": "tower-poker", "steps": 1, "envs": 8, "checkpoints": 1, "validation_deals": 4}


def command(*words):
    return json.loads(CliRunner().invoke(build_app(), [*map(str, words), "--json"], catch_exceptions=False).stdout)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "tiny"
    options = ["--variant", "tiny", "--steps", 60_000, "--set", "checkpoints=2", "--set", "recall=true", "--deals", 20]
    return folder, command("train", "tower-poker", "--out", folder, *options)


def test_the_curve_holds_the_true_exploitability_of_a_learning_agent(run):
    folder, printed = run
    last = read_record(folder).curve[-1].exploitability
    assert last == pytest.approx(exploitability(folder, variant="tiny")) == printed["exploitability"]["value"]
    assert last < 0.45 and list(printed["scores"]["classic"]) == ["against greedy", "against random"]
    [axes] = plot_curves(folder, measure="exploitability").axes
    assert axes.lines[0].get_ydata()[-1] == last and "tiny" in axes.get_title()


def test_the_bot_has_the_policy_of_its_network(run):
    bot, views = load("tower-poker", run[0]), Games.deal("tower-poker", 16, seed=0, variant="tiny").views()
    network = FlatNetwork("tower-poker", {"recall": True})
    network.load_state_dict({name: torch.tensor(array) for name, array in bot.arrays.items()})
    log_chances, *_ = network.legal_moves(views.observe(recall=True), views.action_mask)
    assert bot.policy(views)[views.action_mask == 1] == pytest.approx(log_chances.exp().detach().numpy(), abs=1e-5)
    assert (load("tower-poker", run[0], temperature=0).policy(views) == np.eye(267)[bot.policy(views).argmax(1)]).all()


def test_one_network_follows_a_curriculum_up_to_the_full_game(run, tmp_path):
    start = run[0]
    for name, sizes in {"medium": {"towers": 3, "side_size": 3}, "full": {"hand_size": 4, "mode": "wild"}}.items():
        record = Training.new(tmp_path / name, BRIEF | sizes | {"start_from": str(start), "recall": True}).run()
        assert record.curve[-1].exploitability is None
        start = tmp_path / name
    assert load("tower-poker", start).act(TowerPoker(seed=0).view()) in (0, 1)
    with pytest.raises(ValueError, match="the variant is"):
        plot_curves([run[0], tmp_path / "medium"])


@pytest.mark.parametrize(
    ("changes", "method", "cause"),
    [
        ({"variant": "tiny", "network": "moves"}, "ppo", "needs the full board"),
        ({"variant": "tiny", "start_from": "ppo"}, "ppo", "needs the full board"),
        ({"variant": "tiny", "validation_opponent": "heuristic"}, "ppo", "heuristic: this bot needs the full board"),
        ({"variant": "small", "mode": "all"}, "ppo", "two suits"),
        ({"recall": True}, "ppo", "recall belongs"),
        ({"towers": 2}, "value", "need the full board"),
        ({"game": "tripeaks", "hand_size": 2}, "ppo", "has no variants"),
    ],
)
def test_a_mistake_is_found_before_a_folder_is_made(changes, method, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        Training.new(tmp_path / "run", {"game": "tower-poker"} | changes, method)


def test_a_resumed_run_keeps_its_variant(run):
    with pytest.raises(ValueError, match="has towers None, which cannot become 2"):
        Training.resumed(run[0], {"towers": 2})


def test_exploit_says_which_kind_of_figure_it_gives(tmp_path):
    exact = command("exploit", "random", "--variant", "tiny")
    assert (exact["kind"], exact["exploitability"]) == ("exact", pytest.approx(0.718403, abs=1e-6))
    brief = ["--steps", 1, "--set", "envs=8", "--deals", 50, "--out", tmp_path / "response"]
    learned = command("exploit", "random", "--towers", 3, "--side-size", 2, *brief)
    assert (learned["kind"], learned["settings"]["towers"]) == ("lower bound", 3)
    with pytest.raises(ValueError, match="too large for an exact answer"):
        command("exploit", "random", "--exact")
