import functools
import math

import numpy as np
import pytest

from peaktower.arena import Sprt, match
from peaktower.arena.statistics.bradley_terry import RoundRobin
from peaktower.arena.statistics.elo import PAIR_SCORES, elo_difference, expected_score, superiority
from peaktower.arena.statistics.intervals import Estimate, GroupMean, Mean, Ratio
from peaktower.arena.statistics.scales import Scale
from peaktower.envs.games import TOWER_POKER, TRIPEAKS

FISHTEST = [100, 400, 1000, 450, 120]


def quarters(counts):
    return Mean(0, 4).add(np.repeat(np.arange(5), counts))


def pair_score(counts):
    return quarters(counts).estimate().scaled(1 / 4)


def pair_elo(counts):
    return elo_difference(pair_score(counts))


def independent_games(chance):
    return np.array([(1 - chance) ** 2, 0, 2 * chance * (1 - chance), 0, chance**2])


def assert_honest(estimates, truth, deals):
    covered = np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])
    assert 0.93 <= covered <= (0.97 if deals == 1000 else 1)


def test_fishtest_figures():
    elo = pair_elo(FISHTEST)
    assert elo.value == pytest.approx(7.554, abs=5e-4)
    assert (elo.high - elo.low) / 2 == pytest.approx(6.838, abs=5e-4)
    assert superiority(quarters(FISHTEST), 1 / 4) == pytest.approx(0.98485, abs=5e-6)
    assert Sprt(0, 2).log_likelihood_ratio(FISHTEST) == pytest.approx(1.0757, abs=5e-5)
    assert Sprt(0, 2).bounds == pytest.approx((-2.944, 2.944), abs=5e-4)


@pytest.mark.parametrize("deals", [20, 1000])
@pytest.mark.parametrize(
    "chances",
    [
        *map(independent_games, (0.5, 0.65, 0.9, 0.95)),
        np.divide(FISHTEST, sum(FISHTEST)),
        np.array([0.02, 0, 0.93, 0, 0.05]),
        np.array([0, 0, 0.9, 0, 0.1]),
        np.array([0.25, 0, 0, 0, 0.75]),
    ],
)
def test_score_intervals_cover_the_truth(chances, deals):
    matches = np.random.default_rng(0).multinomial(deals, chances, 3000).tolist()
    assert_honest(map(functools.cache(pair_score), map(tuple, matches)), chances @ PAIR_SCORES, deals)


@pytest.mark.parametrize("deals", [20, 1000])
def test_tripeaks_intervals_cover_the_truth(deals):
    greedy, random = match("tripeaks", "greedy", "random", deals=5000, workers=0, block_size=1000).per_deal.T
    samples = np.random.default_rng(0).integers(len(greedy), size=(1500, deals))
    for values, least in ((greedy, 0), (random, 0), (random - greedy, -TRIPEAKS.most_score)):
        means = (Mean(least, TRIPEAKS.most_score, TRIPEAKS.score_reach).add(values[sample]) for sample in samples)
        assert_honest((mean.estimate() for mean in means), values.mean(), deals)
    ratios = (Ratio().add(random[sample], greedy[sample]).estimate() for sample in samples)
    assert_honest(ratios, random.sum() / greedy.sum(), deals)


def test_a_sweep_and_all_ties_leave_room_for_doubt():
    clopper_pearson = 0.025 ** (1 / 20)
    assert pair_score([0, 0, 0, 0, 20]).interval == pytest.approx((clopper_pearson, 1))
    assert pair_score([0, 0, 20, 0, 0]).interval == pytest.approx((clopper_pearson / 2, 1 - clopper_pearson / 2))
    assert pair_score([0, 0, 0, 0, 1]).interval == pytest.approx((0.025, 1))
    assert pair_elo([0, 0, 0, 0, 20]).as_json() == {"value": None, "interval": [pytest.approx(277.4, abs=0.1), None]}
    assert superiority(quarters([0, 0, 20, 0, 0]), 1 / 4) == 0.5
    assert superiority(quarters([0, 0, 0, 0, 1]), 1 / 4) < 0.75


def test_an_estimate_formats_like_a_number():
    assert f"{Estimate(0.521, 0.5, 0.542):.1%}" == "52.1% [50.0%, 54.2%]"


@pytest.mark.parametrize(("elo", "wrong"), [(0, "accepted"), (80, "rejected")])
def test_the_sequential_test_keeps_its_error_rates(elo, wrong):
    rng, chances = np.random.default_rng(0), independent_games(expected_score(elo))
    verdict, verdicts = functools.cache(Sprt(0, 80).verdict), []
    for _ in range(1500):
        counts = np.zeros(5, int)
        while verdict(tuple(counts.tolist())) == "undecided":
            counts += rng.multinomial(1 + counts.sum() // 16, chances)
        verdicts.append(verdict(tuple(counts.tolist())))
    assert 0.02 < verdicts.count(wrong) / len(verdicts) <= 0.05


@pytest.mark.parametrize("arguments", [(5, 5), (10, 0), (0, math.nan), (0, 1e9), (0, 5, 0), (0, 5, 0.05, 0.5)])
def test_a_senseless_sequential_test_is_refused(arguments):
    with pytest.raises(ValueError, match=r"sequential test|error rates"):
        Sprt(*arguments)


def round_robin(rng, elos, deals):
    """Half of all games are settled by luck that every pairing shares."""
    results = RoundRobin(len(elos), Scale.of(TOWER_POKER))
    chances = np.array([expected_score(elos[a] - elos[b]) for a, b in results.pairings])
    shape = (2, deals, len(chances))
    luck = np.where(rng.random(shape) < 0.5, rng.random((2, deals, 1)), rng.random(shape))
    results.add(2 * (luck < chances).sum(axis=0))
    return results


@pytest.mark.parametrize(
    ("elos", "deals"), [([0, 100, -50], 20), ([0, 100, -50], 1000), ([0, 400, 700], 1000), ([0, -1000, 300], 20)]
)
def test_rating_intervals_cover_the_truth(elos, deals):
    rng = np.random.default_rng(0)
    assert_honest((round_robin(rng, elos, deals).difference([1], [0]) for _ in range(1000)), elos[1], deals)


def test_a_groups_intervals_cover_its_seeds():
    rng, runs = np.random.default_rng(0), [1, 2, 3]
    tournaments = [round_robin(rng, [0, *rng.normal(100, 60, 3)], 1000) for _ in range(600)]
    assert_honest((results.difference(runs, [0]) for results in tournaments), 100, 1000)
    mean_score = np.mean([expected_score(elo) for elo in rng.normal(100, 60, 20_000)])
    assert_honest((results.score(runs, [[0]]) for results in tournaments), mean_score, 1000)


def test_sweeps_have_finite_ratings_and_open_intervals():
    results = round_robin(np.random.default_rng(0), [0, 9000, -9000], 100)
    best, worst = results.difference([1], [0]), results.difference([2], [0])
    assert 0 < best.low < best.value < best.high == math.inf
    assert -math.inf == worst.low < worst.value < worst.high < 0


@pytest.mark.parametrize(("runs", "deals", "seed_spread"), [(3, 100, 12), (3, 5000, 30), (2, 100, 0), (10, 1000, 12)])
def test_a_groups_mean_covers_both_its_seeds_and_the_deals(runs, deals, seed_spread):
    """Scores as in TriPeaks, where a deal's luck is far more than what tells seeds apart."""
    rng, estimates = np.random.default_rng(0), []
    for _ in range(1000):
        scores = (
            1500 + rng.normal(0, seed_spread, (runs, 1)) + rng.normal(0, 280, deals) + rng.normal(0, 170, (runs, deals))
        )
        estimates.append(GroupMean(runs, 3295, 1000).add(scores.round().astype(int)).estimate())
    assert np.mean([estimate.low <= 1500 <= estimate.high for estimate in estimates]) >= 0.94
    # With enough seeds, Student's factor no longer makes it much wider than it need be.
    ideal = 1.96 * math.sqrt(seed_spread**2 / runs + 280**2 / deals + 170**2 / (runs * deals))
    assert runs < 10 or np.mean([estimate.high - estimate.low for estimate in estimates]) / 2 < 1.1 * ideal


def test_a_thousand_runs_overflow_nothing():
    scores = np.random.default_rng(0).integers(3295, size=50)
    many = GroupMean(1000, 3295).add([scores] * 1000).estimate()
    assert many.interval == pytest.approx(GroupMean(1, 3295).add([scores]).estimate().interval)
