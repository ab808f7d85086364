"""Tower poker as text. `##` is a hidden card and `..` an empty place; `<`, `>` or `=` shows who took a tower."""

from collections.abc import Sequence

from peaktower.envs.tower_poker.position import TowerPokerPosition
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, RANKS, card_names
from peaktower.evaluators.cards.sides import evaluate_side

_SIDE_WIDTH, _NAME_WIDTH = 38, 30
_ARROWS: dict[tuple[float, ...], str] = {(1, 0): "<", (0, 1): ">", (0.5, 0.5): "="}


def shown_hand(position: TowerPokerPosition, seat: int) -> list[int | None]:
    """The known cards by rank, then `None` for each of the others."""
    known = sorted(position.hands[seat], key=lambda card: card % RANKS)
    return [*known, *[None] * (position.hand_counts[seat] - len(known))]


def reserve_joker(position: TowerPokerPosition, seat: int) -> int | None:
    colour = position.jokers[seat]
    return JOKERS[colour] if colour and position.jokers_in_reserve[seat] else None


def status(position: TowerPokerPosition, seat: int) -> str:
    if position.over:
        return {seat: "wins", None: "draws"}.get(position.winner, "")
    return "" if seat != position.to_move else "to place" if position.placing else "to draw"


def describe(position: TowerPokerPosition, players: Sequence[str]) -> str:
    names = [name[:_NAME_WIDTH] for name in players]
    lines = [f"tower  {names[0]:{_SIDE_WIDTH}}    {names[1]}"]
    size, deck = position.field("side_size"), position.field("cards")
    for tower, (left, right) in enumerate(zip(*position.sides, strict=True)):
        arrow = _ARROWS[position.tower_points(tower)] if len(left) == len(right) == size else "|"
        lines.append(f"  {tower + 1}    {_side(left, size, deck):{_SIDE_WIDTH}} {arrow}  {_side(right, size, deck)}")
    lines.append("")
    points, width = position.points, max(map(len, names))
    for seat, name in enumerate(names):
        hand = " ".join(["##" if card is None else CARD_NAMES[card] for card in shown_hand(position, seat)])
        joker = "" if (card := reserve_joker(position, seat)) is None else f"   joker {CARD_NAMES[card]}"
        standing = f"{name:{width}}   points {points[seat]:<3g}"
        lines.append(f"{standing} hand {hand or '-'}{joker}   {status(position, seat)}")
    face_up = "-" if (card := position.face_up) is None else CARD_NAMES[card]
    lines.append(f"face up {face_up}   hidden deck {position.hidden_left}")
    if known := [card for card in position.hidden_deck if card is not None]:
        lines.append(f"hidden deck, next card first: {card_names(known)}")
    return "\n".join(map(str.rstrip, lines))


def _side(cards: list[int], size: int, deck: int) -> str:
    if len(cards) < size:
        return (card_names(cards) + " .." * (size - len(cards))).lstrip()
    hand = evaluate_side(cards, deck)
    joker = "" if hand.joker_became is None else f", X={CARD_NAMES[hand.joker_became]}"
    return f"{card_names(cards)}  {hand.category.label}{joker}"
