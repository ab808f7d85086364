"""Bits of English for the reasons of both games."""

from collections.abc import Sequence

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def counted(number: int, noun: str) -> str:
    """Such as "one card" or "two cards", for a number below ten."""
    return f"{_NUMBERS[number]} {noun}{'s' * (number != 1)}"


def joined(facts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(facts[:-1]), facts[-1])))
