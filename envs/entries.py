"""The lines of `name: value` that a typed position is made of."""

import difflib
import re
from collections.abc import Callable, Collection
from typing import TypeVar

from peaktower.evaluators.checks import whole_number

MAX_LENGTH = 20_000

Value = TypeVar("Value")


class Entries:
    """A value may go on over several lines. `#` begins a comment, and `;` may stand for a line end."""

    def __init__(self, text: str, known: Collection[str]) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"a typed position has at most {MAX_LENGTH:,} characters")
        self._values: dict[str, str] = {}
        spellings, name = {_plain(name): name for name in known}, None
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
            for part in filter(str.strip, line.partition("#")[0].split(";")):
                label, *value = re.split("[:=]", part, maxsplit=1)
                if value:
                    name = _known_entry(label, spellings, number)
                    if name in self._values:
                        raise ValueError(f"line {number}: {name!r} is given twice")
                    self._values[name] = value[0]
                elif name is None:
                    raise ValueError(f"line {number}: write 'name: value', not {part.strip()[:30]!r}")
                else:
                    self._values[name] += f"\n{part}"

    def read(self, name: str, parse: Callable[[str], Value], default: str | None = None) -> Value:
        """Parse an entry. It is required unless it has a default."""
        text = self._values.get(name, "").strip() or default
        if text is None:
            raise ValueError(f"the position lacks {name!r}")
        try:
            return parse(text)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def number(self, name: str, low: int, high: int, default: int | None = None) -> int:
        def parse(text: str) -> int:
            digits = re.sub(r"(?<=\d),(?=\d{3}$)", "", text)
            return whole_number(int(digits) if re.fullmatch(r"\d{1,9}", digits) else text[:20], low, high, "it")

        return self.read(name, parse, None if default is None else str(default))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _known_entry(label: str, spellings: dict[str, str], line: int) -> str:
    if _plain(label) in spellings:
        return spellings[_plain(label)]
    close = difflib.get_close_matches(_plain(label), spellings, n=1)
    advice = (
        f"did you mean {spellings[close[0]]!r}?" if close else f"the known ones are {', '.join(spellings.values())}"
    )
    raise ValueError(f"line {line}: unknown entry {label.strip()[:30]!r}; {advice}")
