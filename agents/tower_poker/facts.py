"""The kinds of fact in the reasons of tower poker. Towers count from 0, and "they" are the opponent.

A tower is *open* while some way of filling its two sides gives each player a win or a tie.
"""

import enum
from abc import ABC, abstractmethod
from dataclasses import dataclass

from peaktower.agents.advice import Comparison, Fact
from peaktower.agents.advice.phrases import counted, joined, spelt, spoken
from peaktower.agents.advice.prospects import Standing
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE
from peaktower.evaluators.cards.ranking import Category

_RANK_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king", "ace")
_SUIT_WORDS = ("clubs", "diamonds", "hearts", "spades")
#: The hands that are one group of a rank, with its size.
GROUPS = {Category.PAIR: 2, Category.THREE_OF_A_KIND: 3, Category.FOUR_OF_A_KIND: 4, Category.FIVE_OF_A_KIND: 5}
_WITHOUT_ARTICLE = {Category.TWO_PAIR, *GROUPS} - {Category.PAIR}


def _card(card: int) -> str:
    return CARD_NAMES[card] if card < DECK_SIZE else "the joker"


def _hand(category: Category) -> str:
    return category.label if category in _WITHOUT_ARTICLE else f"a {category.label}"


def _percent(chance: float) -> str:
    """Only what is certain reads 0% or 100%."""
    return "under 1%" if 0 < chance < 0.01 else "over 99%" if 0.99 < chance < 1 else f"{chance:.0%}"


def _plural(rank: int) -> str:
    return f"{_RANK_WORDS[rank]}{'es' if _RANK_WORDS[rank].endswith('x') else 's'}"


def _group(size: int, rank: int) -> str:
    return f"{'a pair of' if size == 2 else spelt(size)} {_plural(rank)}"


@dataclass(frozen=True)
class Gain(ABC):
    """What one more card gives a player. A gain on a side is on an open tower, and does not lose it."""

    @abstractmethod
    def words(self) -> str: ...


@dataclass(frozen=True)
class BetterHand(Gain):
    """The side rises to a category that it was not sure of without the card."""

    tower: int
    category: Category
    #: The group's rank, if the hand is one group.
    rank: int | None

    def words(self) -> str:
        hand = _hand(self.category) if self.rank is None else _group(GROUPS[self.category], self.rank)
        return f"{hand} on tower {self.tower + 1}"


@dataclass(frozen=True)
class FlushDraw(Gain):
    """All the side's cards fit a flush that can still be completed, and that need not lose."""

    tower: int
    cards: int
    suit: int

    def words(self) -> str:
        return f"{counted(self.cards, 'card')} of a flush in {_SUIT_WORDS[self.suit]} on tower {self.tower + 1}"


@dataclass(frozen=True)
class StraightDraw(Gain):
    """As `FlushDraw`, for a straight."""

    tower: int
    cards: int

    def words(self) -> str:
        return f"{counted(self.cards, 'card')} of a straight on tower {self.tower + 1}"


@dataclass(frozen=True)
class GroupInHand(Gain):
    """The hand holds so many cards of the rank, and an open tower has room for two."""

    size: int
    rank: int

    def words(self) -> str:
        return f"{_group(self.size, self.rank)} in the hand"


@dataclass(frozen=True)
class Takes(Fact):
    card: int
    gain: Gain | None
    #: The hidden deck is empty, so there is no choice.
    forced: bool

    def words(self) -> str:
        taken = f"must take the last card, {_card(self.card)}" if self.forced else f"takes {_card(self.card)}"
        return f"{taken}{',' * self.forced} for {self.gain.words()}" if self.gain else taken


@dataclass(frozen=True)
class Denies(Fact):
    """What the face-up card would have given them."""

    card: int
    gain: Gain

    def words(self) -> str:
        return f"denies them {self.gain.words()}"


@dataclass(frozen=True)
class PassesUp(Fact):
    """What the face-up card would have given the mover."""

    card: int
    gain: Gain

    def words(self) -> str:
        return f"passes up {self.gain.words()}"


@dataclass(frozen=True)
class Leaves(Fact):
    """What the face-up card can now give them."""

    card: int
    gain: Gain

    def words(self) -> str:
        return f"leaves them {_card(self.card)} for {self.gain.words()}"


@dataclass(frozen=True)
class Outs(Fact):
    """Of the unseen cards, how many would give a `BetterHand`, and how many others a `GroupInHand`."""

    stands_alone = True
    improving: int
    matching: int
    unseen: int

    def words(self) -> str:
        share = f"{self.improving or self.matching or 'none'} of the {self.unseen} unseen cards would"
        if self.matching and not self.improving:
            return f"{share} match a card in your hand"
        return f"{share} improve a side{f', and {self.matching} more would match your hand' if self.matching else ''}"


@dataclass(frozen=True)
class Support(Fact):
    """The other cards of a rank that the mover holds, or may yet draw."""

    stands_alone = True
    rank: int
    held: int
    face_up: int
    unseen: int

    def words(self) -> str:
        places = ((self.held, "in your hand"), (self.face_up, "face up"), (self.unseen, "unseen"))
        if not (found := [(count, place) for count, place in places if count]):
            return f"you can get no more {_plural(self.rank)}"
        (first, where), *others = found
        noun = f"{_RANK_WORDS[self.rank]} is" if first == 1 else f"{_plural(self.rank)} are"
        return joined([f"{spelt(first)} more {noun} {where}", *(f"{spelt(count)} {place}" for count, place in others)])


@dataclass(frozen=True)
class Discards(Fact):
    """The tower's winner was certain before the move."""

    card: int
    tower: int
    standing: Standing

    def words(self) -> str:
        fate = "you are sure to win" if self.standing == Standing.WON else "is lost already"
        return f"discards {_card(self.card)} on tower {self.tower + 1}, which {fate}"


@dataclass(frozen=True)
class Opens(Fact):
    card: int
    tower: int

    def words(self) -> str:
        return f"starts your side of tower {self.tower + 1} with {_card(self.card)}"


@dataclass(frozen=True)
class Makes(Fact):
    gain: Gain

    def words(self) -> str:
        return f"makes {self.gain.words()}"


@dataclass(frozen=True)
class Adds(Fact):
    """The card gains nothing yet, and the side still has room."""

    card: int
    tower: int
    #: The highest category that the side can then reach.
    ceiling: Category

    def words(self) -> str:
        return f"adds {_card(self.card)} to tower {self.tower + 1}, which can at best become {_hand(self.ceiling)}"


@dataclass(frozen=True)
class Fills(Fact):
    """The fifth card, where it gains nothing."""

    tower: int
    category: Category

    def words(self) -> str:
        return f"ends your side of tower {self.tower + 1} with {_hand(self.category)}"


@dataclass(frozen=True)
class Settles(Fact):
    """The tower was open, and now its winner is certain."""

    tower: int
    standing: Standing

    def words(self) -> str:
        return "is sure to win that tower" if self.standing == Standing.WON else "gives that tower up"


@dataclass(frozen=True)
class Ties(Fact):
    """Both sides are full, and equal."""

    tower: int

    def words(self) -> str:
        return "ties that tower"


@dataclass(frozen=True)
class Exposed(Fact):
    """The mover's side is full, and theirs can still beat it, or else only tie it."""

    stands_alone = True
    tower: int
    beatable: bool

    def words(self) -> str:
        return "their side can still beat it" if self.beatable else "their side can at best tie it"


class Result(enum.StrEnum):
    WINS = enum.auto()
    DRAWS = enum.auto()
    LOSES = enum.auto()


@dataclass(frozen=True)
class EndsGame(Fact):
    stands_alone = True
    result: Result

    def words(self) -> str:
        return f"that {self.result} the game"


@dataclass(frozen=True)
class TowerShift(Comparison):
    """The tower whose chance does most for the advised one of the two moves."""

    tower: int
    chance: float
    rival_chance: float
    #: The other towers whose chances differ in the same direction, by a percentage point or more.
    others: tuple[int, ...]

    def words(self) -> str:
        shift = f"{_percent(self.chance)}, against {_percent(self.rival_chance)} after {spoken(self.rival)}"
        words = f"your chance of tower {self.tower + 1} is {shift}"
        if not self.others:
            return words
        towers = f"tower{'s' * (len(self.others) > 1)} {joined([str(tower + 1) for tower in self.others])}"
        return f"{words}, and is also {'higher' if self.chance > self.rival_chance else 'lower'} on {towers}"
