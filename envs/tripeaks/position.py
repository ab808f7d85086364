"""What can be read from a game of TriPeaks and from a view alike, and the names of its moves."""

from typing import Any

from peaktower.envs.engine import Engine
from peaktower.envs.game import Position
from peaktower.envs.tripeaks import observation, rewards, rules
from peaktower.envs.tripeaks.rules import DRAW, SLOTS
from peaktower.evaluators.cards import (
    CARD_NAMES,
    NO_CARD,
    RANK_NAMES,
    RANKS,
    bare_rank,
    cards_in,
    parse_card,
)

_SLOT_NAMES = tuple(f"slot {slot}" for slot in range(SLOTS))


class TriPeaksPosition(Position):
    """What a game of TriPeaks and its view have in common. Cards are given as their numbers."""

    name = "tripeaks"
    engine = Engine(rules, observation, rewards)

    @property
    def settings(self) -> dict[str, Any]:
        return {"all_open": self.field("all_open")}

    @property
    def score(self) -> int:
        """The points so far."""
        return self.field("score")

    @property
    def streak(self) -> int:
        """Cards played since the last draw."""
        return self.field("streak")

    @property
    def open_card(self) -> int:
        """The card last played or drawn. The next play must be one rank above or below it."""
        return self.field("open_card")

    @property
    def stock_left(self) -> int:
        """The number of cards in the stock."""
        return self.field("stock_left")

    @property
    def stock(self) -> list[int | None]:
        """The stock's cards in drawing order; `None` where a view hides a card."""
        return self._last_cards(self.stock_left)

    @property
    def cleared(self) -> bool:
        """Whether all 28 cards of the board have been played."""
        return not self.field("board")

    @property
    def board(self) -> dict[int, int | None]:
        """The card in each slot that holds one; `None` where a view hides it."""
        cards = self.field("deck")
        return {slot: None if cards[slot] == NO_CARD else cards[slot] for slot in cards_in(self.field("board"))}

    @property
    def face_up_slots(self) -> list[int]:
        """The slots whose cards nothing covers."""
        return cards_in(self.field("face_up"))

    @property
    def action_names(self) -> tuple[str, ...]:
        cards = enumerate(self.field("deck")[:SLOTS])
        return *[_SLOT_NAMES[slot] if card == NO_CARD else CARD_NAMES[card] for slot, card in cards], "draw"

    def parse_action(self, text: str) -> int:
        if (words := text.strip().lower()) == "draw":
            return DRAW
        if words in _SLOT_NAMES:
            return _SLOT_NAMES.index(words)
        if words.isdigit() and bare_rank(text) is None:
            raise ValueError(f"{text[:20]!r} does not name a slot or a card: write it as in 'slot 18' or '7h'")
        if (rank := bare_rank(text)) is not None:
            return self._slot_of_rank(rank, words)
        card, dealt = parse_card(text), self.field("deck")
        for slot in range(SLOTS) if self.field("all_open") else self.face_up_slots:
            if dealt[slot] == card:
                return slot
        raise ValueError(f"{CARD_NAMES[card]} is not face up on the board")

    def _slot_of_rank(self, rank: int, typed: str) -> int:
        slots = [slot for slot in self.face_up_slots if self.field("deck")[slot] % RANKS == rank]
        if not slots:
            raise ValueError(f"no {RANK_NAMES[rank]} is face up on the board")
        # A numeral could also be meant as the slot of that number.
        meanings = {*slots, *(slot for slot in self.face_up_slots if str(slot) == typed)}
        if len(meanings) > 1:
            choices = " or ".join(_SLOT_NAMES[slot] for slot in sorted(meanings))
            raise ValueError(f"{typed!r} could be {choices}: write which")
        return slots[0]
