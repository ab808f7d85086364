"""A board or a deal that is typed a row to a line. The lines' lengths tell which is which."""

from collections.abc import Callable
from functools import reduce
from itertools import chain, combinations
from typing import TypeVar

from peaktower.envs.tripeaks.rules import SLOTS, STOCK_SIZE

Word = TypeVar("Word")

_ROW_LENGTHS = [3, 6, 9, 10]
_SEPARATORS = (";", "\t", "  ", ",")


def in_dealing_order(text: str, read: Callable[[str], list[Word]]) -> list[Word]:
    """The words that `read` finds: the rows from the peaks down, the open card and the stock, however they are typed.

    Text whose lines are not rows is taken to be in that order already.
    """
    words = read(text)
    if text.isprintable() and not any(separator in text for separator in _SEPARATORS):
        return words
    lines = _lines_of(text, read)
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


def _lines_of(text: str, read: Callable[[str], list[Word]]) -> list[list[Word]]:
    """Any of the separators may end a line too, if that shows more of the board's rows."""
    present = [separator for separator in _SEPARATORS if separator in text]
    cuts = []
    for ends in chain.from_iterable(combinations(present, count) for count in range(len(present) + 1)):
        parts = reduce(lambda whole, end: whole.replace(end, "\n"), ends, text).splitlines()
        cuts.append([line for line in map(read, parts) if line])
    if _rows_in(best := max(cuts, key=_rows_in)) > 2:
        return best
    # The board may be one line, and within a single line `;` stands for a line end.
    return cuts[1] if len(cuts[0]) == 1 and ";" in text else cuts[0]


def _rows_in(lines: list[list[Word]]) -> int:
    return len(set(map(len, lines)).intersection(_ROW_LENGTHS))
