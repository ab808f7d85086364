"""Several people, each in a browser of their own."""

import json
import re
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.manual

MARKUP = "<img src=x>Cy"
PASSWORD = "correct horse"


def create_account(person, name):
    person.visit("profile").press("Create an account")
    expect(person.page.get_by_role("dialog")).to_contain_text("There is no password reset")
    person.fill_dialog("Create", Your_name=name, Password=PASSWORD, Once_more=PASSWORD)
    expect(person.page.get_by_role("button", name="Sign out")).to_be_visible()


def join_as_spectator(host, spectator):
    host.press("Spectators")
    host.press("Make a link")
    link = host.page.get_by_label("Link", exact=True).input_value()
    host.press("Close")
    spectator.visit(link).press("Watch")
    spectator.enter()
    return link


def say(person, text):
    person.page.get_by_label("Message", exact=True).fill(text)
    person.page.keyboard.press("Enter")
    expect(person.page.get_by_role("log")).to_contain_text(text)


def sees(person, text):
    expect(person.page.get_by_text(text).first).to_be_visible()


def test_two_people_and_a_spectator_play_a_staked_and_rated_series_across_a_kill(serve_apart, arrive):
    server, address = serve_apart()
    ann, bob, cy = arrive(address), arrive(address), arrive(address, MARKUP)
    for person, name in {ann: "Ann", bob: "Bob"}.items():
        person.sit("daily").play_out()  # as a guest, for the coins
        create_account(person, name)
    bob.visit("lobby")
    ann.visit("lobby").press("Challenge Bob")
    ann.fill_dialog("Challenge", Clock="rapid", Series="2", Stake="10")
    sees(bob, "Rated in rapid")
    bob.press("Accept")
    for person in (ann, bob):
        person.enter()
        person.press("Confirm")
    join_as_spectator(ann, cy)
    expect(cy.page.get_by_label("face-down card, in the hand")).to_have_count(10)

    say(cy, "<b>you are slow</b>")
    bob.press(f"Mute or report {MARKUP}")
    bob.press("Report")
    bob.press(f"Mute or report {MARKUP}")
    bob.press("Mute")
    bob.press("Close")
    ann.page.get_by_role("button", name="hidden deck").click()
    hand = ann.page.get_by_label("in the hand of Ann")
    expect(hand).to_have_count(6)
    cards = sorted(card.get_attribute("aria-label") for card in hand.all())

    server.kill()
    for person in (ann, bob, cy):
        sees(person, "The connection is lost")
    serve_apart(urlsplit(address).port)
    say(cy, "back again")
    say(ann, "good luck")
    expect(bob.page.get_by_role("log")).to_have_text(re.compile(r"^Ann good luck⋯$"))
    assert sorted(card.get_attribute("aria-label") for card in hand.all()) == cards
    ann.press("Reports (1)")
    expect(ann.page.get_by_role("dialog")).to_contain_text("<b>you are slow</b>")
    expect(ann.page.get_by_role("dialog")).not_to_contain_text("Bob")
    ann.press("Dismiss")
    sees(ann, "No report is left")
    ann.press("Close")
    reports = json.loads(subprocess.check_output([sys.executable, "-m", "peaktower.app", "reports", "--json"]))
    assert [(report["name"], report["text"]) for report in reports] == [(MARKUP, "<b>you are slow</b>")]

    winner, loser = (bob, ann) if ann.play_out(bob)["series"]["points"] == [0, 1] else (ann, bob)
    for person in (ann, bob):
        person.press("Ready")
    loser.press("Resign series")
    expect(loser.page.get_by_role("dialog")).to_contain_text("takes your stake of 10 coins")
    loser.fill_dialog("Resign series")
    sees(winner, "You win the series")
    sees(cy, "rating +162")
    loser.press("Rematch")
    loser.fill_dialog("Offer", Mode="wild", Stake="0")
    sees(winner, "Unrated: it is played with jokers")
    for person in (ann, bob):
        person.press("Confirm")
    expect(cy.page.get_by_label("wild joker, in reserve")).to_have_count(2)
    winner.visit("profile")
    expect(winner.page.get_by_role("row", name="Both stakes won")).to_contain_text("+20")
    expect(cy.visit("ladder").page.get_by_role("region", name="Rapid")).to_contain_text("1662?")


def test_a_challenge_by_link_ends_in_tied_towers_and_a_drawn_series(address, arrive, level_deal):
    ann, bob = arrive(address, "Ann"), arrive(address, "Bob")
    ann.visit("lobby").press("Challenge by name or link")
    ann.fill_dialog("Challenge", Series="2", Clock="")
    bob.visit(ann.page.get_by_label("Link", exact=True).input_value())
    sees(bob, "Unrated: Ann has no account")
    bob.press("Accept")
    bob.enter()
    bob.press("Confirm")
    sees(ann, re.compile("^Confirmed$"))
    ann.press("Change terms")
    ann.fill_dialog("Propose", Series="1")
    expect(bob.page.get_by_text("Not confirmed")).to_have_count(2)
    for person in (ann, bob):
        expect(person.page.locator(".terms")).to_contain_text("1 game")
        person.press("Confirm")
        person.enter()
    expect(bob.page.get_by_label("hidden deck")).to_be_visible()
    expect(ann.page.get_by_role("button", name="Hint")).to_have_count(0)
    ann.play_out(bob, choose=level_deal)
    for person in (ann, bob):
        expect(person.page.get_by_label(re.compile(r"tower \d, tied"))).to_have_count(5)
        expect(person.page.locator(".pt-banner")).to_have_text("A draw2½ towers to 2½")
        expect(person.page.get_by_role("heading", name="Drawn")).to_be_visible()


def test_a_spectator_sees_no_hand_and_can_be_removed_and_a_dead_link_asks_for_nothing(address, arrive):
    ann, cy = arrive(address), arrive(address, MARKUP)
    ann.sit("tower-poker").visit(f"table/{ann.room}")
    link = join_as_spectator(ann, cy)
    expect(cy.page.get_by_label("face-down card, in the hand")).to_have_count(10)
    say(cy, "<b>hello</b>")
    expect(ann.page.get_by_role("log")).to_contain_text(f"{MARKUP} <b>hello</b>")
    say(cy, "Z" + "\u0489" * 300)  # one letter, far wider than the panel
    expect(ann.page.get_by_role("button", name="Mute or report")).to_have_count(2)
    assert ann.page.get_by_role("log").evaluate("log => log.scrollWidth <= log.clientWidth")
    ann.press("Spectators (1)")
    ann.press("Remove")
    sees(cy, "You have no place at this table")
    sees(cy.visit(link), "This link no longer leads to a table")


def test_an_account_is_used_in_another_browser_until_its_password_changes(address, arrive):
    first, second = arrive(address), arrive(address)
    create_account(first, "Ann")
    second.visit("profile").press("Sign in")
    second.fill_dialog("Sign in", Your_name="ann", Password="not this one")
    sees(second, "The password is wrong")
    second.fill_dialog("Sign in", Password=PASSWORD)
    expect(second.page.locator("h1")).to_have_text("Ann")
    first.press("Change password")
    first.fill_dialog("Change", Present_password=PASSWORD, New_password="a new one!", Once_more="a new one!")
    expect(second.page.locator("h1")).to_contain_text("Guest")
    first.press("Delete account")
    first.fill_dialog("Delete", Password="a new one!")
    expect(first.page.locator("h1")).to_contain_text("Guest")


def test_a_deleted_account_is_offered_no_rematch_and_no_challenge(address, arrive):
    ann, bob = arrive(address, "Ann"), arrive(address)
    create_account(bob, "Bob")
    ann.start_series(bob)
    profile = f"profile/{ann.look('room')['players'][1]['id']}"
    ann.visit(f"table/{ann.room}")
    bob.post("account/delete", password=PASSWORD)
    expect(ann.page.get_by_role("main").get_by_role("link", name="Lobby")).to_be_visible()
    expect(ann.page.get_by_role("button", name="Rematch")).to_have_count(0)
    expect(ann.visit(profile).page.locator("h1")).to_have_text("Deleted player")
    expect(ann.page.get_by_role("main").get_by_role("button")).to_have_count(0)
