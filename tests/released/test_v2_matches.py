"""Journals of both releases. Commit 1d90321 made those in `v2/matches/`, and 8b25e18 made `v1/luck-match/`."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from peaktower.arena import match

HERE = Path(__file__).parent
OPTIONS = {"block_size": 4, "workers": 0}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "v2/matches", tmp_path / "matches"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shutil.copytree(HERE / "v1/luck-match", "luck-match")


def stop(folder, blocks):
    """Leave so many blocks, as a kill would have. Returns what the whole match gave."""
    with closing(sqlite3.connect(f"{folder}/progress.sqlite")) as sql, sql:
        sql.execute("DELETE FROM blocks WHERE number >= ?", [blocks])
    return json.loads(Path(folder, "results.json").read_text())


@pytest.mark.parametrize("blocks", [6, 3])
def test_a_journal_gives_the_results_that_were_stored_with_it(blocks):
    before = stop("match", blocks)
    for _ in range(2):
        after = match("tripeaks", "ppo", "players:first", deals=12, out="match", resume=True, **OPTIONS).as_json()
        for then, now in zip(before["bots"], after["bots"], strict=True):
            assert now["score"]["value"] == then["score"]["value"]
            # The same times show that the saved blocks were kept.
            assert (now["seconds_per_move"]["value"] == then["seconds_per_move"]["value"]) == (blocks == 6)
    assert after["sources"] == ["ppo-v2", "players:first"]


@pytest.mark.parametrize(
    ("folder", "game", "bots", "deals"),
    [
        ("memory-match", "tower-poker", ["players:Rememberer", "random"], 12),
        ("luck-match", "tripeaks", ["players:wanderer", "greedy"], 24),
    ],
)
def test_blocks_with_a_shared_id_or_with_repeated_luck_are_played_again(folder, game, bots, deals):
    before, right = stop(folder, 4), match(game, *bots, deals=deals, **OPTIONS)
    assert before["score"] != right.score
    resumed = match(game, *bots, deals=deals, out=folder, resume=True, **OPTIONS)
    assert resumed.per_deal.tolist() == right.per_deal.tolist()
