"""Who is let in, and what is refused."""

import pytest
from fastapi.testclient import TestClient

from peaktower.app.table import audience, lobby
from peaktower.app.table.server import create_app
from peaktower.app.table.tripeaks import PracticeTable

DAILY = {"kind": "daily", "player": "Ann"}


@pytest.fixture
def nothing_stored(house):
    before = house.database.path.read_bytes()
    yield
    assert house.database.path.read_bytes() == before


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example:8052", "Origin": "http://other.example:8052"},
        {"Host": "localhost.other.example"},
        {"Host": "["},
    ],
)
def test_another_sites_page_is_refused(client, nothing_stored, headers):
    assert client.post("/api/tables", json=DAILY, headers=headers).status_code == 403
    assert client.get("/api/series", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:8052", "[::1]:8052", "192.0.2.7", "Cards.Example"])
def test_our_own_page_is_served_under_our_own_names(house, host):
    response = TestClient(create_app(house, ["cards.example"])).get(
        "/", headers={"Host": host, "Origin": f"http://{host}"}
    )
    assert "<title>Peaktower" in response.text
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


def test_an_oversized_request_is_refused_with_or_without_a_length(client, nothing_stored):
    body = b'{"kind": "daily", "player": "Ann"' + b" " * 20_000 + b"}"
    for content in (body, iter([body[:10_000], body[10_000:]])):
        response = client.post("/api/tables", content=content, headers={"Content-Type": "application/json"})
        assert response.status_code == 413


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"kind": "daily", "player": "Ann", "score": 3295}', "score"),
        ('{"kind": "daily", "player": "..."}', "a letter or a digit"),
        ('{"kind": "daily", "player": "A\\ud800"}', "unicode"),
        ('{"kind": "chess"}', "chess"),
        ('{"kind": "tower-poker", "player": {"name": "A"}, "opponent": "greedy", "mode": "x"}', "classic"),
        ('{"kind": "tower-poker", "player": {"name": "A"}, "opponent": "greedy", "pause": NaN}', "pause"),
        ('{"kind": "tower-poker", "player": {"name": "A"}, "opponent": "greedy", "games": 999}', "games"),
        ("{", "JSON"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, nothing_stored, body, cause):
    response = client.post("/api/tables", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_a_page_chooses_only_among_the_bots_on_offer(client, sit, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name in ("heuristic", "greedy@seed=1", str(tmp_path), f"{tmp_path}/mine.py:bot"):
        seatings = [
            {"player": {"name": "Ann"}, "opponent": name},
            {"player": {"name": name, "bot": True}, "opponent": "greedy"},
        ]
        responses = [client.post("/api/tables", json={"kind": "tower-poker", **seating}) for seating in seatings]
        for response in [*responses, sit("tripeaks").send("/bot-table", bot=name)]:
            assert response.json()["detail"].endswith("the known ones are random, greedy")
    assert not (tmp_path / "ran").exists()


def test_only_the_seats_token_moves_or_asks_for_advice(sit, nothing_stored):
    ann, other = sit("tripeaks"), sit("tripeaks")
    guest = ann.invite()
    before = ann.look()
    for token in (
        guest.token,
        other.token,
        ann.id,
        before["audience"]["link"],
        before["audience"]["spectators"][0]["id"],
        "",
    ):
        guest.token = token
        assert guest.send("/commands", name="move", argument="draw").status_code == 403
        assert {guest.send(path).status_code for path in ("/hint", "/review")} == {403}
        assert guest.send("/bot-table", bot="greedy").status_code == 403
    assert ann.look() == before


def test_spectators_come_and_go_at_the_hosts_word(sit, client):
    def join(link):
        return client.post("/api/spectators", json={"link": link, "name": "Cy"}).status_code

    ann = sit("tower-poker")
    bob, eve = ann.invite("Bob"), ann.invite("Eve")
    assert "audience" not in bob.look()
    assert (bob.look()["can"], bob.look()["scene"]["legal"]) == ([], [])
    first = ann.look()["audience"]
    second = ann.do("remove-spectator", first["spectators"][1]["id"])["audience"]
    assert [bob.send().status_code, eve.send().status_code, join(first["link"])] == [200, 403, 404]
    third = ann.do("rotate-link")["audience"]
    assert [bob.send().status_code, join(second["link"])] == [403, 404]
    late = ann.invite()
    ann.do("close-link")
    assert [late.send().status_code, join(third["link"]), join("")] == [403, 404, 404]


def test_spectators_are_bounded(sit, client):
    ann = sit("tripeaks")
    for _ in range(audience.MAX_SPECTATORS):
        ann.invite()
    response = client.post("/api/spectators", json={"link": ann.look()["audience"]["link"], "name": "Cy"})
    assert "already has 20 spectators" in response.json()["detail"]


def test_tables_are_bounded_and_only_a_finished_or_deserted_one_makes_way(sit, client, monkeypatch):
    monkeypatch.setattr(lobby, "MAX_TABLES", 3)
    daily, deserted, finished = sit("daily", "Bob"), sit("tripeaks"), sit("tower-poker")
    assert client.post("/api/tables", json=DAILY).status_code == 503
    finished.do("resign-series")
    # The refusal did not use up Ann's attempt.
    sit("daily", "Ann")
    assert [table.send().status_code for table in (daily, deserted, finished)] == [200, 200, 404]
    monkeypatch.setattr(PracticeTable, "idle_seconds", 0)
    sit("tower-poker")
    assert [table.send().status_code for table in (daily, deserted)] == [200, 404]
