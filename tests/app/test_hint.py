import json

import pytest
from typer.testing import CliRunner

from peaktower.agents import hint
from peaktower.app.cli import build_app
from peaktower.envs import TriPeaks
from peaktower.envs.records import Record

POSITION = "hand: Kc 7h 7c 2s 3s Ah; face up: 9h; tower 1: Kd Ks Qd Qs | 2h 5d 9c; tower 2: 7d | Jc 4c"


def run(*arguments, **options):
    return CliRunner().invoke(build_app(), ["hint", *map(str, arguments)], catch_exceptions=False, **options).stdout


def test_a_position_is_read_from_text_a_file_or_standard_input(tmp_path):
    (file := tmp_path / "position.txt").write_text(POSITION.replace("; ", "\r\n"), encoding="utf-8-sig")
    advice = json.loads(run("tower-poker", POSITION, "--json"))
    assert len(advice) == 30
    assert json.loads(run("tower-poker", file, "--json")) == advice
    assert json.loads(run("tower-poker", "-", "--json", input=POSITION)) == advice
    assert advice[0]["name"] in run("tower-poker", file)


def test_a_recorded_move_gets_the_hint_of_its_position(tmp_path):
    game = TriPeaks(1)
    game.play("draw")
    expected = hint(game.view())
    game.play("draw")
    Record.of(game).save(file := tmp_path / "game.json")
    assert [each["value"] for each in json.loads(run(file, "--move", 2, "--json"))] == [each.value for each in expected]
    assert run(file, "--basic").strip() == game.action_name(game.legal_actions()[0])
    with pytest.raises(ValueError, match="from 1 to 3"):
        run(file, "--move", 4)


def test_a_game_needs_a_position():
    with pytest.raises(ValueError, match="and a position"):
        run("tripeaks")


def test_people_are_shown_symmetric_moves_once_and_programs_all_of_them():
    advice, shown = json.loads(run("tower-poker", POSITION, "--json")), run("tower-poker", POSITION)
    assert sum(each["same_as"] is None for each in advice) == 18
    assert all((f"\n  {each['name']} " in shown) == (each["same_as"] is None) for each in advice)


def test_a_hint_says_when_its_values_are_exact_and_on_what_belief():
    position = "board: 5c 6d 7h " + "- " * 25 + "; open: Ks; stock: 2"
    assert "These values are exact, if all unseen cards are equally likely." in run("tripeaks", position)
    assert [(each["exact"], each["belief"]) for each in json.loads(run("tripeaks", position, "--json"))] == [
        (True, "uniform")
    ]
    assert "exact" not in run("tower-poker", POSITION)
