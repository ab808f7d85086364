"""What going through the cards that are still to come makes of a view, in either game."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

#: What a bot's own search makes of each legal action, given so many samples. With none, what its network does.
Searcher = Callable[[int], dict[int, float]]


class Belief(enum.StrEnum):
    """What exact values assume about the unseen cards."""

    #: Nothing, since no unseen card can change them.
    NONE = enum.auto()
    #: Each is as likely as any other to lie in each place.
    UNIFORM = enum.auto()
    #: The opponent's hand is weighed by what its play tells of it.
    TELLS = enum.auto()

    def words(self) -> str:
        return {
            Belief.NONE: "These values are exact.",
            Belief.UNIFORM: "These values are exact, if all unseen cards are equally likely.",
            Belief.TELLS: "These values are exact, given what the opponent's play tells of its hand.",
        }[self]


@dataclass(frozen=True)
class Ending:
    #: By legal action.
    values: Mapping[int, float]
    #: The belief on which the values are exact, or `None` if they are estimates.
    belief: Belief | None
    #: Tower poker with one hidden card: by action, the result for each card that it may be.
    by_last_card: Mapping[int, Mapping[int, float]] = field(default_factory=dict)
