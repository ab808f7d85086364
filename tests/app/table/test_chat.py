"""Chat, mutes and reports."""

import json

import pytest
from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.app.people.chat import all_reports


@pytest.fixture
def cy(server, ann, bob):
    ann.start_series(bob)
    return ann.invite(server.guest("Cy"))


def texts(messages):
    return [message["text"] for message in messages]


def test_messages_are_pushed_and_a_page_catches_up_after_a_restart(server, ann, bob, cy):
    with bob.page(bob.room) as page:
        cy.act("messages", text="  <b>good\x1b[2J\u202e luck</b>'); --\n")
        assert texts(page.until("chat", len)) == ["<b>good [2J luck</b>'); --"]
    ann.act("messages", text="thanks 👩‍👩‍👧")
    ann.do("move", "draw")
    server.restart()
    with bob.page(bob.room) as page:
        assert [(each["name"], each["text"]) for each in page.parts["chat"][1:]] == [("Ann", "thanks 👩‍👩‍👧")]
        assert page.parts["table"]["number"] == 1


def test_messages_are_bounded_in_length_and_rate(ann, cy):
    assert all("1 to 500" in ann.refused("messages", text=text) for text in (" ", "x" * 501))
    for number in range(5):
        cy.act("messages", text=f"{number}")
    assert cy.refused("messages", text="more").startswith("too many messages; try again in ")
    ann.act("messages", text="mine")
    assert texts(ann.look("chat")) == [*"01234", "mine"]


def test_a_mute_is_for_oneself_and_can_be_undone(ann, bob, cy):
    cy.act("messages", text="before")
    bob.post("mutes", person=cy.me()["id"])
    cy.act("messages", text="after")
    cy.post("challenges", name="Bob")
    assert (bob.look("chat"), bob.me()["challenges"], texts(ann.look("chat"))) == ([], [], ["before", "after"])
    bob.post("mutes", person=cy.me()["id"], muted=False)
    assert (texts(bob.look("chat")), len(bob.me()["challenges"])) == (["before", "after"], 1)


def test_reports_reach_the_host_and_the_operator_without_their_reporters(server, ann, bob):
    ann.start_series(bob)
    cy = ann.invite(server.guest("Reporter"))
    for visitor in (ann, bob):
        visitor.act("messages", text=f"[red]rude {visitor.me()['name']}")
    by_host, by_bob = (message["id"] for message in cy.look("chat"))
    assert "your own" in bob.refused("reports", message=by_bob)
    assert "no such message" in server.guest().sit("tripeaks").refused("reports", message=by_bob)
    with ann.page(ann.room) as host, bob.page(bob.room) as sender:
        host.until("room", lambda room: room["players"][1]["here"])
        for message in (by_host, by_bob, by_bob):
            cy.act("reports", message=message)
        cy.act("messages", text="done")
        # Neither is pushed anything that would give away the moment of a report that is not for their eyes.
        report = {"sender": bob.me()["id"], "name": "Bob", "text": "[red]rude Bob", "at": server.services.now()}
        report["message"] = by_bob
        assert host.next()["room"]["reports"] == [report]
        assert list(sender.next()) == ["chat"] and "reports" not in sender.parts["room"]
    assert [[message["reported"] for message in each.look("chat")[:2]] for each in (ann, bob, cy)] == [
        [False] * 2
    ] * 2 + [[True] * 2]
    listed, table = (CliRunner().invoke(build_app(), ["reports", *more]).stdout for more in (["--json"], []))
    assert [(each["name"], each["by_host"], each["count"]) for each in json.loads(listed)] == [
        ("Bob", False, 1),
        ("Ann", True, 1),
    ]
    assert "[red]rude Ann" in table and "eporter" not in table + listed


def test_a_dismissed_report_leaves_the_hosts_list_until_someone_else_reports_it(server, ann, bob, cy):
    cy.act("messages", text="boo")
    [message] = (each["id"] for each in ann.look("chat"))
    bob.act("reports", message=message)
    bob.sit("tripeaks").act("dismiss", message=message)  # as the host of another room
    assert texts(ann.look("room")["reports"]) == ["boo"]
    ann.act("dismiss", message=message)
    bob.post(f"rooms/{ann.room}/reports", message=message)
    with server.database.transaction(write=False) as sql:
        assert (ann.look("room")["reports"], len(all_reports(sql))) == ([], 1)
    ann.act("reports", message=message)
    assert texts(ann.look("room")["reports"]) == ["boo"]
