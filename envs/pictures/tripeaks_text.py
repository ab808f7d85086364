"""TriPeaks as text. `##` is a hidden card, and brackets mark a known card that is still covered."""

import functools
from collections.abc import Sequence

from peaktower.envs.tripeaks.position import TriPeaksPosition
from peaktower.envs.tripeaks.rules import BOTTOM_ROW, COVERED_BY
from peaktower.evaluators.cards import CARD_NAMES, cards_in

ROWS = 4


@functools.cache
def row_and_column(slot: int) -> tuple[int, int]:
    """Where a slot lies, from the top left. A card is two columns wide."""
    if covers := cards_in(COVERED_BY[slot]):
        row, column = row_and_column(covers[0])
        return row - 1, column + 1
    return ROWS - 1, 2 * cards_in(BOTTOM_ROW).index(slot)


def status(position: TriPeaksPosition) -> str:
    return "" if not position.over else "board cleared" if position.cleared else "no moves left"


def describe(position: TriPeaksPosition, players: Sequence[str]) -> str:
    lines, face_up = [""] * ROWS, position.face_up_slots
    for slot, card in position.board.items():
        row, column = row_and_column(slot)
        name = " ##" if card is None else f" {CARD_NAMES[card]}" if slot in face_up else f"({CARD_NAMES[card]})"
        lines[row] = lines[row].ljust(3 * column) + name
    facts = f"open {CARD_NAMES[position.open_card]}   stock {position.stock_left}"
    lines += ["", f"{facts}   score {position.score:,}   streak {position.streak}   {status(position)}".rstrip()]
    if any(card is not None for card in position.stock):
        # As it is typed. In a typed position, `##` would begin a comment and cut the stock short.
        stock = " ".join("??" if card is None else CARD_NAMES[card] for card in position.stock)
        lines.append(f"stock, next card first: {stock}")
    return "\n".join(lines)
