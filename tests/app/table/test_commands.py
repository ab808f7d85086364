"""`peaktower play` as a process of its own, and `peaktower daily`."""

import json
import re
import subprocess
import sys
import threading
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


def daily(*arguments):
    return CliRunner().invoke(build_app(), ["daily", *arguments], catch_exceptions=False).stdout


def test_fifty_results_at_once_are_kept_in_order_and_survive_a_kill():
    challenge = DailyChallenge(Database())
    day, all_ready = challenge.today, threading.Barrier(PLAYERS)

    def play(number):
        game, bot = TriPeaks(deck=challenge._deck(day)), load("tripeaks", ["greedy", "random"][number % 2], number)
        keys = client.post("/api/tables", json={"kind": "daily", "player": f"P{number}"}).json()
        while not game.over:
            move = {"name": "move", "argument": game.action_name(action := bot.act(game.view()))}
            game.play(action)
            if game.over:
                all_ready.wait(240)
            headers = {"Authorization": f"Bearer {keys['token']}"}
            state = client.post(f"/api/tables/{keys['id']}/commands", json=move, headers=headers).json()
        assert "rank" in state["daily"], state["daily"]
        return -game.score, state["clocks"][0]["seconds"], f"P{number}"

    options = ["--port", "0", "--no-browser", "--no-built-in", "--adviser", "greedy"]
    with subprocess.Popen([sys.executable, "-m", "peaktower.app", "play", *options], stdout=subprocess.PIPE) as server:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())
            client = httpx.Client(base_url=address, timeout=120, trust_env=False)
            with client, ThreadPoolExecutor(PLAYERS) as threads:
                results = list(threads.map(play, range(PLAYERS)))
        finally:
            server.kill()
    entries = json.loads(daily("--json", "--day", day.isoformat()))["entries"]
    assert [(-entry["score"], entry["seconds"], entry["player"]) for entry in entries] == sorted(results)
    assert [entry["rank"] for entry in entries] == list(range(1, PLAYERS + 1))


def test_nothing_is_compiled_or_loaded_once_the_house_has_warmed_up():
    # In a new process, since this one has run the kernels already.
    script = """
from numba.core import event
from peaktower.app.table.house import House
from peaktower.app.table.tower_poker import SeriesTable
from peaktower.app.table.tripeaks import DailyTable
from peaktower.arena.clocks import PRESETS
from peaktower.arena.database import Database
from peaktower.arena.series import Player
import time

house = House(Database(), ["random"], "value")
house.warm_up()
with event.install_recorder("numba:compiler_lock") as compiled:
    daily = DailyTable(house, "Ann")
    daily.command("move", "draw")
    daily.command("undo", "")
    series = SeriesTable(house, [Player("Ann"), Player("random", bot=True)], "wild", PRESETS["rapid"], 1, 0)
    for table in (daily, series):
        while not table.finished:
            if table.snapshot(host=True)["scene"]["legal"]:
                table.command("move", table.hint(basic=False)[0]["move"])
            time.sleep(0.001)
print(len(compiled.buffer))
"""
    assert subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True).stdout.split() == [b"0"]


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
