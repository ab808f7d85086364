import json
import random

import pytest

from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.records import MAX_BYTES, UNDO, Record, RecordError

# Written by hand, as version 1 allows. It must load for good.
SHORT = {
    "format": "peaktower-record",
    "version": 1,
    "game": "tower-poker",
    "settings": {"mode": "split"},
    "players": ["Zoë", "greedy"],
    "deck": " ".join(rank + suit for suit in "cdhs" for rank in "23456789TJQKA"),
    "jokers": ["black", "red"],
    "moves": ["take", "Qc>3", "draw", "7c>1", "undo", "X>5"],
    "times": [1, 2.5, 3, 4, 4, 9],
    "result": {"ending": "resignation", "points": [0, 0], "winner": 1, "loser": 0},
}


def finished(game):
    rng = random.Random(0)
    while not game.over:
        game.play(rng.choice(game.legal_actions()))
    return game


def test_a_record_written_by_hand():
    record = Record.from_json(json.dumps(SHORT))
    game = record.final()
    assert (game.side(0, 2), game.side(1, 0), game.side(1, 4)) == ([10], [], [53])
    assert [len(position.history) for position in record.positions()] == [0, 1, 2, 3, 4, 3, 4]
    assert (record.undos, record.summary()) == (1, "greedy beat Zoë: Zoë resigned")
    assert record.checksum == "ae013bf88d906fbe"


@pytest.mark.parametrize(
    "game",
    [
        lambda: TriPeaks(1),
        lambda: TriPeaks(1, all_open=True),
        lambda: TowerPoker(seed=1),
        lambda: TowerPoker("random", seed=2, hand_size=7, full_board=True),
    ],
)
def test_a_saved_game_comes_back_whole(game, tmp_path):
    game = finished(game())
    record = Record.of(game, times=range(len(game.history)), notes={"deal": 3})
    record.save(tmp_path / "new" / "game.json")
    loaded = Record.load(tmp_path / "new" / "game.json")
    assert loaded == record and loaded.result.ending == "played"
    assert loaded.final().states.tobytes() == game.states.tobytes()
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["game.json"]


def test_undos_are_kept_and_must_lead_to_the_game():
    game = finished(TriPeaks(3))
    record = Record.of(game, ["Ann"], moves=[28, 28, UNDO, UNDO, *game.history])
    assert record.moves[:4] == ("draw", "draw", "undo", "undo")
    assert record.summary() == f"Ann scored {game.score}"
    with pytest.raises(RecordError):
        Record.of(game, moves=game.history[:-1])


@pytest.mark.parametrize("ending", ["forfeit", "time", "resignation"])
def test_a_game_may_stop_early(ending):
    for game, loser, winner in ((TowerPoker(seed=0), 1, 0), (TriPeaks(0), 0, None)):
        result = Record.from_json(Record.of(game, ending=ending, loser=loser, reason="why").to_json()).result
        assert (result.ending, result.loser, result.winner, result.reason) == (ending, loser, winner, "why")
    with pytest.raises(RecordError, match="played to its end"):
        Record.of(finished(TowerPoker(seed=0)), ending=ending, loser=0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_record_saved_again_by_a_windows_editor(encoding, tmp_path):
    record, path = Record.from_json(json.dumps(SHORT)), tmp_path / "game.json"
    path.write_text(record.to_json(), encoding=encoding, newline="\r\n")
    assert Record.load(path) == record


def test_cards_may_be_spelt_another_way_without_counting_as_an_edit():
    record = Record.of(finished(TowerPoker(seed=0)))
    fields = json.loads(record.to_json())
    fields |= {"deck": record.deck.replace("T", "10").replace("h ", "♥, "), "moves": list(map(str.upper, record.moves))}
    fields["result"]["winner"] = float(record.result.winner)
    assert Record.from_json(json.dumps(fields, indent=4, sort_keys=True)) == record


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "moves": {"new": "form"}}, "version 2, newer than 1"),
        ({"version": None}, "version must be 1"),
        ({"format": "other"}, "not a game record"),
        ({"game": "chess"}, "unknown game 'chess'"),
        ({"settings": {"mode": "split", "seed": 1}}, "unknown setting 'seed'"),
        ({"settings": {"mode": "split", "full_board": "no"}}, "full_board takes a value such as false"),
        ({"jokers": None}, "the jokers of split mode"),
        ({"deck": "2c 3c"}, "a deck has 52 cards"),
        ({"players": ["one"]}, "names 1"),
        ({"players": ["a" * 201, "b"]}, "players.0"),
        ({"moves": ["take", "As>3"]}, r"move 2 \('As>3'\).*not in the hand"),
        ({"moves": ["undo"]}, "move 1 .*no move to undo"),
        ({"moves": ["take", "undo"] * 5001}, "at most 10000 items"),
        ({"times": [1, 2]}, "6 moves but 2 times"),
        ({"times": [1, 2, 3, 2, 4, 5]}, "move 4: its time"),
        ({"times": [float("nan")] * 6}, "finite"),
        ({"result": {"ending": "played", "points": [0, 0]}}, "ending is given as played, but the moves give unfin"),
        ({"result": {"ending": "unfinished", "points": [3, 0]}}, "points is given as"),
        ({"result": {"ending": "time", "points": [0, 0], "loser": 0, "winner": 0}}, "winner is given as 0"),
        ({"result": {"ending": "time", "points": [0, 0]}}, "needs the loser's seat"),
        ({"mvoes": []}, "mvoes"),
    ],
)
def test_a_false_record_is_refused_with_the_cause(change, cause):
    with pytest.raises(RecordError, match=cause):
        Record.from_json(json.dumps(SHORT | change))


def test_an_edit_that_still_replays_is_caught_by_the_checksum():
    text = Record.from_json(json.dumps(SHORT)).to_json()
    for old, new in (("Qc>3", "Qc>2"), ("greedy", "best"), ("Ks As", "As Ks"), ("2.5", "2.0")):
        with pytest.raises(RecordError, match="altered"):
            Record.from_json(text.replace(old, new))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (json.dumps(SHORT).encode()[:-20], "damaged.*line 1 column"),
        (b"\x89PNG\r\n", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b"[]", "not a game record"),
        (b" " * (MAX_BYTES + 1), "at most 1,000,000 bytes"),
    ],
    ids=["empty", "cut short", "binary", "nested", "a list", "oversized"],
)
def test_a_damaged_file_is_refused_by_name(content, cause, tmp_path):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(RecordError, match=f"bad.json: .*{cause}"):
        Record.load(tmp_path / "bad.json")


def test_a_record_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    path, old = tmp_path / "game.json", Record.of(TriPeaks(0))
    old.save(path)
    with pytest.raises(RecordError, match="at most"):
        Record.of(TriPeaks(1), notes={"essay": "x" * MAX_BYTES}).save(path)
    assert Record.load(path) == old and list(tmp_path.iterdir()) == [path]


def test_a_view_cannot_be_recorded():
    view = TowerPoker(seed=0).view()
    for position in (view, view.sample(0)):
        with pytest.raises(RecordError, match="whole deal"):
            Record.of(position)


def test_a_setting_that_is_newer_than_a_record_leaves_its_checksum_good(monkeypatch):
    assert "hand_size" in Record.of(TowerPoker("wild", seed=0)).to_json()
    with monkeypatch.context() as earlier:
        earlier.setattr(TowerPoker, "settings", property(lambda game: {"mode": game.mode}))
        saved = Record.of(TowerPoker("wild", seed=0)).to_json()
    assert "hand_size" not in saved and Record.from_json(saved).settings["hand_size"] == 5


def test_a_subclass_loads_records_of_its_own_class(tmp_path):
    class Mine(Record):
        pass

    Record.of(TriPeaks(seed=1)).save(tmp_path / "game.json")
    assert type(Mine.load(tmp_path / "game.json")) is Mine
