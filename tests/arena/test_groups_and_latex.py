import json

import numpy as np
import pytest

from peaktower.arena import Estimate, match, measure, tournament
from peaktower.arena.statistics.intervals import Mean, with_runs

WEAK, STRONG = ["random", "greedy"], ["heuristic", "greedy", "heuristic"]
QUICK = {"deals": 40, "workers": 0, "block_size": 16}


def ends(estimate):
    return pytest.approx((estimate.value, *estimate.interval))


@pytest.fixture(scope="module")
def result():
    return match("tripeaks", {"weak": WEAK, "strong": STRONG, "alone": "heuristic"}, **QUICK)


def test_a_groups_score_is_that_of_measure_and_its_runs_are_those_of_a_plain_match(result):
    weak, _, alone = result.bots
    assert weak.score == result.mean == measure("tripeaks", WEAK, deals=40, deal_set="seeded")
    plain = match("tripeaks", *WEAK, "heuristic", **QUICK).bots
    assert [(run.score, run.cleared) for run in (*weak.runs, alone)] == [(bot.score, bot.cleared) for bot in plain]
    assert weak.cleared.value == pytest.approx(np.mean([run.cleared.value for run in weak.runs]))
    assert result.per_deal.shape == (40, len(result.names)) == (40, 6)


def test_a_difference_covers_the_deals_and_the_runs_of_both_groups(result):
    weak, strong = result.per_deal[:, :2], result.per_deal[:, 2:5]
    sixfold = Mean(-6 * 3295, 6 * 3295, 6000).add(np.rint(6 * (strong.mean(axis=1) - weak.mean(axis=1))))
    expected = with_runs(sixfold.estimate().scaled(1 / 6), [weak.mean(axis=0), strong.mean(axis=0)], -3295, 3295)
    found = result.bots[1].difference
    assert (found.value, *found.interval) == ends(expected)
    assert [bot.difference for bot in (result.bots[0], *result.bots[0].runs)] == [None] * 3


def test_a_groups_share_of_the_highest_score_is_its_runs_mean_and_less_certain():
    [group] = match("tripeaks", WEAK, names=["weak"], deals=4, highest=True, workers=0).bots
    assert group.share.value == pytest.approx(np.mean([run.share.value for run in group.runs]))
    assert group.share.low < min(run.share.low for run in group.runs)


def test_json_and_markdown_have_the_single_runs(result):
    weak, _, alone = json.loads(json.dumps(result.as_json(), allow_nan=False))["bots"]
    assert ([run["name"] for run in weak["runs"]], alone["runs"]) == (WEAK, [])
    assert weak["score"] == Estimate.as_json(result.mean)
    assert all(text in result.markdown() for text in ("| (random) |", "less weak", "time per move", "spread between"))


def test_latex_has_timings_and_single_runs_only_when_asked(result):
    for report in (result, tournament("tripeaks", {"weak": WEAK}, **QUICK)):
        for timings, runs in np.ndindex(2, 2):
            latex = report.latex(timings=timings, runs=runs)
            assert ("time per move" in latex, "(random) &" in latex) == (timings, runs)
        assert report.latex() == report.latex(timings=False, runs=False)
    poker = match("tower-poker", {"TD(λ)--Ω": "greedy", "b": ["random"]}, **QUICK)
    assert "time per move" not in poker.latex()
    assert "time per move" in poker.latex(timings=True)
    assert r" & TD($\lambda$)-{}-$\Omega$ & b \\" in poker.latex()


@pytest.mark.parametrize(
    ("game", "bots", "options", "message"),
    [
        ("tower-poker", [WEAK, "greedy"], {}, "groups in a tournament"),
        ("tower-poker", [WEAK], {}, "groups in a tournament"),
        ("tripeaks", [[]], {}, "is empty"),
        ("tripeaks", [{}], {}, "number of bots"),
        ("tripeaks", [{"a": WEAK}, "greedy"], {}, "must hold all the bots"),
        ("tripeaks", [{"a": WEAK}], {"names": ["b"]}, "takes no `names`"),
        ("tripeaks", [WEAK], {"names": ["a", "b"]}, "1 bots but 2 names"),
    ],
)
def test_mistakes_are_named(game, bots, options, message):
    with pytest.raises(ValueError, match=message):
        match(game, *bots, workers=0, **options)
