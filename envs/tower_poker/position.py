"""What can be read from a game of tower poker and from a view alike, and the names of its moves."""

import functools
from itertools import accumulate
from typing import Any

from peaktower.envs.engine import Engine
from peaktower.envs.game import Position
from peaktower.envs.state import States
from peaktower.envs.tower_poker import observation, rewards, rules
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, JOKER, MODES, SEATS, TOWERS
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, NO_CARD, cards_in, mask_of, parse_card
from peaktower.evaluators.cards.hands import Hand
from peaktower.evaluators.cards.sides import evaluate_side
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.compiling import kernel

_COLOURS = {card: colour for colour, card in JOKERS.items()}
#: By the result of seat 0.
_WINNERS = {1.0: 0, 0.5: None, 0.0: 1}
_DRAW_NAMES = ("draw", "take")
_TOWER_NAMES = [str(tower + 1) for tower in range(TOWERS)]
_ACTION_NAMES = (*_DRAW_NAMES, *(f"{card}>{tower}" for card in (*CARD_NAMES[:JOKER], "X") for tower in _TOWER_NAMES))
# For loops over a history, where a look-up is several times quicker than a kernel's call.
card_and_tower, draw_number = functools.cache(rules.card_and_tower), functools.cache(rules.draw_number)


@kernel
def _tower_points(states: States, tower: int) -> tuple[float, float]:
    return rules.tower_half_points(states[0], 0, tower) / 2, rules.tower_half_points(states[0], 1, tower) / 2


class TowerPokerPosition(Position):
    """What a game of tower poker and its views have in common. Every tuple has one entry for each seat."""

    name = "tower-poker"
    engine = Engine(rules, observation, rewards)

    @property
    def settings(self) -> dict[str, Any]:
        return {"mode": self.mode, **self.variant.settings, "full_board": self.field("full_board")}

    @property
    def variant(self) -> Variant:
        """Its `towers`, `side_size`, `ranks`, `suits`, `hand_size` and `open_hands`."""
        return Variant.of_state(self.state)

    @property
    def mode(self) -> str:
        """The joker mode: "classic", "wild", "split" or "random"."""
        return MODES[self.field("mode")]

    @property
    def placing(self) -> bool:
        """Whether the mover must place a card, rather than draw one."""
        return self.field("placing")

    @property
    def points(self) -> tuple[float, ...]:
        """The tower points so far: 1 for each tower won, and 0.5 for each tie."""
        return tuple(half / 2 for half in self.field("half_points"))

    @property
    def winner(self) -> int | None:
        """The seat that won; `None` for a draw and while the game goes on."""
        return _WINNERS[rules.result(self.state, 0)] if self.over else None

    @property
    def hands(self) -> tuple[list[int], ...]:
        """The cards in each hand. A view lists only those that the viewer knows."""
        return tuple(map(cards_in, self.field("hand")))

    @property
    def hand_counts(self) -> tuple[int, ...]:
        """The number of cards in each hand, hidden ones included."""
        return tuple(self.field("hand_count"))

    @property
    def known(self) -> tuple[list[int], ...]:
        """The cards that were taken face up and are still in each hand, and all of an open hand."""
        return tuple(map(cards_in, self.field("known")))

    @property
    def face_up(self) -> int | None:
        """The card that may be taken; `None` once the draws are over."""
        return None if (card := self.field("face_up")) == NO_CARD else card

    @property
    def face_up_history(self) -> list[int | None]:
        """The card that lay face up before each move of `history`."""
        cards = self.field("face_up_history")[: self.field("moves")]
        return [None if card == NO_CARD else card for card in cards]

    @property
    def drawn(self) -> tuple[list[int | None], ...]:
        """The cards that each seat has drawn hidden, in order. A view has `None` for those that it hides."""
        draws: tuple[list[int | None], ...] = ([], [])
        cards = self.field("drawn")
        for move, (seat, action) in enumerate(zip(self.movers, self.history, strict=True)):
            if action == DRAW:
                card = cards[seat][draw_number(move)]
                draws[seat].append(None if card == NO_CARD else card)
        return draws

    @property
    def movers(self) -> list[int]:
        """The seat that made each move of `history`."""
        turns = list(accumulate((action >= FIRST_PLACEMENT for action in self.history), initial=0))
        return [(self.to_move + turns[-1] - before) % SEATS for before in turns[:-1]]

    @property
    def hidden_left(self) -> int:
        """The number of cards in the hidden deck."""
        return self.field("hidden_left")

    @property
    def hidden_deck(self) -> list[int | None]:
        """The hidden deck's cards in drawing order. In a view they are all `None`."""
        return self._last_cards(self.hidden_left)

    @property
    def jokers(self) -> tuple[str | None, ...]:
        """Each seat's "wild", "red", "black" or `None`."""
        return tuple(map(_COLOURS.get, self.field("joker")))

    @property
    def jokers_in_reserve(self) -> tuple[bool, ...]:
        """Whether each seat has a joker that it has not placed."""
        return tuple(map(bool, self.field("in_reserve")))

    @property
    def sides(self) -> tuple[list[list[int]], ...]:
        """Each seat's `side` of every tower."""
        towers, jokers, seat = range(self.field("towers")), self.field("joker"), self.to_move
        sides: tuple[list[list[int]], ...] = [[] for _ in towers], [[] for _ in towers]
        for action in reversed(self.history):
            if action >= FIRST_PLACEMENT:
                (card, tower), seat = card_and_tower(action), 1 - seat
                sides[seat][tower].insert(0, jokers[seat] if card == JOKER else card)
        for own, masks in zip(sides, self.field("side"), strict=True):
            for cards, mask in zip(own, masks, strict=False):
                if len(cards) < mask.bit_count():  # a typed position has cards from before its history
                    cards[:0] = cards_in(mask & ~mask_of(cards))
        return sides

    def side(self, seat: int, tower: int) -> list[int]:
        """A seat's cards at a tower, in the order of placing. A joker has its own number, from 52 to 54.

        Args:
            seat: 0 or 1.
            tower: From 0 to 4.

        Raises:
            ValueError: There is no such seat or tower.
        """
        return self.sides[whole_number(seat, 0, SEATS - 1, "a seat")][self._tower_number(tower)]

    def side_hand(self, seat: int, tower: int) -> Hand | None:
        """The poker hand of `side(seat, tower)`, or `None` while it has room."""
        cards = self.side(seat, tower)
        return evaluate_side(cards, self.field("cards")) if len(cards) == self.field("side_size") else None

    def tower_points(self, tower: int) -> tuple[float, ...]:
        """What each seat got from a tower, numbered from 0 to 4. It is (0, 0) until the tower is decided."""
        return _tower_points(self.states, self._tower_number(tower))

    def _tower_number(self, tower: int) -> int:
        return whole_number(tower, 0, self.field("towers") - 1, "a tower")

    @property
    def action_names(self) -> tuple[str, ...]:
        return _ACTION_NAMES

    def parse_action(self, text: str) -> int:
        name, _, tower = (part.strip().lower() for part in text.partition(">"))
        if name in _DRAW_NAMES and not tower:
            return _DRAW_NAMES.index(name)
        if tower not in _TOWER_NAMES:
            raise ValueError(f"{text[:20]!r} is not a move: write draw, take, or a card and a tower 1-5, as in As>3")
        return rules.placement(JOKER if name == "x" else min(parse_card(name), JOKER), int(tower) - 1)
