import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from peaktower.app.table.house import House
from peaktower.app.table.server import create_app
from peaktower.arena.database import Database


@pytest.fixture
def wall():
    """The server's wall clock, which stands at noon until a test moves it."""
    return SimpleNamespace(seconds=datetime(2030, 5, 17, 12, tzinfo=UTC).timestamp())


@pytest.fixture
def house(wall):
    return House(Database(), ["random", "greedy"], "greedy", now=lambda: wall.seconds)


@pytest.fixture
def client(house):
    with TestClient(create_app(house), base_url="http://127.0.0.1:8052") as opened:
        yield opened


class Visitor:
    """One token's way to one table. It keeps all that it is told."""

    def __init__(self, client, keys):
        assert keys.status_code == 200, keys.text
        self.client, self.id, self.token = client, keys.json()["id"], keys.json()["token"]
        self.told = []

    def send(self, path="", **body):
        method, headers = "POST" if path else "GET", {"Authorization": f"Bearer {self.token}"}
        response = self.client.request(
            method, f"/api/tables/{self.id}{path}", json=body if path else None, headers=headers
        )
        self.told.append(response.json())
        return response

    def look(self):
        return self.send().raise_for_status().json()

    def refused(self, name, argument=""):
        response = self.send("/commands", name=name, argument=argument)
        assert response.is_client_error
        return response.json()["detail"]

    def do(self, name, argument=""):
        return self.send("/commands", name=name, argument=argument).raise_for_status().json()

    def after_bots(self):
        deadline = time.monotonic() + 120
        while (state := self.look())["bot_to_move"]:
            assert time.monotonic() < deadline
            time.sleep(0.002)
        return state

    def play_out(self, each_turn=lambda: None):
        while legal := (state := self.after_bots())["scene"]["legal"]:
            each_turn()
            self.do("move", legal[state["scene"]["moves"] // 4 % len(legal)])
        return state

    def invite(self, name="Guest"):
        link = self.look()["audience"]["link"] or self.do("rotate-link")["audience"]["link"]
        return Visitor(self.client, self.client.post("/api/spectators", json={"link": link, "name": name}))

    def watch(self, bot):
        return Visitor(self.client, self.send("/bot-table", bot=bot))


@pytest.fixture
def sit(client):
    def open_table(kind, name="Ann", **options):
        seats = {"player": {"name": name}, "opponent": "greedy"} if kind == "tower-poker" else {"player": name}
        return Visitor(client, client.post("/api/tables", json={"kind": kind, **seats, **options}))

    return open_table
