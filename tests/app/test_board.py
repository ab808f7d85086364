"""The board in Chromium, on a page of its own that has no server. The moves that it reports are collected."""

import os
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

from peaktower.agents import hint, load
from peaktower.app import scenes
from peaktower.app.scenes import advice_json, replay_scenes, review_json, scene
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.records import UNDO, Record
from peaktower.envs.typed import parse_view

STATIC = Path(scenes.__file__).parent / "static"
STYLES = "".join(f'<link rel="stylesheet" href="{path.relative_to(STATIC)}">' for path in STATIC.glob("board/*.css"))
PAGE = f"""<!doctype html><meta charset="utf-8">{STYLES}<link rel="stylesheet" href="page/base.css">
<header style="height: 56px"></header><main style="display: grid; height: calc(100dvh - 56px)"></main>
<div id="notices"></div>"""
# Unless `answered`, a move's promise stays open, as it does while a request is under way.
MOUNT = """async ([scene, options, answered]) => {
  const { Board } = await import("/board/board.js");
  const { adviceList, situation } = await import("/board/commentary.js");
  if (!window.moves) (await import("/board/clicks.js")).guardClicks(document.body);
  window.moves = [];
  window.board = new Board((move) => (moves.push(move), answered || new Promise(() => {})));
  document.querySelector("main").replaceChildren(board.element);
  document.onkeydown = (event) => void board.pressKey(event.key.toLowerCase());
  board.draw(scene, options);
  return [situation(scene, options.names), options.advice && adviceList(scene.game, options.advice).textContent];
}"""
# In one call, so that the click comes at once however slow the machine is.
CLICK_AFTER_DRAWING = """async ([scene, names, x, y]) => {
  await board.draw(scene, { names });
  document.elementFromPoint(x, y).click();
}"""
# Each piece of text with its size and box, and the box of each card that can be played.
MEASURE = """() => {
  const box = (node, range = new Range()) => (range.selectNodeContents(node), range.getBoundingClientRect());
  const spans = [...document.querySelectorAll(".pt-piece > span")].filter((span) => span.textContent.trim());
  return [
    spans.map((span) => [span.textContent, parseFloat(getComputedStyle(span).fontSize), box(span).toJSON()]),
    [...document.querySelectorAll(".pt-card[role=button]")].map((card) => card.getBoundingClientRect().toJSON()),
  ];
}"""
# The page's free fonts, and stand-ins for the others. Open Sans has taller lines than Segoe UI, and DejaVu Sans is
# wider than Apple's font.
FONTS = [
    "Roboto",
    *(pytest.param(f"{name} Sans", marks=pytest.mark.manual) for name in ("Liberation", "Open", "DejaVu")),
]
IS_INSTALLED = """font => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  const width = (family) => ((pen.font = `20px ${family}`), pen.measureText("Peaktower").width);
  return width(`"${font}", monospace`) !== width("monospace");
}"""
NAMES = ["Ann", "greedy"]
# Long names of hands stand side by side, above and below, and the hand is as large as it can be.
CROWDED = """mode: wild; hand size: 7; hand: 2c 3c 4c 5c 6c 7c 8c 9c; face up: 2d
tower 1: Ac Ad Ah | Kc Kd Kh; tower 2: Qc Qd Qh Qs | Jc Jd Jh Js; tower 3: Tc Td Th | 9d 9h 9s"""


@pytest.fixture
def page(new_page):
    def serve(route):
        name = route.request.url.removeprefix("http://127.0.0.1/")
        route.fulfill(path=STATIC / name) if name else route.fulfill(body=PAGE, content_type="text/html")

    opened = new_page()
    opened.route("**/*", serve)
    opened.goto("http://127.0.0.1/")
    return opened


def show(page, shown, answered=True, **options):
    return page.evaluate(MOUNT, [shown, {"names": NAMES, **options}, answered])


def placing():
    game = TowerPoker(seed=0)
    game.play("draw")
    return scene(game.view())


def point(element, across=0.5, down=0.5):
    box = element.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def test_a_card_is_placed_only_if_it_is_dropped_on_a_lit_tower(page):
    show(page, shown := placing())
    card, lane = page.locator(".pt-draggable").first, page.get_by_label("tower 3", exact=True)

    def drop(x, y, *keys):
        page.mouse.move(*point(card))
        page.mouse.down()
        page.mouse.move(x, y, steps=2)
        lit = page.locator("[data-aimed]").count()
        for key in keys:
            page.keyboard.press(key)
        page.mouse.up()
        return lit, page.evaluate("moves.splice(0)")

    x, _ = point(lane)
    assert drop(x, 20) == drop(*point(lane, down=-0.02)) == drop(*point(lane, down=1.02)) == (0, [])
    assert drop(*point(lane), "Escape") == (1, [])
    expect(page.locator("[data-dragged], [data-aimed], .pt-selected")).to_have_count(0)
    move = f"{shown['players'][0]['hand'][0]}>3"
    assert drop(*point(lane, down=0.995)) == drop(*point(lane, down=0.005)) == (1, [move])


def test_the_card_with_the_ring_is_the_one_that_is_played(page):
    show(page, scene(TowerPoker(seed=0).view()))
    page.evaluate("([scene, names]) => board.draw(scene, { names })", [shown := placing(), NAMES])
    hand = shown["players"][0]["hand"]
    for key in ["Tab", "1"] * len(hand) + ["Shift+Tab", "2", "ArrowLeft", "3", "Enter", "Tab", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    assert page.evaluate("moves") == [*(f"{card}>1" for card in hand), f"{hand[4]}>2", f"{hand[3]}>3", f"{hand[3]}>3"]


def test_a_card_that_was_taken_with_the_keys_does_not_bring_the_ring_into_the_hand(page):
    show(page, scene((game := TowerPoker(seed=0)).view()))
    page.get_by_label("face up").press("Enter")
    game.play(*page.evaluate("moves"))
    page.evaluate("([scene, names]) => board.draw(scene, { names })", [scene(game.view()), NAMES])
    expect(page.locator(".pt-stage")).to_be_focused()


def test_the_ring_stands_out_from_a_white_card_and_from_the_felt(page):
    show(page, placing())
    page.keyboard.press("Tab")
    styles = "card => [getComputedStyle(card).outlineColor, getComputedStyle(card, '::before').borderColor]"
    inner, outer = (sum(map(int, colour[4:-1].split(","))) for colour in page.locator(":focus").evaluate(styles))
    assert inner < 150 and outer > 450


@pytest.mark.parametrize(("game", "pile"), [(TriPeaks(0), "stock, 23"), (TowerPoker(seed=0), "hidden deck")])
def test_a_slip_of_the_hand_makes_one_move(page, game, pile):
    show(page, scene(game.view()))
    page.get_by_label(pile).dblclick()
    assert page.evaluate("moves.splice(0)") == ["draw"]
    for key in "d", "Enter":
        for _ in range(4):
            page.keyboard.down(key)
        page.keyboard.up(key)
        assert page.evaluate("moves.splice(0)") == ["draw"]
    show(page, scene(game.view()), answered=False)
    page.keyboard.type("ddd")
    assert page.evaluate("moves") == ["draw"]


def test_deliberate_clicks_on_the_stock_all_count_though_its_top_card_changes(page):
    show(page, scene((game := TriPeaks(0)).view()))
    page.mouse.move(*point(page.get_by_label("stock, 23")))
    for count in range(1, 5):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        game.play("draw")
        page.evaluate("([scene, names]) => board.draw(scene, { names })", [scene(game.view()), NAMES])
        page.wait_for_timeout(220)
    assert page.evaluate("moves") == ["draw"] * 4


def test_a_card_that_turns_up_under_the_pointer_waits_but_a_deck_that_was_there_does_not(page):
    def click_after(before, after, label):
        show(page, after)
        spot = point(page.get_by_label(label))
        show(page, before)
        page.mouse.move(*spot)
        page.evaluate(CLICK_AFTER_DRAWING, [after, NAMES, *spot])
        return page.evaluate("moves")

    game = TowerPoker(seed=0)
    assert click_after(scene(game.view(), playable=False), scene(game.view()), "hidden deck") == ["draw"]
    shown = scene(TriPeaks(0).view()) | {"legal": ["As"]}
    covered, turned = (shown | {"board": [{"slot": 0, "card": card}]} for card in (None, "As"))
    assert click_after(covered, turned, "ace of spades") == []
    page.get_by_label("ace of spades").click()
    assert page.evaluate("moves") == ["As"]


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > -2 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 3


@pytest.mark.parametrize("font", FONTS)
def test_every_label_can_be_read_and_every_card_reached_on_a_phone(page, font):
    if not page.evaluate(IS_INSTALLED, font):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the font {font} is not installed")
    page.add_style_tag(content=f'.pt-board {{ font-family: "{font}" }}')
    for view in parse_view("tower-poker", CROWDED), TriPeaks(0).view():
        advice = [advice_json(each) for each in hint(view, "value")]
        for width, height in (378, 730), (308, 496), (308, 392), (525, 384), (411, 369), (328, 314), (900, 600):
            page.set_viewport_size({"width": width, "height": height})
            show(page, scene(view), advice=advice, clocks=True)
            labels, cards = page.evaluate(MEASURE)
            assert len(labels) > 5 and cards and min(size for _, size, _ in labels) >= 9
            assert not [(width, height, a[0], b[0]) for a, b in combinations(labels, 2) if overlap(a[2], b[2])]
            for box in [*cards, *(box for _, _, box in labels)]:
                assert box["left"] >= 0 and box["right"] <= width and box["top"] >= 56 and box["bottom"] <= height
            assert min(card["width"] for card in cards) >= 25


def test_a_hint_lists_symmetric_moves_once_and_writes_cards_as_their_faces_do(page):
    view = parse_view("tower-poker", "hand: Tc Td 4h 5s 8s Ah; face up: 9h")
    twins = [each for each in hint(view, "value") if each.name[:2] in ("Tc", "Td")]
    _, words = show(page, scene(view), advice=[advice_json(each) for each in twins])
    assert len(twins) == 10 and words.count("Expected result") == 1
    assert words.startswith("10♣ to tower 1, 2, 3, 4 or 5") and "with 10♣" in words and "Tc" not in words


def test_a_hint_says_when_its_values_are_exact(page):
    for stock, count in (2, 1), (20, 0):
        view = parse_view("tripeaks", "board: 5c 6d 7h " + "- " * 25 + f"; open: Ks; stock: {stock}")
        _, words = show(page, scene(view), advice=[advice_json(each) for each in hint(view)])
        assert words.count("Expected score (exact)") == words.count("exact, if all unseen cards are equally") == count


def test_a_replay_that_was_cut_short_ends_on_how_it_stopped(page):
    game = TowerPoker(seed=0)
    game.play("draw")
    for stop, viewer, words in [
        ({"ending": "resignation", "loser": 0}, None, "greedy wins. Ann resigned."),
        ({"ending": "time", "loser": 1}, 0, "You win. greedy ran out of time."),
        ({"ending": "forfeit", "loser": 0}, 0, "greedy wins. You forfeited."),
        ({}, None, "Unfinished. The record ends here."),
    ]:
        first, last = replay_scenes(Record.of(game, NAMES, **stop), viewer)
        assert show(page, first)[0] == "Ann to move." and show(page, last)[0] == words
        expect(page.locator(".pt-moving")).to_have_count(0)


def test_a_long_name_does_not_crowd_the_result_out_of_the_banner(page):
    page.set_viewport_size({"width": 390, "height": 730})
    show(page, placing(), result={"headline": f"{'W' * 24} wins", "detail": "3 towers to 0"})
    banner, word = (each.bounding_box() for each in (page.locator(".pt-banner"), page.get_by_text("wins", exact=True)))
    assert banner["x"] < word["x"] < word["x"] + word["width"] < banner["x"] + banner["width"]


@pytest.mark.parametrize("size", [(390, 730), (320, 568), (844, 390)], ids=str)
def test_a_reviews_board_stays_in_sight_and_its_numbers_leave_out_undos(page, size):
    game, bot = TowerPoker(seed=0), load("tower-poker", "random")
    while len(game.history) < 40:
        game.play(bot.act(game.view()))
    review = review_json(Record.of(game, moves=["draw", UNDO, *game.history]), 0, "value")
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    opening = (
        "async ([review, names]) => (await import('/page/review.js')).reviewDialog(Promise.resolve(review), names)"
    )
    page.evaluate(opening, [review, NAMES])
    (last := page.locator(".pt-advice button").nth(4)).click()
    expect(last).to_contain_text(f"Move {int(page.locator('.pt-board').get_attribute('data-moves')) + 1}:")
    page.get_by_text(review["summary"]).scroll_into_view_if_needed()
    expect(page.locator(".pt-board")).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=0.99)
