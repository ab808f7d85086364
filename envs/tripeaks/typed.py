"""A TriPeaks position as its player sees it, with no deck.

    board: ? ? ?
           ? ? ? ? ? ?
           ? ? ? ? ? ? ? ? 4d
           7h 8d Ks 2c 5s Jd Qh 9c - -
    open: 6c
    stock: 22
    gone: 3h 4s 5h

`?` is a card face down and `-` an empty slot. Suits, `score`, `streak` and `gone` may be left out.
"""

import re

from peaktower.envs.entries import Entries
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView
from peaktower.envs.tripeaks.rules import COVERED_BY, SLOTS, STOCK_SIZE, STOCK_START
from peaktower.evaluators.cards import (
    CARD_NAMES,
    DECK_SIZE,
    NO_CARD,
    Card,
    mask_of,
    parse_cards,
    split_cards,
    with_suits,
)

_EMPTY = -2


def parse_view(text: str) -> TriPeaksView:
    entries = Entries(text, ("board", "open", "stock", "gone", "score", "streak"))
    words, stock = entries.read("board", _board_words), entries.number("stock", 0, STOCK_SIZE)
    shown = [word for word in words if isinstance(word, str)]
    cards = parse_cards(with_suits([*shown, entries.read("open", _checked), *entries.read("gone", _card_words, "")]))
    if max(cards) >= DECK_SIZE:
        raise ValueError("TriPeaks has no jokers")
    numbers = iter(cards)
    slots = [next(numbers) if isinstance(word, str) else word for word in words]
    open_card, *gone = numbers
    board = mask_of(slot for slot, card in enumerate(slots) if card != _EMPTY)
    played = [slot for slot, card in enumerate(slots) if card == _EMPTY]
    # The places of the deck whose cards are on the waste pile, the open card included.
    vacated = [*played, *range(SLOTS, STOCK_START + STOCK_SIZE - stock)]
    if len(gone) >= len(vacated):
        raise ValueError(f"gone: {len(gone)} cards are listed, but only {len(vacated) - 1} lie under the open card")

    view = TriPeaks(0).view()
    state = view.state
    state["deck"] = [max(card, NO_CARD) for card in slots] + [NO_CARD] * (DECK_SIZE - SLOTS)
    state["deck"][vacated[: len(gone) + 1]] = [open_card, *gone]
    state["board"], state["face_up"] = board, _checked_face_up(slots, board)
    state["open_card"], state["stock_left"] = open_card, stock
    state["streak"] = entries.number("streak", 0, len(played), 0)
    most = sum(rules.play_points(slot, streak) for streak, slot in enumerate(played))
    state["score"] = entries.number("score", 0, most + (0 if board else rules.clearing_points(stock)), 0)
    rules.index_ranks(state)
    state["over"] = rules.has_ended(state)
    return view


def _checked(word: Card) -> str:
    """A card or a bare rank, whose suit can be settled only once all the cards are known."""
    with_suits([word])
    return str(word)


def _card_words(text: str) -> list[str]:
    return [_checked(word) for word in split_cards(text)]


def _board_words(text: str) -> list[str | int]:
    words = re.findall(r"[^\s,]+", text)
    if len(words) != SLOTS:
        raise ValueError(f"it has {SLOTS} slots, not {len(words)}; write ? for a card face down and - for none")
    return [NO_CARD if set(word) == {"?"} else _EMPTY if set(word) <= set("-–—.") else _checked(word) for word in words]


def _checked_face_up(slots: list[int], board: int) -> int:
    for slot, card in enumerate(slots):
        covered = COVERED_BY[slot] & board
        if covered and card != NO_CARD:
            problem = "is empty" if card == _EMPTY else f"shows {CARD_NAMES[card]}"
            raise ValueError(f"board: slot {slot} {problem}, but a card below still covers it")
        if not covered and card == NO_CARD:
            raise ValueError(f"board: nothing covers slot {slot}, so its card is face up; name it")
    return mask_of(slot for slot, card in enumerate(slots) if card >= 0)
