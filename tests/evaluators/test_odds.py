from collections import Counter
from itertools import combinations
from math import comb

import numpy as np
import pytest

from peaktower.evaluators import Category, category_odds, parse_cards, showdown_odds
from peaktower.evaluators.cards import FULL_DECK, mask_of, odds


def test_an_empty_side_has_the_known_frequencies_of_poker_hands():
    counts = [1_302_540, 1_098_240, 123_552, 54_912, 10_200, 5_108, 3_744, 624, 40, 0]
    assert category_odds("") == {
        category: count / comb(52, 5) for category, count in zip(Category, counts, strict=True)
    }


def random_case(seed):
    """Two sides, with a joker now and then, and a few cards to fill them from."""
    rng = np.random.default_rng(seed)
    deck = rng.permutation([13 * suit + rank for suit in range(4) for rank in range(6)]).tolist()
    sides = [deck[start : start + rng.integers(2, 6)] for start in (0, 5)]
    for side in sides:
        side[0] = int(rng.choice([side[0], side[0], 52, 53, 54]))
    return *sides, deck[10:17]


def fillings(side, cards):
    return [[*side, *more] for more in combinations([card for card in cards if card not in side], 5 - len(side))]


@pytest.mark.parametrize("seed", range(15))
def test_both_odds_agree_with_plain_counting(seed, plain_rating):
    side, other, cards = random_case(seed)
    categories = Counter(plain_rating(hand)[0] for hand in fillings(side, cards))
    assert category_odds(side, cards) == {each: categories[each] / categories.total() for each in Category}

    outcomes = Counter()
    for ours in fillings(side, cards):
        for theirs in fillings(other, [card for card in cards if card not in ours]):
            mine, yours = plain_rating(ours), plain_rating(theirs)
            outcomes[(mine > yours) - (mine < yours)] += 1
    found = showdown_odds(side, other, cards)
    assert found.exact
    assert [found.win, found.tie, found.loss] == [outcomes[sign] / outcomes.total() for sign in (1, 0, -1)]


def test_sampled_odds_repeat_and_their_error_covers_the_truth():
    sides, counts = ("Ah Kh 9h", "7c Xb"), np.zeros(3, np.int64)  # with 17 million fillings
    ours, theirs = (mask_of(parse_cards(side)) for side in sides)
    pool = FULL_DECK & ~(ours | theirs)
    odds._count_showdowns(ours, theirs, pool, pool, counts)
    sampled = [showdown_odds(*sides, samples=2000, seed=seed) for seed in range(200)]
    assert counts.sum() == 1128 * 15_180 and not sampled[0].exact
    assert sampled[0] == showdown_odds(*sides, samples=2000, seed=0)
    assert 0.92 <= np.mean([abs(each.win - counts[2] / counts.sum()) <= each.error for each in sampled]) < 1


def test_two_empty_sides_are_sampled_and_even():
    found = showdown_odds("", "")
    assert 0 < found.error < 0.003
    assert found.win == pytest.approx(found.loss, abs=2 * found.error)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: category_odds("2c 3c 4c 5c 6c 7c"), "five cards at most"),
        (lambda: category_odds("Xr Xb"), "one joker at most"),
        (lambda: category_odds("2c", "3c 4c 5c"), "4 slots to fill, but only 3"),
        (lambda: category_odds("2c 3c 4c 5c", "5c 6c"), "also among the cards to fill it from: 5c"),
        (lambda: category_odds("2c 3c 4c 5c", "6c Xw"), "never drawn"),
        (lambda: showdown_odds("2c 3c", "3c"), "on both sides: 3c"),
        (lambda: showdown_odds("2c", "3c", samples=0), "samples must be"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
