import json

import pytest
from typer.testing import CliRunner

from peaktower.agents.tripeaks.solver import solve
from peaktower.app.cli import build_app
from peaktower.envs import TriPeaks
from peaktower.evaluators import card_names

DECK = card_names(TriPeaks(7).deck)


def run(*arguments, typed=None):
    arguments = ["solve", *map(str, arguments)]
    return CliRunner().invoke(build_app(), arguments, input=typed, catch_exceptions=False).stdout


def test_a_seed_a_typed_deck_and_a_saved_one_agree(tmp_path):
    file = tmp_path / "deck.txt"
    file.write_text(DECK.upper().replace("T", "10").replace(" ", ",\r\n"), encoding="utf-8-sig")
    shown = run("--seed", 7)
    assert f"Highest score, with all cards known: {solve(TriPeaks(7)).score:,} points" in shown
    assert shown == run("--deck", DECK) == run("--file", file) == run("--file", "-", typed=DECK)


def test_the_line_goes_on_from_the_given_moves():
    found, game = json.loads(run("--seed", 7, "--moves", "draw, draw", "--goal", "clear", "--json")), TriPeaks(7)
    for move in ["draw", "draw", *found["moves"]]:
        game.play(move)
    assert game.cleared and game.history[2:] == found["actions"]
    assert (found["score"], found["deck"], found["sees_hidden_cards"]) == (game.score, DECK, True)


def test_a_board_that_cannot_be_cleared_says_so():
    arguments = ("--seed", 7, "--moves", "draw " * 22, "--goal", "clear")
    assert "No line clears" in run(*arguments)
    assert json.loads(run(*arguments, "--json"))["actions"] is None


@pytest.mark.parametrize(
    ("arguments", "typed", "cause"),
    [
        ([], None, "give one of"),
        (["--seed", 1, "--deck", DECK], None, "give one of"),
        (["--deck", DECK[3:]], None, f"missing: {DECK[:2]}"),
        (["--seed", 7, "--moves", f"draw {DECK[:2]}"], None, "move 2 of --moves: .. is not face up"),
        (["--file", "-"], DECK.encode("utf-16"), "not UTF-8"),
        (["--file", "-"], DECK * 100, "too long"),
    ],
    ids=["nothing", "both", "short", "covered", "utf-16", "long"],
)
def test_bad_input_names_its_cause(arguments, typed, cause):
    with pytest.raises(ValueError, match=cause):
        run(*arguments, typed=typed)
