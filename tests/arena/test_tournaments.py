import csv
import json
import math

import numpy as np
import pytest
from PIL import Image

from peaktower.agents import load
from peaktower.arena import match, tournament
from peaktower.envs import Bot
from peaktower.envs.game_ids import ROWS

AWKWARD = r"=1+$\frac{$ | <b>_[x](y)_</b> & 50%"


class Careless(Bot):
    """`greedy`, but for a share of random moves."""

    def __init__(self, percent):
        self.percent = percent

    def act_batch(self, views, keys):
        bots = (load(views.view_type.name, name) for name in ("random", "greedy"))
        return np.where((keys >> 50) % 100 < self.percent, *(bot.act_batch(views, keys) for bot in bots))


def quitter(view):
    """It loses the first deal in play, since a bot that finishes no game stops the tournament."""
    return 1000 if view.game_id % ROWS else view.legal_actions()[0]


@pytest.fixture(scope="module")
def result():
    bots = {AWKWARD: [Careless(10), Careless(30)], "careless": Careless(20), "quitter": quitter}
    return tournament("tower-poker", bots, deals=100, mode="wild", workers=0, block_size=100)


def test_ratings_are_anchored_ordered_and_finite(result):
    assert (result.ratings["greedy"].value, *result.ratings["greedy"].interval) == (0, 0, 0)
    assert list(result.standings)[::3] == ["greedy", "quitter"]
    assert -math.inf == result.ratings["quitter"].low < result.ratings["quitter"].value < -500
    assert result.difference("greedy", "careless").low > 0
    assert result.incidents.counts["quitter"] == 8 * 99


def test_a_pairing_is_the_match_between_its_bots(result):
    alone = match("tower-poker", Careless(20), "greedy", deals=100, mode="wild", workers=0, block_size=100)
    assert result.head_to_head["careless", "greedy"] == alone.mean
    assert result.head_to_head["greedy", AWKWARD].value == pytest.approx(
        1 - result.head_to_head[AWKWARD, "greedy"].value
    )


def test_a_group_is_the_mean_of_its_runs_and_less_certain(result):
    group = result.standings[AWKWARD]
    assert group.rating.value == pytest.approx(np.mean([run.value for run in group.runs.values()]))
    assert all(group.rating.low < run.low and run.high < group.rating.high for run in group.runs.values())


def test_names_stay_text_in_every_file(result, tmp_path):
    result.save(tmp_path)
    standings = json.loads((tmp_path / "results.json").read_text())["standings"]
    assert [standing["name"] for standing in standings] == list(result.standings)
    with (tmp_path / "ratings.csv").open(newline="") as file:
        rows = {row["bot"]: row for row in csv.DictReader(file)}
    assert float(rows[f"'{AWKWARD}"]["elo"]) == result.ratings[AWKWARD].value
    assert len((tmp_path / "head_to_head.csv").read_text().splitlines()) == 1 + 4 * 3
    assert r"| =1+\$\\frac{\$ \| \<b\>\_[x\](y)\_\</b\> \& 50% |" in (tmp_path / "results.md").read_text("utf-8")
    assert r"=1+\$\textbackslash{}frac\{\$ \textbar{} \textless{}b" in (tmp_path / "results.tex").read_text("utf-8")
    assert AWKWARD in repr(result)
    assert "<b>_" not in result._repr_html_()
    assert result.plot_ratings()._repr_png_().startswith(b"\x89PNG")
    for name in ("ratings.png", "head_to_head.png"):
        with Image.open(tmp_path / name) as picture:
            assert len(picture.getcolors(1 << 24)) > 100


def test_in_tripeaks_the_higher_score_wins_a_deal():
    greedy, careless = match("tripeaks", "greedy", Careless(20), deals=50, workers=0).per_deal.T
    result = tournament("tripeaks", [Careless(20)], deals=50, workers=0)
    assert result.head_to_head["Careless", "greedy"].value == pytest.approx((1 + np.sign(careless - greedy).mean()) / 2)


@pytest.mark.parametrize(("bots", "message"), [(["greedy"], "besides"), ({"a": []}, "empty"), ("random", "a list")])
def test_mistakes_are_named(bots, message):
    with pytest.raises(ValueError, match=message):
        tournament("tower-poker", bots, workers=0)
