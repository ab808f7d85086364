"""The page in Chromium, used as people use it: by its visible and accessible names."""

import re
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from peaktower.app.table.server import create_app
from peaktower.arena.history import list_series
from peaktower.arena.practice import own_record

MARKUP = "<img src=x>Ann"
CARD_NAME = r"([2-9]|10|jack|queen|king|ace) of (clubs|diamonds|hearts|spades)"
PLAYABLE = ".pt-card[role=button]"


@pytest.fixture
def address(house):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(house), log_level="warning", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.fixture
def page(new_page, address):
    """The first screen, with the bots' pauses turned off in the settings."""
    opened, requested = new_page(), []
    opened.on("request", lambda request: requested.append(request.url))
    opened.goto(address)
    change_settings(opened, Animation="None")
    yield opened
    assert all(url.startswith(address) for url in requested)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def fill_dialog(page, action, **choices):
    for label, option in choices.items():
        page.locator("dialog label", has=page.get_by_text(label, exact=True)).locator("select").select_option(option)
    press(page.get_by_role("dialog"), action)


def change_settings(page, **choices):
    press(page, "Settings")
    fill_dialog(page, "Save", **choices)


def start_series(page, **choices):
    press(page, "Play tower poker")
    fill_dialog(page, "Deal", **choices)


def play_to_the_end(page, act):
    """Calls `act` with the number of moves made on each of the player's turns. Each call must make one move."""
    moves, board = -1, page.locator(".pt-board")
    turn = f"moves => document.querySelector('.pt-board:has({PLAYABLE}, .pt-banner)')?.dataset.moves > moves"
    while page.wait_for_function(turn, arg=moves, polling=20) and not page.locator(".pt-banner").count():
        moves = int(board.get_attribute("data-moves"))
        act(moves)


def click_middle(page, element):
    page.mouse.click(*middle(element))


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tripeaks_by_mouse(page):
    return lambda moves: click_middle(page, page.locator(PLAYABLE).first)


def tripeaks_by_keyboard(page):
    def act(moves):
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")

    return act


def tower_poker_by_mouse(page):
    def act(moves):
        hand = page.locator(".pt-draggable")
        if not hand.count():
            return click_middle(page, page.locator(PLAYABLE).nth(-(moves // 4 % 2)))
        page.mouse.move(*middle(hand.last))
        page.mouse.down()
        dragging = moves // 4 % 2
        page.mouse.move(400, 300) if dragging else page.mouse.up()
        page.mouse.move(*middle(page.locator(".pt-lane[role=button]").first))
        if not dragging:
            page.mouse.down()
        page.mouse.up()

    return act


def tower_poker_by_keyboard(page):
    def act(moves):
        if not page.locator(".pt-draggable").count():
            return page.keyboard.press("d" if page.get_by_label("hidden deck").count() and moves % 8 else "t")
        page.keyboard.press("ArrowLeft")
        page.keyboard.press(page.locator(".pt-lane[role=button]").last.get_attribute("aria-label")[-1])

    return act


@pytest.mark.parametrize("hands", [tripeaks_by_mouse, tripeaks_by_keyboard])
def test_a_whole_game_of_tripeaks(page, house, hands):
    press(page, "Play TriPeaks")
    expect(page.get_by_label(re.compile(f"^{CARD_NAME}$"))).to_have_count(10)
    expect(page.get_by_role("img", name="face-down card")).to_have_count(18)
    page.keyboard.press("d")
    expect(page.get_by_label("stock, 22 left")).to_be_visible()
    page.keyboard.press("u")
    expect(page.get_by_label("stock, 23 left")).to_be_visible()
    play_to_the_end(page, hands(page))
    expect(page.get_by_role("status")).to_contain_text(f"{own_record(house.database, 'Player').best:,} points")


@pytest.mark.parametrize("hands", [tower_poker_by_mouse, tower_poker_by_keyboard])
def test_a_whole_game_of_tower_poker_and_its_replay(page, house, hands):
    start_series(page, Opponent="greedy", Mode="wild")
    expect(page.get_by_label("wild joker, in reserve")).to_have_count(2)
    play_to_the_end(page, hands(page))
    (series,) = list_series(house.database)
    headline = {0: "You win", 1: "greedy wins", None: "A draw"}[series.winner]
    expect(page.locator(".pt-headline")).to_have_text(headline)
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Game 1").click()
    expect(page.get_by_label("face-down card, in the hand")).to_have_count(10)
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    expect(page.get_by_label("on tower")).to_have_count(1)


def test_a_daily_challenge_reaches_the_leaderboard_on_a_phone(page, house, address):
    page.set_viewport_size({"width": 375, "height": 700})
    press(page, "Today's deal")
    page.get_by_label("Your name").fill(MARKUP)
    press(page, "Start")
    press(page, "Hint")
    expect(page.locator(".pt-card.pt-best")).to_have_count(1)
    expect(page.locator(".pt-advice button").first).to_contain_text(re.compile("Play|Draw"))
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    play_to_the_end(page, tripeaks_by_mouse(page))
    page.get_by_role("link", name="See the leaderboard").click()
    (entry,) = house.daily.leaderboard()
    expect(page.get_by_role("cell")).to_have_text(["1", MARKUP, f"{entry.score:,}", "0:00", "0", "1"])
    press(page, "Today's deal")
    expect(page.get_by_text("Your game is on the leaderboard")).to_be_visible()


def test_a_series_outlasts_a_reload_and_a_lost_connection_and_resigning_is_confirmed(page):
    start_series(page, Clock="blitz", Series="3")
    page.get_by_role("button", name="hidden deck").click()
    hand = page.get_by_label("in the hand of Player")
    expect(hand).to_have_count(6)
    cards = sorted(card.get_attribute("aria-label") for card in hand.all())
    page.context.set_offline(True)
    expect(page.locator(".offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator(".offline")).to_have_count(0)
    page.reload()
    expect(page.locator(".pt-moving .pt-clock")).to_have_text(re.compile(r"^[0-2]:"))
    assert sorted(card.get_attribute("aria-label") for card in hand.all()) == cards
    for answer in ("Cancel", "Resign game"):
        press(page, "Resign game")
        fill_dialog(page, answer)
    press(page, "Ready")
    expect(page.get_by_role("heading", name="Game 2 of 3")).to_be_visible()
    press(page, "Resign series")
    fill_dialog(page, "Resign series")
    expect(page.get_by_role("heading", name="wins the series by resignation")).to_be_visible()


def test_a_spectator_sees_no_hand_and_can_be_removed(page, new_page):
    start_series(page)
    press(page, "Spectators")
    press(page, "Make a link")
    guest = new_page()
    guest.goto(page.get_by_label("Link", exact=True).input_value())
    guest.get_by_label("Your name").fill(MARKUP)
    press(guest, "Watch")
    expect(guest.get_by_label("face-down card, in the hand")).to_have_count(10)
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    press(page, "Remove")
    expect(guest.get_by_text("You have no place at this table")).to_be_visible()


def test_the_tutorials_leave_no_history_and_the_settings_stay(page, house, address):
    before = house.database.path.read_bytes()
    change_settings(page, Deck="four", Hints="off")
    for game, keys in {"tripeaks": "Enter " * 5, "tower-poker": "Enter 3 Enter 3 3"}.items():
        page.goto(f"{address}#/tutorial/{game}")
        for step, key in enumerate(keys.split(), 1):
            expect(page.locator(f"[data-game={game}] + aside h2")).to_have_text(f"Step {step} of 6")
            page.keyboard.press("ArrowRight")
            page.keyboard.press(key)
        expect(page.get_by_role("link", name="Choose a game")).to_be_visible()
    assert house.database.path.read_bytes() == before
    page.reload()
    expect(page.locator(".pt-suit-d").first).to_have_css("color", "rgb(23, 98, 201)")
    page.goto(address)
    press(page, "Play TriPeaks")
    expect(page.get_by_role("button", name="Hint")).to_be_disabled()
