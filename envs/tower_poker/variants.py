"""The sizes of a game of tower poker and whose hands lie open: their checks, their presets and their names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import State, States
from peaktower.envs.tower_poker.rules import DEFAULT_HAND_SIZE, MAX_HAND_SIZE, SEATS, SIDE_SIZE, TOWERS
from peaktower.evaluators.cards import FULL_DECK, ONE_RANK, ONE_SUIT, RANKS, SUITS
from peaktower.evaluators.checks import known_name, whole_number

#: In the order of the state's bits for the seats.
OPEN_HANDS = ("neither", "first", "second", "both")
PRESETS: dict[str, dict[str, int]] = {
    "full": {},
    "tiny": {"towers": 1, "side_size": 2, "ranks": 3, "suits": 2, "hand_size": 1},
    "small": {"towers": 2, "side_size": 1, "ranks": 7, "suits": 1, "hand_size": 1},
}


class VariantOptions(TypedDict, total=False):
    """The keywords that choose a variant. `None` stands for the preset's value, or the full game's."""

    #: "tiny", "small" or "full". The other keywords change it.
    variant: str | None
    towers: int | None
    side_size: int | None
    ranks: int | None
    suits: int | None
    hand_size: int | None
    #: "neither", "first", "second" or "both", or the number of the one seat whose hand lies face up.
    open_hands: str | int | None


@dataclass(frozen=True)
class Variant:
    """Make one with `of`, which checks it."""

    hand_size: int = DEFAULT_HAND_SIZE
    towers: int = TOWERS
    side_size: int = SIDE_SIZE
    ranks: int = RANKS
    suits: int = SUITS
    open_hands: str = OPEN_HANDS[0]

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From the keywords of `VariantOptions`."""
        given = {
            known_name(name, VariantOptions.__annotations__, "setting"): value
            for name, value in options.items()
            if value is not None
        }
        chosen = vars(cls()) | PRESETS[known_name(given.pop("variant", "full"), PRESETS, "variant")] | given
        variant = cls(
            whole_number(chosen["hand_size"], 1, MAX_HAND_SIZE, "hand_size"),
            whole_number(chosen["towers"], 1, TOWERS, "towers"),
            whole_number(chosen["side_size"], 1, SIDE_SIZE, "side_size"),
            whole_number(chosen["ranks"], 2, RANKS, "ranks"),
            whole_number(chosen["suits"], 1, SUITS, "suits"),
            _open_hands(chosen["open_hands"]),
        )
        cards, places = variant.ranks * variant.suits, variant.towers * variant.side_size
        if cards <= SEATS * variant.hand_size:
            raise ValueError(f"two hands of {variant.hand_size} from {cards} cards leave no face-up card")
        if cards // SEATS < places:
            raise ValueError(
                f"a player would run out of cards: the second gets {cards // SEATS} of the {cards}, "
                f"but has {places} places to fill"
            )
        return variant

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> Self:
        """As `of`, but it ignores any other keywords."""
        return cls.of(**{name: settings.get(name) for name in VariantOptions.__annotations__})

    @classmethod
    def of_state(cls, state: State) -> Self:
        cards = int(state["cards"])
        sizes = (int(state[name]) for name in ("hand_size", "towers", "side_size"))
        ranks, suits = (cards & ONE_SUIT).bit_count(), (cards & (ONE_RANK << (RANKS - 1))).bit_count()
        return cls(*sizes, ranks, suits, OPEN_HANDS[state["open_hands"]])  # type: ignore[call-arg, arg-type]

    def write(self, state: State) -> None:
        state["cards"], state["open_hands"] = self.cards, OPEN_HANDS.index(self.open_hands)
        state["hand_size"], state["towers"], state["side_size"] = self.hand_size, self.towers, self.side_size

    @property
    def cards(self) -> int:
        """The mask of the deck."""
        top_ranks = ONE_SUIT & (ONE_SUIT << (RANKS - self.ranks))
        return sum(top_ranks << (RANKS * suit) for suit in range(self.suits))

    @property
    def is_full_size(self) -> bool:
        """Whether the board and the deck are those of the full game. The hands may differ."""
        return (self.towers, self.side_size, self.cards) == (TOWERS, SIDE_SIZE, FULL_DECK)

    @property
    def settings(self) -> dict[str, Any]:
        return vars(self).copy()

    @property
    def differences(self) -> list[str]:
        """A phrase for its preset, or for each way in which it is not the full game."""
        closed = self.settings | {"open_hands": OPEN_HANDS[0]}
        phrases = [
            f"the {name} variant" for name, sizes in PRESETS.items() if sizes and closed == vars(Variant()) | sizes
        ]
        if not phrases:
            sizes = {
                f"{self.towers} tower{'s' * (self.towers > 1)}": self.towers != TOWERS,
                f"sides of {self.side_size}": self.side_size != SIDE_SIZE,
                f"{self.ranks} ranks in {self.suits} suit{'s' * (self.suits > 1)}": self.cards != FULL_DECK,
                f"hands of {self.hand_size}": self.hand_size != DEFAULT_HAND_SIZE,
            }
            phrases = [phrase for phrase, differs in sizes.items() if differs]
        opened = {"neither": [], "both": ["both hands open"]}
        return phrases + opened.get(self.open_hands, [f"the {self.open_hands} seat's hand open"])

    def __str__(self) -> str:
        return ", ".join(self.differences) or "the full game"


def are_resized(states: States) -> NDArray[np.bool_]:
    """(N,) for either game's states: whether the board or the deck is smaller than the full game's."""
    if "towers" not in (states.dtype.names or ()):
        return np.zeros(len(states), bool)
    return (states["towers"] * states["side_size"] != TOWERS * SIDE_SIZE) | (states["cards"] != FULL_DECK)


def require_full_size(states: States, who: str) -> None:
    if (resized := are_resized(states)).any():
        raise ValueError(
            f"{who} needs the full board and deck, and so cannot play {Variant.of_state(states[resized.argmax()])}; "
            "random, greedy, cards and tree-search play every variant"
        )


def _open_hands(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return OPEN_HANDS[-1 if value else 0]
    if isinstance(value, str) and not value.isdigit():
        return known_name(value, OPEN_HANDS, "open_hands")
    seat = int(value) if isinstance(value, str) else value
    return OPEN_HANDS[1 << whole_number(seat, 0, SEATS - 1, "the seat of open_hands")]
