"""Bits of English for the reasons of both games."""

from collections.abc import Sequence

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def spelt(number: int) -> str:
    """A word for a number below ten, and digits for any other."""
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"


def counted(number: int, noun: str) -> str:
    """Such as "one card" or "12 cards"."""
    return f"{spelt(number)} {noun}{'s' * (number != 1)}"


def joined(parts: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {conjunction} ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def spoken(move: str) -> str:
    """A move's name as it stands in a sentence, such as "drawing" or "As on tower 3"."""
    card, _, tower = move.partition(">")
    if tower:
        return f"{'the joker' if card == 'X' else card} on tower {tower}"
    return {"draw": "drawing", "take": "taking"}.get(move, f"playing {move}")
