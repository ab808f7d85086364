"""Cards, the ranking of poker hands with and without jokers, their odds, and the decorator that compiles kernels."""

from peaktower.evaluators import compile_ahead, compile_notice  # noqa: F401
from peaktower.evaluators.cards import CARD_NAMES, card_names, parse_card, parse_cards, parse_deck
from peaktower.evaluators.cards.hands import Hand, evaluate, evaluate_many
from peaktower.evaluators.cards.odds import Showdown, category_odds, showdown_odds
from peaktower.evaluators.cards.ranking import Category
from peaktower.evaluators.cards.strength import strength_of
from peaktower.evaluators.compiling import kernel

__all__ = [
    "CARD_NAMES",
    "Category",
    "Hand",
    "Showdown",
    "card_names",
    "category_odds",
    "evaluate",
    "evaluate_many",
    "kernel",
    "parse_card",
    "parse_cards",
    "parse_deck",
    "showdown_odds",
    "strength_of",
]
