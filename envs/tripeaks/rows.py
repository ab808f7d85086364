"""A board or a deal that is typed a row to a line. The lines' lengths tell which is which."""

from collections.abc import Callable
from typing import TypeVar

from peaktower.envs.tripeaks.rules import SLOTS, STOCK_SIZE

Word = TypeVar("Word")

_ROW_LENGTHS = [3, 6, 9, 10]
# The first of these that a text has ends its rows.
_ROW_ENDS = ("\n", "\r", ";", ",", "\t", "  ")


def in_dealing_order(text: str, read: Callable[[str], list[Word]]) -> list[Word]:
    """The words that `read` finds: the rows from the peaks down, the open card and the stock, however they are typed.

    Text whose lines are not rows is taken to be in that order already.
    """
    words = read(text)
    if len(parts := _lines_of(text)) == 1:
        return words
    lines = [line for line in map(read, parts) if line]
    for start, line in enumerate(lines):
        board = [line] if len(line) == SLOTS else sorted(lines[start : start + len(_ROW_LENGTHS)], key=len)
        if list(map(len, board)) not in ([SLOTS], _ROW_LENGTHS):
            continue
        rest = lines[:start] + lines[start + len(board) :]
        if sorted(map(len, rest)) == [1, STOCK_SIZE]:
            rest.sort(key=len)
        elif start:
            raise ValueError(
                "the board comes after other cards, so the open card cannot be told from the stock: put the board "
                "first, then the open card, and then the stock"
            )
        return [word for part in board + rest for word in part]
    lengths = list(map(len, lines))
    if any(lengths[start : start + 3] in ([10, 9, 6], [9, 6, 3]) for start in range(len(lines))):
        raise ValueError(
            "the bottom row seems to come first: give each row, of 10, 9, 6 and 3 cards, a line of its own"
        )
    return words


def _lines_of(text: str) -> list[str]:
    text = text.strip()
    return next((text.split(end) for end in _ROW_ENDS if end in text), [text])
