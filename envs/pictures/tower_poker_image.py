"""Tower poker on the table: the sides grow from the middle toward each player's hand."""

from collections.abc import Sequence

from peaktower.envs.pictures.canvas import CREAM, GOLD, INK, MUTED, Canvas
from peaktower.envs.pictures.tower_poker_text import reserve_joker, shown_hand, status
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.position import TowerPokerPosition
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT, SEATS
from peaktower.evaluators.cards import DECK_SIZE

SIZE, CARD = (960, 768), (66, 92)
_MIDDLE = SIZE[1] // 2
_TOWER_STEP, _HAND_CENTRE = 134, 590
_CARD_STEP, _LABEL_GAP = 27, 15
# Distances from the middle line.
_SIDE_START, _HAND_START = 24, 256
# Toward the near player, and toward the far one.
_DOWN, _UP = 1, -1


def draw(position: TowerPokerPosition, players: Sequence[str], near_seat: int) -> Canvas:
    canvas, towers = Canvas(SIZE, CARD), range(position.variant.towers)
    _draw_piles(canvas, position)
    for seat in range(SEATS):
        direction = _DOWN if seat == near_seat else _UP
        _draw_player(canvas, position, seat, players[seat], direction)
        for tower in towers:
            _draw_side(canvas, position, seat, tower, direction)
    for tower in towers:
        near, far = (position.tower_points(tower)[seat] for seat in (near_seat, 1 - near_seat))
        sign = " ▼" if near > far else " ▲" if far > near else " =" if near else ""
        x = _tower_x(position, tower)
        canvas.plate((x - CARD[0] // 2, _MIDDLE - 15), (CARD[0], 30), GOLD if sign else "#00000060", radius=15)
        canvas.write((x, _MIDDLE), f"{tower + 1}{sign}", 17, INK if sign else CREAM)
    return canvas


def _tower_x(position: TowerPokerPosition, tower: int) -> int:
    return _HAND_CENTRE + _TOWER_STEP * (2 * tower + 1 - position.variant.towers) // 2


def _top(direction: int, distance: int, height: int) -> int:
    """The top edge of something that begins at that distance from the middle line."""
    return _MIDDLE + distance if direction == _DOWN else _MIDDLE - distance - height


def _draw_piles(canvas: Canvas, position: TowerPokerPosition) -> None:
    y = _MIDDLE - CARD[1] // 2
    for x, label in ((56, f"deck {position.hidden_left}"), (146, "face up")):
        canvas.space((x, y))
        canvas.write((x + CARD[0] // 2, y + CARD[1] + 18), label, 15, MUTED)
    for layer in range((position.hidden_left + 9) // 10):
        canvas.card((56 - 2 * layer, y - 2 * layer), position.hidden_deck[0], veiled=True)
    if position.face_up is not None:
        canvas.card((146, y), position.face_up)


def _draw_player(canvas: Canvas, position: TowerPokerPosition, seat: int, name: str, direction: int) -> None:
    y, doing, points = _top(direction, _HAND_START, CARD[1]), status(position, seat), position.points[seat]
    canvas.plate((44, y), (180, CARD[1]), outline=GOLD if doing else None)
    canvas.write((134, y + 21), name, 18, width=164)
    canvas.write((134, y + 48), f"{points:g} point{'' if points == 1 else 's'}", 20, GOLD)
    canvas.write((134, y + 73), doing, 14, MUTED)
    hand = shown_hand(position, seat)
    step = min(CARD[0] + 6, 470 // max(len(hand), 1))
    left = _HAND_CENTRE - (CARD[0] + step * (len(hand) - 1)) // 2
    for place, card in enumerate(hand):
        canvas.card((left + step * place, y), card)
    if position.jokers[seat]:
        canvas.space((852, y))
    if (joker := reserve_joker(position, seat)) is not None:
        canvas.card((852, y), joker)


def _draw_side(canvas: Canvas, position: TowerPokerPosition, seat: int, tower: int, direction: int) -> None:
    centre, height = _tower_x(position, tower), CARD[1] + (position.variant.side_size - 1) * _CARD_STEP
    x, cards, hand = centre - CARD[0] // 2, position.side(seat, tower), position.side_hand(seat, tower)
    canvas.space((x, _top(direction, _SIDE_START, height)), (CARD[0], height))
    just_played = seat != position.to_move and tower == _last_tower(position)
    # From the top down on both sides, so that every card's index shows.
    for place, card in list(enumerate(cards))[::direction]:
        at = (x, _top(direction, _SIDE_START + _CARD_STEP * place, CARD[1]))
        became = hand.joker_became if hand and card >= DECK_SIZE else None
        canvas.card(at, card, became=became, marked=just_played and place == len(cards) - 1)
    if hand:
        colour = GOLD if position.tower_points(tower)[seat] else MUTED
        canvas.write(
            (centre, _MIDDLE + direction * (_SIDE_START + height + _LABEL_GAP)), hand.category.label, 14, colour
        )


def _last_tower(position: TowerPokerPosition) -> int | None:
    placements = [action for action in position.history if action >= FIRST_PLACEMENT]
    return rules.card_and_tower(placements[-1])[1] if placements else None
