"""A short use of every dependency, which `make test-lowest` and `make test-newest` run on other versions of them."""

import json
import re
import subprocess
import sys

import httpx
import pytest
from PIL import Image
from sb3_contrib import MaskablePPO

from peaktower.app.widget import Board
from peaktower.arena import match
from peaktower.envs.sb3 import make_vec_env

PEAKTOWER = [sys.executable, "-m", "peaktower.app"]


def output_of(*command):
    finished = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def is_drawn(file):
    with Image.open(file) as picture:
        darkest, lightest = picture.convert("L").getextrema()
    return darkest < lightest


def test_a_model_of_sb3_trains_and_plays_a_match():
    env = make_vec_env("tripeaks", 8, on_illegal="raise")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(256)
    result = match("tripeaks", model, "greedy", deals=50, workers=0)
    assert not result.forfeits
    assert result.bots[0].score.value > 0


def test_the_train_command_leaves_a_bot_a_curve_and_a_log(tmp_path):
    options = ["--steps", "1", "--deals", "4", "--set", "validation_deals=4", "--out", tmp_path]
    output_of(*PEAKTOWER, "train", "tripeaks", *options)
    assert json.loads((tmp_path / "run.json").read_text("utf-8"))["steps"] > 0
    assert is_drawn(tmp_path / "curve.png")
    assert match("tripeaks", str(tmp_path), deals=4, workers=0).bots[0].score.value > 0
    assert "first_step" in output_of(sys.executable, "-m", "tensorboard.main", "--inspect", "--logdir", tmp_path)


@pytest.mark.manual
def test_a_module_is_trained_exported_and_played(tmp_path):
    options = ["--network", "cards", "--steps", "1", "--deals", "4", "--set", "validation_deals=4", "--out", tmp_path]
    assert "On the ladder" in output_of(*PEAKTOWER, "train", "tower-poker", "--mode", "wild", *options)
    assert not match("tower-poker", tmp_path / "policy.onnx", "greedy", deals=4, workers=0).forfeits


def test_the_tournament_command_prints_ratings_and_draws_them(tmp_path):
    options = ["--deals", "20", "--workers", "1", "--out", tmp_path]
    assert "random" in output_of(*PEAKTOWER, "tournament", "tower-poker", "greedy", "random", *options)
    assert is_drawn(tmp_path / "ratings.png")


def test_a_command_lists_its_options():
    assert "Daily" in output_of(*PEAKTOWER, "daily", "--help")


def test_a_match_on_a_cluster_agrees_with_one_process():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(1, threads_per_worker=1, processes=False, protocol="tcp", **local) as cluster:
        spread = match("tower-poker", "greedy", "random", deals=8, cluster=cluster.scheduler_address)
    alone = match("tower-poker", "greedy", "random", deals=8, workers=0)
    assert spread.per_deal.tolist() == alone.per_deal.tolist()


def test_the_table_serves_a_game_and_refuses_bad_requests():
    options = ["--port", "0", "--no-browser", "--no-built-in", "--adviser", "greedy"]
    with subprocess.Popen([*PEAKTOWER, "play", *options], stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                assert "Peaktower" in client.get("/").text
                client.post("/api/hello", json={})
                room = "/api/rooms/" + client.post("/api/tables", json={"kind": "tripeaks"}).json()["room"]
                table = client.get(room).json()["table"]
                draw = {"table": table["id"], "seen": table["number"], "name": "move", "argument": "draw"}
                assert client.post(f"{room}/commands", json=draw).status_code == 200
                assert "chess" in client.post("/api/tables", json={"kind": "chess"}).json()["detail"]
                assert client.post("/api/tables", json={"player": "A" * 20_000}).status_code == 413
        finally:
            server.kill()


def test_the_notebook_board_shows_a_move():
    board = Board("tripeaks", adviser="greedy", seed=0)
    before = board.get_state()
    board.play("draw")
    assert len(board.game.history) == 1
    assert board.get_state() != before
