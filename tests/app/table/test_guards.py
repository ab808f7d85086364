"""Who is let in, and what is refused."""

from contextlib import ExitStack

import pytest
from starlette.websockets import WebSocketDisconnect

from peaktower.app.table import parts, sweeper
from peaktower.app.table.routes import stream
from peaktower.app.table.streams import CloseCode

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def nothing_stored(server, ann):
    before = server.contents()
    yield
    assert server.contents() == before


def test_another_sites_page_is_refused(server, ann, nothing_stored):
    for foreign in [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example:8052", "Origin": "http://other.example:8052"},
        {"Host": "localhost.other.example"},
        {"Host": "["},
    ]:
        headers = ann.headers | foreign
        assert server.client.post("/api/tables", json={"kind": "daily"}, headers=headers).status_code == 403
        assert server.client.get("/api/series", headers=headers).status_code == 403
        with (
            pytest.raises(WebSocketDisconnect),
            server.client.websocket_connect("ws://127.0.0.1:8052/api/stream", headers=headers),
        ):
            pass


def test_our_own_page_is_served_under_our_own_names(server):
    for host in ["localhost:8052", "[::1]:8052", "192.0.2.7", "Cards.Example"]:
        response = server.client.get("/", headers={"Host": host, "Origin": f"http://{host}"})
        assert "<title>Peaktower" in response.text
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]


def test_an_oversized_request_is_refused_with_or_without_a_length(server, ann, nothing_stored):
    body = b'{"kind": "daily"' + b" " * 20_000 + b"}"
    for content in (body, iter([body[:10_000], body[10_000:]])):
        assert server.client.post("/api/tables", content=content, headers=ann.headers | JSON).status_code == 413


def test_a_bad_request_is_refused_with_its_cause(server, ann, nothing_stored):
    for path, body, cause in [
        ("tables", '{"kind": "daily", "score": 3295}', "score"),
        ("name", '{"name": "A\\ud800"}', "unicode"),
        ("tables", '{"kind": "chess"}', "chess"),
        ("tables", '{"kind": "tower-poker", "opponent": "greedy", "mode": "x"}', "classic"),
        ("tables", '{"kind": "tower-poker", "opponent": "greedy", "pause": NaN}', "pause"),
        ("tables", '{"kind": "tower-poker", "opponent": "greedy", "games": 999}', "games"),
        ("challenges", '{"stake": -1, "clock": "blitz"}', "stake"),
        ("challenges", '{"stake": 1.5, "clock": "blitz"}', "stake"),
        ("challenges", '{"clock": "1+0"}', "bullet"),
        ("challenges", '{"rival": 99999999999999999999}', "rival"),
        ("mutes", '{"person": 77}', "no such player"),
        ("tables", "{", "JSON"),
    ]:
        response = server.client.post(f"/api/{path}", content=body, headers=ann.headers | JSON)
        assert response.status_code == 400 and cause in response.json()["detail"]
    assert server.client.post("/api/tables", json={"kind": "daily"}).status_code == 401


def test_a_mistyped_number_or_date_is_refused_in_plain_words(ann):
    assert ann.refused("/challenges", clock="blitz", stake="1e1") == "that is not a valid stake"
    for path, field in {"daily?day=2030-02-30": "day", "people/-1": "person id"}.items():
        assert ann.send(path).json() == {"detail": f"that is not a valid {field}"}


def test_a_page_chooses_only_among_the_bots_on_offer(ann, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    ann.sit("tripeaks")
    for name in ("heuristic", "greedy@seed=1", str(tmp_path), f"{tmp_path}/mine.py:bot"):
        seatings = [{"opponent": name}, {"player": name, "opponent": "greedy"}]
        causes = [ann.refused("/tables", kind="tower-poker", **seating) for seating in seatings]
        for cause in [*causes, ann.refused("bot-table", bot=name)]:
            assert cause.endswith("the known ones are random, greedy")
    assert not (tmp_path / "ran").exists()


def test_each_act_in_a_room_needs_its_role(server, ann, bob):
    ann.start_series(bob, clock="blitz")
    spectator, stranger = ann.invite(server.guest()), server.guest()
    stranger.room = ann.room
    ann.act("messages", text="hello")
    for_anyone = {"messages": {"text": "hello"}, "reports": {"message": 1}}
    for_players = {"commands": ann.command("resign-series"), "hint": {}, "review": {}, "rematch": {}}
    for_players |= {"terms": {}, "confirm": {"version": 1}}
    for_the_host = {"link": {"on": True}, "remove": {"person": spectator.me()["id"]}}
    for_the_host |= {
        "deal": {"table": 1},
        "bot-table": {"bot": "greedy"},
        "pace": {"pause": 0},
        "dismiss": {"message": 1},
    }
    paths = {path for path in server.app.openapi()["paths"] if path.startswith("/api/rooms/{room}/")}
    assert {path.rpartition("/")[2] for path in paths} == set(for_anyone | for_players | for_the_host)
    before = server.contents()
    refusals = {
        stranger: for_anyone | for_players | for_the_host,
        spectator: for_players | for_the_host,
        bob: for_the_host,
    }
    for visitor, acts in refusals.items():
        for path, body in acts.items():
            assert visitor.send(f"rooms/{ann.room}/{path}", body).status_code == 403, path
    assert "not your turn" in bob.cannot("move", "draw")
    assert all("cannot be done" in ann.cannot(name) for name in ("out-of-time", "absent", "fault", "abandon", "hint"))
    assert stranger.send(f"rooms/{ann.room}").json() == stranger.send("rooms/none").json()
    with stranger.page() as page:
        page.socket.send_json({"watch": ann.room})
        assert page.closing_code() == CloseCode.NO_PLACE and set(page.parts) == {"server", "me"}
    assert server.contents() == before
    assert not {"link", "reports"} & {*bob.look("room"), *spectator.look("room")}


def test_spectators_come_and_go_at_the_hosts_word_and_their_streams_end_at_once(server, ann):
    def is_let_in(link):
        return server.guest().send(f"links/{link}").is_success

    cy, eve = (ann.sit("tower-poker").invite(server.guest("Cy")), ann.invite(server.guest("Eve")))
    ann.invite(eve)
    first = ann.look("room")
    assert [spectator["name"] for spectator in first["spectators"]] == ["Cy", "Eve"]
    assert (cy.look()["can"], cy.look()["scene"]["legal"]) == ([], [])
    with cy.page(ann.room) as staying, eve.page(ann.room) as one_tab, eve.page(ann.room) as another:
        ann.act("remove", person=eve.me()["id"])
        ann.act("messages", text="after the removal")
        assert one_tab.closing_code() == another.closing_code() == CloseCode.NO_PLACE
        assert staying.until("chat", len) and not one_tab.parts["chat"]
        assert (eve.send(f"rooms/{ann.room}").status_code, is_let_in(first["link"])) == (403, False)
        assert cy.get(f"links/{first['link']}")["room"] == ann.room and "no longer" in eve.refused(
            f"/links/{first['link']}"
        )
        second = ann.look("room")["link"]
        ann.act("link", on=True)
        assert (staying.closing_code(), is_let_in(second)) == (CloseCode.NO_PLACE, False)
    late, third = ann.invite(server.guest()), ann.look("room")["link"]
    ann.act("link", on=False)
    assert (late.send(f"rooms/{ann.room}").status_code, is_let_in(third)) == (403, False)


def test_only_spectators_who_are_here_take_up_places(server, ann, monkeypatch):
    monkeypatch.setattr(parts, "MAX_SPECTATORS", 2)
    ann.sit("tripeaks")
    first, second, third = (ann.invite(server.guest()) for _ in range(3))
    link = ann.look("room")["link"]
    with first.page(ann.room), first.page(ann.room), ann.page(ann.room):
        with second.page(ann.room), third.page() as page:
            assert "already has 2 spectators" in server.guest().refused(f"/links/{link}")
            page.socket.send_json({"watch": ann.room})
            assert page.closing_code() == CloseCode.NO_PLACE
        assert server.guest().post(f"links/{link}") == {"room": ann.room}


def test_idle_pages_make_way_and_players_do_not(server, ann, bob, monkeypatch):
    monkeypatch.setattr(sweeper, "MAX_IDLE_PAGES", 2)
    monkeypatch.setattr(stream, "MAX_PAGES_A_PERSON", 2)
    ann.start_series(bob)
    with ExitStack() as stack:
        playing = stack.enter_context(bob.page(bob.room))
        oldest, *_ = [stack.enter_context(server.guest().page("lobby")) for _ in range(3)]
        assert oldest.closing_code() == CloseCode.CROWDED and len(server.services.streams.all) == 3
        ann.do("move", "draw")
        playing.until("table", lambda table: table["number"] == 1)
        ann.do("resign-series")
        stack.enter_context(server.guest().page("lobby"))
        server.wait(0)
        ann.act("messages", text="another?")
        assert playing.until("chat", len)
        tabs = [stack.enter_context(ann.page(ann.room)) for _ in range(3)]
        assert tabs[0].closing_code() == CloseCode.CROWDED
