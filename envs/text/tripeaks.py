"""TriPeaks in words: its rules, a position, and the moves that a phrase names."""

import re
from collections.abc import Callable, Iterator

from peaktower.envs.pictures.tripeaks_text import ROWS, row_and_column
from peaktower.envs.text.words import CARD, Mention, card_in, counted, listed
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.envs.tripeaks.rules import COVERED_BY, SLOTS
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE, cards_in

_DRAW = r"(?<!\ba )\bdraw(?:ing)?\b|^\W*(?:a draw|stock)\W*$|"
_DRAW += r"\b(?:take|flip|turn|deal|pull|use)\b[a-z ]{0,30}\b(?:(?<!take )stock|deck|pile)\b"
_TOKEN = re.compile(rf"(?P<draw>{_DRAW})|\b(?:slot|position) ?#?(?P<slot>\d{{1,2}})\b|{CARD}", re.I)
_PLACE_OF_CARD = re.compile(r"[\s(,*]*(?:(?:in|at|from) )?[\s(*]*", re.I)


def rules_text(view: TriPeaksView) -> str:
    covers = ", ".join(
        f"{slot} by {' and '.join(map(str, below))}" for slot in range(SLOTS) if (below := cards_in(COVERED_BY[slot]))
    )
    plays = ", ".join(str(rules.play_points(SLOTS - 1, streak)) for streak in range(3))
    return f"""\
You are playing TriPeaks solitaire with one deck of {DECK_SIZE} cards. Score as many points as you can.

The board has {SLOTS} slots, which are numbered like this:
{_rows(str, "")}
A slot is covered by the two below it: {covers}. A card turns face up when both cards that cover it are gone.

On each move, do one of these:
- Play an uncovered card of the board that is one rank above or below the open card. King and ace are neighbours, and \
so are ace and two. Suits play no part. The card becomes the open card. The move is written as the card.
- Draw the next card of the stock as the open card, which you may do even if a card fits. It scores nothing and ends \
the streak. The stock is gone through once. The move is written as "draw".

A play scores {rules.PLAY_POINTS} points, and {rules.STREAK_POINTS} more for each card played since the last draw, \
which is the streak: {plays} and so on. The top of a peak (slots 0 to {rules.PEAKS - 1}) adds {rules.PEAK_POINTS}. \
Clearing the board adds {rules.CLEARING_POINTS}, and {rules.STOCK_POINTS} for each card left in the stock. The game \
ends when the board is clear, or when the stock is empty and no card fits.

In a position, "?" is an unknown card, "-" is an empty slot, and a card in brackets is still covered. "stock" is the \
number of its cards or, if you know them, the cards in drawing order. "gone" are the cards under the open card, which \
never come back."""


def position_text(view: TriPeaksView) -> str:
    board, face_up, stock = view.board, view.face_up_slots, view.stock

    def card_at(slot: int) -> str:
        if (card := board.get(slot)) is None:
            return "?" if slot in board else "-"
        return CARD_NAMES[card] if slot in face_up else f"({CARD_NAMES[card]})"

    known = " ".join("?" if card is None else CARD_NAMES[card] for card in stock)
    gone = set(range(DECK_SIZE)) - {*view.unseen, *board.values(), *stock, view.open_card}
    lines = [
        f"board:\n{_rows(card_at, ' ')}",
        f"open: {CARD_NAMES[view.open_card]}",
        f"stock: {known if known.strip('? ') else len(stock)}",
        *([f"gone: {listed(gone)}"] if gone else []),
        f"score: {view.score}",
        f"streak: {view.streak}",
    ]
    return "\n".join(lines)


def turn_text(view: TriPeaksView) -> str:
    cards = ", ".join(f"{view.action_name(slot)} in slot {slot}" for slot in view.face_up_slots)
    return f"The uncovered cards are {cards}. The stock holds {counted(view.stock_left, 'card')}."


def _rows(word_at: Callable[[int], str], margin: str) -> str:
    lines = [""] * ROWS
    for slot in range(SLOTS):
        row, column = row_and_column(slot)
        lines[row] = lines[row].ljust(3 * column) + word_at(slot).center(4)
    return "\n".join(margin + line.rstrip() for line in lines)


def mentions(view: TriPeaksView, phrase: str) -> Iterator[Mention]:
    found: list[Mention] = []
    for token in _TOKEN.finditer(phrase):
        if not (name := "draw" if token["draw"] else f"slot {int(token['slot'])}" if token["slot"] else card_in(token)):
            continue
        if found and _PLACE_OF_CARD.fullmatch(phrase, found[-1].end, token.start()):
            card, slot = sorted((found[-1].name, name), key=lambda each: each.startswith("slot"))
            if slot.startswith("slot") and card[0] not in "sd":
                found[-1] = _card_in_slot(view, card, slot, found[-1].start, token.end())
                continue
        found.append(Mention(name, *token.span()))
    # In "7h on the 6c", the open card is no second move.
    open_card = CARD_NAMES[view.open_card]
    return iter([each for each in found if each.name not in (open_card, open_card[0])] or found)


def _card_in_slot(view: TriPeaksView, card: str, slot: str, start: int, end: int) -> Mention:
    """The slot tells which card of a rank is meant. A whole card's name needs no slot, which may be miscounted."""
    lies_there = view.board.get(int(slot.split()[1]))
    is_bare = len(card) == 1 and lies_there is not None and CARD_NAMES[lies_there][0] == card
    return Mention(slot if is_bare else card, start, end)
