import json
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from http.cookies import SimpleCookie

import pytest
from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient

from peaktower.app.people import accounts
from peaktower.app.table import server as web
from peaktower.app.table.bots.roster import Roster
from peaktower.app.table.services import Services
from peaktower.app.table.tables import openings, uptime
from peaktower.arena.database import Database
from peaktower.evaluators import CARD_NAMES

NOON = datetime(2030, 5, 17, 12, tzinfo=UTC).timestamp()
PASSWORD = "correct horse"


@pytest.fixture(scope="session")
def roster():
    with closing(Roster(["random", "greedy"], "greedy")) as shared:
        shared.start()
        shared.getting_ready.join()
        yield shared


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


class Server:
    """The application in this process. Its clocks stand at noon until a test moves them."""

    def __init__(self, roster):
        self.roster, self.database, self.seconds, self._running = roster, Database(), 0.0, ExitStack()

    def new_app(self):
        self.services = Services(self.database, self.roster, lambda: NOON + self.seconds, lambda: self.seconds)
        self.app = web.create_app(self.services, ["cards.example"])
        return self.app

    def start(self):
        client = TestClient(self.new_app(), base_url="http://127.0.0.1:8052", client=("127.0.0.1", 50000))
        self.client = self._running.enter_context(client)
        self.client.portal.call(self.services.is_ready.wait)

    def stop(self):
        self._running.close()

    def restart(self, down=0):
        self.stop()
        self.seconds += down
        self.start()

    def wait(self, seconds):
        """Let time pass, and the sweeper come by."""
        self.seconds += seconds
        self.client.portal.call(self.app.state.sweeper.sweep)

    def sql(self, query, *values):
        with self.database.transaction(write=not query.startswith("SELECT")) as sql:
            return [tuple(row) for row in sql.execute(query, values)]

    def contents(self):
        with self.database.transaction(write=False) as sql:
            return list(sql.iterdump())

    def guest(self, name=None, **hello):
        visitor = Visitor(self)
        visitor.post("hello", **hello)
        if name:
            visitor.post("name", name=name)
        return visitor

    def account(self, name, coins=0):
        visitor = self.guest()
        visitor.post("account", name=name, password=PASSWORD)
        if coins:
            self.sql("INSERT INTO coins VALUES (NULL, ?, ?, 'milestone', 'a gift', 0)", visitor.me()["id"], coins)
        return visitor


class Player:
    """What can be done in a room through `get` and `post`, be it by a test's client or by a browser's."""

    room = None

    def sit(self, kind, **options):
        opponent = {"opponent": "greedy"} if kind == "tower-poker" else {}
        self.room = self.post("tables", kind=kind, **opponent | options)["room"]
        return self

    def look(self, part="table"):
        return self.get(f"rooms/{self.room}")[part]

    def act(self, path, **body):
        return self.post(f"rooms/{self.room}/{path}", **body)

    def command(self, name, argument=""):
        table = self.look()
        return {"table": table["id"], "seen": table["number"], "name": name, "argument": argument}

    def do(self, name, argument=""):
        self.act("commands", **self.command(name, argument))
        return self.look()

    def after_bots(self):
        deadline = time.monotonic() + 120
        while (table := self.look())["bot"]:
            assert time.monotonic() < deadline
            time.sleep(0.002)
        return table

    def play_out(self, *others, each_turn=lambda: None, choose=lambda legal, moves: legal[moves // 4 % len(legal)]):
        """Play the present game to its end, with the other person if there is one."""
        while True:
            for mover in (self, *others):
                if legal := (table := mover.after_bots())["scene"]["legal"]:
                    each_turn()
                    move = choose(legal, table["scene"]["moves"])
                    mover.act("commands", table=table["id"], name="move", argument=move)
                    break
            else:
                return self.look()

    def challenge(self, rival, **terms):
        """By a link, which the rival accepts."""
        self.room = self.post("challenges", **terms)["room"]
        rival.room = rival.post(f"invitations/{self.look('room')['challenge']['link']}")["room"]

    def confirm(self):
        self.act("confirm", version=self.look("room")["challenge"]["version"])

    def start_series(self, rival, **terms):
        self.challenge(rival, **terms)
        self.confirm()
        rival.confirm()

    def invite(self, spectator):
        if not self.look("room")["link"]:
            self.act("link", on=True)
        spectator.room = spectator.post(f"links/{self.look('room')['link']}")["room"]
        return spectator


class Visitor(Player):
    """One browser's cookies. It keeps all that it is told."""

    def __init__(self, server):
        self.server, self.cookies, self.told = server, {}, []

    @property
    def headers(self):
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    def send(self, path, body=None):
        client = self.server.client
        response = client.request("GET" if body is None else "POST", f"/api/{path}", json=body, headers=self.headers)
        client.cookies.clear()
        for header in response.headers.get_list("set-cookie"):
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(header).items()}
        self.told.append(response.json())
        return response

    def get(self, path):
        response = self.send(path)
        assert response.is_success, response.text
        return response.json()

    def post(self, path, /, **body):
        response = self.send(path, body)
        assert response.is_success, response.text
        return response.json()

    def refused(self, path, /, **body):
        """The cause of a refusal. A path without a slash at its start is within the visitor's room."""
        response = self.send(path[1:] if path.startswith("/") else f"rooms/{self.room}/{path}", body)
        assert response.is_client_error, response.text
        return response.json()["detail"]

    def cannot(self, name, argument=""):
        return self.refused("commands", **self.command(name, argument))

    @contextmanager
    def page(self, watch=None):
        with self.server.client.websocket_connect("ws://127.0.0.1:8052/api/stream", headers=self.headers) as socket:
            page = Page(socket, self.told)
            page.until("me")
            if watch:
                socket.send_json({"watch": watch})
                page.until("lobby" if watch == "lobby" else "room")
            yield page

    def me(self):
        with self.page() as page:
            return page.parts["me"]

    def coins(self):
        return tuple(self.me()["coins"].values())


class Page:
    def __init__(self, socket, told):
        self.socket, self.told, self.parts, self.number = socket, told, {}, 0

    def next(self):
        """The parts of the next push, or the code with which the stream was closed."""
        message = self.socket.receive()
        if message["type"] == "websocket.close":
            return message["code"]
        self.told.append(push := json.loads(message["text"]))
        self.number += 1
        assert push["number"] == self.number
        self.parts |= push["parts"]
        return push["parts"]

    def until(self, name, condition=lambda part: True):
        while name not in self.parts or not condition(self.parts[name]):
            assert isinstance(self.next(), dict), "the stream was closed"
        return self.parts[name]

    def closing_code(self):
        while isinstance(code := self.next(), dict):
            pass
        return code


@pytest.fixture
def stopped_server(roster, monkeypatch):
    monkeypatch.setattr(uptime, "MAX_UNSAVED_SECONDS", float("inf"))
    made = Server(roster)
    yield made
    made.stop()


@pytest.fixture
def server(stopped_server):
    stopped_server.start()
    return stopped_server


@pytest.fixture
def ann(server):
    return server.account("Ann", coins=50)


@pytest.fixture
def bob(server):
    return server.account("Bob", coins=30)


@pytest.fixture
def level_deal(monkeypatch):
    """Deals both seats the same ranks. Gives a `choose` for `play_out` that ties every tower."""
    first, second = ([rank + 13 * suit for rank in range(13) for suit in suits] for suits in ((0, 2), (1, 3)))
    drawn = [card for pair in zip(first[5:], second[5:], strict=True) for card in pair]
    monkeypatch.setattr(openings, "shuffled_deck", lambda: [*first[:5], *second[:5], drawn[-1], *drawn[:-1]])

    def choose(legal, moves):
        if ">" not in legal[0]:
            return legal[0]
        turn = moves // 2 if moves < 84 else moves - 42
        return f"{CARD_NAMES[(first, second)[turn % 2][turn // 2]]}>{turn // 10 + 1}"

    return choose


@pytest.fixture
def listen():
    """Serves an application on a free port of 127.0.0.1, and returns that port."""
    with ExitStack() as stack:

        def serve(app, *proxies, **options):
            listener = stack.enter_context(web.listen("127.0.0.1", 0))
            running = web.create_server(app, proxies, **options)
            (thread := threading.Thread(target=running.run, args=[[listener]])).start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            return listener.getsockname()[1]

        yield serve


@pytest.fixture
def serve_apart():
    """Starts `peaktower play` without bots, and returns its process and its address."""
    with ExitStack() as stack:

        def serve(port=0, **options):
            command = [
                sys.executable,
                "-m",
                "peaktower.app",
                "play",
                "--no-browser",
                "--no-built-in",
                "--port",
                str(port),
            ]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
            stack.callback(process.kill)
            return process, re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]

        yield serve


class Person(Player):
    """Someone at a browser's page. Moves that a test is not about are sent with that browser's cookies."""

    def __init__(self, page, address):
        self.page, self.address = page, address

    def visit(self, path=""):
        self.page.goto(path if "//" in path else f"{self.address}#/{path}")
        self.page.wait_for_selector(".screen")
        return self

    def enter(self):
        """Wait until the page is in a room, and act there from now on."""
        self.page.wait_for_selector(".table")
        self.room = re.search(r"#/table/(.+)", self.page.url)[1]

    def get(self, path):
        return self._answer(self.page.request.get(f"{self.address}api/{path}"))

    def post(self, path, /, **body):
        headers = {"Content-Type": "application/json"}
        return self._answer(self.page.request.post(f"{self.address}api/{path}", data=json.dumps(body), headers=headers))

    def _answer(self, response):
        assert response.ok, response.text()
        return response.json()

    def press(self, name):
        """The button of the foremost dialog or, once there is none, of the screen."""
        foremost = self.page.locator("dialog[open]:not(:has(~ dialog[open])), body:not(:has(dialog[open]))")
        foremost.get_by_role("button", name=name, exact=True).click()

    def fill_dialog(self, action, **fields):
        dialog = self.page.get_by_role("dialog").last
        for label, value in fields.items():
            field = dialog.locator("label", has=self.page.get_by_text(label.replace("_", " "), exact=True))
            control = field.locator("select, input")
            control.select_option(value) if control.evaluate("it => it.options") else control.fill(value)
        dialog.get_by_role("button", name=action, exact=True).click()

    def change_settings(self, **fields):
        self.press("Settings")
        self.fill_dialog("Save", **fields)
        self.page.get_by_role("dialog").wait_for(state="detached")


@pytest.fixture
def address(stopped_server, listen):
    return f"http://127.0.0.1:{listen(stopped_server.new_app())}/"


@pytest.fixture
def arrive(new_page):
    """Opens the first screen in a new browser, without the bots' pauses. The page may fetch from nowhere else."""
    foreign = []

    def arrive_at(address, name=None):
        person = Person(new_page(), address)
        person.page.on("request", lambda request: request.url.startswith(address) or foreign.append(request.url))
        person.visit().change_settings(Animation="None", **{"Your_name": name} if name else {})
        return person

    yield arrive_at
    assert not foreign
