import dataclasses
import json
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from peaktower.agents import load
from peaktower.agents.networks.weights import SavedWeights, read_arrays
from peaktower.agents.v1.network import MovesBot
from peaktower.arena import measure
from peaktower.envs.sb3 import make_vec_env
from peaktower.experiments.ppo.envs import JoinedEnv, OpponentPool
from peaktower.experiments.runs import seeds
from peaktower.experiments.runs.curves import Point, mean_curve
from peaktower.experiments.runs.folder import open_run, read_scores
from peaktower.experiments.runs.methods import method_named
from peaktower.experiments.runs.seeds import stored_seeds, train_seeds
from peaktower.experiments.runs.torch_state import restore_state, state_arrays
from peaktower.experiments.runs.training import Training

TINY = {"steps": 256, "envs": 8, "rollout_steps": 8, "width": 4, "checkpoints": 1, "validation_deals": 4}


def tiny(folder, game="tripeaks", **changes):
    return Training.new(folder, {"game": game} | TINY | changes)


def test_ppo_learns_and_the_folder_describes_the_run(tmp_path):
    record = Training.new(tmp_path, {"game": "tripeaks", "steps": 160_000, "checkpoints": 2}).run("the command")
    assert record.curve[-1].score > 700  # random play scores 231
    stored = json.loads((tmp_path / "run.json").read_text())
    assert stored["settings"]["steps"] == 160_000 and stored["versions"][0]["numpy"] == np.__version__
    made = SavedWeights.load("tripeaks", tmp_path).description
    assert (made.command, made.steps, made.observation) == ("the command", record.steps, {"afterstates": True})
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("validation/score")
    assert [event.step for event in logged] == [point.steps for point in record.curve]


def test_a_seed_gives_one_result_and_leaves_the_global_generators_alone(tmp_path):
    before = torch.get_rng_state()
    for name, seed, threads in ("a", 0, 1), ("b", 0, 3), ("c", 1, 1):
        tiny(tmp_path / name, "tower-poker", seed=seed, threads=threads, envs=512, steps=10_000).run()
    a, b, c = (read_arrays(tmp_path / name / "policy.npz")["move"] for name in "abc")
    assert (a == b).all() and (a != c).any()
    assert torch.equal(before, torch.get_rng_state())


def test_a_stopped_run_resumes_from_its_checkpoint_on_new_deals(tmp_path):
    seen = []

    def stop_between_checkpoints(run):
        seen.append((run.steps, run.seed))
        if len(run.record.commands) == 1 and run.steps == 192:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tiny(tmp_path, "tower-poker", checkpoints=2, snapshot_every=1).run("first", stop_between_checkpoints)
    first, stopped_at = SavedWeights.load("tower-poker", tmp_path).description, len(seen)
    record = Training.resumed(tmp_path, {}).run("second", stop_between_checkpoints)

    assert seen[stopped_at][0] == first.steps == 128 and seen[stopped_at][1] != seen[0][1]
    assert [point.steps for point in record.curve] == [128, 256] and record.cpu_seconds >= first.cpu_seconds
    assert SavedWeights.load("tower-poker", tmp_path).description.command == "first; second"
    state = read_arrays(tmp_path / "checkpoint.npz")
    assert state["optimizer/0/step"] == 4 and "pool3/move" in state


def test_a_run_is_not_resumed_against_an_edited_opponent(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (bot := tmp_path / "rival.py").write_text("play = lambda view: view.legal_actions()[0]")
    rival = {"validation_opponent": f"{bot}:play"}
    tiny(tmp_path / "run", "tower-poker", **rival).run()
    assert Training.resumed(tmp_path / "run", {"steps": 320} | rival).run().steps == 320
    bot.write_text("play = lambda view: view.legal_actions()[-1]")
    with pytest.raises(ValueError, match=r"rival\.py, a file of its opponent, has changed"):
        Training.resumed(tmp_path / "run", {"steps": 384} | rival).run()


def test_a_run_keeps_the_version_of_a_bot_that_it_began_with(tmp_path):
    changes = {"opponents": ["ppo@temperature=1", "greedy"], "start_from": "ppo-v1", "width": 64}
    stored = tiny(tmp_path, "tower-poker", **changes).run().settings
    assert stored["opponents"] == ["ppo-v2@temperature=1", "greedy"]
    # The first release stored the plain names, which then meant version 1.
    file = tmp_path / "run.json"
    file.write_text(re.sub("ppo-v.", "ppo", file.read_text()).replace('"format": 2', '"format": 1'))
    for steps in 320, 384:
        resumed = Training.resumed(tmp_path, {"steps": steps, "start_from": "ppo"}).run().settings
        assert (resumed["start_from"], resumed["opponents"][0]) == ("ppo-v1", "ppo-v1@temperature=1")


def test_more_steps_extend_a_run_and_other_changes_are_refused(tmp_path):
    tiny(tmp_path).run()
    assert Training.resumed(tmp_path, {"steps": 320}).run().steps == 320
    with pytest.raises(ValueError, match="has width 4, which cannot become 8"):
        Training.resumed(tmp_path, {"width": 8})
    with pytest.raises(ValueError, match="has the method ppo, not value"):
        Training.resumed(tmp_path, {}, "value")


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="already holds files"):
        tiny(tmp_path).run()
    with pytest.raises(ValueError, match="no run to resume"):
        Training.resumed(tmp_path, {})
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]

    running = tiny(tmp_path / "run")
    with (
        open_run(running.folder, running.id, method_named("ppo"), running.settings, command=""),
        pytest.raises(ValueError, match="another"),
    ):
        Training.resumed(running.folder, {}).run()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"learning_rte": 0.1}, "unknown setting 'learning_rte'; did you mean 'learning_rate'"),
        ({"steps": 0}, "steps: Input should be greater than 0"),
        ({"epochs": True}, "epochs: Input should be a valid integer"),
        ({"mode": "wild"}, "TriPeaks has no modes"),
        ({"game": "tower-poker", "mode": "wilde"}, "unknown mode 'wilde'"),
        ({"game": "tower-poker", "opponents": ["gredy"]}, "unknown bot 'gredy'"),
        ({"start_from": "greedy"}, "not a ppo bot"),
        ({"batch_size": 63}, "a batch of one move"),
        ({"envs": 10**9}, "at most"),
        ({"opponents": ["heuristic"]}, "opponents would have no effect"),
        ({"validation_opponent": "random"}, "validation_opponent would have no effect"),
        ({"snapshots": 3}, "snapshots would have no effect"),
        ({"lookahead": True}, 'lookahead belongs to network = "moves" or "flat"'),
        ({"network": "cnn"}, "unknown network 'cnn'; the known ones are afterstates, moves, flat"),
        ({"network": "flat", "recall": True}, "recall does not belong to TriPeaks"),
        ({"width": 2000}, "a width of at most 1,024"),
        ({"start_from": "ppo"}, "width would have no effect"),
        ({"validation_deals": 10**11}, "validation_deals: Input should be less"),
        ({"device": "abacus"}, "cannot use the device"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_folder(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        tiny(tmp_path / "run", **changes).run()
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("method", ["ppo", "value"])
@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_the_shipped_config_trains_for_longer_than_the_quick_one(tmp_path, game, method):
    quick, shipped = (Training.new(tmp_path, {"game": game}, method, name).settings for name in ("quick", "shipped"))
    assert shipped.steps > quick.steps


def test_a_config_file_changes_the_quick_one(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes(b"\xef\xbb\xbf# From Notepad\r\nwidth = 8\r\nsteps = 2e6\r\nentropy = 0\r\n")
    settings = Training.new(tmp_path, {"game": "tripeaks", "seed": 3}, config=file).settings
    assert (settings.width, settings.steps, settings.entropy, settings.seed) == (8, 2_000_000, 0, 3)
    assert settings.point_reward == Training.new(tmp_path, {"game": "tripeaks"}).settings.point_reward
    for text, cause in [
        ("width: 8", "mine.toml as TOML.*line 1"),
        ('game = "tower-poker"', "a config for tower-poker"),
        ("width = " + "[" * 5000, "nested too deeply"),
        ("a." * 100_000 + "a = 1", "too large for a config"),
    ]:
        file.write_text(text)
        with pytest.raises(ValueError, match=cause):
            Training.new(tmp_path, {"game": "tripeaks"}, config=file)


def test_seeds_train_apart_and_resume_with_more(tmp_path):
    first = train_seeds(tiny(tmp_path, seed=5), 2, workers=0)
    records = train_seeds(Training.resumed(tmp_path, {}), 3, workers=0)
    assert [folder.name for folder in records] == ["seed-5", "seed-6", "seed-7"] and stored_seeds(tmp_path) == 3
    assert all(records[folder].curve == record.curve for folder, record in first.items())
    assert len({read_arrays(folder / "policy.npz")["move"].tobytes() for folder in records}) == 3
    assert (tmp_path / "curve.png").exists()


def test_the_mean_curve_covers_the_deals_as_well_as_the_seeds(tmp_path):
    records = train_seeds(tiny(tmp_path, validation_deals=50), 3, workers=0)
    curves = [record.curve for record in records.values()]
    [point] = mean_curve("tripeaks", curves, list(map(read_scores, records)))
    together = measure("tripeaks", list(records), deals=50)
    assert (point.score, point.interval) == (together.value, together.interval)


def test_a_mean_curve_without_each_deals_score_errs_on_the_wide_side():
    curves = [[Point(steps=10, score=score, interval=(score - 3, score + 3))] for score in (11, 12, 13)]
    [point] = mean_curve("tripeaks", curves, [{}] * 3)
    half = np.hypot(3, 2.484)  # the deals' own, and Student's for three seeds
    assert (point.score, *point.interval) == pytest.approx((12, 12 - half, 12 + half), abs=1e-3)


@pytest.mark.parametrize("method", ["ppo", "value"])
def test_a_folder_without_its_checkpoint_goes_on_from_its_policy(tmp_path, method):
    small = TINY if method == "ppo" else {"steps": 256, "games_per_round": 2, "validation_deals": 4}
    steps = Training.new(tmp_path, {"game": "tripeaks"} | small, method).run().steps
    before = read_arrays(tmp_path / "policy.npz")
    (tmp_path / "checkpoint.npz").unlink()
    assert Training.resumed(tmp_path, {"steps": steps + 1}).run().steps > steps
    for name, array in read_arrays(tmp_path / "policy.npz").items():
        assert array == pytest.approx(before[name], abs=1e-3)
    for name in "checkpoint.npz", "policy.json":
        (tmp_path / name).unlink()
    with pytest.raises(ValueError, match="to go on from"):
        Training.resumed(tmp_path, {"steps": 1000}).run()


@pytest.mark.manual
def test_seeds_come_back_whole_from_a_cluster_that_shares_no_disk(tmp_path, monkeypatch):
    distributed, train = pytest.importorskip("distributed"), seeds._train

    def on_a_disk_of_its_own(command, parcel):
        with tempfile.TemporaryDirectory() as disk:
            return train(command, (dataclasses.replace(parcel[0], folder=Path(disk, "run")), parcel[1]))

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    monkeypatch.setattr(seeds, "_train", on_a_disk_of_its_own)
    with distributed.LocalCluster(1, threads_per_worker=1, processes=False, protocol="tcp", **local) as cluster:
        train_seeds(tiny(tmp_path), 2, cluster=cluster.scheduler_address)
        records = train_seeds(Training.resumed(tmp_path, {"steps": 320}), 2, cluster=cluster.scheduler_address)
    for folder, record in records.items():
        assert [point.steps for point in record.curve] == [256, 320]
        assert read_arrays(folder / "checkpoint.npz")["optimizer/0/step"] == 5
        assert list((folder / "tensorboard").iterdir()) and list(read_scores(folder)) == ["256", "320"]


def test_what_a_kill_leaves_before_the_first_record_is_no_obstacle(tmp_path):
    for name in ".lock", "seeds.json", f".{'0' * 16}.partial":
        (tmp_path / name).touch()
    assert tiny(tmp_path).run().steps == 256
    assert not list(tmp_path.glob("*.partial")) and stored_seeds(tmp_path) == 1


def test_an_opponent_with_memory_never_meets_another_games(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "remembering.py").write_text("""
class Remembering:
    histories = {}
    def begin(self, game_ids):
        self.histories |= {game_id: [] for game_id in game_ids.tolist()}
    def act(self, view):
        assert view.history[: len(self.histories[view.game_id])] == self.histories[view.game_id]
        self.histories[view.game_id] = view.history
        return view.legal_actions()[0]
""")
    opponents = [f"{tmp_path}/remembering.py:Remembering"]
    assert tiny(tmp_path / "run", "tower-poker", opponents=opponents, steps=1024).run().steps == 1024


def test_a_restored_optimizer_takes_the_same_step():
    networks = [torch.nn.Linear(2, 1) for _ in range(2)]
    pairs = [(network, torch.optim.Adam(network.parameters(), 0.1)) for network in networks]

    def step(network, optimizer, scale):
        optimizer.zero_grad()
        (scale * network(torch.ones(2))).backward()
        optimizer.step()

    step(*pairs[0], 5)
    restore_state(*pairs[1], state_arrays(*pairs[0]))
    for pair in pairs:
        step(*pair, -1)
    assert torch.equal(networks[0].weight, networks[1].weight)


def test_joined_batches_pay_for_points_and_for_the_result():
    envs = [make_vec_env("tower-poker", 4, 0, mode=mode, reward="points") for mode in ("classic", "wild")]
    env, returns, finished = JoinedEnv(envs, 0.25, 2), np.zeros(8), set()
    env.reset()
    while len(finished) < 8:
        _, rewards, done, infos = env.step(env.env_method("action_masks").argmax(1))
        returns += rewards
        for row in done.nonzero()[0]:
            points = infos[row]["episode"]["r"]
            assert returns[row] == 0.25 * points + 2 * np.sign(points)
            returns[row] = 0
            finished.add(row)


def test_the_pool_mixes_fixed_bots_the_present_and_the_past():
    greedy, present = load("tower-poker", "greedy"), load("tower-poker", "ppo-v1").arrays
    pool = OpponentPool([greedy], 0.8, 2, {}, 0, partial(MovesBot, "tower-poker", observation={}, temperature=1))
    pool.snapshots.append(dict(present))
    drawn = [pool.draw(present) for _ in range(500)]
    kinds = ["fixed" if bot is greedy else "present" if bot.arrays is present else "past" for bot in drawn]
    assert [kinds.count(kind) / 500 for kind in ("fixed", "present", "past")] == pytest.approx(
        [0.2, 0.4, 0.4], abs=0.06
    )
