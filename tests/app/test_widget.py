import json

import pytest
from playwright.sync_api import expect

from peaktower.app.widget import Board, Replay
from peaktower.envs import TowerPoker

# As much of anywidget's side of the page as the widget uses.
MOUNT = """async ([source, shown]) => {
  const { default: widget } = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  let changed;
  const send = async (message) => { shown = await toPython(message); changed(); };
  widget.render({ model: { get: () => shown, on: (_, listener) => (changed = listener), send }, el: document.body });
}"""


@pytest.fixture
def mount(new_page):
    def show(widget):
        def answer(message):
            widget._handle_custom_msg(message, [])
            return json.loads(json.dumps(widget.shown))

        page = new_page()
        page.expose_function("toPython", answer)
        page.add_style_tag(content=widget._css)
        page.evaluate(MOUNT, [widget._esm, json.loads(json.dumps(widget.shown))])
        return page

    return show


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
