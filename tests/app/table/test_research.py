"""The bots' scores against people, and the export of people's games."""

import json

from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.arena import read_frames
from peaktower.arena.statistics.intervals import Mean
from peaktower.envs.records import Record


def run(*arguments):
    return json.loads(CliRunner().invoke(build_app(), [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


def test_a_bots_score_counts_its_games_against_people_without_hints(ann, bob):
    def resign_after_a_turn(visitor):
        visitor.after_bots()
        visitor.do("move", visitor.do("move", "draw")["scene"]["legal"][0])
        visitor.after_bots()
        visitor.do("resign-game")

    resign_after_a_turn(ann.sit("tower-poker", games=3))
    ann.do("ready")
    resign_after_a_turn(ann)
    played = bob.sit("tower-poker").play_out()["series"]["points"][1]
    ann.sit("tower-poker").act("hint")
    resign_after_a_turn(ann)
    ann.sit("tower-poker").do("resign-game")
    ann.sit("tower-poker", player="random").after_bots()
    score = Mean(0, 2).add([2, 2, int(2 * played)]).estimate().scaled(1 / 2)
    row = {"bot": "greedy", "mode": "classic", "games": 3, "people": 2, "random_moves": 0}
    assert run("people") == [row | {"score": score.as_json()}]
    assert ann.get("ladders")["bots"] == [row | {"score": vars(score)}]


def test_the_export_has_no_names_no_deal_of_today_and_makes_a_dataset(server, ann, bob, tmp_path, monkeypatch):
    monkeypatch.setattr("peaktower.arena.daily.DailyChallenge.__init__.__defaults__", (server.services.now,))
    ann.start_series(bob, clock="blitz")
    ann.play_out(bob)
    for kind in ("tower-poker", "tripeaks", "daily"):
        ann.sit(kind).play_out()
    assert run("people", "--export", tmp_path) == {"tower-poker": 2, "tripeaks": 1}
    server.wait(12 * 60 * 60)
    assert run("people", "--export", tmp_path) == {"tower-poker": 2, "tripeaks": 2}
    files = list(tmp_path.rglob("*.json"))
    assert sorted(Record.load(file).players for file in files) == [
        ("person",),
        ("person",),
        ("person", "greedy"),
        ("person", "person"),
    ]
    assert not any(name in file.read_text() for file in files for name in ("Ann", "Bob"))
    assert run("people", "--frames", tmp_path / "tables/people.csv") == {"tower-poker": 2, "tripeaks": 2}
    tables = [file.read_text() for file in sorted(tmp_path.glob("tables/*/people-*.csv"))]
    assert len(tables) == 4 and all('"person"' in table and "Ann" not in table for table in tables)
    assert read_frames(tmp_path, "tower-poker").moves["seconds"].notna().any()
    for game, episodes in {"tower-poker": 3, "tripeaks": 2}.items():
        options = ["--player", "person", "--out", f"{game}/people-v0", "--workers", 0]
        assert run("dataset", game, tmp_path / game, *options)["episodes"] == episodes
