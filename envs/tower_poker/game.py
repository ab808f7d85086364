"""Tower poker from Python: a game and its views."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from peaktower.envs.game import Game, View
from peaktower.envs.layout import Layout
from peaktower.envs.pictures.tower_poker_text import describe
from peaktower.envs.tower_poker import observation, rules
from peaktower.envs.tower_poker.position import TowerPokerPosition, draw_number
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, JOKER, MODES, TAKE
from peaktower.envs.tower_poker.variants import Variant, VariantOptions
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, NO_CARD, Cards, cards_in, mask_names, parse_deck
from peaktower.evaluators.checks import flag, flags, known_name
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
#: By a card's number. `NO_CARD` counts from the end.
_SEEN = (*CARD_NAMES, "?")


def joker_cards(colours: Sequence[str | None]) -> list[int]:
    """As a state's `joker` holds them."""
    return [JOKERS[colour] if colour else NO_CARD for colour in colours]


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

    def information_state(self) -> str:
        seat, jokers, hands, (left, right) = self.seat, self.jokers, self.field("hand"), self.field("side")
        towers = [f"{mask_names(left[tower])} / {mask_names(right[tower])}" for tower in range(self.field("towers"))]
        facts = ["spectator" if seat is None else f"seat {seat}"]
        if jokers[0]:
            facts.append(f"jokers {jokers[0]} {jokers[1]}")
        facts.append(f"hands {mask_names(hands[0])} / {mask_names(hands[1])}")
        if seat is not None and (shown := self.field("known")[seat]):
            facts.append(f"shown {mask_names(shown)}")
        facts.append(f"face up {_SEEN[self.field('face_up')]}; towers {', '.join(towers)}; moves {self._moves_seen()}")
        return "; ".join(facts)

    def _moves_seen(self) -> str:
        """Each draw comes with the card that was offered, and with the one that was drawn."""
        history, offered, drawn = self.field("history"), self.field("face_up_history"), self.field("drawn")
        names, moves, seat = self.action_names, [], self.to_move
        for move in reversed(range(self.field("moves"))):
            if (action := history[move]) >= FIRST_PLACEMENT:
                moves.append(names[action])
                seat = 1 - seat
            elif action == TAKE:
                moves.append(f"({_SEEN[offered[move]]}) take")
            else:
                moves.append(f"({_SEEN[offered[move]]}) draw {_SEEN[drawn[seat][draw_number(move)]]}")
        return ", ".join(moves[::-1])

    def layout(self, **options: bool) -> Layout:
        return observation.layout(**flags(options, observation.OPTIONS))


class TowerPoker(_Drawn, Game[TowerPokerView]):
    """A game of tower poker, hidden cards included. `Game` and `TowerPokerPosition` have its other members.

    Args:
        mode: "classic", or the joker modes "wild", "split" and "random".
        seed: Chooses whichever of `deck` and `jokers` is not given. `None` gives a fresh deal.
        deck: All the cards, 52 in the full game, in dealing order, as numbers or text.
        jokers: Each seat's "wild", "red" or "black".
        full_board: Play on until the board is full, even after the winner is certain.
        **variant: `variant="tiny"` or `"small"` names a preset. `towers`, `side_size`, `ranks`, `suits`, `hand_size`
            and `open_hands` change it, or the full game.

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
        full_board: bool = False,
        **variant: Unpack[VariantOptions],
    ) -> None:
        self.states = np.zeros(1, rules.STATE)
        state = self.state
        state["mode"] = MODES.index(known_name(mode, MODES, "mode"))
        (sizes := Variant.of(**variant)).write(state)
        if mode in ("split", "random") and sizes.suits < 2:
            raise ValueError(f"the jokers of {mode} mode are red and black, so it needs at least two suits")
        state["full_board"] = flag(full_board, "full_board")
        rules.deal(state, fold(seed_key(seed), 0))
        if deck is not None:
            state["deck"][-sizes.cards.bit_count() :] = parse_deck(deck, sizes.cards)
        if jokers is not None:
            if not isinstance(jokers, Sequence | np.ndarray) or tuple(jokers) not in JOKER_PAIRS[mode]:
                allowed = " or ".join(map(repr, JOKER_PAIRS[mode]))
                raise ValueError(f"the jokers of {mode} mode are {allowed}, not {jokers!r}")
            state["joker"] = joker_cards(jokers)
        if deck is not None or jokers is not None:
            rules.start(state)

    @property
    def deck(self) -> list[int]:
        return super().deck[-self.field("cards").bit_count() :]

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
        if tower >= self.state["towers"]:
            return f"this variant has no tower {tower + 1}"
        if (rules.placeable_cards(self.state) >> card) & 1:
            return f"the side of tower {tower + 1} is full"
        return "there is no joker in reserve" if card == JOKER else f"{CARD_NAMES[card]} is not in the hand"


TowerPokerView.game_type = TowerPoker
