import json

import pytest
from playwright.sync_api import expect

from peaktower.agents import ChatBot
from peaktower.agents.chat.server import Answer
from peaktower.app.widget import Board, Replay
from peaktower.envs import TowerPoker
from peaktower.envs.records import Record

# As much of anywidget's side of the page as the widget uses. While `slow`, Python's states wait for `arrive()`.
# The listener stands for JupyterLab's, which gets each key first and runs a shortcut unless the attribute forbids it.
# For Shift+Enter it looks at the target's ancestors too, and for other keys at the target alone.
MOUNT = """async ([source, shown]) => {
  const { default: widget } = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  let changed;
  Object.assign(window, { slow: false, coming: [], sent: [], shortcuts: [] });
  window.arrive = () => ((shown = coming.shift()), changed());
  const send = async (message) => {
    sent.push(message.name);
    coming.push(...(await toPython(message)));
    while (!slow && coming.length) arrive();
  };
  const lab = ({ target, key }) =>
    target[key === "Enter" ? "closest" : "matches"]("[data-lm-suppress-shortcuts]") || shortcuts.push(key);
  document.addEventListener("keydown", lab, { capture: true });
  widget.render({ model: { get: () => shown, on: (_, listener) => (changed = listener), send }, el: document.body });
}"""


def click(widget, name, **more):
    """The states that a page is sent in answer to a message."""
    states = []
    widget.observe(watch := lambda change: states.append(change.new), "shown")
    widget._handle_custom_msg({"name": name, "moves": len(widget.game.history), **more}, [])
    widget.unobserve(watch, "shown")
    return json.loads(json.dumps(states))


@pytest.fixture
def mount(new_page):
    def show(widget):
        page = new_page()
        page.expose_function("toPython", lambda message: click(widget, **message))
        page.add_style_tag(content=widget._css)
        page.evaluate(MOUNT, [widget._esm, json.loads(json.dumps(widget.shown))])
        return page

    return show


def failing(*answers):
    """A bot that gives or raises these answers, and then plays properly."""
    left = list(answers)

    def flaky(view):
        answer = left.pop(0) if left else view.legal_actions()[0]
        if isinstance(answer, BaseException):
            raise answer
        return answer

    return flaky


def after_a_draw(opponent, **options):
    board = Board("tower-poker", opponent, mode="wild", seed=0, **options)
    board.play("draw")
    return board


def test_a_models_random_moves_are_counted_on_the_board_and_are_no_advice():
    silent = ChatBot(lambda messages: Answer("Hm.", input_tokens=9), retries=0)
    board = after_a_draw(silent, adviser=silent)
    board.play(board.game.legal_actions()[0])
    assert board.shown["usage"].endswith(": 2 calls. Bad replies: 2 (100.0%). Moves played at random: 2 of 2 (100.0%).")
    with pytest.raises(ValueError, match="named no legal move"):
        board.hint()


def test_the_opponent_replies_and_undo_goes_back_to_your_turn():
    board = Board("tower-poker", "greedy", seat=1, mode="wild", seed=0)
    start = board.shown
    assert (start["names"], start["scene"]["moves"], start["scene"]["players"][0]["unknown"]) == (
        ["greedy", "Player"],
        2,
        5,
    )
    with pytest.raises(ValueError, match="no move to undo"):
        board.undo()
    board.play("draw")
    board.play("X>2")
    assert board.shown["scene"]["moves"] == 6
    board.undo()
    board.undo()
    assert board.shown == start


def test_a_game_in_progress_is_copied():
    game = TowerPoker(seed=1)
    Board(game, "random").play("take")
    assert game.history == []
    with pytest.raises(ValueError, match="takes no settings"):
        Board(game, "random", mode="wild")


def test_clicks_play_hints_mark_and_a_record_is_stepped_through(mount, tmp_path):
    board = Board("tripeaks", seed=7, adviser="greedy")
    page = mount(board)
    page.get_by_role("button", name="stock, 23 left").click()
    expect(page.get_by_label("stock, 22 left")).to_be_visible()
    page.keyboard.press("h")
    page.locator(".pt-advice button").first.click()
    expect(page.locator(".pt-advice")).to_have_count(0)
    assert len(board.game.history) == 2

    board.record().save(tmp_path / "game.json")
    page = mount(Replay(tmp_path / "game.json"))
    page.get_by_label("Next move").click()
    expect(page.get_by_label("stock, 22 left")).to_be_visible()
    expect(page.locator("output")).to_have_text("1 / 2")


def test_a_replay_shows_a_hand_only_from_its_seat():
    record = Board("tower-poker", "greedy", seed=0).record()
    for seat, hands in {None: [0, 0], 0: [5, 0], 1: [0, 5]}.items():
        assert [len(player["hand"]) for player in Replay(record, seat).shown["scenes"][0]["players"]] == hands


def test_a_replay_tells_apart_two_players_of_one_name():
    assert Replay(Record.of(TowerPoker(seed=0), ["greedy"] * 2)).shown["names"] == [
        "greedy (seat 0)",
        "greedy (seat 1)",
    ]


@pytest.mark.parametrize("answer", [RuntimeError("oops"), SystemExit(), KeyboardInterrupt(), 200], ids=repr)
def test_an_opponent_that_fails_can_be_asked_again_or_undone(answer):
    board = after_a_draw(failing(answer, answer))
    for recover, moves in (board.undo, 1), (board.retry, 4):
        with pytest.raises(ValueError if answer == 200 else type(answer)):
            board.play("X>1")
        assert board.shown["problem"].startswith("flaky failed") and board.shown["can"] == ["undo", "retry"]
        with pytest.raises(ValueError, match="has yet to move"):
            board.play("draw")
        recover()
        assert board.shown["scene"]["moves"] == moves and not {"problem", "thinking"} & set(board.shown)


def test_every_click_is_answered_and_one_that_waited_in_the_queue_does_nothing():
    board = after_a_draw("greedy", adviser=failing(RuntimeError("oops")))
    assert "not in the hand" in click(board, "move", move=f"{board.shown['scene']['face_up']}>1")[-1]["problem"]
    *_, thinking, failed = click(board, "hint")
    assert (thinking["thinking"], failed["problem"]) == ("The adviser", "The adviser failed with RuntimeError: oops")
    assert click(board, "move", move="X>1")[-1]["scene"]["moves"] == 4
    before = json.loads(json.dumps(board.shown))
    for name in "move", "undo":
        assert click(board, name, move="draw", moves=1)[-1] == before and len(board.game.history) == 4


def test_the_board_shows_a_thinking_opponent_and_then_its_error(mount):
    page = mount(board := after_a_draw(failing(RuntimeError("<b>oops</b>"))))
    page.evaluate("slow = true")
    page.get_by_label("wild joker, in reserve for Player").click()
    page.keyboard.press("1")
    expect(page.get_by_text("Waiting for Python")).to_have_count(1)
    page.wait_for_function("coming.length")
    page.evaluate("while (coming.length > 1) arrive()")
    expect(page.get_by_text("flaky is thinking")).to_be_visible()
    page.keyboard.type("uh")
    assert page.evaluate("slow = false, arrive(), sent") == ["move"]
    expect(page.get_by_role("alert")).to_have_text("flaky failed with RuntimeError: <b>oops</b>")
    page.get_by_role("button", name="Ask the opponent again").click()
    expect(page.get_by_role("status")).to_contain_text("Draw from the deck")
    page.keyboard.press("d")
    expect(page.get_by_role("status")).to_contain_text("Place a card")
    assert len(board.game.history) == 5


def test_the_board_keeps_its_own_keys_and_leaves_the_notebook_its_shortcuts(mount):
    page = mount(Board("tripeaks", seed=7))
    page.get_by_role("button", name="stock, 23 left").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    page.keyboard.press("d")
    page.locator(".pt-stage").press("x")
    page.get_by_role("button", name="stock, 22 left").focus()
    for key in "Shift+Enter", "Control+s", "x":
        page.keyboard.press(key)
    assert page.evaluate("sent") == ["move", "undo", "move"]
    assert [key for key in page.evaluate("shortcuts") if key not in ("Shift", "Control")] == ["Enter", "s"]


def test_a_variant_can_be_played_though_it_has_no_hints():
    board = Board("tower-poker", "random", variant="tiny", seed=0)
    assert "a hint needs the full board" in click(board, "hint")[-1]["problem"]
    while legal := board.shown["scene"]["legal"]:
        board.play(legal[0])
    assert len(board.shown["scene"]["towers"]) == 1 and Replay(board.record()).shown["scenes"][-1]["over"]


def finished_board(game, **options):
    board = Board(game, "greedy", adviser="value", seed=3, **options)
    with pytest.raises(ValueError, match="a review is of a finished game"):
        board.review()
    while not board.game.over:
        board.play(board.game.legal_actions()[0])
    return board


def test_a_finished_game_is_reviewed_with_its_curve(mount):
    page = mount(board := finished_board("tripeaks"))
    page.get_by_role("button", name="Review").click()
    expect(page.locator(".pt-account")).to_contain_text("and your choices cost")
    review = board.shown["review"]
    assert review["curve"][-1] == (len(board.game.history) + 1, board.game.score)
    assert len(page.locator(".pt-curve polyline").get_attribute("points").split()) == len(review["curve"])
    page.locator(".pt-curve circle").last.dispatch_event("click")
    expect(page.locator(".pt-board")).to_have_attribute("data-moves", str(review["mistakes"][-1]["number"] - 1))


def test_a_record_is_reviewed_only_from_a_seat(mount):
    record = finished_board("tower-poker", seat=1).record()
    page = mount(replay := Replay(record, seat=1, adviser="value"))
    expect(page.locator(".pt-account")).to_contain_text("percentage point")
    worst = replay.shown["review"]["mistakes"][0]["number"] - 1
    expect(page.locator(".pt-board")).to_have_attribute("data-moves", str(worst))
    expect(page.locator(".pt-stepper output")).to_have_text(f"{worst} / {len(record.moves)}")
    with pytest.raises(ValueError, match="give the seat"):
        Replay(record, adviser="value")
