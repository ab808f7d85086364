"""Tower poker's symmetries, for augmenting data, averaging a network, or checking one."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers
from peaktower.envs.tower_poker.observation import layout
from peaktower.envs.tower_poker.rules import ACTIONS, FIRST_PLACEMENT, JOKER, MODES, TOWERS
from peaktower.envs.tower_poker.tokens import ABSENT, BLACK, RED, SIDES
from peaktower.envs.tower_poker.variants import Variant, VariantOptions
from peaktower.evaluators.cards import RANKS, SUIT_NAMES, SUITS
from peaktower.evaluators.checks import known_name

Scalar = TypeVar("Scalar", bound=np.generic)

_RED, _BLACK = ({SUIT_NAMES.index(suit) for suit in colour} for colour in ("dh", "cs"))
_OPTIONS_BY_SHAPE = {
    (layout(**options).size,): options
    for cards in (False, True)
    for options in ({"cards": cards, "history": past > 0, "recall": past > 1} for past in range(3))
}


@dataclass(frozen=True)
class Symmetry:
    """A permutation of tower poker's suits and towers. Each method returns a new array of its argument's shape.

    Args:
        suits: Suit `s` becomes `suits[s]`.
        towers: Tower `t` becomes `towers[t]`.

    Raises:
        ValueError: Either is not a permutation.
    """

    suits: tuple[int, ...] = tuple(range(SUITS))
    towers: tuple[int, ...] = tuple(range(TOWERS))

    def __post_init__(self) -> None:
        for name, order, count in (("suits", self.suits, SUITS), ("towers", self.towers, TOWERS)):
            if sorted(order) != list(range(count)):
                raise ValueError(f"{name} must hold each of 0 to {count - 1} once, not {order!r}")

    @property
    def inverse(self) -> "Symmetry":
        """The symmetry that undoes this one."""
        return Symmetry(tuple(np.argsort(self.suits).tolist()), tuple(np.argsort(self.towers).tolist()))

    @property
    def swaps_colours(self) -> bool:
        """Whether the red suits become the black ones. A red joker then becomes a black one, and the reverse."""
        return {self.suits[suit] for suit in _RED} == _BLACK

    @property
    def mixes_colours(self) -> bool:
        """Whether the red suits become one of each colour. Then it does not suit a game with a red or black joker."""
        return {self.suits[suit] for suit in _RED} not in (_RED, _BLACK)

    def cards(self, cards: ArrayLike) -> Integers:
        """Permute card numbers. The joker, which is 52 as in actions, stays as it is.

        Raises:
            ValueError: They are not whole numbers from 0 to 52.
        """
        renamed = RANKS * np.array(self.suits)[:, None] + np.arange(RANKS)
        return _look_up(np.append(renamed, JOKER), cards, "cards")

    def actions(self, actions: ArrayLike) -> Integers:
        """Permute action numbers.

        Raises:
            ValueError: They are not whole numbers from 0 to 266.
        """
        placements = FIRST_PLACEMENT + TOWERS * self.cards(np.arange(JOKER + 1))[:, None] + self.towers
        return _look_up(np.append(np.arange(FIRST_PLACEMENT), placements), actions, "actions")

    def per_action(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Permute (..., 267) masks, logits or probabilities.

        Raises:
            ValueError: The last axis has another length.
        """
        if np.shape(values)[-1:] != (ACTIONS,):
            raise ValueError(f"expected {ACTIONS} values along the last axis, not shape {np.shape(values)}")
        return np.take(values, self.inverse.actions(np.arange(ACTIONS)), axis=-1)

    def observation(self, observation: Observations) -> Observations:
        """Permute (..., size) observations: plain ones, or with any of the options `cards`, `history` and `recall`.

        Raises:
            ValueError: The last axis has another length, or it `mixes_colours` and there is a red or black joker.
        """
        renamed = np.array(observation, np.int8, order="C")
        if (options := _OPTIONS_BY_SHAPE.get(renamed.shape[-1:])) is None:
            raise ValueError(f"an array of shape {renamed.shape} holds no tower poker observations")
        fields: Any = layout(**options).decode(renamed)
        (self._rename_tokens if options["cards"] else self._rename_planes)(fields)
        fields["half_points"] = fields["half_points"][..., self.inverse.towers]
        if options["recall"]:
            fields["drawn_in_turn"] = fields["drawn_in_turn"][..., self.inverse.cards(np.arange(JOKER))]
        if options["history"]:
            # In both fields, 0 means no move. After it, the kinds are draw, take, and a placement on each tower.
            kinds = np.append(np.arange(1 + FIRST_PLACEMENT), 1 + FIRST_PLACEMENT + np.array(self.towers))
            fields["move_kind"] = kinds[fields["move_kind"]]
            fields["move_card"] = np.append(0, 1 + self.cards(np.arange(JOKER + 1)))[fields["move_card"]]
        return renamed

    def _rename_planes(self, fields: Any) -> None:
        back = self.inverse
        fields["joker_red"], fields["joker_black"] = self._colours(fields["joker_red"], fields["joker_black"])
        for name in ("hand", "face_up", "known", "side"):
            fields[name] = fields[name][..., back.cards(np.arange(JOKER))]
        fields["side"] = fields["side"][..., back.towers, :]
        for name in ("joker_on_side", "height", "category"):
            fields[name] = fields[name][..., back.towers]

    def _rename_tokens(self, fields: Any) -> None:
        red, black = self._colours(fields["joker"] & RED > 0, fields["joker"] & BLACK > 0)
        tokens = np.append(self.inverse.cards(np.arange(JOKER + 1)), JOKER + 1)
        places = np.array([*range(SIDES), *(SIDES + TOWERS * np.arange(2)[:, None] + self.towers).flat, ABSENT])
        fields["joker"], fields["came"] = RED * red + BLACK * black, fields["came"][..., tokens]
        fields["place"] = places[fields["place"][..., tokens]]

    def _colours(self, red: NDArray[Any], black: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Whether each joker may be red, and whether black, afterwards."""
        if self.mixes_colours and (red != black).any():
            raise ValueError(f"suits {self.suits} mix the colours, which a red or black joker tells apart")
        return (black.copy(), red.copy()) if self.swaps_colours else (red, black)


def symmetries(mode: str = "classic", **variant: Unpack[VariantOptions]) -> list[Symmetry]:
    """All the symmetries of a mode and a variant, the identity first.

    Args:
        mode: "classic" and "wild" have 2,880. "split" and "random" have the 960 that do not mix the colours.
        **variant: As `TowerPoker` takes it. The suits and towers that it lacks stay where they are.

    Raises:
        ValueError: The mode or the variant is unknown.
    """
    coloured = known_name(mode, MODES, "mode") in ("split", "random")
    sizes = Variant.of(**variant)
    every = (
        Symmetry(suits, towers) for suits in _orders(sizes.suits, SUITS) for towers in _orders(sizes.towers, TOWERS)
    )
    return [symmetry for symmetry in every if not (coloured and symmetry.mixes_colours)]


def _orders(used: int, most: int) -> list[tuple[int, ...]]:
    return [(*order, *range(used, most)) for order in permutations(range(used))]


def _look_up(table: Integers, numbers: ArrayLike, what: str) -> Integers:
    indices = np.asarray(numbers)
    if indices.dtype.kind not in "iu" or ((indices < 0) | (indices >= len(table))).any():
        raise ValueError(f"{what} must be whole numbers from 0 to {len(table) - 1}")
    return table[indices]
