import numpy as np
import pytest

from peaktower.evaluators import CARD_NAMES, card_names, parse_card, parse_cards, parse_deck


def test_the_numbering():
    assert parse_cards("2c Ac 2d 2h As Xw Xr Xb") == [0, 12, 13, 26, 51, 52, 53, 54]
    assert [parse_card(name) for name in CARD_NAMES] == list(range(55))


@pytest.mark.parametrize("card", ["Th", "10h", "TH", "th", "10♥", "T♡", "10♥\ufe0f", " Th\r\n", 34, np.uint8(34)])
def test_a_card_as_people_type_it(card):
    assert parse_card(card) == 34


@pytest.mark.parametrize(
    "cards",
    ["As 10h", "As,Th", "As, Th,", "\ufeffAs\r\nTh\r\n", "As;\tTh", "As\xa0Th", "['As', 'Th']", ["As", 34]],
)
def test_cards_as_people_type_them(cards):
    assert parse_cards(cards) == [51, 34]


@pytest.mark.parametrize(
    "card", ["", "34", "7", "10", "1h", "Ax", "AsKs", "X", 55, -1, 1.0, True, None, np.array([1, 2])]
)
def test_what_is_no_card(card):
    with pytest.raises(ValueError, match="is not a card"):
        parse_card(card)


@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        (range(51), "not 51; missing: As"),
        ([*range(51), 0], "repeated card: 2c"),
        ([*range(51), 52], "no jokers, but this one has Xw"),
        (7, "text or a sequence"),
        pytest.param("As " * 100_000, "at most 10,000 characters", id="oversized"),
    ],
)
def test_a_bad_deck_names_the_cause(deck, cause):
    with pytest.raises(ValueError, match=cause):
        parse_deck(deck)


def test_a_deck_keeps_its_order():
    deck = np.random.default_rng(0).permutation(52)
    assert parse_deck(card_names(deck)).tolist() == deck.tolist()


def test_a_numeral_in_text_is_named_and_never_read_as_a_number():
    with pytest.raises(ValueError, match="'51' is not a card"):
        parse_cards("[51, 34]")
