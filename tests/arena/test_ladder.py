"""Noise on any bot, the ladder that it makes, and tables and curves from plain arrays."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from peaktower.agents import load
from peaktower.arena import Estimate, SeedTable, exploitability, match, place_on_ladder
from peaktower.arena.contests.ladder import RUNGS, bisect_ladder
from peaktower.arena.statistics.elo import expected_score
from peaktower.envs import Bot, Games
from peaktower.experiments import plot_curves


class First(Bot):
    def __init__(self):
        self.begun = []

    def begin(self, game_ids):
        self.begun += list(game_ids)

    def act_batch(self, views, keys):
        return views.action_mask.argmax(1)


def test_noise_makes_its_share_of_the_moves_uniformly_random():
    views = Games.deal("tower-poker", 4000, seed=0).views()
    bot = load("tower-poker", lambda view: 0, noise=0.3)
    assert bot.act_batch(views, np.arange(4000)).mean() == pytest.approx(0.15, abs=0.02)
    assert bot.policy(views[:1])[0, :2] == pytest.approx([0.85, 0.15])
    calm, plain = (load("tower-poker", name).act_batch(views, None) for name in ("greedy@noise=0", "greedy"))
    assert np.array_equal(calm, plain)
    assert exploitability("greedy@noise=1", variant="tiny") == pytest.approx(0.718403, abs=1e-6)


def test_a_noisy_bot_keeps_its_memory_and_a_users_own_noise_is_left_to_it():
    player = First()
    Games.deal("tripeaks", 3, seed=0).play_out(load("tripeaks", player, noise=0.5))
    assert len(player.begun) == 3
    assert load("tower-poker", lambda view, noise=0: noise, noise=1).act(Games.deal("tower-poker", 1).views()[0]) == 1


@pytest.mark.parametrize("noise", ["1.5", "-0.1", "much", "true"])
def test_noise_is_a_share(noise):
    with pytest.raises(ValueError, match="from 0 to 1"):
        load("tripeaks", f"greedy@noise={noise}")


@pytest.mark.parametrize("elo", [-100, 100, 700, 1100, 2000])
def test_bisection_finds_the_rungs_on_either_side(elo):
    placing = bisect_ladder(lambda rung: Estimate(*[expected_score(elo - RUNGS[rung])] * 3))
    below, above = [name for name in RUNGS if RUNGS[name] <= elo], [name for name in RUNGS if RUNGS[name] > elo]
    assert list(placing.scores) == below[-1:] + above[:1] and placing.elo.value == pytest.approx(elo)


def test_a_bot_between_two_rungs_is_placed_there_and_a_match_says_so():
    assert list(place_on_ladder("greedy@noise=0.7", deals=100).scores) == ["greedy@noise=0.8", "greedy@noise=0.6"]
    result = match("tower-poker", "greedy", "greedy@noise=0.9", deals=200, ladder=True, workers=0)
    assert list(result.as_json()["ladder"]["greedy@noise=0.9"]["scores"]) == ["random", "greedy@noise=0.8"]
    assert "On the ladder, greedy@noise=0.9 scores" in str(result)
    assert not match("tower-poker", "greedy", "random", deals=20, ladder=True, workers=0).ladder


def test_the_manual_has_the_rungs():
    manual = (Path(__file__).parents[2] / "docs/networks.md").read_text("utf-8")
    assert all(re.search(rf"\| `{rung}` \|.*\| {elo} \|", manual) for rung, elo in RUNGS.items())


def test_a_table_of_plain_arrays_has_students_intervals():
    table = SeedTable({"mine": [1, 2, 4], "TD(λ)": np.array([5.0, 5, 5])})
    assert table.means["mine"].interval == pytest.approx(stats.ttest_1samp([1, 2, 4], 0).confidence_interval())
    assert table.differences["TD(λ)"].value == pytest.approx(8 / 3)
    assert r"TD($\lambda$) & 3 & 5.0 [5.0, 5.0] & +2.7" in table.latex() and "| mine | 3 | 2.3 [" in table.markdown()


def test_deals_are_paired_between_methods():
    luck = np.random.default_rng(0).normal(0, 300, 50)
    table = SeedTable({"a": [luck, luck], "b": [luck + 10, luck + 10]})
    assert table.means["a"].high - table.means["a"].low > 100
    assert table.differences["b"].interval == pytest.approx((10, 10))


@pytest.mark.parametrize(
    ("scores", "cause"),
    [([1], "single score"), ([1, np.nan], "finite"), ([[1, 2], [3]], "one length"), ([[1, 2]], "share their deals")],
)
def test_arrays_that_make_no_table_are_refused(scores, cause):
    with pytest.raises(ValueError, match=cause):
        SeedTable({"a": [1, 2], "b": scores})


def test_curves_are_drawn_from_plain_arrays():
    [axes] = plot_curves({"mine": ([1e3, 2e3], [[1, 2], [3, 6]]), "one": (np.array([5]), [7])}).axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[1000, 2], [2000, 4]], [[5, 7]]]
    assert [text.get_text() for text in axes.get_legend().texts] == ["mine (2 runs)", "one (1 run)"]
    with pytest.raises(ValueError, match="3 steps, but its scores have 2"):
        plot_curves({"mine": ([1, 2, 3], [[1, 2]])})
