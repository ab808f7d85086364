"""What each side of tower poker can still become, as far as the mover's view tells. Sets of cards are masks."""

import enum
import functools
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, Self

from peaktower.agents.tower_poker.endgame import fill_range
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.rules import DRAW, JOKER, SIDE_SIZE, TAKE
from peaktower.evaluators.cards import DECK_SIZE, RANKS, cards_in, mask_of
from peaktower.evaluators.cards.ranking import Category, rank_hand
from peaktower.evaluators.cards.strength import CATEGORY_OF, STRONGEST, UNFINISHED

# Eight cards, of every suit and spread over the ranks. A few fillings from these show most towers to be open.
_SOME_CARDS = mask_of(range(0, DECK_SIZE, 7))
_ALL_CARDS = -1


class Standing(enum.StrEnum):
    """Whether a tower's winner is certain, however both sides are filled."""

    LOST = enum.auto()
    OPEN = enum.auto()
    WON = enum.auto()


class Span(NamedTuple):
    """The lowest and the highest strength that a side can end with."""

    weakest: int
    strongest: int


class Supply(NamedTuple):
    """The cards with which a player may fill a side."""

    #: Known to be in the hand or in reserve.
    held: int
    #: Those that the player may yet get, or may hold unseen, and how many of them at most.
    possible: int
    most: int

    def within(self, cards: int) -> "Supply":
        return Supply(self.held & cards, self.possible & cards, self.most)

    def without(self, card: int) -> "Supply":
        return self.within(~(1 << card))

    def getting(self, card: int) -> "Supply":
        assert self.most > 0
        return Supply(self.held | (1 << card), self.possible & ~(1 << card), self.most - 1)


@dataclass(frozen=True)
class Prospects:
    """The board and both players' supplies, from the point of view of one player."""

    ours: tuple[int, ...]
    theirs: tuple[int, ...]
    our_supply: Supply
    their_supply: Supply

    @classmethod
    def of(cls, view: TowerPokerView) -> Self:
        """For the mover, from the mover's view."""
        state, seat, other = view.state, view.to_move, 1 - view.to_move
        held = [int(hand) for hand in state["hand"]]
        for player, joker in enumerate(state["joker"].tolist()):
            held[player] |= 1 << joker if state["in_reserve"][player] else 0
        unseen, offered = rules.unseen_cards(state), 0 if view.face_up is None else 1 << view.face_up
        # The players draw in turn, and the opponent draws first if the mover has drawn already.
        draws = view.hidden_left + bool(offered)
        our_draws = (draws + (not view.placing)) // 2
        their_draws = draws - our_draws
        unknown = view.hand_counts[other] - int(state["hand"][other]).bit_count()
        return cls(
            tuple(state["side"][seat].tolist()),
            tuple(state["side"][other].tolist()),
            Supply(held[seat], (offered | (unseen if view.hidden_left else 0)) if our_draws else 0, our_draws),
            Supply(held[other], unseen | (offered if their_draws else 0), unknown + their_draws),
        )

    def reversed(self) -> Self:
        """For the other player, with no more knowledge."""
        return type(self)(self.theirs, self.ours, self.their_supply, self.our_supply)

    def getting(self, card: int) -> Self:
        return replace(self, our_supply=self.our_supply.getting(card), their_supply=self.their_supply.without(card))

    def placing(self, card: int, tower: int) -> Self:
        sides = tuple(side | ((each == tower) << card) for each, side in enumerate(self.ours))
        return replace(self, ours=sides, our_supply=self.our_supply.without(card))

    def after(self, view: TowerPokerView, action: int) -> Self:
        if action == DRAW:
            return self
        if action == TAKE:
            return self.getting(int(view.state["face_up"]))
        return self.placing(*placed(view, action))

    def standing(self, tower: int) -> Standing:
        return _standing(self.ours[tower], self.our_supply, self.theirs[tower], self.their_supply)

    def their_span(self, tower: int) -> Span:
        return span(self.theirs[tower], self.their_supply)


def placed(view: TowerPokerView, action: int) -> tuple[int, int]:
    """A placement's card and tower. A joker has the number of its colour."""
    card, tower = rules.card_and_tower(action)
    return int(view.state["joker"][view.to_move]) if card == JOKER else card, tower


@functools.lru_cache(maxsize=4096)
def _standing(our_side: int, our_supply: Supply, their_side: int, their_supply: Supply) -> Standing:
    for cards in (our_supply.held | their_supply.held | _SOME_CARDS, _ALL_CARDS):
        ours, theirs = span(our_side, our_supply.within(cards)), span(their_side, their_supply.within(cards))
        if ours.strongest >= theirs.weakest and theirs.strongest >= ours.weakest:
            return Standing.OPEN
    return Standing.LOST if ours.strongest < theirs.weakest else Standing.WON


@functools.lru_cache(maxsize=4096)
def span(side: int, supply: Supply) -> Span:
    """If the supply cannot fill the side, its weakest is above every hand and its strongest below."""
    room = SIDE_SIZE - side.bit_count()
    from_hand = max(room - supply.most, 0)
    weakest, strongest = STRONGEST + 1, UNFINISHED
    for chosen in map(mask_of, combinations(cards_in(supply.held), from_hand)):
        low, high, _ = fill_range(side | chosen, (supply.held ^ chosen) | supply.possible, room - from_hand)
        weakest, strongest = min(weakest, low), max(strongest, high)
    return Span(weakest, strongest)


def category_of(strength: int) -> Category:
    return Category(CATEGORY_OF[strength])


@functools.lru_cache(maxsize=4096)
def hand_so_far(side: int) -> Category:
    """A full side's hand, or else what its matching ranks make, with a joker joining the largest group."""
    if side.bit_count() == SIDE_SIZE:
        return category_of(span(side, Supply(0, 0, 0)).strongest)
    ranks = ranks_of(side)
    ranks += [rank for rank, _ in Counter(ranks).most_common(side.bit_count() - len(ranks))]
    return rank_hand([*ranks, *range(-SIDE_SIZE, -len(ranks))], suited=False)[0]


def ranks_of(cards: int) -> list[int]:
    """A joker has none."""
    return [card % RANKS for card in cards_in(cards) if card < DECK_SIZE]
