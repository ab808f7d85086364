"""The kinds of fact in the reasons of TriPeaks."""

import enum
from dataclasses import dataclass

from peaktower.agents.advice import Comparison, Fact
from peaktower.agents.advice.phrases import counted, joined, spelt, spoken
from peaktower.evaluators.cards import CARD_NAMES


@dataclass(frozen=True)
class Scores(Fact):
    #: With those for clearing the board, if it does.
    points: int
    peak: bool
    clears: bool

    def words(self) -> str:
        deed = "clears the board for" if self.clears else "takes a peak for" if self.peak else "scores"
        return f"{deed} {self.points} points"


@dataclass(frozen=True)
class Chain(Fact):
    """The most known cards that can be played in a row, this one included."""

    length: int

    def words(self) -> str:
        return f"starts a chain of {counted(self.length, 'card')}"


@dataclass(frozen=True)
class TurnsUp(Fact):
    known: tuple[int, ...]
    unknown: int

    def words(self) -> str:
        others = [counted(self.unknown, "unknown card" if self.known else "card")] if self.unknown else []
        return f"turns up {joined([*(CARD_NAMES[card] for card in self.known), *others])}"


@dataclass(frozen=True)
class DeadEnd(Fact):
    """No card can follow, whatever the hidden ones are. With an empty stock, the game then ends."""

    ends_game: bool

    def words(self) -> str:
        return "ends the game" if self.ends_game else "leaves nothing that fits"


@dataclass(frozen=True)
class PassesOver(Fact):
    """A draw, while so many cards could be played."""

    fitting: int

    def words(self) -> str:
        return f"passes over {counted(self.fitting, 'card')} that would fit" if self.fitting else "nothing fits"


@dataclass(frozen=True)
class EndsStreak(Fact):
    streak: int

    def words(self) -> str:
        return f"ends a streak of {counted(self.streak, 'card')}"


@dataclass(frozen=True)
class NextCard(Fact):
    """The stock's next card is known. `chain` is the most known cards that can be played on it in a row."""

    stands_alone = True
    card: int
    chain: int

    def words(self) -> str:
        sequel = f"opens a chain of {counted(self.chain, 'card')}" if self.chain else "opens no play"
        return f"the next card is {CARD_NAMES[self.card]}, which {sequel}"


@dataclass(frozen=True)
class NextCardOdds(Fact):
    """The stock's next card is unknown. A face-up card could be played on `useful` of the unseen cards."""

    stands_alone = True
    useful: int
    unseen: int

    def words(self) -> str:
        return f"{self.useful or 'none'} of the {counted(self.unseen, 'unseen card')} would open a play"


class Measure(enum.StrEnum):
    """What can be counted for any move. More is better."""

    #: As in `Chain`. For a draw, as in `NextCard` if that is known.
    CHAIN = enum.auto()
    #: The cards that the move turns up.
    TURNED_UP = enum.auto()
    #: The covered cards that cannot be played before this one.
    HELD_BACK = enum.auto()
    #: The ranks on which one of the cards that are now face up could still be played afterwards.
    SPREAD = enum.auto()


_MEASURE_WORDS = {
    Measure.CHAIN: "a chain of {}",
    Measure.TURNED_UP: "{} turned up",
    Measure.HELD_BACK: "{} waiting behind it",
    Measure.SPREAD: "{} left to play on",
}


@dataclass(frozen=True)
class Lead(Comparison):
    """The first measure that is higher for the better of the two moves, and the difference of their values."""

    points: float
    measure: Measure
    count: int
    rival_count: int

    def words(self) -> str:
        count = counted(self.count, "rank" if self.measure == Measure.SPREAD else "card")
        rival_count = spelt(self.rival_count) if self.rival_count else "none"
        lead = f"it {'beats' if self.points > 0 else 'trails'} {spoken(self.rival)}"
        return f"{lead}, with {_MEASURE_WORDS[self.measure].format(count)} against {rival_count}"
