import pytest

from peaktower.arena.ratings import Rating


def test_glickmans_worked_example():
    after = Rating(1500, 200, 0.06).after([(Rating(1400, 30), 1), (Rating(1550, 100), 0), (Rating(1700, 300), 0)])
    # The paper rounds as it goes.
    assert (after.rating, after.deviation) == pytest.approx((1464.06, 151.52), abs=0.01)
    assert after.volatility == pytest.approx(0.05999, abs=1e-5)


def test_a_rating_is_provisional_from_a_deviation_of_110():
    assert [str(Rating()), str(Rating(1612.4, 110)), str(Rating(1612.4, 109.9))] == ["1500?", "1612?", "1612"]


def test_a_period_without_results_only_widens_the_deviation():
    assert Rating(1700, 50).after([]) == Rating(1700, pytest.approx(51.075, abs=1e-3))
    assert Rating().after([]) == Rating()


def test_a_great_upset_raises_the_volatility():
    after = Rating(1000, 40).after([(Rating(3000, 40), 1)])
    assert 1005 < after.rating < 1015 and 0.06 < after.volatility < 0.061
