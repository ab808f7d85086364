"""Columns of a table from arrays of numbers: names as categories, cards as text, and gaps as missing values."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.state import Integers
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE, NO_CARD, RANKS
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import each_bit

#: By thirds of the stock or the hidden deck, and then once that is empty.
STAGES = ("opening", "middle", "late", "end")

_LETTERS = np.frombuffer("".join(f"{name} " for name in CARD_NAMES).encode(), np.uint8).reshape(-1, 3)
# A set of cards is listed with its joker first, and then from the highest rank down.
_ORDER = np.array(sorted(range(len(CARD_NAMES)), key=lambda card: (card < DECK_SIZE, -(card % RANKS))), np.int8)
_PLACE = _ORDER.argsort()

Columns = dict[str, Any]


def named(codes: ArrayLike, names: Sequence[str], *, ordered: bool = False) -> Any:
    """The code -1 is missing."""
    return pd.Categorical.from_codes(np.asarray(codes), dtype=_categories(tuple(names), ordered))


@functools.lru_cache(maxsize=32)
def _categories(names: tuple[str, ...], ordered: bool) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(names), ordered)


def card_column(cards: ArrayLike) -> Any:
    return named(cards, CARD_NAMES)


def only_where(condition: NDArray[np.bool_], numbers: NDArray[Any]) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(numbers.astype(np.int8), ~condition)


def stage_column(left: NDArray[Any], at_first: ArrayLike) -> Any:
    thirds = np.ceil(3 * left.astype(int) / np.maximum(at_first, 1)).astype(int)
    return named(3 - thirds, STAGES, ordered=True)


def sets_column(masks: NDArray[Any]) -> Any:
    """Each mask's cards as one text, such as "As Kd 7c"."""
    cards = np.full((len(masks), int(np.bitwise_count(masks).max(initial=0))), NO_CARD, np.int8)
    _list_cards(np.ascontiguousarray(masks), cards)
    return lists_column(cards)


def lists_column(cards: NDArray[np.int8]) -> Any:
    """Each row's cards as one text, in their order."""
    letters, ends = np.empty(3 * cards.size + 1, np.uint8), np.zeros(len(cards) + 1, np.int64)
    _spell(np.ascontiguousarray(cards), letters, ends)
    texts = pa.LargeStringArray.from_buffers(len(cards), pa.py_buffer(ends), pa.py_buffer(letters[: ends[-1]]))
    return pd.arrays.ArrowStringArray(texts)


@kernel
def _list_cards(masks: Integers, cards: NDArray[np.int8]) -> None:
    for row in range(len(masks)):
        places = 0
        for card in each_bit(masks[row]):
            places |= 1 << _PLACE[card]
        for column, place in enumerate(each_bit(places)):
            cards[row, column] = _ORDER[place]


@kernel
def _spell(cards: NDArray[np.int8], letters: NDArray[np.uint8], ends: Integers) -> None:
    for row in range(len(cards)):
        end = ends[row]
        for card in cards[row]:
            if card != NO_CARD:
                for letter in _LETTERS[card]:
                    letters[end] = letter
                    end += 1
        ends[row + 1] = max(end - 1, ends[row])  # without the last space
