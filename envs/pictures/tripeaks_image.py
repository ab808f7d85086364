"""TriPeaks on the table: the peaks above, and the stock, the open card and the score below."""

from collections.abc import Sequence

from peaktower.envs.pictures.canvas import GOLD, MUTED, Canvas
from peaktower.envs.pictures.tripeaks_text import row_and_column, status
from peaktower.envs.tripeaks.position import TriPeaksPosition
from peaktower.envs.tripeaks.rules import PEAKS

SIZE, CARD = (960, 576), (78, 108)
_LEFT, _TOP, _COLUMN_STEP, _ROW_STEP = 45, 50, 44, 62
_STOCK_X, _OPEN_X, _PILES_Y, _FAN_STEP = 573, 677, 396, 24


def draw(position: TriPeaksPosition, players: Sequence[str], near_seat: int) -> Canvas:
    canvas, face_up = Canvas(SIZE, CARD), position.face_up_slots
    for peak in range(PEAKS):
        canvas.space(_point_of(peak))
    for slot, card in position.board.items():
        canvas.card(_point_of(slot), card, veiled=slot not in face_up)
    if position.over:
        # Whichever of the board and the stock is empty has room for the banner.
        x, y = (480, 250) if position.cleared else (300, _PILES_Y + CARD[1] // 2)
        canvas.plate((x - 150, y - 32), (300, 64), outline=GOLD)
        canvas.write((x, y), status(position).capitalize(), 28, GOLD)

    canvas.space((_STOCK_X, _PILES_Y))
    for depth, card in reversed(list(enumerate(position.stock))):
        canvas.card((_STOCK_X - _FAN_STEP * depth, _PILES_Y), card, veiled=True)
    canvas.card((_OPEN_X, _PILES_Y), position.open_card, marked=True)
    for x, label in ((_STOCK_X, f"stock {position.stock_left}"), (_OPEN_X, "open")):
        canvas.write((x + CARD[0] // 2, _PILES_Y + CARD[1] + 18), label, 15, MUTED)

    canvas.plate((781, _PILES_Y), (134, CARD[1]))
    canvas.write((848, _PILES_Y + 20), "score", 15, MUTED)
    canvas.write((848, _PILES_Y + 52), f"{position.score:,}", 34, GOLD)
    canvas.write((848, _PILES_Y + 88), f"streak {position.streak}", 15)
    return canvas


def _point_of(slot: int) -> tuple[int, int]:
    row, column = row_and_column(slot)
    return _LEFT + _COLUMN_STEP * column, _TOP + _ROW_STEP * row
