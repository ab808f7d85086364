"""Measures the table under load: `python -m peaktower.app.table.load`.

It starts a server of its own on 127.0.0.1, with a temporary database. Pairs of people play rated games and rematches
while idle visitors pour into the lobby. At the end the server is killed in mid-play and started again.
"""

import asyncio
import gc
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from peaktower.app.commands.play import allow_many_sockets
from peaktower.app.commands.shared.console import JsonOption, print_json, results
from peaktower.app.people import accounts, identities
from peaktower.app.scenes import Json
from peaktower.arena.database import Database

HOST = "127.0.0.1"
TERMS = {"clock": "rapid"}
_PATIENCE_SECONDS = 120
_LOST_SERVER = (OSError, EOFError, WebSocketException)


class Client:
    """One browser. It speaks just enough HTTP, since a full client would take the server's share of the processor."""

    def __init__(self, port: int, person: int, cookie: str) -> None:
        self.port, self.person, self._cookie = port, person, cookie
        self.parts: Json = {}
        self.pushed_at = 0.0
        self._pushed = asyncio.Event()
        self._http: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def request(self, path: str, body: Json | None = None) -> Any:
        if self._http is None or self._http[0].at_eof():
            self._http = await asyncio.open_connection(HOST, self.port)
        reader, writer = self._http
        content = "" if body is None else json.dumps(body)
        writer.write(
            f"{'POST' if content else 'GET'} /api/{path} HTTP/1.1\r\nHost: {HOST}\r\nCookie: {self._cookie}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        [length] = re.findall(rb"content-length: (\d+)", head)
        answer = json.loads(await reader.readexactly(int(length)))
        if not head.startswith(b"HTTP/1.1 200"):
            raise ValueError(f"{path} was refused: {answer}")
        return answer

    def hang_up(self) -> None:
        if self._http:
            self._http[1].close()
        self._http = None

    async def watch(self, target: str) -> None:
        """Follow the pushes until the server ends the stream."""
        address, headers = f"ws://{HOST}:{self.port}/api/stream", {"Cookie": self._cookie}
        with suppress(*_LOST_SERVER):
            async with connect(address, additional_headers=headers, proxy=None, open_timeout=None) as socket:
                await socket.send(json.dumps({"watch": target}))
                async for text in socket:
                    self.pushed_at = time.perf_counter()
                    self.parts |= json.loads(text)["parts"]
                    self._pushed.set()

    async def sees(self, table: int, number: int) -> None:
        """Wait until this event, or a later one, has been pushed."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while _progress(self.parts) < (table, number):
                self._pushed.clear()
                await self._pushed.wait()


@dataclass
class Pair:
    clients: tuple[Client, Client]
    room: str = ""
    #: The table and the number of the last move that the server acknowledged.
    acknowledged: tuple[int, int] = (0, 0)
    #: For each move, the seconds from sending it to its arrival at the opponent.
    delays: list[float] = field(default_factory=list)
    series: int = 0

    async def meet(self) -> None:
        first, second = self.clients
        self.room = (await first.request("challenges", TERMS | {"rival": second.person}))["room"]
        await second.request(f"challenges/{self.room}/accept", {})

    async def deal(self) -> None:
        version = (await self.clients[0].request(f"rooms/{self.room}"))["room"]["challenge"]["version"]
        for client in self.clients:
            await client.request(f"rooms/{self.room}/confirm", {"version": version})
        for client in self.clients:
            await client.sees(self.acknowledged[0] + 1, 0)

    async def play(self, interval: float, rng: random.Random) -> None:
        due = time.perf_counter() + rng.uniform(0, interval)
        while True:
            await asyncio.sleep(due - time.perf_counter())
            # A move's delay counts from when it was due, so a server that holds the players up cannot hide it.
            await self._move(due, rng)
            if self.clients[0].parts["table"]["series"]["phase"] == "over":
                self.series += 1
                await self.clients[0].request(f"rooms/{self.room}/rematch", dict(TERMS))
                await self.deal()
            due += interval

    async def _move(self, due: float, rng: random.Random) -> None:
        mover, opponent = sorted(self.clients, key=lambda client: "move" not in client.parts["table"]["can"])
        table = mover.parts["table"]
        move = {"table": table["id"], "seen": table["number"], "name": "move"}
        move["argument"] = rng.choice(table["scene"]["legal"])
        self.acknowledged = table["id"], (await mover.request(f"rooms/{self.room}/commands", move))["number"]
        await opponent.sees(*self.acknowledged)
        self.delays.append(opponent.pushed_at - due)
        await mover.sees(*self.acknowledged)


def _progress(parts: Json) -> tuple[int, int]:
    return (parts["table"]["id"], parts["table"]["number"]) if parts.get("table") else (0, 0)


def _register(database: Database, people: int) -> list[tuple[int, str]]:
    """Each account's id and cookies. They are made directly, since the server limits how many one address may make."""
    made = []
    with database.transaction() as sql:
        prefix = f"peaktower-{sql.execute('SELECT id FROM server').fetchone()[0]}"
        for number in range(people):
            visitor = identities.recognise(sql, token := identities.welcome(sql))
            assert visitor
            accounts.create(sql, visitor, f"Load {number}", "no password")
            person = visitor.person.id
            made.append((person, f"{prefix}-browser={token}; {prefix}-sign-in={accounts.sign_in(sql, person)}"))
    return made


@contextmanager
def _server(folder: str) -> Iterator[tuple[subprocess.Popen[str], int]]:
    command = [sys.executable, "-m", "peaktower.app", "play", "--host", HOST, "--port", "0", "--no-browser"]
    variables = os.environ | {"PEAKTOWER_DATA": folder}
    with subprocess.Popen([*command, "--no-built-in"], env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            [port] = re.findall(r":(\d+)/", server.stdout.readline())
            yield server, int(port)
        finally:
            server.kill()


async def _wait_for_the_adviser(client: Client) -> None:
    """It may have to be compiled, which would take one of the cores."""
    watching = asyncio.create_task(client.watch("lobby"))
    while not watching.done() and "waiting" in client.parts.get("server", {"hints": {"": "waiting"}})["hints"].values():
        await asyncio.sleep(0.1)
    watching.cancel()


async def _measure(folder: str, tables: int, seconds: float, interval: float, idle: int) -> Json:
    registered, rng = _register(Database(folder), 2 * tables + idle), random.Random(0)
    with _server(folder) as (server, port):
        clients = [Client(port, *each) for each in registered]
        pairs = [Pair((clients[2 * table], clients[2 * table + 1])) for table in range(tables)]
        await _wait_for_the_adviser(clients[0])
        streams = []
        for pair in pairs:
            await pair.meet()
            streams += [asyncio.create_task(client.watch(pair.room)) for client in pair.clients]
            await pair.deal()
        gc.disable()  # a pause of this script's own would be taken for the server's
        playing = [asyncio.create_task(pair.play(interval, rng)) for pair in pairs]
        began = time.perf_counter()
        for number, client in enumerate(clients[2 * tables :]):
            await asyncio.sleep(began + seconds * number / idle / 2 - time.perf_counter())
            streams.append(asyncio.create_task(client.watch("lobby")))
        stopped, _ = await asyncio.wait(playing, timeout=began + seconds - time.perf_counter())
        cut_off = [stream.done() for stream in streams]
        server.kill()
        # The answers that were on their way at the kill count as acknowledged too.
        await asyncio.sleep(0.2)
        for task in (*playing, *streams):
            task.cancel()
        await asyncio.gather(*playing, *streams, return_exceptions=True)
        for client in clients:
            client.hang_up()
        for task in stopped:
            task.result()
    delays = 1000 * np.concatenate([pair.delays for pair in pairs])
    return {
        "tables": tables,
        "seconds": seconds,
        "moves": len(delays),
        "series finished": sum(pair.series for pair in pairs),
        **{
            f"delay in ms, {share}% of moves": round(float(np.percentile(delays, share)), 1)
            for share in (50, 95, 99, 100)
        },
        "idle visitors": idle,
        "idle visitors disconnected": sum(cut_off[2 * tables :]),
        "players disconnected": sum(cut_off[: 2 * tables]),
        "tables that lost an acknowledged move": await _count_losses(folder, pairs),
    }


async def _count_losses(folder: str, pairs: list[Pair]) -> int:
    losses = 0
    with _server(folder) as (_, port):
        for pair in pairs:
            (client := pair.clients[0]).port = port
            losses += _progress(await client.request(f"rooms/{pair.room}")) < pair.acknowledged
            client.hang_up()
    return losses


def main(
    tables: Annotated[int, typer.Option(min=1, max=1_000, help="Tables of two people.")] = 200,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="How long they play.")] = 120,
    interval: Annotated[float, typer.Option(min=0.01, max=1, help="Seconds from one move at a table to the next.")] = 1,
    idle: Annotated[int, typer.Option(min=0, max=5_000, help="Visitors who come to the lobby and stay.")] = 1_500,
    as_json: JsonOption = False,
) -> None:
    """Measure how soon a move reaches the opponent, and whether a kill loses any."""
    allow_many_sockets()
    with TemporaryDirectory() as folder:
        figures = asyncio.run(_measure(folder, tables, seconds, interval, idle))
    if as_json:
        print_json(figures)
    else:
        results.print("\n".join(f"{name:40}{value:>8,g}" for name, value in figures.items()))


if __name__ == "__main__":
    typer.run(main)
