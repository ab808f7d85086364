import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from peaktower.agents.advice.prospects import hand_so_far
from peaktower.arena import match, read_frames, tournament
from peaktower.arena.frames import sources
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.records import Record
from peaktower.evaluators import evaluate
from peaktower.evaluators.cards import CARD_NAMES, mask_of, parse_cards

HERE = {"workers": 0, "progress": False}
BOTS = {"tripeaks": ("greedy", "random"), "tower-poker": ("greedy", "heuristic")}


def recorded(game, folder, **options):
    result = match(game, *BOTS[game], deals=3, block_size=2, records=folder, **options, **HERE)
    return result.frames(), [Record.load(file) for file in sorted(folder.iterdir())]


def test_tripeaks_frames_say_what_the_records_do(tmp_path):
    found, records = recorded("tripeaks", tmp_path)
    for row, record in zip(found.games.itertuples(), records, strict=True):
        final, moves = record.final(), found.moves[found.moves.game == row.game]
        assert (row.bot, row.score, row.deck, row.deal) == (*record.players, final.score, record.deck, row.game // 2)
        assert (row.cards_left, row.cleared, row.moves) == (len(final.board), not final.board, len(record.moves))
        assert (tuple(moves.name), moves.points.sum()) == (record.moves, final.score) and moves.tower.isna().all()
        games = record.positions()
        for move, before, after in zip(moves.itertuples(), games, games[1:], strict=False):
            assert (move.card, move.open_card) == (CARD_NAMES[after.open_card], CARD_NAMES[before.open_card])
            assert (move.move, move.action, move.score) == (len(after.history), after.history[-1], before.score)
            assert (move.choices, move.kind) == (len(before.legal_actions()), "draw" if move.action == 28 else "play")
    stages = found.moves.groupby("stage").stock_left.agg(["min", "max"])
    assert stages.to_numpy().tolist() == [[16, 23], [8, 15], [1, 7], [0, 0]]


def test_tower_pokers_frames_say_what_the_records_do(tmp_path):
    found, records = recorded("tower-poker", tmp_path, mode="split")
    for row, record in zip(found.games.to_dict("records"), records, strict=True):
        final, moves, games = record.final(), found.moves[found.moves.game == row["game"]], record.positions()
        assert (row["bot_0"], row["bot_1"], row["points_0"], row["points_1"]) == (*record.players, *final.points)
        assert row["result"] == {0: 1, 1: 0, None: 0.5}[record.result.winner] and tuple(moves.name) == record.moves
        for tower in range(5):
            points, sides = final.tower_points(tower), [row[f"tower_{tower + 1}_cards_{seat}"] for seat in (0, 1)]
            assert [mask_of(parse_cards(side)) for side in sides] == final.state["side"][:, tower].tolist()
            assert row[f"tower_{tower + 1}"] == points[0] if any(points) else np.isnan(row[f"tower_{tower + 1}"])
            assert not any(points) or row[f"tower_{tower + 1}_hand_1"] == evaluate(sides[1]).category.label
        for move, before, after in zip(moves.itertuples(), games, games[1:], strict=False):
            seat = before.to_move
            assert (move.seat, move.bot, move.result) == (seat, record.players[seat], abs(seat - row["result"]))
            assert set(parse_cards(move.held)) == set(before.hands[seat])
            if move.kind == "place":
                side = int(after.state["side"][seat, move.tower - 1])
                assert side ^ int(before.state["side"][seat, move.tower - 1]) == mask_of(parse_cards(move.card))
                assert (mask_of(parse_cards(move.side)), move.hand) == (side, hand_so_far(side).label)
                points = final.tower_points(move.tower - 1)
                assert move.tower_result == points[seat] if any(points) else np.isnan(move.tower_result)
            else:
                assert set(after.hands[seat]) - set(before.hands[seat]) == set(parse_cards(move.card))
                assert pd.isna(move.tower) and pd.isna(move.hand) and (move.kind == "draw") == (move.action == 0)


@pytest.mark.parametrize("game", BOTS)
def test_a_folder_a_resumed_match_and_saved_files_give_the_same(game, tmp_path):
    found, _ = recorded(game, tmp_path / "games", out=tmp_path / "run")
    resumed, _ = recorded(game, tmp_path / "games", out=tmp_path / "run", resume=True, frames=tmp_path / "saved")
    read = read_frames(tmp_path)
    for other in (resumed, read):
        pd.testing.assert_frame_equal(found.moves, other.moves)
        pd.testing.assert_frame_equal(found.games, other.games[found.games.columns])
    assert read.games.file[0].startswith("games/deal-0")
    pd.testing.assert_frame_equal(
        found.moves, pd.read_parquet(tmp_path / "saved/moves.parquet"), check_categorical=False, check_dtype=False
    )
    games, moves = map(pd.read_csv, found.save(tmp_path / "run.csv"))
    assert (list(games.deck), list(moves.card)) == (list(found.games.deck), list(found.moves.card))


def test_a_tournament_has_every_seating_and_a_forfeit_counts_as_in_its_report():
    def cheat(view):
        return 266 if len(view.history) > 3 else view.legal_actions()[0]

    result = tournament("tower-poker", {"cheat": cheat, "random": "random"}, deals=2, variant="tiny", **HERE)
    games = result.frames().games
    assert len(games) == 12 and len(games.groupby(["bot_0", "bot_1"], observed=True)) == 6
    assert list(games.ending == "forfeit") == list((games.bot_0 == "cheat") | (games.bot_1 == "cheat"))
    assert set(games[games.bot_0 == "cheat"].result) == {0} and set(games[games.bot_1 == "cheat"].result) == {1}


def test_undos_times_unfinished_games_and_odd_names_of_records(tmp_path):
    game, name = TriPeaks(seed=1), '=HYPERLINK("x"),\n'
    game.play("draw")
    records = [
        Record.of(game, [name], moves=["draw", "undo", "draw"], times=[1, 3, 7], notes={"hints": 2, "deal": "mine"}),
        Record.of(TriPeaks(seed=2), ["idle"]),
    ]
    found = read_frames(records, judge="value")
    assert found.games[["undos", "hints", "moves"]].to_numpy().tolist() == [[1, 2, 1], [0, 0, 0]]
    assert (list(found.moves.seconds), set(found.games.ending)) == ([4], {"unfinished"})
    assert found.games.adjusted.isna().all() and found.games.luck.notna().all()
    assert list(pd.read_csv(found.save(tmp_path / "x.CSV")[1]).bot) == [f"'{name}"]
    assert len(read_frames(records[1], judge="value").moves) == 0
    both = [*records, Record.of(TowerPoker(seed=0))]
    assert np.isnan(read_frames(both, "tower-poker").games.result[0])
    with pytest.raises(ValueError, match="records of both games"):
        read_frames(both)
    with pytest.raises(ValueError, match="not from a TriPeaks"):
        read_frames(game)


def test_a_judge_adds_costs_and_luck_and_finds_where_a_bot_loses():
    def never_plays_early(view):
        return 28 if view.stock_left > 15 else view.legal_actions()[0]

    result = match("tripeaks", {"$lazy_$": never_plays_early, "value": "value"}, deals=20, **HERE)
    found = result.frames(judge="value")
    by_game = found.moves.groupby("game")[["cost", "luck"]].sum()
    assert np.allclose(by_game.cost, found.games.cost) and np.allclose(
        by_game.luck + found.games.deal_luck, found.games.luck
    )
    assert not found.moves[found.moves.bot == "value"].cost.any()
    costs = found.costs()
    assert costs.cost.idxmax() == ("opening", "draw") and costs.loc[("opening", "draw"), "moves"] == 8
    assert costs.cost.sum() == pytest.approx(found.games[found.games.bot == "$lazy_$"].cost.mean())
    assert ((costs.low <= costs.cost) & (costs.cost <= costs.high)).all()
    assert list(found.costs(by="best_kind").index) == ["draw", "play"]
    assert found.plot_costs()._repr_png_() and found.plot_costs("value")._repr_png_()
    assert "luck" not in result.frames("value", luck=False).moves
    with pytest.raises(ValueError, match="make them with a judge"):
        result.frames().costs()
    with pytest.raises(ValueError, match="unknown bot 'valu'"):
        found.costs("valu")
    with pytest.raises(ValueError, match="unknown column 'stag'"):
        found.costs(by=("kind", "stag"))


def test_workers_read_a_large_folder_to_the_same_frames_and_name_a_damaged_record(tmp_path, monkeypatch):
    match("tower-poker", "greedy", "random", deals=40, records=tmp_path, **HERE)
    alone = read_frames(tmp_path)
    monkeypatch.setattr(sources, "_READ_ALONE", 0)
    shared = read_frames(tmp_path)
    pd.testing.assert_frame_equal(alone.moves, read_frames(sorted(tmp_path.iterdir())).moves)
    pd.testing.assert_frame_equal(alone.games, shared.games)
    pd.testing.assert_frame_equal(alone.moves, shared.moves)
    (tmp_path / "torn.json").write_text("{")
    with pytest.raises(ValueError, match=r"torn\.json: the record is damaged"):
        read_frames(tmp_path)


def test_costs_add_up_by_any_column_and_after_the_tables_are_sorted():
    found = match("tower-poker", "greedy", "random", deals=3, **HERE).frames(judge="value", luck=False)
    before = found.costs("greedy")
    assert found.costs("greedy", by="tower").cost.sum() == pytest.approx(before.cost.sum())
    found.games.sort_values("game", ascending=False, inplace=True)
    pd.testing.assert_frame_equal(found.costs("greedy"), before)


@pytest.mark.parametrize("game", BOTS)
def test_a_script_that_breaks_ties_at_random_is_charged_nothing_by_itself(game):
    moves = match(game, "greedy", "greedy", deals=1, **HERE).frames(judge="greedy", luck=False).moves
    assert len(moves) > 20 and not moves.cost.any()


def test_a_sequential_test_has_frames_without_a_number_of_deals(tmp_path):
    result = match("tower-poker", "greedy", "random", sprt=200, frames=tmp_path, **HERE)
    assert len(pd.read_parquet(tmp_path / "games.parquet")) == 2 * result.deals and result.verdict == "accepted"


def test_too_many_games_are_refused_with_the_remedy(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="at most 200,000 games, not 200,002: play at most 100,000 deals"):
        match("tower-poker", "greedy", "random", deals=100_001, frames=tmp_path, **HERE)
    result = match("tripeaks", "greedy", deals=3, records=tmp_path, **HERE)
    monkeypatch.setattr(sources, "MAX_GAMES", 2)
    for make in (result.frames, lambda: read_frames(tmp_path)):
        with pytest.raises(ValueError, match="at most 2 games, not 3: "):
            make()


def test_nothing_is_played_for_frames_that_could_not_be_made(tmp_path):
    (tmp_path / "old-moves.csv").write_text("mine")
    for options, cause in [
        ({"frames": tmp_path / "old.csv"}, "exists already"),
        ({"frames": tmp_path / "old-moves.csv/deeper"}, "a file is in the way"),
        ({"judge": "value"}, "say where to save"),
        ({"frames": tmp_path, "judge": "value", "variant": "tiny"}, "no values of its own"),
        ({"frames": tmp_path, "judge": "greedy", "variant": "tiny"}, "no values of its own"),
    ]:
        with pytest.raises(ValueError, match=cause):
            match("tower-poker", pytest.fail, "random", **options, **HERE)


def test_a_run_that_an_earlier_release_began_has_no_frames(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/v1/match/progress.sqlite", tmp_path)
    result = match("tower-poker", "heuristic", "greedy", deals=12, mode="split", out=tmp_path, resume=True, **HERE)
    with pytest.raises(ValueError, match="did not keep its moves"):
        result.frames()
