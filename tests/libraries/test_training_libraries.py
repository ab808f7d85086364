"""The examples of docs/libraries.md, which `make test-libraries` runs. They raise on any illegal action."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from peaktower.arena import measure

PAGE = Path(__file__).parents[2] / "docs" / "libraries.md"


def examples(library):
    return re.findall(rf"<!-- needs: {library} -->\n```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


def run(code, replacements=()):
    """The names that the code leaves."""
    for old, new in dict(replacements).items():
        assert old in code
        code = code.replace(old, new)
    names = {"__name__": "__main__"}
    exec(compile(code, PAGE, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def repeatable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002  Tianshou explores with the global generator
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def ray_without_cluster(tmp_path, monkeypatch):
    """A Ray cluster asks cloud metadata addresses where it runs, even with usage statistics off, so none may start.

    Without remote workers, RLlib needs one only to store its config for them.
    """
    if not importlib.util.find_spec("ray"):
        pytest.skip("Ray is not installed")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on Linux too, Ray then takes the loopback address
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("HOME", str(tmp_path))  # for ray_results
    import ray

    assert ray.util.get_node_ip_address() == "127.0.0.1"
    monkeypatch.setattr(ray, "init", lambda *args, **options: pytest.fail("a cluster was about to start"))
    monkeypatch.setattr(ray, "put", lambda value: value)


def test_rllib_learns_tripeaks(ray_without_cluster):
    [example] = examples("ray")
    returns = run(example)["returns"]
    assert returns[-1] > 2 * returns[0] > 0


def test_rllib_plays_whole_games_of_tower_poker(ray_without_cluster):
    [example] = examples("ray")
    returns = run(example, {"TriPeaks": "TowerPoker", "range(8)": "range(2)"})["returns"]
    # A player that forfeited its games would have -1.
    assert returns == pytest.approx([0, 0], abs=0.6)


def score_of(game, dqn):
    from tianshou.data import Batch

    def bot(observation, mask):
        return dqn.policy(Batch(obs=Batch(obs=observation[None], mask=mask[None] == 1), info={})).act[0]

    return measure(game, bot, opponent="random", deals=50).value


def test_tianshou_learns_tripeaks():
    pytest.importorskip("tianshou")
    trained = run(examples("tianshou")[0])["algorithm"]
    assert score_of("tripeaks", trained) > 2 * measure("tripeaks", "random", deals=50).value


def test_tianshou_plays_whole_games_of_tower_poker_against_a_bot_and_in_both_seats():
    pytest.importorskip("tianshou")
    names = run("\n".join(examples("tianshou")), {"TriPeaks": "TowerPoker", "20_000": "3200"})
    for dqn in (names["algorithm"], *names["seats"]):
        assert dqn.optim.state_dict()["state"], "the network was never updated"
        assert score_of("tower-poker", dqn) > 0.25


def test_torchrl_learns_tripeaks_from_a_dataset():
    pytest.importorskip("torchrl")
    [example] = examples("torchrl")
    assert run(example)["score"].low > measure("tripeaks", "greedy", deals=1000).high
