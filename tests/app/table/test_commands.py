"""`peaktower play` as a process of its own, the load script, and `peaktower daily`."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from typer.testing import CliRunner

from peaktower.agents import load
from peaktower.app.cli import build_app
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.database import Database
from peaktower.envs import TriPeaks

PLAYERS = 50


def run(*arguments):
    return CliRunner().invoke(build_app(), list(arguments), catch_exceptions=False).stdout


def daily(*arguments):
    return run("daily", *arguments)


@pytest.mark.manual
def test_fifty_results_at_once_are_kept_in_order_and_survive_a_kill(serve_apart):
    challenge = DailyChallenge(Database())
    day, all_ready = challenge.today, threading.Barrier(PLAYERS)

    def play(number):
        game, bot = TriPeaks(deck=challenge._deck(day)), load("tripeaks", ["greedy", "random"][number % 2], number)
        with httpx.Client(base_url=f"{address}api", timeout=120, trust_env=False, verify=False) as client:
            client.post("/hello", json={"former_name": f"P{number}"})
            room = f"/rooms/{client.post('/tables', json={'kind': 'daily'}).json()['room']}"
            command = {"table": client.get(room).json()["table"]["id"], "name": "move"}
            while not game.over:
                command["argument"] = game.action_name(action := bot.act(game.view()))
                game.play(action)
                if game.over:
                    all_ready.wait(240)
                client.post(f"{room}/commands", json=command).raise_for_status()
            return -game.score, client.get(room).json()["table"]["clocks"][0]["seconds"], f"P{number}"

    server, address = serve_apart()
    with ThreadPoolExecutor(PLAYERS) as threads:
        results = list(threads.map(play, range(PLAYERS)))
    with pytest.raises(OSError, match="another `peaktower play` is serving"):
        run("play", "--port", "0", "--no-browser")
    server.kill()
    entries = json.loads(daily("--json", "--day", day.isoformat()))["entries"]
    assert [(-entry["score"], entry["seconds"], entry["player"]) for entry in entries] == sorted(results)
    assert [entry["rank"] for entry in entries] == list(range(1, PLAYERS + 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--key", "k.pem"], "goes with"), (["--certificate", __file__], "must be PEM"), (["--proxy", "*"], "IP address")],
)
def test_a_bad_option_for_https_is_refused_before_anything_is_served(options, cause):
    with pytest.raises(ValueError, match=cause):
        run("play", "--port", "0", "--no-browser", *options)


@pytest.mark.manual
def test_the_page_is_served_within_ten_seconds_with_nothing_compiled(serve_apart, tmp_path):
    began = time.monotonic()
    _, address = serve_apart(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    with httpx.Client(base_url=address, trust_env=False, timeout=10) as client:
        assert "Peaktower" in client.get("/").text and client.post("/api/hello", json={}).is_success
    assert time.monotonic() - began < 10


@pytest.mark.manual
def test_under_load_a_kill_loses_no_acknowledged_move():
    options = ["--tables", "10", "--seconds", "5", "--interval", "0.03", "--idle", "20", "--json"]
    figures = json.loads(subprocess.check_output([sys.executable, "-m", "peaktower.app.table.load", *options]))
    assert figures["moves"] > 100
    assert figures["tables that lost an acknowledged move"] == figures["players disconnected"] == 0


@pytest.mark.manual
def test_the_server_compiles_and_loads_nothing_once_its_clocks_run():
    # In a new process, since this one has run the kernels already.
    script = """
from fastapi.testclient import TestClient
from numba.core import event
from peaktower.app.table.bots.roster import Roster
from peaktower.app.table.services import Services
from peaktower.app.table.server import create_app
from peaktower.arena.database import Database

roster = Roster(["random"])
roster.start = lambda: setattr(roster.offer_of("tower-poker", "random"), "state", "ready")
with TestClient(create_app(Services(Database(), roster)), "http://localhost/api") as client:
    client.post("/hello", json={})
    client.get("/tutorials/none")
    with event.install_recorder("numba:compiler_lock") as compiled:
        for table in {"kind": "daily"}, {"kind": "tower-poker", "opponent": "random", "mode": "split"}:
            room = "/rooms/" + client.post("/tables", json=table).json()["room"]
            while (table := client.get(room).json()["table"])["can"] != ["review"]:
                for move in table["scene"]["legal"][:1]:
                    client.post(room + "/commands", json={"table": table["id"], "name": "move", "argument": move})
        client.get("/series/1/games/1").raise_for_status()
roster.close()
print(len(compiled.buffer))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=600).split() == [b"0"]


def test_a_bot_plays_today_once_and_the_deal_stays_secret():
    assert "Nobody has finished" in daily()
    board = json.loads(daily("--bot", "greedy", "--json"))
    assert [(entry["player"], entry["bot"], entry["undos"]) for entry in board["entries"]] == [("greedy", True, 0)]
    assert board["deck"] is None
    assert re.search(r"1 +greedy +bot", daily())
    with pytest.raises(ValueError, match="only the first attempt counts"):
        daily("--bot", "greedy")
    with pytest.raises(ValueError, match="only today's deal"):
        daily("--bot", "random", "--day", "2020-01-01")
    assert json.loads(daily("--day", "2999-01-01", "--json"))["deck"] is None
    assert len(TriPeaks(deck=json.loads(daily("--day", "2020-01-01", "--json"))["deck"]).deck) == 52
