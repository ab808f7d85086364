from collections import Counter
from itertools import chain, combinations, pairwise

import numpy as np
import pytest
import treys

from peaktower.evaluators import CARD_NAMES, Category, card_names, evaluate, evaluate_many
from peaktower.evaluators.cards.strength import CATEGORY_OF, rank_masks

WILD, RED, BLACK = 52, 53, 54


def every_set(size):
    return np.fromiter(chain.from_iterable(combinations(range(52), size)), np.uint8).reshape(-1, size)


def with_joker(fours, joker):
    return np.column_stack([fours, np.full(len(fours), joker, np.uint8)])


def test_every_plain_hand_is_ordered_as_treys_orders_it():
    peer, cards = treys.Evaluator(), [treys.Card.new(name) for name in CARD_NAMES[:52]]
    theirs = np.fromiter((peer.evaluate(list(hand), []) for hand in combinations(cards, 5)), np.int16)
    ours = evaluate_many(every_set(5))
    assert len(ours) == 2_598_960
    # treys numbers its 7,462 classes from the best down.
    by_class = np.zeros(7463, np.int16)
    by_class[theirs] = ours
    assert (by_class[theirs] == ours).all()
    assert (np.diff(by_class[1:]) < 0).all()
    assert np.bincount(CATEGORY_OF[ours]).tolist() == [1302540, 1098240, 123552, 54912, 10200, 5108, 3744, 624, 40]


def test_every_joker_hand_equals_its_best_substitution_on_the_plain_hands_scale(plain_rating):
    fours, strength_by_rating = every_set(4), {}
    # Substitution sees only the four ranks and, if they share one, the suit.
    suits = fours // 13
    shared_suit = np.where((suits == suits[:, :1]).all(axis=1), suits[:, 0], 4)
    kinds = np.sort(fours % 13) @ 13 ** np.arange(4) + shared_suit.astype(int) * 13**4
    _, examples, kind_of = np.unique(kinds, return_index=True, return_inverse=True)
    for joker in (WILD, RED, BLACK):
        hands = with_joker(fours, joker)
        strengths = evaluate_many(hands)
        assert (strengths == strengths[examples][kind_of]).all()
        for hand, strength in zip(hands[examples].tolist(), strengths[examples].tolist(), strict=True):
            assert strength_by_rating.setdefault(plain_rating(hand), strength) == strength, card_names(hand)
    plain = every_set(5)
    strengths, examples = np.unique(evaluate_many(plain), return_index=True)
    for hand, strength in zip(plain[examples].tolist(), strengths.tolist(), strict=True):
        assert strength_by_rating.setdefault(plain_rating(hand), strength) == strength, card_names(hand)
    ordered = sorted(strength_by_rating.items())
    assert all(weaker < stronger for (_, weaker), (_, stronger) in pairwise(ordered))
    assert all(CATEGORY_OF[strength] == category for (category, _), strength in ordered)


def test_the_wild_jokers_categories():
    counts = Counter(CATEGORY_OF[evaluate_many(with_joker(every_set(4), WILD))].tolist())
    assert {Category(category).name: count for category, count in counts.items()} == {
        "FIVE_OF_A_KIND": 13,
        "STRAIGHT_FLUSH": 164,
        "FOUR_OF_A_KIND": 2_496,
        "FULL_HOUSE": 2_808,
        "FLUSH": 2_696,
        "STRAIGHT": 10_332,
        "THREE_OF_A_KIND": 82_368,
        "PAIR": 169_848,
    }


def test_the_joker_becomes_an_allowed_card_that_makes_the_hand(plain_rating):
    rng = np.random.default_rng(0)
    for trial in range(600):
        joker, pool = WILD + trial % 3, np.arange(13) + 13 * rng.integers(4) if trial % 2 else 52
        cards = rng.permutation([*rng.choice(pool, 4, replace=False), joker]).tolist()
        hand = evaluate(cards)
        assert hand.cards == tuple(hand.joker_became if card == joker else card for card in cards)
        assert CARD_NAMES[hand.joker_became][1] in {WILD: "cdhs", RED: "dh", BLACK: "cs"}[joker]
        assert plain_rating(hand.cards) == plain_rating(cards)
        assert hand.strength == evaluate_many([cards])[0]


@pytest.mark.parametrize(
    ("cards", "category"),
    [
        ("As Ks 9s 5s Xb", "FLUSH"),
        ("As Ks 9s 5s Xr", "PAIR"),
        ("7c 7d 7h 7s Xr", "FIVE_OF_A_KIND"),
        ("Ac 2d 3h 4s 5s", "STRAIGHT"),
        ("Qc Kd Ah 2s 3s", "HIGH_CARD"),
        ("2h 3h 4h 5h Xr", "STRAIGHT_FLUSH"),
        ("2h 3h 4h 5h Xb", "STRAIGHT"),
    ],
)
def test_categories(cards, category):
    assert evaluate(cards).category.name == category


def test_hands_compare_by_strength_alone():
    assert evaluate("As Ks 9s 5s Xb") > evaluate("Ah Kh Qh Jh 9h")
    assert evaluate("Ac 2d 3h 4s 5s") < evaluate("2c 3d 4h 5s 6s")
    assert evaluate("Ac Kd 9h 4s 2s") == evaluate("As Kh 9d 4c 2c")
    assert str(evaluate("As Ks 9s 5s Xb")) == "flush (As Ks 9s 5s As)"


def test_many_hands_may_come_in_any_form():
    rows = [[0, 1, 2, 3, 4], [51, 38, 25, 12, 52]]
    expected = [evaluate(row).strength for row in rows]
    arrays = [np.array(rows, dtype) for dtype in (np.uint8, np.int8, np.int64, np.uint64, ">i2")]
    for hands in (*arrays, np.asfortranarray(rows), rows, iter(rows), [card_names(row) for row in rows]):
        assert evaluate_many(hands).tolist() == expected
    assert evaluate_many([]).shape == evaluate_many(np.zeros((0, 5), int)).shape == (0,)


@pytest.mark.parametrize(
    ("hand", "cause"),
    [
        ([0, 1, 2, 3, 3], "repeated card: 5c"),
        ([0, 1, 2, 52, 53], "one joker at most"),
        ([0, 1, 2, 52, 52], "repeated card: Xw"),
        ([0, 1, 2, 3, 55], "55 is not a card"),
        ([0, 1, 2, 3, -1], "-1 is not a card"),
        ([0, 1, 2, 3, 260], "260 is not a card"),
        ([0, 1, 2, 3, 4.5], "is not a card"),
        ([0, 1, 2, 3], "five cards"),
    ],
)
def test_a_bad_hand_is_refused_by_both_functions(hand, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(hand)
    with pytest.raises(ValueError, match=cause):
        evaluate_many([[5, 6, 7, 8, 9], hand])


def test_many_hands_need_two_dimensions():
    with pytest.raises(ValueError, match=r"\(N, 5\)"):
        evaluate_many([0, 1, 2, 3, 4])


@pytest.mark.parametrize("count", [0, 3, 4, 11])
def test_masks_are_ranked_as_their_cards_are(count):
    hands = np.random.default_rng(count).random((count, 52)).argsort(axis=1)[:, :5]
    strengths = np.zeros(count, np.int16)
    rank_masks((1 << hands).sum(axis=1), strengths)
    assert strengths.tolist() == evaluate_many(hands).tolist()
