from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from peaktower.evaluators.keys import fold, fold_many, seed_key, shuffle_into
from peaktower.evaluators.urns import take_nth, tally_of


def test_folding_is_splitmix64():
    assert [fold(0, number) % 2**64 for number in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert fold_many(-5, np.arange(3)).tolist() == [fold(-5, number) for number in range(3)]


def test_seeds_of_any_size_and_their_streams_differ():
    keys = [seed_key(0), seed_key(2**64), seed_key(10**500), seed_key(0, "bot"), seed_key(None), seed_key(None)]
    assert len(set(keys)) == len(keys)
    assert seed_key(np.uint8(3)) == seed_key(3)


@pytest.mark.parametrize("seed", [-1, 1.5, "7"])
def test_a_bad_seed(seed):
    with pytest.raises(ValueError, match="a seed must"):
        seed_key(seed)


def test_every_order_of_a_shuffle_is_equally_likely():
    target, orders = np.zeros(4, np.int8), Counter()
    for key in range(24_000):
        shuffle_into(target, 0, 0b101101, key)
        orders[tuple(target.tolist())] += 1
    assert len(orders) == 24
    assert chisquare(list(orders.values())).pvalue > 0.001


def test_an_urn_gives_the_bit_with_so_many_below_it_until_it_is_empty():
    rng = np.random.default_rng(0)
    for share in (0.1, 0.5, 0.9, 1):
        bits = np.flatnonzero(rng.random(63) < share).tolist()
        mask = sum(1 << bit for bit in bits)
        tally = tally_of(mask)
        while bits:
            bit, mask, tally = take_nth(mask, tally, skipped := int(rng.integers(len(bits))))
            assert bit == bits.pop(skipped)
        assert mask == tally == 0
