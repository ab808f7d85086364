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

#: The groups are `rank`, and `suit` unless the card is named by its rank alone. "Queens" are not the queen of spades.
CARD = (
    rf"(?<![\w'])(?P<rank>{_RANK})"
    rf"(?:(?:[ -]of[ -]| ?(?=[♣♦♥♠♧♢♡♤]|{_SUIT}))?(?P<suit>(?:{_SUIT})s?\b|(?<![a-z]{{3}})[cdhs]\b|[♣♦♥♠♧♢♡♤])|\b)"
)
# "As", "ah" and "ad" are words as well. They are cards only after a verb of play, or before what can follow a card.
_BEFORE_AN_ACE = re.compile(r"(?i:\b(?:the|my|play(?:ing)?|place|put|choose|pick)) A$")
_AFTER_AN_ACE = re.compile(
    r"\s*(?:$|[^\w\s,]|(?<!^ah),|,\s*tower|(?:on|onto|to|in|into|at|is|or|and|from|fits|tower)\b|\d\b)", re.I
)
# Nor are "a pair of Qs".
_BEFORE_A_PLURAL = re.compile(r"\b(?:(?:pair|trips|set) of|trip|both|other|(?<!tower )(?:two|three|four)) $", re.I)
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
    if (rank + suit) in ("as", "ah", "ad") and found.end("rank") == found.start("suit"):
        is_played = _BEFORE_AN_ACE.search(text, max(found.start("rank") - 12, 0), found.end("rank"))
        return f"A{suit}" if is_played or _AFTER_AN_ACE.match(text, found.end("suit")) else None
    if suit == "s" and _BEFORE_A_PLURAL.search(text, max(found.start() - 12, 0), found.start()):
        return None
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
