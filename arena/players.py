"""Players' names: how one is shown, and when two are the same player."""

import re
import unicodedata
from collections.abc import Sequence

from peaktower.agents.loading import label

MAX_NAME_LENGTH = 24

# Alphabets that share the shapes of letters, so that a mixed name could pass for another.
_LOOK_ALIKE_ALPHABETS = {"LATIN", "GREEK", "CYRILLIC"}
# Accents, and the letters and marks that print as nothing.
_UNSEEN = re.compile("[\u0300-\u036f\u115f\u1160\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def shown_name(name: str) -> str:
    """The name with its spacing tidied and its invisible formatting dropped, or an error that says what is wrong."""
    visible = "".join(sign for sign in unicodedata.normalize("NFC", name) if unicodedata.category(sign) != "Cf")
    tidy = " ".join(visible.split())
    if not 0 < len(tidy) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name has 1 to {MAX_NAME_LENGTH} characters, not {len(tidy):,}")
    if not tidy.isprintable():
        raise ValueError("a name holds printable characters only")
    if not (key := player_key(tidy)):
        raise ValueError("a name needs a letter or a digit")
    if len({unicodedata.name(sign, "").partition(" ")[0] for sign in key} & _LOOK_ALIKE_ALPHABETS) > 1:
        raise ValueError("a name must not mix Latin, Greek and Cyrillic letters")
    return tidy


def player_key(name: str) -> str:
    """The same for names that differ only in case, accents, width, spacing or punctuation."""
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).upper().casefold())
    return "".join(sign for sign in _UNSEEN.sub("", plain) if unicodedata.category(sign)[0] in "LMN")


def person_key(person: int) -> str:
    """Stands for a person where the database otherwise has a name. No `player_key` has this form."""
    return f"#{person}"


def without_folders(bot: str) -> str:
    """A bot's name as a page may show it: without its server, and with each path cut down to its last part."""
    return re.sub(r"[^@=,]*[/\\](?=[^/\\@,])|[/\\]+", "", label(bot)) or "bot"


def told_apart(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that occurs more than once."""
    return [
        f"{name} ({names[: place + 1].count(name)})" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
