"""A rated move, and the facts that its reason is made of. Each game's `facts` module has more kinds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from peaktower.agents.advice.phrases import joined, spoken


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
    """The adviser would play the move that has the lower value of the two."""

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
