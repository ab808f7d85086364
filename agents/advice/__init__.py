"""A rated move, and the facts that its reason is made of. Each game's `facts` module has more kinds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from peaktower.agents.advice.phrases import joined, spoken
from peaktower.agents.endings import Belief
from peaktower.evaluators.cards import CARD_NAMES


@dataclass(frozen=True)
class Fact(ABC):
    """One claim about a move. Its fields hold all that it claims, and `words` only spells them out."""

    #: The words are a clause of their own. Otherwise they say what the move does, as in "turns up two cards".
    stands_alone: ClassVar[bool] = False

    @abstractmethod
    def words(self) -> str:
        """The claim in English, with cards written as in `Th`."""


@dataclass(frozen=True)
class Advice:
    """One legal move, with its value and a reason in words."""

    action: int
    #: The action as people write it, such as `As>3`.
    name: str
    #: The expected final score in TriPeaks; the expected result, from 0 to 1, in tower poker.
    value: float
    #: The facts, in words.
    reason: str = ""
    #: Tower poker only: the chance of winning each tower if the board is played out. A tie counts half.
    tower_chances: tuple[float, ...] | None = None
    #: The name of an earlier move of the hint from which this one differs only by a symmetry, if there is one.
    same_as: str | None = None
    #: What the move does, and then what sets it apart from its rival.
    facts: tuple[Fact, ...] = field(default=(), repr=False)
    #: Whether the value is that of best play, and no estimate. The chances of the towers are always estimates.
    exact: bool = False
    #: What an exact value assumes about the unseen cards.
    belief: Belief | None = None
    #: The bot whose `value` it is: the adviser, or the shipped `value` network if the adviser has no values.
    valued_by: str = ""


@dataclass(frozen=True)
class Decided(Fact):
    """Under best play, every legal move has this result. Only the first move of a hint says so."""

    stands_alone = True
    result: float

    def words(self) -> str:
        outcome = {1: "won", 0.5: "drawn", 0: "lost"}[self.result]
        return f"with best play the game is {outcome}, whichever move you make"


@dataclass(frozen=True)
class LastCard(Fact):
    """The result under best play depends on which of the unseen cards is the last hidden one."""

    stands_alone = True
    wins: tuple[int, ...]
    draws: tuple[int, ...]
    loses: tuple[int, ...]

    @classmethod
    def of(cls, results: Mapping[int, float]) -> Self:
        return cls(*(tuple(card for card in results if results[card] == result) for result in (1, 0.5, 0)))

    def words(self) -> str:
        *named, (usual, _) = sorted(
            ((verb, cards) for verb, cards in vars(self).items() if cards), key=lambda case: len(case[1])
        )
        cases = [
            f"{verb} if the last card is {joined([CARD_NAMES[card] for card in cards], 'or')}" for verb, cards in named
        ]
        return f"it {', '.join(cases)}, and otherwise {usual}"


@dataclass(frozen=True)
class Comparison(Fact):
    """What sets a move apart from a rival."""

    stands_alone = True
    #: The other move's name.
    rival: str


@dataclass(frozen=True)
class TooClose(Comparison):
    """The two values differ by less than the adviser's own error."""

    def words(self) -> str:
        return f"it is too close to {spoken(self.rival)} to matter"


@dataclass(frozen=True)
class Overruled(Comparison):
    """An adviser without values of its own would play the move that has the lower value of the two."""

    #: Whether that is this move.
    advised: bool

    def words(self) -> str:
        if self.advised:
            return f"the adviser prefers it, though {spoken(self.rival)} is rated higher"
        return f"the adviser prefers {spoken(self.rival)}, though this is rated higher"


def reason_of(facts: Sequence[Fact]) -> str:
    effects = [fact.words() for fact in facts if not fact.stands_alone]
    clauses = [fact.words() for fact in facts if fact.stands_alone]
    return "; ".join([joined(effects), *clauses] if effects else clauses)
