"""A user's torch module, from its first check to a run that plays without it."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from peaktower.agents import hint, load, tree_search
from peaktower.agents.networks.weights import SHIPPED, SavedWeights
from peaktower.agents.symmetries import Symmetry
from peaktower.arena import measure
from peaktower.envs import Games, TowerPoker
from peaktower.experiments import sweep
from peaktower.experiments.card_network import CardNetwork
from peaktower.experiments.module.checking import exported, some_positions
from peaktower.experiments.module.soap import Soap
from peaktower.experiments.module.whole_games import Learner
from peaktower.experiments.runs.torch_state import load_arrays
from peaktower.experiments.runs.training import Training

NETS = """
import torch

class Mine(torch.nn.Module):
    observation = {"cards": True}

    def __init__(self, layout, actions, depth=1):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(layout.size, actions + 1))
        self.register_buffer("high", torch.tensor(layout.high * 1.0).float())

    def forward(self, observations, masks):
        return self.answer(*self.layers(observations / self.high).split([masks.shape[1], 1], 1))

    def answer(self, logits, values):
        return logits, values[:, 0].tanh()

class OneOutput(Mine):
    def answer(self, logits, values): return logits
class Narrow(Mine):
    def answer(self, logits, values): return logits[:, :5], values
class Infinite(Mine):
    def answer(self, logits, values): return logits, values / 0
class Frozen(Mine):
    def answer(self, logits, values): return logits.detach(), values
class Mixing(Mine):
    def answer(self, logits, values): return logits.cumsum(0), values
class Bytes(Mine):
    def forward(self, observations, masks): return self.layers(observations)
class Exotic(Mine):
    def answer(self, logits, values): return logits + torch.special.zeta(2.0, logits.detach().abs() + 1), values
class Sparse(Mine):
    def __init__(self, layout, actions):
        super().__init__(layout, actions)
        self.table = torch.nn.Embedding(1, 1, sparse=True)
    def answer(self, logits, values): return logits + self.table(torch.tensor(0)), values
class Late(Mine):
    observation = {}
    def __init__(self, layout, actions):
        super().__init__(layout, actions)
        self.observation = {"cards": True}
class FewTowers(Mine):
    def with_towers(self, observations, masks): return *self(observations, masks), masks[:, :3]
class Keeping(Mine):
    def answer(self, logits, values):
        self.kept = logits
        return logits, 100 + values[:, 0]
class Counting(Mine):
    def answer(self, logits, values): return logits.reshape(len(values), -1), values
"""
SMALL = {"steps": 1, "envs": 4, "validation_deals": 4}


@pytest.fixture(autouse=True)
def nets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("nets.py").write_text(NETS)


def along_games(game, count, **settings):
    games, bot, states = Games.deal(game, count, seed=5, **settings), load(game, "greedy@noise=0.1"), []
    while not games.over.all():
        states.append(games.states[~games.over])
        games.play(bot.act_batch(games.views(), None))
    return Games(games.game_type, np.concatenate(states)).views()


def shipped_module(game):
    module = CardNetwork(game)
    load_arrays(module, SavedWeights.load(game, SHIPPED / game / "cards-v1").arrays)
    return module


@pytest.mark.parametrize(("game", "settings"), [("tripeaks", {}), ("tower-poker", {"mode": "random"})])
def test_the_exported_network_picks_the_modules_moves_on_thousands_of_positions(game, settings):
    views = along_games(game, 70 if game == "tripeaks" else 35, **settings)
    module, portable = load(game, shipped_module(game)), load(game, "cards-v1")
    logits, values = module(views.observe(cards=True), views.action_mask)
    chosen = logits[np.arange(len(views)), portable.act_batch(views, None)]
    # Moves that are alike but for a symmetry are tied.
    assert len(views) > 3000 and (chosen > np.where(views.action_mask, logits, -np.inf).max(1) - 1e-3).all()
    np.testing.assert_allclose(portable(views.observe(cards=True), views.action_mask)[1], values, 1e-4, 1e-3)


@pytest.mark.parametrize(("mode", "suits"), [("wild", (1, 3, 2, 0)), ("split", (1, 0, 3, 2))])
def test_the_card_network_treats_suits_and_towers_alike(mode, suits):
    views, symmetry = along_games("tower-poker", 2, mode=mode), Symmetry(suits, (3, 0, 4, 1, 2))
    bot, masks = load("tower-poker", shipped_module("tower-poker")), views.action_mask
    logits, values = bot(views.observe(cards=True), masks)
    renamed = bot(symmetry.observation(views.observe(cards=True)), symmetry.per_action(masks))
    np.testing.assert_allclose(renamed[0] * symmetry.per_action(masks), symmetry.per_action(logits * masks), atol=2e-3)
    np.testing.assert_allclose(renamed[1], values, atol=1e-4)


@pytest.mark.parametrize(
    "sizes", [{"towers": 3, "side_size": 3, "ranks": 8}, {"towers": 2, "suits": 2, "hand_size": 3, "mode": "split"}]
)
def test_the_shipped_network_beats_greedy_in_variants(sizes):
    assert measure("tower-poker", "cards-v1", "greedy", deals=100, **sizes).low > 0.5


def test_a_users_run_resumes_and_then_plays_without_torch_or_its_code():
    chosen = SMALL | {"game": "tripeaks", "network": "nets:Mine@depth=2"}
    first = Training.new("run", chosen).run()
    with pytest.raises(ValueError, match="would run the code"):
        Training.resumed("run", {"steps": 1000})
    assert Training.resumed("run", chosen | {"steps": first.steps + 1}, "ppo").run().steps > first.steps

    module, views = load("tripeaks", "nets:Mine").module, along_games("tripeaks", 2)
    load_arrays(module, SavedWeights.load("tripeaks", "run").arrays)
    inputs = views.observe(cards=True), views.action_mask
    values, module.value_unit = pickle.loads(pickle.dumps(load("tripeaks", "run/policy.onnx")))(*inputs)[1], 300
    np.testing.assert_allclose(values, load("tripeaks", module)(*inputs)[1], atol=0.01)  # in points
    assert module.training

    files = {file: file.read_bytes() for file in Path("run").glob("*.*")}
    Path("nets.py").write_text(NETS.replace("observations / self.high", "observations / self.high / 2"))
    with pytest.raises(ValueError, match="its code has changed"):
        Training.resumed("run", chosen | {"steps": 1000}, "ppo").run()
    assert files == {file: file.read_bytes() for file in files}

    Path("nets.py").unlink()
    program = (
        "import sys; sys.modules['torch'] = None; from peaktower.arena import measure;"
        "print(*(measure('tripeaks', name, deals=4).value for name in ('run', 'run/policy.onnx')))"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split())) == [measure("tripeaks", module, deals=4).value] * 2


def test_a_module_meets_opponents_and_its_past_and_the_same_seed_gives_the_same_weights():
    chosen = SMALL | {"game": "tower-poker", "variant": "tiny", "network": "nets:Keeping", "steps": 150}
    chosen |= {"checkpoints": 1, "self_play": 0.6, "snapshots": 2, "snapshot_every": 1, "optimizer": "adam"}
    records = [Training.new(folder, chosen).run() for folder in "ab"]
    assert records[0].curve == records[1].curve and 0 < records[0].curve[-1].exploitability < 1
    assert Path("a/policy.onnx").read_bytes() == Path("b/policy.onnx").read_bytes()
    assert any(name.startswith("pool1/") for name in np.load("a/checkpoint.npz"))


@pytest.mark.manual
def test_the_card_network_learns_and_is_swept():
    chosen = {"network": "cards", "steps": 40_000, "envs": 32, "checkpoints": 1, "other_variants": 0.25, "mode": "wild"}
    best, worst = sweep("tower-poker", {"learning_rate": [1e-9, 3e-3]}, "sweep", settings=chosen, workers=0)
    assert best.settings == {"learning_rate": 3e-3} and best.score.low > worst.score.high
    assert json.loads((best.runs[0] / "policy.json").read_text())["network"] == "onnx"


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ("nets:OneOutput", "must return logits and values"),
        ("nets:Narrow", r"logits of shape \(\d+, 29\)"),
        ("nets:Infinite", "not finite"),
        ("nets:Frozen", "logits have no gradient"),
        ("nets:Mixing", "rest of the batch"),
        ("nets:Bytes", "fails on int8 observations"),
        ("nets:Sparse", "sparse gradients"),
        ("nets:Late", "set `observation` on the class"),
        ("nets:Missing", "has no attribute"),
        ("nets:Mine@heads=2", "takes no heads"),
        ("nets:torch", "subclass of torch.nn.Module"),
        pytest.param("nets:Exotic", "cannot be exported to ONNX", marks=pytest.mark.manual),
    ],
)
def test_a_module_that_breaks_the_contract_is_told_so_before_any_folder_is_made(network, cause, capfd):
    with pytest.raises(ValueError, match=f"cannot train the network {network}: .*{cause}"):
        Training.new("run", {"game": "tripeaks", "network": network})
    assert not Path("run").exists() and not capfd.readouterr().out


def test_the_towers_results_are_checked_before_training_too():
    with pytest.raises(ValueError, match=r"with_towers must also return results of shape \(\d+, 5\)"):
        Training.new("run", {"game": "tower-poker", "network": "nets:FewTowers"})


@pytest.mark.manual
def test_a_module_that_counts_its_batch_with_len_is_exported_without_its_authors_paths():
    views = some_positions("tripeaks", {})
    assert b"nets.py" not in exported(load("tripeaks", "nets:Counting").module, "tripeaks", views)


def test_an_onnx_file_that_does_not_fit_is_refused():
    Path("mine.onnx").write_bytes(
        exported(load("tripeaks", "nets:Mine").module, "tripeaks", some_positions("tripeaks", {}))
    )
    Path("notes.onnx").write_text("no graph")
    for name, cause in ("mine", "no observation of Tower poker"), ("notes", "cannot read"), ("lost", "no file"):
        with pytest.raises(ValueError, match=cause):
            load("tower-poker", f"{name}.onnx")


def test_a_module_and_its_file_search_alike():
    module, views = load("tower-poker", "nets:Mine").module, along_games("tower-poker", 1)[::9]
    Path("mine.onnx").write_bytes(exported(module, "tower-poker", along_games("tower-poker", 1)))
    found = [tree_search(views, evaluate, 4) for evaluate in (module, load("tower-poker", "mine.onnx"))]
    np.testing.assert_allclose(found[0].values, found[1].values, atol=1e-4)
    assert load("tower-poker", "tree-search@evaluate=mine.onnx,simulations=2").act(views[1]) in views[1].legal_actions()


def test_a_hint_has_the_modules_own_values():
    module, view = load("tower-poker", "nets:Mine").module, TowerPoker(seed=0).view()
    torch.nn.init.zeros_(module.layers[1].weight)
    torch.nn.init.constant_(module.layers[1].bias, np.arctanh(0.6))
    advice = hint(view, module)
    assert [each.value for each in advice] == pytest.approx([0.8, 0.8]) and advice[0].valued_by == "Mine"
    assert hint(view, "greedy")[0].valued_by == "value-v2"
    assert hint(view, "tree-search@simulations=4")[0].valued_by == "tree-search@simulations=4"


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_each_seats_targets_follow_its_own_later_values(game):
    def judge(observations, masks):
        return np.zeros(masks.shape, np.float32), np.full((len(masks), 1), 0.25, np.float32)

    games, learner = Games.deal(game, 1, seed=1), Learner(judge, {}, gae_lambda=0, td_lambda=1)
    replayed, moves = games.copy(), learner.play(games, np.array([0]), [learner])
    for action, advantage, target, later in zip(
        *(column[::-1] for column in (moves.actions, moves.advantages, moves.targets, range(len(moves.actions)))),
        strict=True,
    ):
        seat, before = replayed.to_move[0], replayed.returns[0]
        replayed.play([action])
        assert target == games.returns[0, seat] - before[seat]
        if later > 3:
            assert advantage == replayed.returns[0, seat] - before[seat]


def test_soap_solves_a_badly_scaled_problem_sooner_than_adam():
    def final_loss(kind):
        generator = torch.Generator().manual_seed(0)
        inputs = torch.randn(64, 8, generator=generator) @ (torch.eye(8) + 5)
        weights, wanted = torch.zeros(8, 4, requires_grad=True), torch.randn(8, 4, generator=generator)
        optimizer = kind([weights], 0.05)
        for _ in range(120):
            optimizer.zero_grad()
            (loss := (inputs @ (weights - wanted)).square().mean()).backward()
            optimizer.step()
        return loss.item()

    assert final_loss(Soap) < final_loss(torch.optim.Adam) / 2
