"""TriPeaks from Python: a game and its view."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from peaktower.envs.game import Game, View
from peaktower.envs.layout import Layout
from peaktower.envs.pictures.tripeaks_text import describe
from peaktower.envs.tripeaks import observation, rules
from peaktower.envs.tripeaks.position import TriPeaksPosition
from peaktower.envs.tripeaks.rows import in_dealing_order
from peaktower.envs.tripeaks.rules import DRAW
from peaktower.evaluators.cards import (
    CARD_NAMES,
    NO_CARD,
    Card,
    Cards,
    cards_in,
    parse_deck,
    split_cards,
    with_suits,
)
from peaktower.evaluators.checks import flag, flags
from peaktower.evaluators.keys import fold, seed_key

if TYPE_CHECKING:
    from peaktower.envs.pictures.canvas import Canvas


def _checked_cards(text: str) -> list[Card]:
    with_suits(text)
    return split_cards(text)


class _Drawn(TriPeaksPosition):
    _describe = describe

    def _draw(self, players: Sequence[str], near_seat: int) -> "Canvas":
        from peaktower.envs.pictures.tripeaks_image import draw  # slow to import

        return draw(self, players, near_seat)


class TriPeaksView(_Drawn, View["TriPeaks"]):
    """What the player may know of a game of TriPeaks. `View` and `TriPeaksPosition` have more members."""

    @property
    def unseen(self) -> list[int]:
        """The cards that may lie face down or in the stock."""
        return cards_in(rules.unseen_cards(self.state))

    def information_state(self) -> str:
        cards = ["?" if card == NO_CARD else CARD_NAMES[card] for card in self.field("deck")]
        return f"deck {' '.join(cards)}; moves {' '.join(map(str, self.history))}"

    def layout(self, **options: bool) -> Layout:
        return observation.layout(all_open=self.field("all_open"), **flags(options, observation.OPTIONS))


class TriPeaks(_Drawn, Game[TriPeaksView]):
    """A game of TriPeaks, hidden cards included. `Game` and `TriPeaksPosition` have its other members.

    Args:
        seed: Chooses the deal, unless `deck` is given. `None` gives a fresh deal.
        deck: All 52 cards, with or without suits: the 28 slots, the open card, and then the stock. Text that
            gives each row a line may have the bottom row first.
        all_open: Views show every card, the stock included.

    Raises:
        ValueError: The seed is not a whole number from 0 up, or the deck is not whole.
    """

    view_type = TriPeaksView

    def __init__(self, seed: int | None = None, *, deck: Cards | None = None, all_open: bool = False) -> None:
        self.states = np.zeros(1, rules.STATE)
        self.state["all_open"] = flag(all_open, "all_open")
        rules.deal(self.state, fold(seed_key(seed), 0))
        if deck is not None:
            cards = in_dealing_order(deck, _checked_cards) if isinstance(deck, str) else deck
            self.state["deck"] = parse_deck(with_suits(cards))
            rules.start(self.state)

    def standing(self, loser: int | None = None) -> dict[str, Any]:
        return {"score": self.score}

    def _why_illegal(self, action: int) -> str:
        if action == DRAW:
            return "the stock is empty"
        if action not in self.board:
            return f"slot {action} is empty"
        if action not in self.face_up_slots:
            return f"the card in slot {action} is covered"
        return f"{self.action_name(action)} is not one rank above or below {CARD_NAMES[self.open_card]}"


TriPeaksView.game_type = TriPeaks
