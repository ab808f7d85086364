import contextlib
import json
import re
import socket
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """No test touches the user's own ratings or datasets."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("PEAKTOWER_DATA", str(folder))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.mktemp("minari")))
    return folder


@pytest.fixture(scope="session")
def plain_rating():
    """Poker hands ranked from the rules alone: five card numbers to (category, tie-breaking ranks)."""
    joker_suits = {52: (0, 1, 2, 3), 53: (1, 2), 54: (0, 3)}
    by_counts = {(1, 1, 1, 1, 1): 0, (2, 1, 1, 1): 1, (2, 2, 1): 2, (3, 1, 1): 3, (3, 2): 6, (4, 1): 7, (5,): 9}

    def rating(cards):
        *others, last = sorted(cards)
        if last in joker_suits:
            return max(rating([*others, 13 * suit + rank]) for suit in joker_suits[last] for rank in range(13))
        ranks = sorted((card % 13 for card in cards), reverse=True)
        if ranks == [12, 3, 2, 1, 0]:
            ranks = [3, 2, 1, 0, -1]
        counts, grouped = zip(*sorted(((n, rank) for rank, n in Counter(ranks).items()), reverse=True), strict=True)
        straight = len(counts) == 5 and ranks[0] - ranks[4] == 4
        readings = [(by_counts[counts], grouped)]
        if straight:
            readings.append((4, tuple(ranks)))
        if len({card // 13 for card in cards}) == 1:
            readings.append((8 if straight else 5, tuple(ranks)))
        return max(readings)

    return rating


class StandIn:
    """A server of OpenAI's chat API on 127.0.0.1. `behave(number, moves)` gives a reply, or a status and a body."""

    def __init__(self):
        self.behave, self.seconds, self.port = self.first_move, 0, 0
        #: Each request, and those of them that got a reply and so would have been paid for.
        self.requests, self.answered, self.keys = [], [], set()
        self.under_way = self.most_at_once = 0
        self._lock, self._connections = threading.Lock(), []

    @staticmethod
    def first_move(number, moves):
        return f"Let me think.\nAnswer: **{moves[0]}**"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def bot(self, **options):
        return "chat@" + ",".join(
            f"{name}={value}" for name, value in {"model": "m", "url": self.url, **options}.items()
        )

    def start(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def handle(self):
                stand_in._connections.append(self.connection)
                with contextlib.suppress(OSError, ValueError):  # either end was killed
                    super().handle()

            def do_POST(self):
                stand_in.keys.add(self.headers["Authorization"])
                status, body = stand_in._respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                content = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.send_header("Retry-After", "0.3")
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 512

        self._server = Server(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def kill(self):
        self._server.shutdown()
        self._server.server_close()
        while self._connections:
            with contextlib.suppress(OSError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)

    def _respond(self, request):
        with self._lock:
            number, self.under_way = len(self.requests), self.under_way + 1
            self.most_at_once = max(self.most_at_once, self.under_way)
            self.requests.append(request)
        try:
            time.sleep(self.seconds)
            reply = self.behave(
                number, re.findall(r"Legal moves: (.*)", request["messages"][-1]["content"])[-1].split(", ")
            )
        finally:
            with self._lock:
                self.under_way -= 1
        if isinstance(reply, tuple):
            return reply
        self.answered.append(json.dumps(request))
        choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
        return 200, {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": usage,
        }


@pytest.fixture
def stand_in(monkeypatch):
    """No key, server or proxy of the user's is used."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (server := StandIn()).start()
    yield server
    server.kill()
