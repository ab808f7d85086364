"""Guests and accounts, their limits, and where a password may travel."""

import shutil
import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from argon2 import PasswordHasher, Type

from peaktower.app.table.streams import CloseCode
from peaktower.arena.database import Database
from peaktower.arena.history import series_games

PASSWORD = "correct horse"
CREDENTIALS = {"name": "Cy", "password": PASSWORD}


def signed_in(server, name="Ann", password=PASSWORD):
    browser = server.guest()
    browser.post("account/sign-in", name=name, password=password)
    return browser


def test_an_account_keeps_the_guests_progress_and_opens_in_another_browser(server):
    cy = server.guest()
    cy.sit("daily").play_out()
    cy.sit("tripeaks").do("move", "draw")
    before = cy.me()
    cy.post("account", **CREDENTIALS)
    assert cy.me() == signed_in(server, " CY ").me() == before | {"name": "Cy", "account": True}
    assert before["coins"]["available"] == 10 and [entry["player"] for entry in cy.get("daily")["entries"]] == ["Cy"]
    [(stored,)] = server.sql("SELECT password_hash FROM people WHERE name = 'Cy'")
    assert stored.startswith("$argon2id$") and PasswordHasher().type == Type.ID
    assert not any(secret in "".join(server.contents()) for secret in (PASSWORD, *cy.cookies.values()))


def test_signing_out_ends_the_browsers_streams_and_its_token_and_brings_its_guest_back(server, ann):
    browser = server.guest("Cy")
    browser.post("account/sign-in", name="Ann", password=PASSWORD)
    cookies = dict(browser.cookies)
    with browser.page("lobby") as page, ann.page() as elsewhere:
        browser.post("account/sign-out")
        assert page.closing_code() == CloseCode.NEW_IDENTITY
        ann.post("name", name="Anna")
        assert elsewhere.next()["me"]["name"] == "Anna"
    browser.cookies = cookies
    assert (browser.me()["name"], browser.me()["account"]) == ("Cy", False)


def test_a_new_password_ends_the_other_sign_ins(server, ann):
    other = signed_in(server)
    assert "wrong" in ann.refused("/account/password", password="not this one", new_password="a new password")
    with other.page() as page:
        ann.post("account/password", password=PASSWORD, new_password="caf\u00e9 au lait")
        assert page.closing_code() == CloseCode.NEW_IDENTITY
    assert (ann.me()["account"], other.me()["account"]) == (True, False)
    assert "wrong" in other.refused("/account/sign-in", name="Ann", password=PASSWORD)
    assert signed_in(server, password="cafe\u0301 au lait").me()["name"] == "Ann"


def test_an_accounts_name_is_its_alone(server):
    namesake = server.guest("ann")
    ann, guest = server.account("Ann"), server.guest()
    assert namesake.me()["name"].startswith("Guest ")
    assert "belongs to an account" in guest.refused("/name", name="Á-N-N")
    assert "belongs to an account" in guest.refused("/account", name="ANN", password=PASSWORD)
    assert "reserved" in guest.refused("/name", name=namesake.me()["name"])
    assert "a letter or a digit" in guest.refused("/name", name="...")
    assert "8 to 200" in guest.refused("/account", name="Cy", password="short")
    assert "already" in ann.refused("/account", **CREDENTIALS)
    assert "not signed in" in guest.refused("/account/delete", password=PASSWORD)


def test_deleting_an_account_resigns_its_series_and_leaves_no_name(server, ann, bob):
    ann.sit("daily").play_out()
    ann.sit("tripeaks").do("move", "draw")
    ann.post("challenges", name="Bob")
    ann.start_series(bob, clock="blitz", stake=20)
    ann.act("messages", text="Ann was here")
    assert "wrong" in ann.refused("/account/delete", password="not this one")
    with signed_in(server).page() as page:
        ann.post("account/delete", password=PASSWORD)
        assert page.closing_code() == CloseCode.NEW_IDENTITY
    assert (bob.look()["series"]["verdict"], bob.look("chat")) == ("Bob won: Deleted player resigned", [])
    assert (bob.me()["challenges"], bob.coins()) == ([], (30 + 20, 0))
    assert [entry["name"] for entry in bob.get("ladders")["ladders"]["blitz"]] == ["Bob"]
    assert series_games(server.database, 1)[0].players == ("Deleted player", "Bob")
    assert not [line for line in server.contents() if any(form in line for form in ("'Ann", '"Ann"', "'ann'"))]
    assert "no such player" in bob.refused("rematch")
    assert not ann.me()["account"] and server.account("Ann").coins() == (0, 0)


def test_guessing_and_making_accounts_are_limited(server, ann):
    guest = server.guest()
    for _ in range(5):
        assert guest.refused("/account/sign-in", name="Ann", password="a guess") == "the password is wrong"
    answer = server.guest().send("account/sign-in", {"name": "ann", "password": PASSWORD})
    assert answer.status_code == 429 and "too many wrong passwords for this account; try again in" in answer.text
    for number in range(29):
        server.account(f"Player {number}")
    assert guest.refused("/account", **CREDENTIALS).endswith("new accounts from your address; try again in 60 minutes")


def test_a_browser_keeps_the_record_of_the_name_that_it_had_saved(stopped_server, tmp_path):
    server = stopped_server
    server.database = Database(shutil.copytree(Path(__file__).parents[2] / "released/v1/database", tmp_path / "old"))
    server.start()
    returning, new = server.guest(former_name="player"), server.guest("Player")
    returning.post("account", **CREDENTIALS)
    assert [each.sit("tripeaks").look()["record"]["best"] for each in (returning, new)] == [555, None]
    assert returning.get("series/1/games/2")["names"] == ["greedy", "heuristic"]
    assert server.guest(former_name="...").me()["name"].startswith("Guest ")


def create_account(port, scheme="http", verify=False, **headers):
    """Whether the page is offered accounts, and the answer to making one."""
    with httpx.Client(base_url=f"{scheme}://127.0.0.1:{port}/api", verify=verify, trust_env=False) as client:
        hello = client.post("/hello", json={}, headers=headers)
        headers |= {"Cookie": hello.headers["set-cookie"].partition(";")[0]}
        return hello.json()["accounts"], client.post("/account", json=CREDENTIALS, headers=headers)


@pytest.mark.parametrize(
    ("proxies", "headers", "is_allowed"),
    [
        ([], {"Host": "cards.example"}, False),
        ([], {"X-Forwarded-Proto": "https"}, False),
        (["127.0.0.2"], {"Host": "cards.example", "X-Forwarded-Proto": "https"}, False),
        (["127.0.0.1"], {"X-Forwarded-Proto": "http", "X-Forwarded-For": "192.0.2.7"}, False),
        (["127.0.0.1"], {"Host": "cards.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}, True),
    ],
)
def test_beyond_this_machine_accounts_need_a_named_proxy(stopped_server, listen, proxies, headers, is_allowed):
    is_offered, answer = create_account(listen(stopped_server.new_app(), *proxies), **headers)
    assert (is_offered, answer.is_success) == (is_allowed, is_allowed)
    assert "Secure" in answer.headers["set-cookie"] if is_allowed else "need HTTPS" in answer.text


def test_or_a_certificate(stopped_server, listen):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    with authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.tempfile() as file:
        port = listen(stopped_server.new_app(), ssl_certfile=file)
        is_offered, answer = create_account(port, "https", trusting, Host="cards.example")
    assert is_offered and {"HttpOnly", "SameSite=strict", "Secure"} <= set(answer.headers["set-cookie"].split("; "))


def test_a_sign_in_counts_for_nothing_on_an_open_connection(server, ann):
    ann.sit("tripeaks")
    answer = server.client.get(f"/api/rooms/{ann.room}", headers=ann.headers | {"Host": "cards.example"})
    assert answer.status_code == 403
