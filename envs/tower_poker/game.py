"""Tower poker from Python: a game and its views."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from peaktower.envs.game import Game, View
from peaktower.envs.layout import Layout
from peaktower.envs.pictures.tower_poker_text import describe
from peaktower.envs.tower_poker import observation, rules
from peaktower.envs.tower_poker.position import TowerPokerPosition
from peaktower.envs.tower_poker.rules import DRAW, JOKER, MODES, TAKE
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, NO_CARD, Cards, cards_in, parse_deck
from peaktower.evaluators.checks import flag, flags, known_name, whole_number
from peaktower.evaluators.keys import fold, seed_key

if TYPE_CHECKING:
    from peaktower.envs.pictures.canvas import Canvas

#: The pairs of jokers that each mode can deal.
JOKER_PAIRS: dict[str, list[tuple[str | None, str | None]]] = {
    "classic": [(None, None)],
    "wild": [("wild", "wild")],
    "split": [("red", "black"), ("black", "red")],
    "random": [("red", "black"), ("black", "red"), ("red", "red"), ("black", "black")],
}


class _Drawn(TowerPokerPosition):
    _describe = describe

    def _draw(self, players: Sequence[str], near_seat: int) -> "Canvas":
        from peaktower.envs.pictures.tower_poker_image import draw  # slow to import

        return draw(self, players, near_seat)


class TowerPokerView(_Drawn, View["TowerPoker"]):
    """What one seat or a spectator may know of tower poker. `View` and `TowerPokerPosition` have more members."""

    @property
    def hand(self) -> list[int]:
        """The viewer's own cards; none for a spectator."""
        return [] if self.seat is None else self.hands[self.seat]

    @property
    def unseen(self) -> list[int]:
        """The cards that may be in the hidden deck or in another hand."""
        return cards_in(rules.unseen_cards(self.state))

    def layout(self, **options: bool) -> Layout:
        return observation.layout(**flags(options))


class TowerPoker(_Drawn, Game[TowerPokerView]):
    """A game of tower poker, hidden cards included. `Game` and `TowerPokerPosition` have its other members.

    Args:
        mode: "classic", or the joker modes "wild", "split" and "random".
        seed: Chooses whichever of `deck` and `jokers` is not given. `None` gives a fresh deal.
        deck: All 52 cards in dealing order, as numbers or text.
        jokers: Each seat's "wild", "red" or "black".
        hand_size: The cards in a starting hand, from 1 to 7.
        full_board: Play on until the board is full, even after the winner is certain.

    Raises:
        ValueError: An argument is out of range, the deck is not whole, or the mode cannot deal those jokers.
    """

    view_type = TowerPokerView

    def __init__(
        self,
        mode: str = "classic",
        *,
        seed: int | None = None,
        deck: Cards | None = None,
        jokers: Sequence[str | None] | None = None,
        hand_size: int = rules.DEFAULT_HAND_SIZE,
        full_board: bool = False,
    ) -> None:
        self.states = np.zeros(1, rules.STATE)
        state = self.state
        state["mode"] = MODES.index(known_name(mode, MODES, "mode"))
        state["hand_size"] = whole_number(hand_size, 1, rules.MAX_HAND_SIZE, "hand_size")
        state["full_board"] = flag(full_board, "full_board")
        rules.deal(state, fold(seed_key(seed), 0))
        if deck is not None:
            state["deck"] = parse_deck(deck)
        if jokers is not None:
            if not isinstance(jokers, Sequence | np.ndarray) or tuple(jokers) not in JOKER_PAIRS[mode]:
                allowed = " or ".join(map(repr, JOKER_PAIRS[mode]))
                raise ValueError(f"the jokers of {mode} mode are {allowed}, not {jokers!r}")
            state["joker"] = [JOKERS[colour] if colour else NO_CARD for colour in jokers]
        rules.start(state)

    @property
    def deal(self) -> dict[str, Any]:
        return super().deal | ({"jokers": self.jokers} if self.jokers[0] else {})

    def standing(self, loser: int | None = None) -> dict[str, Any]:
        return {"points": self.points, "winner": self.winner if loser is None else 1 - loser}

    def _why_illegal(self, action: int) -> str:
        if action in (DRAW, TAKE):
            return "a card must be placed now" if self.placing else "only the face-up card is left to take"
        if not self.placing:
            return "a turn begins with a draw"
        card, tower = rules.card_and_tower(action)
        if (rules.placeable_cards(self.state) >> card) & 1:
            return f"the side of tower {tower + 1} is full"
        return "there is no joker in reserve" if card == JOKER else f"{CARD_NAMES[card]} is not in the hand"


TowerPokerView.game_type = TowerPoker
