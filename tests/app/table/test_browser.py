"""The page in Chromium, used as people use it: by its visible and accessible names."""

import re

import pytest
from playwright.sync_api import expect

from peaktower.arena.history import list_series

MARKUP = "<img src=x>Ann"
CARD_NAME = r"([2-9]|10|jack|queen|king|ace) of (clubs|diamonds|hearts|spades)"
PLAYABLE = ".pt-card[role=button]"


@pytest.fixture
def ann(arrive, address):
    return arrive(address, "Ann")


@pytest.fixture
def page(ann):
    return ann.page


def start_series(person, **choices):
    person.press("Play a bot")
    person.fill_dialog("Deal", **choices)
    person.enter()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def is_in_sight(element):
    return element.evaluate(
        "it => { const box = it.getBoundingClientRect(); return box.top >= 0 && box.bottom <= innerHeight }"
    )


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
def test_a_whole_game_of_tripeaks(ann, page, hands):
    ann.press("Play TriPeaks")
    ann.enter()
    expect(page.get_by_label(re.compile(f"^{CARD_NAME}$"))).to_have_count(10)
    expect(page.get_by_role("img", name="face-down card")).to_have_count(18)
    # The key is held down, and repeats.
    for _ in range(4):
        page.keyboard.down("d")
        expect(page.get_by_label("stock, 22 left")).to_be_visible()
    page.keyboard.up("d")
    page.keyboard.press("u")
    expect(page.get_by_label("stock, 23 left")).to_be_visible()
    assert ann.look()["number"] == 2
    play_to_the_end(page, hands(page))
    expect(page.locator(".status")).to_contain_text(f"{ann.look()['record']['best']:,} points")


@pytest.mark.parametrize("hands", [tower_poker_by_mouse, tower_poker_by_keyboard])
@pytest.mark.manual
def test_a_whole_game_of_tower_poker_and_its_replay(stopped_server, ann, page, hands):
    start_series(ann, Mode="wild")
    expect(page.get_by_label("wild joker, in reserve")).to_have_count(2)
    play_to_the_end(page, hands(page))
    (series,) = list_series(stopped_server.database)
    headline = {0: "You win", 1: "greedy wins", None: "A draw"}[series.winner]
    expect(page.locator(".pt-headline")).to_have_text(headline)
    follow(page, "History")
    follow(page, "Game 1")
    expect(page.get_by_label("face-down card, in the hand")).to_have_count(5)
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    expect(page.get_by_label("on tower")).to_have_count(1)


def test_a_daily_challenge_reaches_the_leaderboard_on_a_phone(stopped_server, ann, page):
    page.set_viewport_size({"width": 375, "height": 700})
    ann.press("Today's deal")
    ann.press("Change name")
    ann.fill_dialog("Save", Your_name=MARKUP)
    expect(page.get_by_role("dialog")).to_have_count(1)
    ann.press("Start")
    ann.enter()
    ann.press("Hint")
    expect(page.locator(".pt-card.pt-best")).to_have_count(1)
    expect(page.locator(".pt-advice button").first).to_contain_text(re.compile("Play|Draw"))
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    ann.play_out()
    follow(page, "See the leaderboard")
    (entry,) = stopped_server.services.daily.leaderboard()
    expect(page.get_by_role("cell")).to_have_text(["1", f"{MARKUP}you", f"{entry.score:,}", "0:00", "0", "1"])
    ann.press("Today's deal")
    expect(page.get_by_text("Your game is on the leaderboard")).to_be_visible()


def test_midnight_closes_the_attempt_and_yesterdays_date_can_be_typed(stopped_server, ann, page):
    ann.sit("daily").visit(f"table/{ann.room}")
    stopped_server.seconds += 12 * 60 * 60
    expect(page.get_by_text("Not counted: the game was not finished by midnight UTC")).to_be_visible()
    expect(page.locator(PLAYABLE)).to_have_count(0)
    ann.press("Today's deal")
    expect(page.get_by_role("dialog")).to_contain_text("2030-05-18")
    ann.visit("daily")
    page.get_by_label("Day").focus()
    page.keyboard.type("04122029")
    expect(page).to_have_url(re.compile("daily/2029-04-12$"))
    expect(page.get_by_role("button", name="Practise this deal")).to_be_visible()


def test_a_series_outlasts_a_reload_and_a_lost_connection_and_resigning_is_confirmed(stopped_server, ann, page):
    start_series(ann, Clock="blitz", Series="3")
    # Both clicks of a double click, before the first is answered.
    page.get_by_role("button", name="hidden deck").evaluate("deck => [deck.click(), deck.click()]")
    hand = page.get_by_label("in the hand of Ann")
    expect(hand).to_have_count(6)
    cards = sorted(card.get_attribute("aria-label") for card in hand.all())
    page.context.set_offline(True)
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    ann.press("Hint")
    page.context.set_offline(False)
    expect(page.get_by_text("The connection is lost")).to_have_count(0)
    assert page.locator("#notice").text_content() == ""
    stopped_server.seconds += 30
    page.reload()
    expect(page.locator(".pt-moving .pt-clock")).to_have_text(re.compile(r"^2:[0-3]"))
    assert sorted(card.get_attribute("aria-label") for card in hand.all()) == cards
    for answer in ("Cancel", "Resign game"):
        ann.press("Resign game")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile("greedy wins this game.*cannot be undone"))
        ann.fill_dialog(answer)
        expect(page.get_by_role("dialog")).to_have_count(0)
    ann.press("Ready")
    expect(page.get_by_role("heading", name="Game 2 of 3")).to_be_visible()
    ann.press("Resign series")
    ann.fill_dialog("Resign series")
    expect(page.get_by_role("heading", name="greedy won: Ann resigned")).to_be_visible()
    follow(page, "Replay")
    ann.press("Previous game")
    expect(page.get_by_role("heading", name="Game 1 of 2")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".status")).to_have_text("greedy wins. You resigned.")


def test_a_click_and_the_focus_outlast_the_bots_moves(ann, page):
    start_series(ann)
    rankings = page.get_by_role("button", name="Hand rankings")
    page.mouse.move(*middle(rankings))
    page.mouse.down()
    ann.do("move", ann.do("move", "draw")["scene"]["legal"][0])
    expect(page.get_by_label("on tower")).to_have_count(2)
    expect(rankings).to_be_focused()
    page.mouse.up()
    expect(page.get_by_role("dialog", name="Hand rankings")).to_be_visible()


def test_the_tutorials_leave_no_history_and_the_settings_stay_and_apply_at_once(stopped_server, ann, page):
    before = stopped_server.contents()
    ann.change_settings(Deck="four", Hints="off")
    for game, keys in {"tripeaks": "Enter " * 5, "tower-poker": "Enter 3 Enter 3 3"}.items():
        ann.visit(f"tutorial/{game}")
        for step, key in enumerate(keys.split(), 1):
            expect(page.locator(f"[data-game={game}] + aside h2")).to_have_text(f"Step {step} of 6")
            page.keyboard.press("ArrowRight")
            page.keyboard.press(key)
        expect(page.get_by_role("link", name="Choose a game")).to_be_visible()
    assert stopped_server.contents() == before
    page.reload()
    expect(page.locator(".pt-suit-d").first).to_have_css("color", "rgb(23, 98, 201)")
    ann.visit().press("Play TriPeaks")
    expect(page.get_by_role("button", name="Hint")).to_be_disabled()
    ann.press("Settings")
    ann.fill_dialog("Save", Your_name="...", Hints="rated")
    expect(page.get_by_role("dialog")).to_contain_text("A name needs a letter or a digit")
    ann.fill_dialog("Save", Your_name="Annie")
    expect(page.get_by_role("button", name="Hint")).to_be_enabled()
    expect(page.get_by_role("link", name="Annie")).to_be_visible()


@pytest.mark.manual
def test_small_screens_keep_what_matters_in_sight(ann, page):
    page.set_viewport_size({"width": 320, "height": 600})
    for screen, title in {"lobby": "Lobby", "ladder": "Ladder", "daily": "Daily", "profile": "Ann", "": "Take"}.items():
        page.evaluate("scrollTo(0, 500)")
        expect(ann.visit(screen).page.locator("h1")).to_contain_text(title)
        assert page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [320, 0]
    page.set_viewport_size({"width": 390, "height": 664})
    start_series(ann)
    ann.do("move", "draw")
    expect(page.get_by_label("in the hand of Ann")).to_have_count(6)
    page.keyboard.press("h")
    assert is_in_sight(page.locator(".pt-advice button").first)
    page.set_viewport_size({"width": 844, "height": 390})
    assert is_in_sight(page.locator(".pt-board"))
    page.set_viewport_size({"width": 390, "height": 664})
    ann.play_out(choose=lambda legal, moves: legal[-1])
    ann.press("Review")
    page.locator(".pt-review .pt-advice button").last.click()
    assert is_in_sight(page.locator(".pt-review .pt-board"))
