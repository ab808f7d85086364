"""Cards in words, as both games' prompts write them and as replies do."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from peaktower.evaluators.cards import CARD_NAMES, RANK_NAMES, RANKS, SUIT_NAMES, card_names

_SPELLED = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king", "ace")
_RANK_OF = dict(zip(_SPELLED, RANK_NAMES, strict=True)) | {"deuce": "2", "10": "T"}
_RANK = rf"10|[2-9tjqka]|deuce|{'|'.join(_SPELLED)}"
_SUIT = "club|diamond|heart|spade"
_SUIT_OF = dict(zip("♣♦♥♠♧♢♡♤", SUIT_NAMES * 2, strict=True))

# "As", "ah" and "ad" are words as well. They are cards only before what can follow a card.
_WORD = r"a[shd]\b(?!\s*(?:$|[^\w\s,]|,\s*tower|(?:on|onto|to|in|into|at|is|or|and|from|fits|tower)\b|\d\b))"
#: The groups are `rank`, and `suit` unless the card is named by its rank alone.
CARD = (
    rf"(?<![\w'])(?!{_WORD})(?P<rank>{_RANK})"
    rf"(?:(?:[ -]of[ -]| ?(?=[♣♦♥♠♧♢♡♤]|{_SUIT}))?(?P<suit>(?:{_SUIT})s?\b|[cdhs]\b|[♣♦♥♠♧♢♡♤])|\b)"
)
# Any other numeral or letter is more likely a count, or the word "a".
_BEFORE_A_RANK = re.compile(r"(?:^\W*|\b(?:the|my|an?|play|place|put|choose|pick|card|take)\W+)$", re.I)
_AFTER_A_RANK = re.compile(
    r"\s*(?:$|[^\w\s.)']|[.)]\W*$|(?:on|onto|to|in|into|at|is|or|and|from|fits|next|now|tower)\b)", re.I
)


class Mention(NamedTuple):
    """A move that a phrase names, legal or not."""

    #: As `parse_action` reads it.
    name: str
    start: int
    end: int
    #: Why it is no whole move, if it is not.
    flaw: str = ""


def card_in(found: re.Match[str]) -> str | None:
    """The name of the card or the bare rank that `CARD` matched; `None` if it is only a number or a word."""
    rank, suit, text = found["rank"].lower(), (found["suit"] or "").lower(), found.string
    if suit:
        return _RANK_OF.get(rank, rank.upper()) + _SUIT_OF.get(suit, suit[0])
    is_face = rank in _SPELLED[-4:]
    is_set_off = _BEFORE_A_RANK.search(text, max(found.start() - 12, 0), found.start())
    if found["rank"] != "a" and (is_face or (is_set_off and _AFTER_A_RANK.match(text, found.end()))):
        return _RANK_OF.get(rank, rank.upper())
    return None


def listed(cards: Iterable[int]) -> str:
    """By rank, with a joker last. Their order in the game would tell of its history, which no typed position has."""
    return card_names(sorted(cards, key=lambda card: (CARD_NAMES[card][0] == "X", card % RANKS, card))) or "-"


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
