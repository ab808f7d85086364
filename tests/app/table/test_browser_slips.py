"""No slip of the hand costs a game, no clock runs unseen, and what the page says stays true."""

import asyncio
import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.manual

PASSWORD = "correct horse"
# The second click comes as soon as the first has had its effect, within the page, so a slow machine cannot delay it.
CLICK_AND_CLICK_AGAIN = """async (first, effect) => {
  const { x, y, width, height } = first.getBoundingClientRect();
  const spot = [x + width / 2, y + height / 2];
  first.click();
  while (!document.querySelector(effect)) await new Promise(requestAnimationFrame);
  const second = document.elementFromPoint(...spot);
  second.click();
  return second.closest("button, a, [role=button]")?.textContent;
}"""


@pytest.fixture
def ann(arrive, address):
    return arrive(address, "Ann")


@pytest.fixture
def bob(arrive, address):
    return arrive(address, "Bob")


@pytest.fixture
def page(ann):
    return ann.page


def button(person, name):
    return person.page.get_by_role("button", name=name, exact=True)


def sees(person, text):
    expect(person.page.get_by_text(text).first).to_be_visible()


def open_table(person, kind, *moves, **options):
    person.sit(kind, **options)
    for move in moves:
        person.do("move", move)
    person.visit(f"table/{person.room}").page.wait_for_selector(".pt-card")


def slip(control, effect):
    """The words of the control that the second of two clicks reaches, if it reaches one."""
    control.hover()
    return control.evaluate(CLICK_AND_CLICK_AGAIN, effect)


def hold_answers(monkeypatch, adviser, method):
    """The adviser answers only once the returned list has an item. Each question to it is counted in the other."""
    advise, released, asked = getattr(adviser, method), [], []

    async def held(*about):
        asked.append(about)
        while not released:
            await asyncio.sleep(0.01)
        return await advise(*about)

    monkeypatch.setattr(adviser, method, held)
    return released, asked


@pytest.mark.parametrize("font", ["Roboto", "Liberation Sans", "Open Sans", "DejaVu Sans"])
def test_on_a_phone_the_main_buttons_are_in_sight_and_a_hint_moves_none(ann, page, font):
    page.evaluate("font => document.documentElement.style.setProperty('--sans', font)", font)
    for width, height in (320, 568), (390, 664):
        page.set_viewport_size({"width": width, "height": height})
        for kind in "tripeaks", "tower-poker":
            page.mouse.move(0, 0)
            open_table(ann, kind, "draw")
            expect(page.locator(f"[data-game={kind}]")).to_be_visible()
            expect(row := page.locator(".upper > .row")).to_be_in_viewport(ratio=1)
            before = row.bounding_box()
            assert slip(button(ann, "Hint"), ".pt-advice") == "Hint"
            assert row.bounding_box() == before and ann.look()["scene"]["moves"] == 1
            assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_hint_shows_that_it_is_loading_and_outlasts_a_reload(stopped_server, ann, page, monkeypatch):
    released, _ = hold_answers(monkeypatch, stopped_server.roster, "hint")
    open_table(ann, "daily")
    page.keyboard.press("h")
    expect(page.locator("[aria-busy]")).to_have_text("Hint")
    released.append(True)
    advice = page.locator(".pt-advice").text_content()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.reload()
    expect(page.locator(".pt-advice")).to_have_text(advice)
    assert ann.look()["daily"]["hints"] == 1


def test_after_a_touch_a_new_button_waits_wherever_it_appears(ann, page):
    open_table(ann, "tripeaks")
    script = """async () => {
      document.body.dispatchEvent(new PointerEvent("pointerdown", { pointerType: "touch" }));
      [...document.querySelectorAll("button")].find((each) => each.textContent === "Hint").click();
      while (!document.querySelector(".pt-advice")) await new Promise(requestAnimationFrame);
      return getComputedStyle(document.querySelector(".pt-advice button")).pointerEvents;
    }"""
    assert page.evaluate(script) == "none"
    page.locator(".pt-advice button").first.click()
    expect(page.locator(".pt-board")).to_have_attribute("data-moves", "1")


def test_a_second_click_opens_no_second_table_and_reaches_nothing_that_moved_up(stopped_server, ann, page):
    button(ann, "Play TriPeaks").evaluate("it => [it.click(), it.click()]")
    ann.enter()
    assert stopped_server.sql("SELECT count(*) FROM tables") == [(1,)]
    for _ in range(2):
        ann.post("challenges")
    ann.visit()
    expect(button(ann, "Withdraw")).to_have_count(2)
    assert slip(button(ann, "Withdraw").first, ".item:only-of-type") is None
    ann.press("Withdraw")
    expect(button(ann, "Withdraw")).to_have_count(0)


def test_ending_a_game_in_progress_asks_first_and_then_the_keys_go_to_the_board(ann, page):
    open_table(ann, "tripeaks", "draw")
    first = ann.look()["id"]
    for name in "New Game", "Restart deal":
        ann.press(name)
        expect(page.get_by_role("dialog")).to_contain_text("Your game in progress ends where it stands, at 0 points")
        page.keyboard.press("Enter")  # on Cancel
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert ann.look()["id"] == first
    ann.press("New Game")
    ann.fill_dialog("New Game")
    expect(page.locator(".pt-stage")).to_be_focused()
    page.keyboard.press("d")
    expect(page.locator(".pt-stage")).to_have_css("outline-style", "none")

    places = [button(ann, name).bounding_box()["y"] for name in ("New Game", "Restart deal")]
    expect(page.get_by_label("stock, 22 left")).to_be_visible()
    ann.play_out()
    expect(button(ann, "Review")).to_be_visible()
    assert [button(ann, name).bounding_box()["y"] for name in ("New Game", "Restart deal")] == places
    assert slip(button(ann, "Restart deal"), "[data-moves='0']") == "Restart deal"
    expect(page.get_by_role("dialog")).to_have_count(0)

    ann.sit("tripeaks").do("move", "draw")
    expect(ann.visit().page.locator(".item")).to_contain_text(re.compile("0 points.*Begun May 17, 2030"))
    ann.press("Put away")
    ann.fill_dialog("Put away")
    expect(page.locator(".item")).to_have_count(0)


def test_every_screen_and_the_title_show_a_game_that_needs_the_player(ann, bob, page):
    ann.start_series(bob, clock="blitz", games=3)
    bob.do("resign-game")
    bob.visit(f"table/{bob.room}").press("Ready")
    ann.visit("ladder")
    expect(page).to_have_title(re.compile(r"^[45]:\d\d · Bob is ready"))
    ann.press("Settings")
    page.get_by_role("link", name=re.compile("Bob is ready")).click()
    bob.visit("ladder")
    ann.press("Ready")
    expect(page.locator(".pt-stage")).to_be_focused()
    expect(bob.page).to_have_title(re.compile(r"^2:[345]\d · Your move v Ann"))
    expect(page).to_have_title("Peaktower")
    expect(bob.page.get_by_role("link", name=re.compile(r"2:\d\d · Your move"))).to_be_in_viewport()
    ann.do("resign-series")
    sees(bob, "Your series with Ann is over")
    expect(bob.page.locator("#awaited")).to_be_hidden()


def test_signing_in_or_out_warns_of_a_staked_series_and_its_end_lists_the_coins(ann, bob):
    for person in ann, bob:
        person.sit("daily").play_out()
    ann.start_series(bob, clock="rapid", stake=10)
    warning = "Your series against Bob goes on without you, and you can lose it, with your stake of 10 coins"
    ann.visit("profile").press("Sign in")
    sees(ann, warning)
    ann.press("Cancel")
    ann.press("Create an account")
    ann.fill_dialog("Create", Password=PASSWORD, Once_more=PASSWORD)
    ann.press("Sign out")
    sees(ann, warning)
    ann.press("Cancel")
    ann.visit(f"table/{ann.room}")
    bob.do("resign-series")
    sees(ann, "You win the series. Bob resigned. You gain 10 coins.")
    expect(ann.page.locator(".rewards .standing")).to_have_text(["Stake set aside−10", "Both stakes won+20"])


def test_changed_terms_are_pointed_out_and_confirm_leaves_its_place(ann, bob, page):
    for person in ann, bob:
        person.sit("daily").play_out()
    ann.challenge(bob, clock="blitz", stake=1)
    ann.visit(f"table/{ann.room}")
    before = button(ann, "Confirm").bounding_box()
    for terms in {"stake": 10}, {"stake": 10, "games": 3}:
        bob.act("terms", clock="blitz", **terms)
    sees(ann, "Series: 1 game → 3 games")
    page.reload()
    sees(ann, "Stake: 1 coin → 10 coins")
    assert button(ann, "Confirm").bounding_box()["y"] > before["y"] + before["height"]
    bob.confirm()
    ann.press("Confirm")
    sees(ann, "Game 1 of 3")


def test_a_declined_challenge_is_news_until_it_is_dismissed(ann, bob, page):
    ann.visit("lobby").press("Challenge Bob")
    ann.fill_dialog("Challenge")
    ann.enter()
    ann.visit("ladder")
    bob.press("Decline")
    expect(page.locator("#notice")).to_have_text("Bob declined the challenge.")
    expect(ann.visit("lobby").page.locator(".item").first).to_contain_text("Bob declined the challenge")
    ann.press("Dismiss")
    expect(page.get_by_role("heading", name="Challenges")).to_have_count(0)


def test_an_open_leaderboard_keeps_up_marks_ones_own_row_and_has_none_for_a_day_to_come(ann, bob, page):
    ann.sit("daily").play_out()
    expect(ann.visit("daily").page.locator("tbody tr")).to_have_count(1)
    bob.sit("daily").play_out()
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("tr:has(.you)")).to_contain_text("Ann")
    page.get_by_label("Day").fill("2030-05-18")
    sees(ann, "That day has not come yet")
    expect(page.locator("tr")).to_have_count(0)


def test_a_review_opens_again_while_it_loads_and_lists_every_costly_move(stopped_server, ann, page, monkeypatch):
    released, asked = hold_answers(monkeypatch, stopped_server.roster, "review")
    monkeypatch.setattr(
        "peaktower.app.table.tables.openings.shuffled_deck", lambda: [*range(28, -1, -1), *range(51, 28, -1)]
    )
    open_table(ann, "tripeaks")
    ann.play_out(choose=lambda legal, moves: legal[-1])
    ann.press("Review")
    ann.press("Close")
    with page.expect_request("**/review"):
        ann.press("Review")
    ann.look()  # by now the server has the second request
    released.append(True)
    expect(page.locator(".pt-review")).to_be_visible()
    summary = page.get_by_text("cost enough to matter").text_content()
    assert len(asked) == 1 and f"and {page.locator('.pt-review .pt-advice button').count()} cost" in summary


def test_settings_left_open_keep_another_tabs_changes_and_a_new_speed_reaches_the_bot(ann, page, address):
    open_table(ann, "tower-poker", pause=0)
    ann.press("Settings")
    other = type(ann)(page.context.new_page(), address).visit()
    other.change_settings(Deck="four", Your_name="Annie")
    with page.expect_response("**/pace"):
        ann.fill_dialog("Save", Animation="Slow")
    assert (ann.look()["pause"], ann.look()["names"][0]) == (0.9, "Annie")
    expect(page.locator("body")).to_have_class("pt-four-colours")
