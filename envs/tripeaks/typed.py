"""A TriPeaks position as its player sees it, with no deck.

    board: ? ? ?
           ? ? ? ? ? ?
           ? ? ? ? ? ? ? ? 4d
           7h 8d Ks 2c 5s Jd Qh 9c - -
    open: 6c
    stock: 22
    gone: 3h 4s 5h

`?` is an unknown card and `-` an empty slot. Suits, `score`, `streak` and `gone` may be left out. A covered card that
the player knows is named like any other. `stock` may list its cards in place of their number, the next one first, or
`next` may list the first few. The view holds the known cards in their places.
"""

import re
from collections.abc import Iterator

from peaktower.envs.entries import Entries
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaks, TriPeaksView
from peaktower.envs.tripeaks.rows import in_dealing_order
from peaktower.envs.tripeaks.rules import COVERED_BY, SLOTS, STOCK_SIZE, STOCK_START
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, Card, mask_of, parse_cards, split_cards, with_suits

_EMPTY = -2
#: A card or a bare rank as it was typed, or else `NO_CARD` or `_EMPTY`.
_Word = str | int


def parse_view(text: str) -> TriPeaksView:
    entries = Entries(text, ("board", "open", "stock", "next", "gone", "score", "streak"))
    slots, (open_card,), gone, stock = _numbered(
        entries.read("board", _board_words),
        [entries.read("open", _checked)],
        entries.read("gone", lambda cards: [_checked(word) for word in split_cards(cards)], ""),
        _stock_words(entries),
    )
    board = mask_of(slot for slot, card in enumerate(slots) if card != _EMPTY)
    played = [slot for slot, card in enumerate(slots) if card == _EMPTY]
    # The places of the deck whose cards are on the waste pile, the open card included.
    vacated = [*played, *range(SLOTS, STOCK_START + STOCK_SIZE - len(stock))]
    if len(gone) >= len(vacated):
        raise ValueError(f"gone: {len(gone)} cards are listed, but only {len(vacated) - 1} lie under the open card")

    view = TriPeaks(0).view()
    state = view.state
    state["deck"] = [max(card, NO_CARD) for card in slots] + [NO_CARD] * (DECK_SIZE - SLOTS - len(stock)) + stock
    state["deck"][vacated[: len(gone) + 1]] = [open_card, *gone]
    state["board"], state["face_up"] = board, _checked_face_up(slots, board)
    state["open_card"], state["stock_left"] = open_card, len(stock)
    state["streak"] = entries.number("streak", 0, len(played), 0)
    most = sum(rules.play_points(slot, streak) for streak, slot in enumerate(played))
    state["score"] = entries.number("score", 0, most + (0 if board else rules.clearing_points(len(stock))), 0)
    rules.index_ranks(state)
    state["over"] = rules.has_ended(state)
    return view


def _numbered(*lists: list[_Word]) -> Iterator[list[int]]:
    """The lists with each card as its number. A bare rank's suit can be settled only once all the cards are known."""
    cards = parse_cards(with_suits([word for words in lists for word in words if isinstance(word, str)]))
    if max(cards) >= DECK_SIZE:
        raise ValueError("TriPeaks has no jokers")
    numbers = iter(cards)
    return ([next(numbers) if isinstance(word, str) else word for word in words] for words in lists)


def _checked(word: Card) -> _Word:
    with_suits([word])
    return str(word)


def _words(text: str) -> list[_Word]:
    """Brackets are ignored, since a printed position has them round a known card that is covered."""
    words = map(str, split_cards(re.sub("[()]", " ", text)))
    return [NO_CARD if set(word) == {"?"} else _EMPTY if set(word) <= set("-–—.") else _checked(word) for word in words]


def _board_words(text: str) -> list[_Word]:
    if len(words := in_dealing_order(text, _words)) != SLOTS:
        raise ValueError(f"it has {SLOTS} slots, not {len(words)}; write ? for a card face down and - for none")
    return words


def _pile_words(text: str) -> list[_Word]:
    if _EMPTY in (words := _words(text)):
        raise ValueError("it has no empty places; write ? for an unknown card, and 0 for an empty stock")
    if len(words) > STOCK_SIZE:
        raise ValueError(f"it holds at most {STOCK_SIZE} cards, not {len(words)}")
    return words


def _stock_words(entries: Entries) -> list[_Word]:
    first = entries.read("next", _pile_words, "")
    # A numeral alone is the number of cards, so a stock that is one seven needs its suit.
    if not entries.read("stock", lambda text: re.fullmatch(r"[-+]?[\d.]+", text)):
        if first:
            raise ValueError("next: list the cards either here or under 'stock', which otherwise takes their number")
        return entries.read("stock", _listed_stock)
    if (size := entries.number("stock", 0, STOCK_SIZE)) < len(first):
        raise ValueError(f"next: {len(first)} cards are listed, but the stock holds {size}")
    return first + [NO_CARD] * (size - len(first))


def _listed_stock(text: str) -> list[_Word]:
    try:
        return _pile_words(text)
    except ValueError as error:
        raise ValueError(f"give either the number of its cards or all of them; {error}") from None


def _checked_face_up(slots: list[int], board: int) -> int:
    for slot, card in enumerate(slots):
        covered = COVERED_BY[slot] & board
        if covered and card == _EMPTY:
            raise ValueError(f"board: slot {slot} is empty, but a card below still covers it")
        if not covered and card == NO_CARD:
            raise ValueError(f"board: nothing covers slot {slot}, so its card is face up; name it")
    return mask_of(slot for slot, card in enumerate(slots) if card != _EMPTY and not COVERED_BY[slot] & board)
